# Rewrites the sources as the formatters want them.
set -euo pipefail
git ls-files -z --cached --others --exclude-standard '*.cc' '*.h' | xargs -0 clang-format -i
ruff check --quiet --fix-only .
ruff format --quiet .
bash tools/install-web.sh
npm --prefix web run --silent format
