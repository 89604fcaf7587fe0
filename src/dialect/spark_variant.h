#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "dialect/variant_builder.h"
#include "protocol/schema.h"

// Variants as Spark's functions read them.

namespace upriver::dialect {

/// Such as `$.a[0]['b c']`.
class VariantPath {
 public:
  /// Throws if the text is no path.
  explicit VariantPath(std::string_view text);
  /// Nothing if the value has no such path.
  std::optional<variant::View> Follow(variant::View value) const;

 private:
  std::vector<std::variant<std::string, std::uint64_t>> steps_;
};

/// A value inside a variant as a variant of its own, without the names that it does not use.
EncodedVariant Detached(const variant::View& value);

/// What Spark takes the value for: any integer is a long, an object a struct, and a UUID a string. It refuses
/// what Spark cannot read.
Type::Kind SparkKindOf(const variant::View& value);
/// Of an integer, a date or a timestamp, the number that it holds.
std::int64_t VariantInteger(const variant::View& value);
/// Of a float or a double.
double VariantDouble(const variant::View& value);
/// Its cast to a string, for any value but binary data. That of an object or an array is JSON.
std::string VariantText(const variant::View& value, const Zone& zone);
/// `to_json`.
std::string VariantJson(const variant::View& value, const Zone& zone);
/// `schema_of_variant`, such as `OBJECT<a: ARRAY<BIGINT>>`.
std::string VariantSchema(const variant::View& value);

}  // namespace upriver::dialect
