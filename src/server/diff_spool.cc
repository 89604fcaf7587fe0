#include "server/diff_spool.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>

#include "base/location.h"
#include "base/status.h"
#include "base/text.h"

namespace upriver::server {
namespace {

constexpr std::string_view kSpoolAction = "keep a diff in a temporary file under TMPDIR";
constexpr std::size_t kSpoolBlockBytes = 512 << 10;

/// Comes before the bytes of a change's two rows. A row that is absent has the size -1.
struct EntryHead {
  std::int64_t count;
  std::int64_t before_bytes;
  std::int64_t after_bytes;
};

void CountOnce(ChangeCounts& entries, const RowCodec& codec, const RowChange& change) {
  entries.Add(codec, change);
  if (!change.before) entries.inserts -= change.count - 1;
  if (!change.after) entries.deletes -= change.count - 1;
}

}  // namespace

DiffSpool::DiffSpool(RowCodec codec)
    : codec_(std::move(codec)),
      counts_(codec_),
      out_(Unwrap(arrow::io::FileOutputStream::Open(JoinLocation(folder_.path(), "diff")), kSpoolAction,
                  ErrorCode::kStorage)),
      open_{.entries = ChangeCounts(codec_)} {}

void DiffSpool::Add(const RowChange& change) {
  const auto size_of = [](const std::optional<std::string>& row) { return row ? std::ssize(*row) : -1; };
  const EntryHead head{change.count, size_of(change.before), size_of(change.after)};
  open_bytes_.append(reinterpret_cast<const char*>(&head), sizeof head);
  if (change.before) open_bytes_ += *change.before;
  if (change.after) open_bytes_ += *change.after;
  CountOnce(open_.entries, codec_, change);
  if (!change.before) counts_.inserts += change.count;
  if (!change.after) counts_.deletes += change.count;
  if (open_bytes_.size() >= kSpoolBlockBytes) WriteBlock();
}

void DiffSpool::WriteBlock() {
  open_.size_bytes = std::ssize(open_bytes_);
  const std::int64_t end = open_.position + open_.size_bytes;
  if (end > kMostBytes) {
    throw Error(ErrorCode::kUnsupported,
                Format("these changes take more than the limit of {}", FormatBytes(kMostBytes)),
                "narrow them with a condition, or use the command");
  }
  Check(out_->Write(open_bytes_), kSpoolAction, ErrorCode::kStorage);
  open_bytes_.clear();
  // The updates were compared cell by cell for the block, which need not be done again for the whole.
  counts_.updates += open_.entries.updates;
  for (std::size_t i = 0; i < counts_.by_field.size(); ++i) counts_.by_field[i] += open_.entries.by_field[i];
  blocks_.push_back(std::exchange(open_, {.position = end, .entries = ChangeCounts(codec_)}));
}

void DiffSpool::Finish() {
  WriteBlock();
  open_bytes_.shrink_to_fit();
  Check(out_->Close(), kSpoolAction, ErrorCode::kStorage);
  in_ = Unwrap(arrow::io::ReadableFile::Open(JoinLocation(folder_.path(), "diff")), kSpoolAction,
               ErrorCode::kStorage);
}

std::vector<RowChange> DiffSpool::ReadBlock(const Block& block) const {
  const auto buffer =
      Unwrap(in_->ReadAt(block.position, block.size_bytes), kSpoolAction, ErrorCode::kStorage);
  if (buffer->size() != block.size_bytes)
    throw Error(ErrorCode::kStorage, "a temporary file was cut short in " + folder_.path(),
                "reload the page");
  std::string_view bytes(*buffer);
  const auto take_row = [&](std::int64_t size) -> std::optional<std::string> {
    if (size < 0) return std::nullopt;
    return std::string(std::exchange(bytes, bytes.substr(size)).substr(0, size));
  };
  std::vector<RowChange> changes;
  while (!bytes.empty()) {
    EntryHead head{};
    std::memcpy(&head, bytes.data(), sizeof head);
    bytes.remove_prefix(sizeof head);
    changes.push_back({take_row(head.before_bytes), take_row(head.after_bytes), head.count});
  }
  return changes;
}

std::int64_t DiffSpool::Passing(const ChangeCounts& entries, const ChangeFilter& filter) const {
  if (!filter.column.empty()) {
    const auto field = std::ranges::find(codec_.fields(), filter.column, &Field::name);
    return field == codec_.fields().end() ? 0 : entries.by_field[field - codec_.fields().begin()];
  }
  if (filter.kind == "insert") return entries.inserts;
  if (filter.kind == "update") return entries.updates;
  if (filter.kind == "delete") return entries.deletes;
  return entries.inserts + entries.updates + entries.deletes;
}

std::int64_t DiffSpool::Count(const ChangeFilter& filter) const {
  std::int64_t count = 0;
  for (const Block& block : blocks_) count += Passing(block.entries, filter);
  return count;
}

std::vector<RowChange> DiffSpool::Read(const ChangeFilter& filter, std::int64_t offset,
                                       std::int64_t limit) const {
  std::vector<RowChange> page;
  for (const Block& block : blocks_) {
    if (const std::int64_t passing = Passing(block.entries, filter); passing <= offset) {
      offset -= passing;
      continue;
    }
    for (RowChange& change : ReadBlock(block)) {
      ChangeCounts one(codec_);
      CountOnce(one, codec_, change);
      if (Passing(one, filter) == 0) continue;
      if (std::ssize(page) == limit) return page;
      if (offset > 0) {
        --offset;
      } else {
        page.push_back(std::move(change));
      }
    }
  }
  return page;
}

}  // namespace upriver::server
