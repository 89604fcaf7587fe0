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

/// Of text and whether to raise an error rather than give NULL: `JsonAsVariant`.
inline constexpr const char* kParseJsonFunction = "upriver_parse_json";

// Each of these takes a variant first, and is one of spark_variant.h.
inline constexpr const char* kVariantAtPathFunction = "upriver_variant_at_path";  ///< And a path.
inline constexpr const char* kVariantFieldFunction = "upriver_variant_field";     ///< And a name.
/// A list of each `key` and `value` of an object or an array. An array's keys are NULL.
inline constexpr const char* kVariantMembersFunction = "upriver_variant_members";
/// 'null', 'object', 'array' or 'other'.
inline constexpr const char* kVariantShapeFunction = "upriver_variant_shape";
inline constexpr const char* kVariantTextFunction = "upriver_variant_text";  ///< And the name of a zone.
inline constexpr const char* kVariantJsonFunction = "upriver_variant_json";  ///< Likewise.
inline constexpr const char* kVariantSchemaFunction = "upriver_variant_schema";
/// Starts a name that ends in a type's, as in `upriver_variant_if_bigint`. It gives the value if it is of
/// that type, and else NULL. The one that ends in `decimal` gives text, since each value has its own scale.
inline constexpr const char* kVariantIfFunctions = "upriver_variant_if_";

// These take a struct of values of any type, and then its `SchemaJson`.
inline constexpr const char* kToVariantFunction = "upriver_to_variant";  ///< Of the struct's one field.
inline constexpr const char* kMurmur3Function = "upriver_murmur3";
inline constexpr const char* kXxHash64Function = "upriver_xxhash64";

/// Of binary data.
inline constexpr const char* kCrc32Function = "upriver_crc32";
/// Of binary data and a number of bits: the digest as binary data, or NULL if there is no SHA-2 of that size.
inline constexpr const char* kSha2Function = "upriver_sha2";

/// Of text: `WithoutExponent`.
inline constexpr const char* kWithoutExponentFunction = "upriver_without_exponent";
// The methods of `NumberFormat`. Each takes text, and then the format, which is constant.
inline constexpr const char* kPrintNumberFunction = "upriver_print_number";
inline constexpr const char* kReadNumberFunction = "upriver_read_number";

}  // namespace upriver
