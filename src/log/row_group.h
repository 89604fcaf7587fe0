#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/stream.h"

namespace parquet::arrow {
class FileReader;
}

namespace upriver {

struct RowGroupRead {
  int row_group = 0;
  std::vector<int> leaves;  ///< Ascending.
  std::int64_t batch_rows = 0;
  bool is_remote = false;
  /// Whether a string column of few values may come as a dictionary with int32 indices.
  bool keep_dictionaries = false;
};

/// The leaves of one row group, as the file stores them but with the columns in any order, and then null.
/// Throws what Parquet's reader throws.
std::function<Batch()> ReadRowGroup(std::shared_ptr<parquet::arrow::FileReader> file,
                                    const RowGroupRead& read);

}  // namespace upriver
