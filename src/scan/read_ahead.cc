#include "scan/read_ahead.h"

#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/fork.h"

namespace upriver {
namespace {

class Pipeline {
 public:
  Pipeline(std::vector<Source::Part> parts, std::size_t threads, std::int64_t budget_bytes)
      : parts_(std::move(parts)), threads_(std::min(threads, parts_.size())), budget_bytes_(budget_bytes) {}
  Pipeline(const Pipeline&) = delete;

  ~Pipeline() {
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
    }
    room_.notify_all();
    workers_.clear();
  }

  /// Whether its threads were started before this process was forked.
  bool runs_in_parent() const { return is_started_ && !home_.is_current(); }

  Batch Take() {
    if (is_started_) home_.Require();
    std::unique_lock lock(mutex_);
    if (!is_started_) {
      home_ = HomeProcess();
      is_started_ = true;
    }
    while (workers_.size() < threads_) workers_.emplace_back([this] { Work(); });
    while (head_ < parts_.size()) {
      Slot* slot = slots_.empty() ? nullptr : &slots_.front();
      if (slot != nullptr && !slot->batches.empty()) {
        auto [batch, bytes] = std::move(slot->batches.front());
        slot->batches.pop_front();
        held_bytes_ -= bytes;
        room_.notify_all();
        return batch;
      }
      if (slot == nullptr || !slot->finished) {
        ready_.wait(lock);
        continue;
      }
      if (slot->failure) std::rethrow_exception(slot->failure);
      slots_.pop_front();
      ++head_;
      room_.notify_all();
    }
    return nullptr;
  }

 private:
  /// What has been read of one part.
  struct Slot {
    std::deque<std::pair<Batch, std::int64_t>> batches;
    bool finished = false;
    std::exception_ptr failure;
  };

  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      // Few parts are open at once, so that a reader who stops early has not paid for many.
      room_.wait(lock, [&] { return stopped_ || slots_.size() < 2 * threads_; });
      const std::size_t index = head_ + slots_.size();
      if (stopped_ || index == parts_.size()) return;
      Slot& slot = slots_.emplace_back();
      lock.unlock();
      std::exception_ptr failure;
      try {
        Fill(slot, parts_[index]());
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      slot.failure = failure;
      slot.finished = true;
      ready_.notify_all();
    }
  }

  void Fill(Slot& slot, const Stream& rows) {
    while (Batch batch = Next(rows)) {
      const std::int64_t bytes = arrow::util::TotalBufferSize(*batch);
      std::unique_lock lock(mutex_);
      slot.batches.emplace_back(std::move(batch), bytes);
      held_bytes_ += bytes;
      if (&slot == &slots_.front()) ready_.notify_all();
      room_.wait(lock, [&] { return stopped_ || HasRoom(slot); });
      if (stopped_) return;
    }
  }

  bool HasRoom(const Slot& slot) const {
    const bool is_within_budget = held_bytes_ < budget_bytes_;
    if (&slot != &slots_.front()) return is_within_budget;
    // The first part goes on whatever the others hold, or it could never be finished. Its batches are being
    // taken, so a few are enough.
    return slot.batches.size() < (is_within_budget ? 8 : 2);
  }

  const std::vector<Source::Part> parts_;
  const std::size_t threads_;
  const std::int64_t budget_bytes_;

  std::atomic<bool> is_started_ = false;
  HomeProcess home_;  ///< Where it was started.

  std::mutex mutex_;
  std::condition_variable ready_;
  std::condition_variable room_;
  std::size_t head_ = 0;    ///< The part being taken.
  std::deque<Slot> slots_;  ///< That part and those begun after it.
  std::int64_t held_bytes_ = 0;
  bool stopped_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace

std::function<Batch()> ReadAhead(const ContextPtr& context, std::vector<Source::Part> parts, bool is_remote) {
  constexpr std::int64_t kMostBytes = 256 << 20;
  // Each open part holds a row group, so an object store gets fewer threads here than for small requests.
  constexpr int kRemoteThreads = 8;
  const std::int64_t limit = context->options().memory_limit_bytes;
  const std::size_t threads = std::max(context->threads(), is_remote ? kRemoteThreads : 1);
  const std::int64_t budget_bytes = limit > 0 ? std::min(limit / 8, kMostBytes) : kMostBytes;
  // Until its threads start, a forked process may use it like any other object.
  const std::shared_ptr<Pipeline> pipeline(new Pipeline(std::move(parts), threads, budget_bytes),
                                           [](Pipeline* unused) {
                                             if (!unused->runs_in_parent()) delete unused;
                                           });
  return [context, pipeline] {
    context->ThrowIfCancelled();
    return pipeline->Take();
  };
}

}  // namespace upriver
