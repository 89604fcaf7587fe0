# Runs the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer, then those of code that starts
# threads under ThreadSanitizer: ./dev test sanitize [asan|tsan]
set -euo pipefail

# The sanitizers see neither the bounds nor the reuse of buffers from Arrow's own allocator.
export ARROW_DEFAULT_MEMORY_POOL=system
export UBSAN_OPTIONS=print_stacktrace=1
# Arrow and DuckDB are not instrumented, so their own accesses look like races. Their locks must still count.
export TSAN_OPTIONS=ignore_noninstrumented_modules=1

for UPRIVER_PRESET in ${1:-asan tsan}; do
  source tools/common.sh
  case $preset in
    asan) filter='*' ;;
    tsan) filter='StoreContract.*:*Thread*' ;;
    *) die "sanitize takes asan or tsan" ;;
  esac
  build upriver_tests
  run_cpp_tests --gtest_filter="$filter"
done
