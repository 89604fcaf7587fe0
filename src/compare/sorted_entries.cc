#include "compare/sorted_entries.h"

#include <arrow/io/file.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/location.h"
#include "base/status.h"
#include "engine/spill_folder.h"

// The idea. Entries gather in a buffer. Each time it fills, it is sorted and appended to one file as a run,
// in which each entry follows its length. A reader holds a window on each run, and takes the least of their
// first entries.

namespace upriver {
namespace {

using Reader = SortedEntries::Reader;
using EntryLength = std::uint32_t;

constexpr std::string_view kSpillAction = "use a temporary file under TMPDIR";

/// An entry, with its first bytes as a number, which settles most comparisons without touching the entry.
struct SortItem {
  explicit SortItem(std::string_view its_entry) : entry(its_entry) {
    std::memcpy(head.data(), entry.data(), std::min(entry.size(), sizeof head));
    for (std::uint64_t& word : head) word = __builtin_bswap64(word);
  }

  bool operator<(const SortItem& other) const {
    if (head[0] != other.head[0]) return head[0] < other.head[0];
    return head[1] != other.head[1] ? head[1] < other.head[1] : entry < other.entry;
  }

  std::array<std::uint64_t, 2> head = {};
  std::string_view entry;
};

class EntryBuffer {
 public:
  void Add(std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces) bytes_ += piece;
    ends_.push_back(bytes_.size());
  }

  std::int64_t memory_bytes() const {
    return static_cast<std::int64_t>(bytes_.size() + ends_.size() * (sizeof(SortItem) + sizeof(std::size_t)));
  }

  /// Valid until the buffer changes.
  const std::vector<SortItem>& Sort() {
    items_.reserve(ends_.size());
    std::size_t start = 0;
    for (const std::size_t end : ends_) {
      items_.emplace_back(std::string_view(bytes_).substr(start, end - start));
      start = end;
    }
    // Rows tend to come in a few stretches that are already in order, which suits a merge sort.
    std::stable_sort(items_.begin(), items_.end());
    return items_;
  }

  void Clear() {
    bytes_.clear();
    ends_.clear();
    items_.clear();
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> ends_;
  std::vector<SortItem> items_;
};

class RunFile {
 public:
  RunFile()
      : path_(JoinLocation(folder_.path(), "runs")),
        out_(Unwrap(arrow::io::FileOutputStream::Open(path_), kSpillAction, ErrorCode::kStorage)) {}

  void Append(const std::vector<SortItem>& run) {
    constexpr std::size_t kBlockBytes = 1 << 20;
    std::int64_t end = bounds_.back();
    std::string block;
    for (const SortItem& item : run) {
      const auto length = static_cast<EntryLength>(item.entry.size());
      block.append(reinterpret_cast<const char*>(&length), sizeof length).append(item.entry);
      if (block.size() < kBlockBytes && &item != &run.back()) continue;
      Check(out_->Write(block), kSpillAction, ErrorCode::kStorage);
      end += std::ssize(block);
      block.clear();
    }
    bounds_.push_back(end);
  }

  void Finish() {
    Check(out_->Close(), kSpillAction, ErrorCode::kStorage);
    in_ = Unwrap(arrow::io::ReadableFile::Open(path_), kSpillAction, ErrorCode::kStorage);
  }

  /// Where each run starts, and then where the last one ends.
  const std::vector<std::int64_t>& bounds() const { return bounds_; }

  void ReadAt(std::int64_t position, std::int64_t count, char* into) const {
    if (Unwrap(in_->ReadAt(position, count, into), kSpillAction, ErrorCode::kStorage) == count) return;
    throw Error(ErrorCode::kStorage, "a temporary file was cut short: " + path_, "run the command again");
  }

 private:
  SpillFolder folder_;
  std::string path_;
  std::shared_ptr<arrow::io::FileOutputStream> out_;
  std::shared_ptr<arrow::io::ReadableFile> in_;
  std::vector<std::int64_t> bounds_ = {0};
};

class RunWindow {
 public:
  RunWindow(const RunFile& file, std::size_t run, std::int64_t window_bytes)
      : file_(&file), next_(file.bounds()[run]), end_(file.bounds()[run + 1]), window_bytes_(window_bytes) {}

