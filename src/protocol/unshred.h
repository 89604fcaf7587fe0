#pragma once

#include <arrow/type_fwd.h>

#include "base/stream.h"

namespace upriver {

/// Puts shredded variants, which have a `typed_value`, together again as `metadata` and `value`, by
/// VariantShredding.md in apache/parquet-format.
ArrayPtr Unshred(const arrow::StructArray& shredded);

}  // namespace upriver
