#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "upriver/options.h"

namespace upriver::python {

/// Stands between a session and the interpreter. Work runs on a thread of its own while the caller's waits
/// without the GIL, waking to run signal handlers and to pass on notices and progress. So the library never
/// calls Python, and Python's handlers, warnings and notebook output all happen on the thread that called.
class Relay {
 public:
  explicit Relay(bool quiet) : quiet_(quiet) {}

  /// `options` with callbacks that lead here.
  static Options Attach(const std::shared_ptr<Relay>& relay, Options options);

  /// Needs the GIL. If a signal handler raises, the work is cancelled and awaited, and that is thrown.
  void Await(const std::function<void()>& work);

  /// For work that is awaited, and by one call alone: has the caller's thread do this with the GIL, and
  /// throws what it throws.
  void OnCallersThread(const std::function<void()>& errand);

  template <typename Work>
  auto Run(const Work& work) {
    std::optional<decltype(work())> result;
    Await([&] { result.emplace(work()); });
    return std::move(*result);
  }

 private:
  /// Says whether it drew a progress line.
  bool Report(bool with_progress);
  /// Says whether there was one.
  bool RunErrand();

  bool quiet_;
  std::atomic<int> interrupted_calls_ = 0;
  std::mutex mutex_;
  std::vector<std::pair<Severity, std::string>> notices_;
  std::optional<Progress> progress_;
  std::packaged_task<void()> errand_;
};

using RelayPtr = std::shared_ptr<Relay>;

/// Whether Python has ever run on this thread. If not, it neither holds the GIL nor needs to take it.
bool IsPythonThread();
/// Runs `work` without the GIL, whether or not this thread holds it.
void WithoutGil(const std::function<void()>& work);

/// An object that is destroyed without the GIL, as it may wait for threads that release Python's buffers.
template <typename T, typename... Arguments>
std::shared_ptr<T> MakeDetached(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...),
          [](T* object) { WithoutGil([&] { delete object; }); }};
}

}  // namespace upriver::python
