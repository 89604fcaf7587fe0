#include "parquet/file_layout.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/location.h"
#include "base/status.h"
#include "parquet/julian_calendar.h"
#include "parquet/thrift_fields.h"

namespace upriver {
namespace {

namespace tf = thrift_field;

constexpr std::int64_t kMagicBytes = 4;

bool HasFieldsUpTo(const ThriftValue& value, int last) {
  return std::ranges::all_of(value.items, [&](const ThriftValue& field) { return field.id <= last; });
}

}  // namespace

bool IsWorthCopyingChunks(std::string_view location, std::int64_t size_bytes) {
  constexpr std::int64_t kLeastRemoteBytes = 8 << 20;
  return !IsRemote(location) || size_bytes >= kLeastRemoteBytes;
}

std::optional<FileLayout> FileLayout::Of(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                         std::string location, bool is_remote) {
  FileLayout layout;
  layout.size_bytes_ = Unwrap(file->GetSize(), "read " + location, ErrorCode::kStorage);
  layout.file_ = std::move(file);
  layout.location_ = std::move(location);
  layout.is_remote_ = is_remote;
  try {
    std::uint32_t footer_bytes = 0;
    const std::int64_t footer_end = layout.size_bytes_ - kMagicBytes - std::int64_t{sizeof footer_bytes};
    std::memcpy(&footer_bytes, layout.Read(kPages, footer_end, sizeof footer_bytes).data(),
                sizeof footer_bytes);
    std::string_view footer = layout.Read(kPages, footer_end - footer_bytes, footer_bytes);
    layout.footer_ = ThriftValue::Take(footer);
    if (!HasFieldsUpTo(layout.footer_, tf::file::kColumnOrders)) return std::nullopt;
    layout.FindColumns();
    const std::size_t leaves = layout.starts_.back().leaf;
    const ThriftValue* orders = layout.footer_.Find(tf::file::kColumnOrders);
    if (orders != nullptr && orders->items.size() != leaves) return std::nullopt;
    std::int64_t rows_left = layout.footer_.At(tf::file::kRows).number;
    for (const ThriftValue& group : layout.footer_.At(tf::file::kRowGroups).items) {
      const std::vector<ThriftValue>& chunks = group.At(tf::group::kChunks).items;
      const std::int64_t rows = group.At(tf::group::kRows).number;
      const auto can_move = [&](const ThriftValue& chunk) { return layout.CanMove(chunk); };
      if (rows <= 0 || rows > rows_left || chunks.size() != leaves || !std::ranges::all_of(chunks, can_move))
        return std::nullopt;
      rows_left -= rows;
    }
    if (rows_left != 0) return std::nullopt;
  } catch (const Error& error) {
    // Whoever decodes the file instead will name the damage.
    if (error.code() != ErrorCode::kCorrupt) throw;
    return std::nullopt;
  }
  return layout;
}

/// The schema is a tree in depth-first order, after its root.
void FileLayout::FindColumns() {
  const std::vector<ThriftValue>& elements = footer_.At(tf::file::kSchema).items;
  ColumnStart at{.element = 1};
  std::int64_t unvisited = 0;
  for (; at.element < elements.size(); ++at.element) {
    if (unvisited == 0) {
      starts_.push_back(at);
      unvisited = 1;
    }
    const ThriftValue& element = elements[at.element];
    const std::int64_t children =
        std::clamp<std::int64_t>(element.NumberOr(tf::schema::kChildren, 0), 0, std::ssize(elements));
    if (children == 0 && element.Find(tf::schema::kType) != nullptr) ++at.leaf;
    unvisited += children - 1;
  }
  if (elements.empty() || unvisited != 0 ||
      elements[0].NumberOr(tf::schema::kChildren, 0) != std::ssize(starts_))
    throw Error(ErrorCode::kCorrupt, "its schema is not a tree");
  starts_.push_back(at);
}

bool FileLayout::CanMove(const ThriftValue& chunk) const {
  const ThriftValue& column = chunk.At(tf::chunk::kMetadata);
  const std::int64_t start = StartOf(chunk);
  const std::int64_t bytes = column.At(tf::column::kBytes).number;
  const std::int64_t uncompressed = column.At(tf::column::kUncompressedBytes).number;
  constexpr std::int64_t kMostChunkBytes = std::int64_t{1} << 40;
  return HasFieldsUpTo(chunk, tf::chunk::kColumnIndexBytes) && chunk.Find(tf::chunk::kOtherFile) == nullptr &&
         HasFieldsUpTo(column, tf::column::kGeospatialStatistics) && start >= kMagicBytes && bytes > 0 &&
         Holds(start, bytes) && column.At(tf::column::kDataPage).number - start < bytes &&
         uncompressed >= 0 && uncompressed < kMostChunkBytes;
}

int FileLayout::row_groups() const { return static_cast<int>(footer_.At(tf::file::kRowGroups).items.size()); }

std::int64_t FileLayout::RowsIn(int group) const {
  return footer_.At(tf::file::kRowGroups).items.at(group).At(tf::group::kRows).number;
}

std::span<const ThriftValue> FileLayout::SchemaOf(int column) const {
  const std::size_t first = starts_.at(column).element;
  return std::span(footer_.At(tf::file::kSchema).items)
      .subspan(first, starts_.at(column + 1).element - first);
}

std::span<const ThriftValue> FileLayout::OfLeaves(const ThriftValue& list, int column) const {
  const std::size_t first = starts_.at(column).leaf;
  return std::span(list.items).subspan(first, starts_.at(column + 1).leaf - first);
}

std::span<const ThriftValue> FileLayout::Chunks(int group, int column) const {
  return OfLeaves(footer_.At(tf::file::kRowGroups).items.at(group).At(tf::group::kChunks), column);
}

std::int64_t FileLayout::BytesOf(int group, int column) const {
  std::int64_t bytes = 0;
  for (const ThriftValue& chunk : Chunks(group, column))
    bytes += chunk.At(tf::chunk::kMetadata).At(tf::column::kBytes).number;
  return bytes;
}

std::int64_t FileLayout::StartOf(const ThriftValue& chunk) {
  const ThriftValue& column = chunk.At(tf::chunk::kMetadata);
  const std::int64_t data = column.At(tf::column::kDataPage).number;
  const std::int64_t dictionary = column.NumberOr(tf::column::kDictionaryPage, 0);
  return dictionary > 0 ? std::min(dictionary, data) : data;
}

std::vector<ThriftValue> FileLayout::CalendarEntries() const {
  const ThriftValue* entries = footer_.Find(tf::file::kKeyValues);
  std::vector<ThriftValue> kept = entries != nullptr ? entries->items : std::vector<ThriftValue>();
  std::erase_if(kept, [](const ThriftValue& entry) {
    return !JulianCalendar::DependsOn(entry.At(tf::key_value::kKey).bytes);
  });
  return kept;
}

bool FileLayout::Holds(std::int64_t offset, std::int64_t length) const {
  return offset >= 0 && length >= 0 && offset <= size_bytes_ && length <= size_bytes_ - offset;
}

std::string_view FileLayout::Read(Part part, std::int64_t offset, std::int64_t length) {
  if (length == 0) return {};
  if (!Holds(offset, length)) throw Error(ErrorCode::kCorrupt, "its footer points outside it");
  Window& window = windows_[part];
  if (!window.bytes || offset < window.offset || offset + length > window.offset + window.bytes->size()) {
    const std::int64_t ahead = part == kPages ? 8 << 20 : 1 << 20;
    const std::int64_t wanted = std::min(std::max(length, is_remote_ ? ahead : 0), size_bytes_ - offset);
    window = {offset, Unwrap(file_->ReadAt(offset, wanted), "read " + location_, ErrorCode::kStorage)};
    if (window.bytes->size() < length) throw Error(ErrorCode::kCorrupt, "it is cut short");
  }
  return std::string_view(*window.bytes).substr(offset - window.offset, length);
}

std::string_view FileLayout::Pages(const ThriftValue& chunk) {
  return Read(kPages, StartOf(chunk), chunk.At(tf::chunk::kMetadata).At(tf::column::kBytes).number);
}

std::string_view FileLayout::OffsetIndex(const ThriftValue& chunk) {
  return Read(kOffsetIndexes, chunk.NumberOr(tf::chunk::kOffsetIndex, 0),
              chunk.NumberOr(tf::chunk::kOffsetIndexBytes, 0));
}

std::string_view FileLayout::ColumnIndex(const ThriftValue& chunk) {
  return Read(kColumnIndexes, chunk.NumberOr(tf::chunk::kColumnIndex, 0),
              chunk.NumberOr(tf::chunk::kColumnIndexBytes, 0));
}

std::string_view FileLayout::BloomFilter(const ThriftValue& chunk) {
  const ThriftValue& column = chunk.At(tf::chunk::kMetadata);
  const std::int64_t offset = column.NumberOr(tf::column::kBloomFilter, 0);
  if (offset <= 0) return {};
  // Older writers give no length, but the filter's own header always does.
  constexpr std::int64_t kMostHeaderBytes = 256;
  std::string_view rest = Read(kBloomFilters, offset, std::min(kMostHeaderBytes, size_bytes_ - offset));
  const std::int64_t read = std::ssize(rest);
  const std::int64_t bitset = ThriftValue::Take(rest).At(tf::bloom_filter::kBitsetBytes).number;
  return Read(kBloomFilters, offset, read - std::ssize(rest) + std::min(bitset, size_bytes_));
}

}  // namespace upriver
