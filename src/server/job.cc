#include "server/job.h"

#include "compare/row_codec.h"

namespace upriver::server {

Job::Job(std::function<bool()> is_abandoned, std::chrono::milliseconds time_limit)
    : deadline_(SteadyClock::now() + time_limit), is_abandoned_(std::move(is_abandoned)) {}

CallOptions Job::callbacks() {
  const std::shared_ptr<Job> job = shared_from_this();
  return {.on_notice = [job](Severity severity,
                             const std::string& text) { job->Current()->AddNotice(severity, text); },
          .on_progress = [job](const Progress& progress) { job->Current()->SetProgress(progress); },
          .cancelled = [job] { return job->Current()->ShouldStop(); }};
}

void Job::End() {
  const std::lock_guard lock(mutex_);
  is_abandoned_ = nullptr;
}

void Job::HandOver(std::shared_ptr<Job> later) {
  const std::lock_guard lock(mutex_);
  later_ = std::move(later);
}

std::shared_ptr<Job> Job::Current() {
  const std::lock_guard lock(mutex_);
  return later_ ? later_ : shared_from_this();
}

PageJson Job::progress() const {
  const std::lock_guard lock(mutex_);
  if (progress_.activity.empty()) return nullptr;
  return {{"activity", PageText(progress_.activity)}, {"done", progress_.done}, {"total", progress_.total}};
}

PageJson Job::notices() const {
  const std::lock_guard lock(mutex_);
  return notices_;
}

void Job::AddNotice(Severity severity, const std::string& text) {
  constexpr std::size_t kMostNotices = 100;
  constexpr std::size_t kLongestNoticeBytes = 4000;
  const std::lock_guard lock(mutex_);
  if (notices_.size() == kMostNotices) return;
  notices_.push_back({{"warning", severity == Severity::kWarning},
                      {"text", PageText(Abbreviate(text, kLongestNoticeBytes))}});
}

void Job::SetProgress(const Progress& progress) {
  const std::lock_guard lock(mutex_);
  progress_ = progress;
}

bool Job::ShouldStop() {
  // The library asks often, and a look at the socket is a system call.
  constexpr auto kLookEvery = std::chrono::milliseconds(20);
  const std::lock_guard lock(mutex_);
  if (!is_abandoned_) return was_abandoned_ || has_timed_out_;
  const SteadyClock::time_point now = SteadyClock::now();
  if (now > deadline_) has_timed_out_ = true;
  if (now >= next_look_ && !was_abandoned_) {
    was_abandoned_ = is_abandoned_();
    next_look_ = now + kLookEvery;
  }
  return was_abandoned_ || has_timed_out_;
}

}  // namespace upriver::server
