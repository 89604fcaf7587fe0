#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>

#include "render/page_json.h"
#include "upriver/options.h"

namespace upriver::server {

/// What the library tells one request as it works, and when it should stop. Thread-safe.
class Job : public std::enable_shared_from_this<Job> {
 public:
  Job(std::function<bool()> is_abandoned, std::chrono::milliseconds time_limit);

  /// Callbacks that lead here. They may outlive the request.
  CallOptions callbacks();
  /// The request has been answered, so `is_abandoned` must not be called again.
  void End();
  /// Work that an earlier request prepared goes on in `later`, which then gets its callbacks.
  void HandOver(std::shared_ptr<Job> later);

  bool has_timed_out() const { return has_timed_out_; }
  /// Null until there is some.
  PageJson progress() const;
  PageJson notices() const;

 private:
  using SteadyClock = std::chrono::steady_clock;

  /// This job, or the one that it was handed over to.
  std::shared_ptr<Job> Current();
  void AddNotice(Severity severity, const std::string& text);
  void SetProgress(const Progress& progress);
  bool ShouldStop();

  const SteadyClock::time_point deadline_;
  std::atomic<bool> has_timed_out_ = false;

  mutable std::mutex mutex_;
  std::function<bool()> is_abandoned_;
  SteadyClock::time_point next_look_;
  bool was_abandoned_ = false;
  std::shared_ptr<Job> later_;
  Progress progress_;
  PageJson notices_ = PageJson::array();
};

}  // namespace upriver::server
