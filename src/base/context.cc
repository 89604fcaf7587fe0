#include "base/context.h"

#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/text.h"

namespace upriver {
namespace {

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Time SystemNow() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace

Context::Context(Options options, Now now)
    : options_(std::move(options)),
      now_(now ? std::move(now) : SystemNow),
      threads_(options_.threads > 0 ? options_.threads : UsableCores()) {
  if (options_.timezone.empty()) return;
  const auto zone = Zone::Find(options_.timezone);
  if (!zone) {
    throw Error(ErrorCode::kInvalidArgument, Format("unknown time zone '{}'", options_.timezone),
                "use a region such as Europe/Paris, an offset such as +02:00, or UTC");
  }
  zone_ = *zone;
}

const Zone& Context::zone() const {
  if (options_.timezone.empty()) std::call_once(zone_found_, [this] { zone_ = Zone::Host(); });
  return zone_;
}

ContextPtr Context::With(Options options) const {
  return std::make_shared<Context>(std::move(options), now_);
}

ContextPtr Context::For(const CallOptions& own) const {
  Options options = options_;
  if (own.message) options.message = *own.message;
  if (!own.timezone.empty()) options.timezone = own.timezone;
  if (own.on_notice) options.on_notice = own.on_notice;
  if (own.on_progress) options.on_progress = own.on_progress;
  if (own.cancelled) options.cancelled = own.cancelled;
  return With(std::move(options));
}

std::string Context::user() {
  if (const char* name = std::getenv("UPRIVER_USER"); name != nullptr && *name != '\0') return name;
  std::array<char, 4096> buffer{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

void Context::Note(const std::string& message) const {
  if (options_.on_notice) options_.on_notice(Severity::kNote, message);
}

void Context::Warn(const std::string& message) const {
  {
    const std::lock_guard lock(mutex_);
    if (!warned_.insert(message).second) return;
  }
  if (options_.on_notice) options_.on_notice(Severity::kWarning, message);
}

void Context::ThrowIfCancelled() const {
  if (cancelled()) throw Error(ErrorCode::kCancelled, "cancelled");
}

std::unique_lock<std::timed_mutex> Context::Lock(std::timed_mutex& mutex) const {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(50))) ThrowIfCancelled();
  return lock;
}

void Context::RequireWritable(std::string_view action) const {
  if (!options_.read_only) return;
  throw Error(ErrorCode::kDenied, Format("cannot {} in read-only mode", action),
              "run it without --read-only");
}

ProgressMeter::ProgressMeter(const Context& context, std::string activity, std::int64_t total)
    : context_(context.shared_from_this()), activity_(std::move(activity)), total_(total) {}

void ProgressMeter::Advance(std::int64_t steps) {
  context_->ThrowIfCancelled();
  const std::int64_t done = done_ += steps;
  if (const auto& report = context_->options().on_progress) report({activity_, done, total_});
}

}  // namespace upriver
