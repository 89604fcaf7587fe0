# Fuzzes each parser for SECONDS, 60 by default: ./dev fuzz [SECONDS [TARGET...]]
# What it learns stays in build/fuzz/inputs, and an input that fails is saved in build/fuzz.
set -euo pipefail
export UPRIVER_PRESET=fuzz
source tools/common.sh

seconds=${1:-60}
targets=("${@:2}")
build upriver_fuzz
python tests/fuzz/seeds.py "$build_dir/inputs"
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(ls "$build_dir/inputs")

status=0
for target in "${targets[@]}"; do
  [ -d "$build_dir/inputs/$target" ] || die "there is no target $target; they are: $(ls "$build_dir/inputs" | xargs)"
  log=$build_dir/$target.log
  if UPRIVER_FUZZ_TARGET=$target "$build_dir/bin/upriver_fuzz" "$build_dir/inputs/$target" \
    -max_total_time="$seconds" -timeout=10 -max_len=4096 -artifact_prefix="$build_dir/$target-" 2>"$log"; then
    echo "$target: $(tail -n 1 "$log")"
  else
    status=1
    echo "$target: FAILED; see $log" && grep -E 'runtime error|SUMMARY|Test unit written' "$log"
  fi
done
exit $status
