#include "base/fork.h"

#include <pthread.h>

#include "upriver/error.h"

namespace upriver {

int ForksSoFar() {
  static std::atomic<int> forks = 0;
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

HomeProcess::HomeProcess() : forks_(ForksSoFar()) {}

bool HomeProcess::is_current() const { return forks_ == ForksSoFar(); }

void HomeProcess::Require() const {
  if (is_current()) return;
  throw Error(ErrorCode::kInvalidArgument,
              "this result was opened before the process was forked, and only the parent can read on",
              "make the call again in this process, or read the whole result before forking");
}

}  // namespace upriver
