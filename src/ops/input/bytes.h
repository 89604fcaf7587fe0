#pragma once

#include <arrow/buffer.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/context.h"

namespace upriver::input {

/// A user's file, mapped into memory so that it can be read twice whatever its size.
struct Bytes {
  std::string name;      ///< For messages.
  std::string location;  ///< Where a Parquet file can be opened, for as long as `buffer` lives.
  std::shared_ptr<arrow::Buffer> buffer;

  std::string_view view() const { return std::string_view(*buffer); }
  /// "orders.csv, line 7", for a position in `view()`.
  std::string PlaceOf(const char* at) const;
};

/// A pipe, or a file compressed with gzip or zstd, goes through a temporary file.
Bytes LoadBytes(const Context& context, const std::string& path);
/// Valid UTF-8 with no byte order mark. An empty `encoding` goes by that mark, and else is UTF-8.
Bytes AsUtf8(const Context& context, Bytes bytes, std::string encoding);

}  // namespace upriver::input
