# Installs ahead of time what `./dev test interop` and `./dev test wheel` would install when first run.
set -euo pipefail
source tools/common.sh

bash tools/install-interop.sh
package_tools >/dev/null
