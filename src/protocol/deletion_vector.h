#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/actions.h"
#include "protocol/row_set.h"

namespace upriver {

/// Where the vector is stored; nothing if it is inline.
std::optional<std::string> DeletionVectorLocation(std::string_view root, const DeletionVector& vector);

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;
};
/// The bytes of its file that hold a stored vector with its length and checksum.
ByteRange DeletionVectorRange(const DeletionVector& vector);

/// Decodes a vector from the bytes of its range, which an inline one does not need. Checks the checksum, the
/// size and the cardinality, and throws kCorrupt naming `source`.
RowSet DecodeDeletionVector(const DeletionVector& vector, std::string_view stored, std::string_view source);

/// Lays out one new file of deletion vectors.
class DeletionVectorFile {
 public:
  DeletionVectorFile();
  DeletionVector Add(const RowSet& rows);
  const std::string& bytes() const { return bytes_; }

 private:
  std::string encoded_uuid_;
  std::string bytes_;
};

}  // namespace upriver
