#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/context.h"

namespace upriver::input {

/// The longest row of a CSV or JSON file. A row is held in memory whole, several times over.
inline constexpr std::size_t kLongestRowBytes = 256 << 20;

/// Numbers the lines of one text. It counts on from the nearest position that it was asked about before, as a
/// wide file may have a note for each of thousands of columns. Thread-safe.
class LineCounter {
 public:
  std::int64_t LineOf(std::string_view text, const char* at);

 private:
  std::mutex mutex_;
  char ending_ = '\n';
  std::map<const char*, std::int64_t> known_;
};

/// A user's file, mapped into memory so that it can be read twice whatever its size.
struct Bytes {
  std::string name;      ///< For messages.
  std::string location;  ///< Where a Parquet file can be opened, for as long as `buffer` lives.
  std::shared_ptr<arrow::Buffer> buffer;
  std::shared_ptr<LineCounter> lines = std::make_shared<LineCounter>();

  std::string_view view() const { return std::string_view(*buffer); }
  /// "orders.csv, line 7", for a position in `view()`.
  std::string PlaceOf(const char* at) const;
};

/// A pipe, or a file compressed with gzip or zstd, goes through a temporary file.
Bytes LoadBytes(const Context& context, const std::string& path);
/// Valid UTF-8 with no byte order mark. An empty `encoding` goes by that mark, and else is UTF-8.
Bytes AsUtf8(const Context& context, Bytes bytes, std::string encoding);

}  // namespace upriver::input
