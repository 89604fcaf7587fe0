# Checks every source file. Compiler warnings are errors in every preset, so the build is part of this.
set -euo pipefail
source tools/common.sh

find bench examples include python src tests \( -name '*.cc' -o -name '*.h' \) -print0 | xargs -0 clang-format --dry-run --Werror
ruff check .
ruff format --check .
mypy bench tools python
bash tools/install-web.sh
npm --prefix web run --silent check
build all
python tools/tidy.py "$build_dir" "$@"
