#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/time.h"
#include "upriver/error.h"
#include "upriver/options.h"

namespace upriver {

/// What one caller brings to its work: settings, a message, a zone, the clock, and ways to be told of
/// progress and to stop it. It is passed in, and never kept by a table or a snapshot, which other callers
/// share. Immutable and thread-safe.
class Context : public std::enable_shared_from_this<Context> {
 public:
  using Now = std::function<Time()>;

  /// `now` stands in for the system clock in tests.
  explicit Context(Options options, Now now = {});

  const Options& options() const { return options_; }
  const Zone& zone() const;
  int threads() const { return threads_; }
  Time now() const { return now_(); }
  /// The same clock with other settings.
  std::shared_ptr<const Context> With(Options options) const;
  /// The same, but for what one caller sets for itself.
  std::shared_ptr<const Context> For(const CallOptions& own) const;
  /// $UPRIVER_USER, else the name of the operating system's user.
  static std::string user();

  void Note(const std::string& message) const;
  /// Says each distinct warning once.
  void Warn(const std::string& message) const;

  bool cancelled() const { return options_.cancelled && options_.cancelled(); }
  void ThrowIfCancelled() const;
  /// Waits for a lock that another call may hold for long, and can be cancelled meanwhile.
  std::unique_lock<std::timed_mutex> Lock(std::timed_mutex& mutex) const;
  /// Throws in read-only mode. `action` completes "cannot ...".
  void RequireWritable(std::string_view action) const;

 private:
  Options options_;
  Now now_;
  int threads_;
  mutable std::once_flag zone_found_;
  mutable Zone zone_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> warned_;
};

using ContextPtr = std::shared_ptr<const Context>;

/// Counts one activity's steps from any thread, reports them, and is a point at which work can be cancelled.
class ProgressMeter {
 public:
  ProgressMeter(const Context& context, std::string activity, std::int64_t total);
  void Advance(std::int64_t steps = 1);

 private:
  ContextPtr context_;
  std::string activity_;
  std::int64_t total_;
  std::atomic<std::int64_t> done_ = 0;
};

}  // namespace upriver
