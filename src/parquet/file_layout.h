#pragma once

#include <arrow/io/type_fwd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parquet/thrift_value.h"

namespace upriver {

/// On an object store, the extra requests cost more than the work that they save on a small file.
bool IsWorthCopyingChunks(std::string_view location, std::int64_t size_bytes);

/// Where the bytes of a Parquet file's columns lie, for copying and comparing them without decoding. A column
/// here is a top-level one, with a chunk for each of its leaves in each row group. Not thread-safe.
class FileLayout {
 public:
  /// Nothing if its chunks cannot be moved: it is encrypted, its offsets are unsound, or it has fields which
  /// are new to us and so may be offsets. `is_remote` makes it read ahead.
  static std::optional<FileLayout> Of(std::shared_ptr<arrow::io::RandomAccessFile> file, std::string location,
                                      bool is_remote);

  const std::string& location() const { return location_; }
  const ThriftValue& footer() const { return footer_; }
  int columns() const { return static_cast<int>(starts_.size()) - 1; }
  int row_groups() const;
  std::int64_t RowsIn(int group) const;

  /// The column's part of the footer's schema. Chunks mean the same under equal parts.
  std::span<const ThriftValue> SchemaOf(int column) const;
  /// The column's part of a list that has an item for each leaf.
  std::span<const ThriftValue> OfLeaves(const ThriftValue& list, int column) const;
  std::span<const ThriftValue> Chunks(int group, int column) const;
  std::int64_t BytesOf(int group, int column) const;
  static std::int64_t StartOf(const ThriftValue& chunk);
  /// The entries of the footer that say which calendar the file uses.
  std::vector<ThriftValue> CalendarEntries() const;

  // These give bytes that stay valid until the next call of the same function.
  std::string_view Pages(const ThriftValue& chunk);
  /// Empty where the chunk has none.
  std::string_view OffsetIndex(const ThriftValue& chunk);
  std::string_view ColumnIndex(const ThriftValue& chunk);
  std::string_view BloomFilter(const ThriftValue& chunk);

 private:
  /// Each of these lies in its own part of a file.
  enum Part { kPages, kOffsetIndexes, kColumnIndexes, kBloomFilters, kParts };
  struct Window {
    std::int64_t offset = 0;
    std::shared_ptr<arrow::Buffer> bytes;
  };
  struct ColumnStart {
    std::size_t element = 0;
    std::size_t leaf = 0;
  };

  FileLayout() = default;
  void FindColumns();
  bool CanMove(const ThriftValue& chunk) const;
  bool Holds(std::int64_t offset, std::int64_t length) const;
  std::string_view Read(Part part, std::int64_t offset, std::int64_t length);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::string location_;
  bool is_remote_ = false;
  std::int64_t size_bytes_ = 0;
  ThriftValue footer_;
  std::vector<ColumnStart> starts_;  ///< Of each column, and then the end of the last.
  std::array<Window, kParts> windows_;
};

}  // namespace upriver