  /// Valid until the next call.
  std::optional<std::string_view> Next() {
    if (at_ == window_.size() && next_ == end_) return std::nullopt;
    EntryLength length = 0;
    std::memcpy(&length, Take(sizeof length), sizeof length);
    return std::string_view(Take(length), length);
  }

 private:
  const char* Take(std::size_t count) {
    if (window_.size() - at_ < count) {
      window_.erase(0, std::exchange(at_, 0));
      const std::size_t kept = window_.size();
      const std::int64_t more = std::min(std::max<std::int64_t>(count, window_bytes_), end_ - next_);
      window_.resize(kept + more);
      file_->ReadAt(next_, more, window_.data() + kept);
      next_ += more;
    }
    return window_.data() + std::exchange(at_, at_ + count);
  }

  const RunFile* file_;
  std::int64_t next_;
  std::int64_t end_;
  std::int64_t window_bytes_;
  std::string window_;
  std::size_t at_ = 0;
};

class RunMerger {
 public:
  RunMerger(ContextPtr context, std::shared_ptr<const RunFile> file, std::int64_t budget_bytes)
      : context_(std::move(context)), file_(std::move(file)) {
    const std::int64_t runs = std::ssize(file_->bounds()) - 1;
    const std::int64_t window_bytes = std::clamp<std::int64_t>(budget_bytes / runs, 4 << 10, 256 << 10);
    for (std::int64_t run = 0; run < runs; ++run) windows_.emplace_back(*file_, run, window_bytes);
    for (RunWindow& window : windows_) {
      if (const auto entry = window.Next()) heap_.push_back({SortItem(*entry), &window});
    }
    std::ranges::make_heap(heap_, ComesLater);
  }

  std::optional<std::string_view> Next() {
    constexpr std::int64_t kEntriesPerPoll = 1 << 16;
    if (++taken_ % kEntriesPerPoll == 0) context_->ThrowIfCancelled();
    if (least_) {
      if (const auto entry = least_->window->Next()) {
        least_->item = SortItem(*entry);
        if (heap_.empty() || !ComesLater(*least_, heap_.front())) return entry;
        heap_.push_back(*least_);
        std::ranges::push_heap(heap_, ComesLater);
      }
      least_.reset();
    }
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, ComesLater);
    least_ = heap_.back();
    heap_.pop_back();
    return least_->item.entry;
  }

 private:
  struct Front {
    SortItem item;
    RunWindow* window;
  };

  static bool ComesLater(const Front& a, const Front& b) { return b.item < a.item; }

  ContextPtr context_;
  std::shared_ptr<const RunFile> file_;
  std::vector<RunWindow> windows_;
  /// The first entry of each run, but for the run that gave the last entry, which is `least_`.
  std::vector<Front> heap_;
  std::optional<Front> least_;
  std::int64_t taken_ = 0;
};

}  // namespace

std::int64_t MemoryShare(const Context& context, int shares, std::int64_t most_bytes) {
  const std::int64_t limit = context.options().memory_limit_bytes;
  return limit > 0 ? std::min(limit / shares, most_bytes) : most_bytes;
}

SortedEntries::SortedEntries(const ContextPtr& context, const Producer& produce) {
  const std::int64_t budget_bytes = std::max<std::int64_t>(MemoryShare(*context, 16, 64 << 20), 64 << 10);
  const auto buffer = std::make_shared<EntryBuffer>();
  std::shared_ptr<RunFile> file;
  const auto spill = [&] {
    if (!file) file = std::make_shared<RunFile>();
    file->Append(buffer->Sort());
    buffer->Clear();
  };
  std::int64_t count = 0;
  const Sink sink = [&](std::initializer_list<std::string_view> pieces) {
    buffer->Add(pieces);
    if (buffer->memory_bytes() > budget_bytes) spill();
  };
  do {
    constexpr std::int64_t kStepsPerPoll = 16;
    if (count++ % kStepsPerPoll == 0) context->ThrowIfCancelled();
  } while (produce(sink));

  if (!file) {
    open_ = [buffer, &items = buffer->Sort()] {
      return [buffer, &items, at = std::size_t{0}]() mutable {
        return at < items.size() ? std::optional(items[at++].entry) : std::nullopt;
      };
    };
    return;
  }
  spill();
  file->Finish();
  open_ = [context, file, budget_bytes] {
    return [merger = std::make_shared<RunMerger>(context, file, budget_bytes)] { return merger->Next(); };
  };
}

}  // namespace upriver
