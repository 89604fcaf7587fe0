#include "cli/interrupt.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "upriver/error.h"

namespace upriver::cli {
namespace {

std::atomic<int> pending = 0;
std::array<char, PATH_MAX> unfinished_file{};

void OnSignal(int number) {
  if (pending.exchange(number) == 0) return;
  unlink(unfinished_file.data());
  std::signal(number, SIG_DFL);
  raise(number);
}

}  // namespace

void CatchInterrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Without SA_RESTART, so that a wait for a terminal or a pipe ends too.
  struct sigaction action{};
  action.sa_handler = OnSignal;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // As under nohup.
}

int PendingInterrupt() { return pending; }

void ClearInterrupt() { pending = 0; }

void ThrowIfInterrupted() {
  if (pending != 0) throw Error(ErrorCode::kCancelled, "cancelled");
}

void DeleteIfEnded(const std::string& path) {
  unfinished_file.fill('\0');
  if (path.size() < unfinished_file.size()) path.copy(unfinished_file.data(), path.size());
}

}  // namespace upriver::cli
