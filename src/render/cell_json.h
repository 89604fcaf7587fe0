#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "base/time.h"
#include "render/page_json.h"

// Values as the pages show them. web/src/shared/diff_data.ts declares the shapes.

namespace upriver {

/// A `Cell`: null, the value's text, or the start of a long text.
PageJson CellJson(const arrow::Field& field, const arrow::Array& array, std::int64_t row, const Zone& zone);

/// The same, but if the start of the text would not tell it from that of `other_row`, the part that does.
PageJson DistinctCellJson(const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                          std::int64_t other_row, const Zone& zone);

/// The `FieldChange`s between two rows of one column that are known to differ: one for each field, map entry
/// or element that changed, with long text cut around the difference.
PageJson FieldChangesJson(const arrow::Field& field, const arrow::Array& array, std::int64_t before_row,
                          std::int64_t after_row, const Zone& zone);

}  // namespace upriver
