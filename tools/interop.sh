# Runs tests/interop, after installing what it needs. Arguments go to pytest.
set -euo pipefail
source tools/common.sh

bash tools/install-interop.sh
build upriver_cli upriver_python upriver_tests

# Each worker starts a Spark of its own, which pays only for the whole suite.
[ $# -gt 0 ] || set -- --numprocesses auto --maxprocesses 4 --dist loadgroup --durations 10
# Paths among the arguments replace the whole folder.
tests=(tests/interop)
for argument; do [[ $argument != tests/* ]] || tests=(); done
home=$(realpath build/interop)
export UPRIVER_DELTA_JARS=$home/jars UPRIVER_UNITY_JARS=$home/unity
export JAVA_HOME=$home/env/lib/jvm PATH=$home/env/bin:$PATH
exec python -m pytest -q "${tests[@]}" "$@"
