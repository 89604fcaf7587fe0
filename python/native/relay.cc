#include "relay.h"

#include <nanobind/nanobind.h>

#include <algorithm>

#include "errors.h"
#include "upriver/error.h"

namespace upriver::python {

namespace nb = nanobind;

Options Relay::Attach(const RelayPtr& relay, Options options) {
  options.cancelled = [relay] { return relay->interrupted_calls_ > 0; };
  options.on_notice = [relay](Severity severity, const std::string& text) {
    const std::lock_guard lock(relay->mutex_);
    if (!relay->quiet_ || severity == Severity::kWarning) relay->notices_.emplace_back(severity, text);
  };
  options.on_progress = [relay](const Progress& progress) {
    const std::lock_guard lock(relay->mutex_);
    if (!relay->quiet_) relay->progress_ = progress;
  };
  return options;
}

bool Relay::Report(bool with_progress) {
  std::unique_lock lock(mutex_);
  const auto notices = std::exchange(notices_, {});
  const auto progress = with_progress ? std::exchange(progress_, {}) : std::nullopt;
  lock.unlock();
  const auto console = [](const char* name) {
    return nb::getattr(nb::module_::import_("upriver._console"), name);
  };
  for (const auto& [severity, text] : notices)
    console(severity == Severity::kWarning ? "warn" : "note")(Text(text));
  if (progress) console("show_progress")(Text(progress->activity), progress->done, progress->total);
  return progress.has_value();
}

void Relay::OnCallersThread(const std::function<void()>& errand) {
  std::unique_lock lock(mutex_);
  errand_ = std::packaged_task<void()>([&] {
    if (interrupted_calls_ > 0) throw Error(ErrorCode::kCancelled, "stopped by a signal");
    errand();
  });
  std::future<void> outcome = errand_.get_future();
  lock.unlock();
  outcome.get();
}

bool Relay::RunErrand() {
  std::unique_lock lock(mutex_);
  std::packaged_task<void()> errand = std::move(errand_);
  lock.unlock();
  if (!errand.valid()) return false;
  errand();
  return true;
}

void Relay::Await(const std::function<void()>& work) {
  constexpr std::chrono::milliseconds kTick(100);
  constexpr int kQuietTicks = 7;
  std::future<void> outcome = std::async(std::launch::async, work);
  std::exception_ptr interruption;
  bool drawn = false;
  std::chrono::milliseconds wait = kTick;
  for (std::int64_t ticks = 0, done = 0; done == 0; ++ticks) {
    {
      const nb::gil_scoped_release unlocked;
      done = outcome.wait_for(wait) == std::future_status::ready ? 1 : 0;
    }
    try {
      if (!interruption && PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!interruption) drawn |= Report(done == 0 && ticks >= kQuietTicks);
    } catch (...) {
      interruption = std::current_exception();
      ++interrupted_calls_;
    }
    // One errand tends to follow another at once.
    wait = RunErrand() ? std::chrono::milliseconds(1) : std::min(2 * wait, kTick);
  }
  if (interruption) --interrupted_calls_;
  if (drawn) nb::module_::import_("upriver._console").attr("hide_progress")();
  if (interruption) std::rethrow_exception(interruption);
  outcome.get();
}

bool IsPythonThread() { return nb::is_alive() && PyGILState_GetThisThreadState() != nullptr; }

void WithoutGil(const std::function<void()>& work) {
  if (!IsPythonThread() || Py_IsInitialized() == 0) return work();
  const nb::gil_scoped_acquire held;
  const nb::gil_scoped_release unlocked;
  work();
}

}  // namespace upriver::python
