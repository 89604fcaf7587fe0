# Installs the packages of web/package-lock.json into web/node_modules, unless they are there.
# Every build folder of the checkout shares them, and a second caller waits for the first.
set -euo pipefail
cd "$(dirname "$0")/../web"

exec 9<package-lock.json && flock 9
cmp -s package-lock.json node_modules/.installed-from.json && exit
npm ci --include=dev --loglevel=error >&2
cp package-lock.json node_modules/.installed-from.json
