#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/stream.h"

namespace parquet {
class ArrowReaderProperties;
class FileMetaData;
}  // namespace parquet

namespace upriver {

struct RowGroupRead {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  std::shared_ptr<parquet::FileMetaData> footer;
  int row_group = 0;
  std::vector<int> leaves;  ///< Ascending.
  std::int64_t batch_rows = 0;
  bool is_remote = false;
  /// Whether a string column of few values may come as a dictionary with int32 indices.
  bool keep_dictionaries = false;
};

/// The leaves of one row group, as the file stores them but with the columns in any order, and then null.
/// Throws what Parquet's reader throws.
std::function<Batch()> ReadRowGroup(const RowGroupRead& read, parquet::ArrowReaderProperties properties);

}  // namespace upriver
