#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/variant_builder.h"

// JSON as Spark's functions read it. They take single quotes and raw control characters, ignore whatever
// follows the first value, and print a fraction as Java prints a double. DuckDB's do none of that.
// Each function gives nothing for text that is not such JSON.

namespace upriver::dialect {

/// Spark's `get_json_object`: the value at a path such as `$.a[0]`, without its quotes if it is a string.
std::optional<std::string> JsonAtPath(std::string_view json, std::string_view path);

// These give compact, standard JSON with numbers as they were written. Like `from_json`, they take NaN.

/// Like `from_json`, this one refuses a raw control character in a string.
std::optional<std::string> StandardJson(std::string_view json);
/// An object's last member of that name.
std::optional<std::string> JsonMember(std::string_view json, std::string_view name);
/// The elements of an array, or the values of an object.
std::optional<std::vector<std::string>> JsonChildren(std::string_view json);

/// Spark's `parse_json`, which takes only standard JSON. It throws what a `VariantBuilder` throws.
std::optional<EncodedVariant> JsonAsVariant(std::string_view json);

/// A valid JSON number as a double, which is zero or infinite if the number is out of range.
double JsonDouble(std::string_view number);
/// As Java prints it: plain from 0.001 up to 10,000,000, and otherwise as in 1.0E10, NaN or Infinity.
std::string JavaNumberText(double value, bool is_float = false);
/// Appends text in quotes, with only the escapes that JSON needs.
void AppendJsonQuoted(std::string& out, std::string_view text);

}  // namespace upriver::dialect
