#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace upriver::dialect
