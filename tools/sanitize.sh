# Runs the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer, then those of code that starts
# threads under ThreadSanitizer: ./dev test sanitize [asan|tsan]
set -euo pipefail

for UPRIVER_PRESET in ${1:-asan tsan}; do
  source tools/common.sh
  case $preset in
    asan) filter='*' ;;
    tsan) filter='StoreContract.*:Threads.*' ;;
    *) die "sanitize takes asan or tsan" ;;
  esac
  build upriver_tests
  UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS="suppressions=$root/tests/tsan.supp" \
    "$build_dir/bin/upriver_tests" --gtest_brief=1 --gtest_filter="$filter"
done
