# Fuzzes each of our parsers. An input that fails is saved in build/fuzz.
#   ./dev fuzz                      the same short run every time, from the seeds alone, as CI does
#   ./dev fuzz SECONDS [TARGET...]  a new search of that length, which builds on build/fuzz/inputs
set -euo pipefail
export UPRIVER_PRESET=fuzz
source tools/common.sh

seconds=${1:-}
targets=("${@:2}")
build upriver_fuzz
scratch=$build_dir/scratch
rm -rf "$scratch"
python tests/fuzz/seeds.py "$scratch/seeds"
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(ls "$scratch/seeds")
for target in "${targets[@]}"; do
  [ -d "$scratch/seeds/$target" ] || die "there is no target $target; they are: $(ls "$scratch/seeds" | xargs)"
done

# The number of inputs in the short run, which gives each target a few seconds.
runs_of() {
  case $1 in
    checkpoint) echo 1000 ;;
    csv | footer | json | schema | sql | statistics) echo 3000 ;;
    *) echo 10000 ;;
  esac
}

fuzz() {
  local target=$1 log=$build_dir/$1.log options
  if [ -n "$seconds" ]; then
    mkdir -p "$build_dir/inputs/$target"
    options=(-max_total_time="$seconds" "$build_dir/inputs/$target")
  else
    # The operands of comparisons include addresses, so learning from them would make each run differ.
    options=(-seed=1 -runs="$(runs_of "$target")" -use_cmp=0)
  fi
  # A list, unlike a folder, has the same order on every machine.
  printf '%s,' "$scratch/seeds/$target"/* | sed 's/,$//' >"$scratch/$target.list"
  mkdir "$scratch/$target" && cd "$scratch/$target"
  if UPRIVER_FUZZ_TARGET=$target "$build_dir/bin/upriver_fuzz" "${options[@]}" -seed_inputs="@$scratch/$target.list" \
    -timeout=20 -artifact_prefix="$build_dir/$target-" 2>"$log"; then
    echo "$target: $(tail -n 1 "$log")"
  else
    echo "$target: FAILED; see $log"
    grep -E 'runtime error|SUMMARY|Test unit written' "$log" || true
    return 1
  fi
}

status=0
for target in "${targets[@]}"; do
  (fuzz "$target") || status=1
done
exit $status
