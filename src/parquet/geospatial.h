#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "protocol/schema.h"

namespace parquet {
class LogicalType;
}

namespace upriver {

/// Parquet's annotation for a geometry or a geography, with the type's coordinate system.
std::shared_ptr<const parquet::LogicalType> GeospatialAnnotation(const Type& type);

/// Whether each value of a binary array is well-known binary.
bool IsWellKnownBinary(const arrow::Array& values);

}  // namespace upriver
