# Runs bench/run.py, or a benchmark that has a script of its own, after installing the peers into build/bench/env.
set -euo pipefail
source tools/common.sh

peers=$root/build/bench/env
if ! cmp -s bench/requirements.txt "$peers/.made-from.txt"; then
  echo "dev: installing the benchmark's peers into $peers" >&2
  python -m venv --clear "$peers"
  "$peers/bin/pip" install --quiet --requirement bench/requirements.txt
  cp bench/requirements.txt "$peers/.made-from.txt"
fi

build upriver_cli upriver_python bench_programs
script=run
case ${1:-} in
  large-revert | branch | archive | trend | ui) script=${1//-/_} && shift ;;
esac
BENCH_PROGRAMS=$build_dir/bench exec "$peers/bin/python" "bench/$script.py" "$@"
