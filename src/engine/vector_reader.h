#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <vector>

#include "engine/duckdb_api.h"
#include "protocol/value.h"
#include "protocol/variant_bytes.h"

namespace upriver {

/// Reads a flat vector of DuckDB's, such as an argument of a scalar function, as values of a known type.
class VectorReader {
 public:
  /// Both must outlive it.
  VectorReader(duck::Vector* vector, const Type& type);

  const Type& type() const { return *type_; }
  bool IsNull(duck::Index row) const;

  /// The row as DuckDB stores it.
  template <typename Stored>
  Stored At(duck::Index row) const {
    Stored value;
    std::memcpy(&value, static_cast<const char*>(values_) + row * sizeof value, sizeof value);
    return value;
  }
  /// A float or a double. As in Java, every NaN has the same bits.
  template <typename Float>
  Float Floating(duck::Index row) const {
    return std::isnan(At<Float>(row)) ? std::numeric_limits<Float>::quiet_NaN() : At<Float>(row);
  }
  /// A boolean, an integer, a decimal without its point, a date or a timestamp.
  Int128 Exact(duck::Index row) const;
  /// A string, or binary data.
  std::string_view Bytes(duck::Index row) const;
  variant::View Variant(duck::Index row) const;

  /// A struct's fields, in the same rows. An array's elements, or a map's keys and values, are in the rows
  /// that a `duck::ListEntry` names.
  const std::vector<VectorReader>& children() const { return children_; }

 private:
  const Type* type_;
  void* values_;
  const std::uint64_t* validity_;
  std::vector<VectorReader> children_;
};

}  // namespace upriver
