#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "engine/duckdb_api.h"
#include "protocol/schema.h"

namespace upriver {

/// The struct that stands for a variant. Its fields are in the opposite order to `VariantLayout`.
const Type& VariantInDuckDb();

/// The type that `DuckDbType` spells.
duck::Owned<duck::LogicalType> ToLogicalType(const Type& type);

/// Writes `count` rows of an array as `Source::PlanEncoded` gives it into a fresh vector. Long strings are
/// not copied, so the array must live until DuckDB asks for the next chunk.
void FillVector(duck::Vector* vector, const Type& type, const arrow::ArrayData& array, std::int64_t first,
                std::int64_t count);

}  // namespace upriver
