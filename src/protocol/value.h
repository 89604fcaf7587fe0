#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/context.h"
#include "protocol/schema.h"

namespace upriver {

/// NULL in the name of a partition's folder.
inline constexpr const char* kHiveNull = "__HIVE_DEFAULT_PARTITION__";

using Int128 = __int128;

/// A non-NULL value of some primitive type. Booleans, integers, dates (days), timestamps (microseconds) and
/// decimals (unscaled) are all `Int128`; floats are `double`; strings and binaries are bytes.
using Value = std::variant<Int128, double, std::string>;

/// Orders two values of one type as Spark does: NaN is the greatest, and strings compare as bytes.
int Compare(const Value& a, const Value& b);

/// Reads text as Spark's cast does. `zone` is that of a timestamp that names none.
std::optional<Value> ParseValue(std::string_view text, const Type& type, const Zone& zone = {});
/// Nothing for NULL, which is also what an empty string means. Throws kCorrupt on text that is not a `field`.
/// As in Spark, a timestamp that names no zone is in the caller's.
std::optional<Value> ParsePartitionValue(std::optional<std::string_view> text, const Field& field,
                                         const Context& context);
std::optional<std::string> PartitionValueText(const arrow::Array& array, std::int64_t row,
                                              const Field& field);

/// `length` copies of a value, or of NULL.
std::shared_ptr<arrow::Array> Repeat(const std::optional<Value>& value, const Type& type,
                                     std::int64_t length);

}  // namespace upriver
