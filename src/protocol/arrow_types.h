#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "protocol/schema.h"

namespace upriver {

/// The one Arrow form of each Delta type. A timestamp is microseconds in UTC, and a variant a struct of
/// `metadata` and `value` whose field carries "delta.type" = "variant". Everything but a map's key is
/// nullable, as in Spark's reads: real files hold NULLs in columns declared NOT NULL, for instance under a
/// NULL struct.
std::shared_ptr<arrow::DataType> ToArrow(const Type& type);
std::shared_ptr<arrow::Field> ToArrow(const Field& field);
std::shared_ptr<arrow::Schema> ToArrowSchema(const Type& schema);

/// The Delta type that holds every value of an Arrow type, or an error naming the column.
Field FromArrow(const arrow::Field& field);
Type FromArrowSchema(const arrow::Schema& schema);

/// How a variant is laid out in memory and in files.
const Type& VariantLayout();

}  // namespace upriver
