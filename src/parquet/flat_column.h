#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/stream.h"

namespace parquet {
class ColumnDescriptor;
class PageReader;
}  // namespace parquet

namespace upriver {

/// Gives a column's rows an array at a time, and then null.
using ColumnArrays = std::function<ArrayPtr()>;

/// The type in which `ReadFlatColumn` gives a top-level column that Arrow would give as `type`. Null unless
/// its values are strings, decimals, or numbers that need no conversion.
std::shared_ptr<arrow::DataType> FlatType(const parquet::ColumnDescriptor& column,
                                          const std::shared_ptr<arrow::DataType>& type);

/// Decodes straight into Arrow's buffers, without the builders of Parquet's own Arrow reader. `type` is a
/// `FlatType` or, if every page uses the dictionary, a dictionary of one, whose indices are not checked. No
/// array has over `batch_rows` rows. `column` must outlive the result.
ColumnArrays ReadFlatColumn(const parquet::ColumnDescriptor& column,
                            std::unique_ptr<parquet::PageReader> pages,
                            const std::shared_ptr<arrow::DataType>& type, std::int64_t batch_rows);

}  // namespace upriver
