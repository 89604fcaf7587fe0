#pragma once

// Functions that translated text calls and the engine provides, where DuckDB has none with Spark's answer.
// Each gives NULL if an argument is NULL.

namespace upriver {

/// Of text and the name of a zone, which is constant: `ParseTimestamp`.
inline constexpr const char* kInstantFunction = "upriver_instant";
/// Of text: `ParseLocalTime`.
inline constexpr const char* kLocalTimeFunction = "upriver_local_time";

/// Of binary data: a string with one character, from U+0000 to U+00FF, for each byte.
inline constexpr const char* kBytesToCharactersFunction = "upriver_bytes_to_characters";
/// The reverse.
inline constexpr const char* kCharactersToBytesFunction = "upriver_characters_to_bytes";

// Of two integers or decimals, rounded half up. Each of these starts a name that ends in the result's
// precision and scale, as in `upriver_product_20_4`. A quotient by zero is NULL.
inline constexpr const char* kProductFunctions = "upriver_product_";
inline constexpr const char* kQuotientFunctions = "upriver_quotient_";

// The methods of `Regex`. Each takes the text, the pattern, and then what the method takes.
inline constexpr const char* kRegexOccursFunction = "upriver_regex_occurs";
inline constexpr const char* kRegexExtractFunction = "upriver_regex_extract";
inline constexpr const char* kRegexExtractAllFunction = "upriver_regex_extract_all";
inline constexpr const char* kRegexReplaceFunction = "upriver_regex_replace";
inline constexpr const char* kRegexSplitFunction = "upriver_regex_split";

// The functions of spark_json.h.
inline constexpr const char* kJsonAtPathFunction = "upriver_json_at_path";
inline constexpr const char* kStandardJsonFunction = "upriver_standard_json";
inline constexpr const char* kJsonMemberFunction = "upriver_json_member";
inline constexpr const char* kJsonChildrenFunction = "upriver_json_children";

}  // namespace upriver
