#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

// Arrow values as text that reads back as the same value: floats in their shortest exact form, decimals in
// full, timestamps in ISO 8601 in `zone`, binary in base64.

namespace upriver {

/// A scalar as bare text and a nested value as JSON. NULL is "null".
void AppendText(std::string& out, const arrow::Array& array, std::int64_t row, const Zone& zone);
std::string ValueText(const arrow::Array& array, std::int64_t row, const Zone& zone);

enum class NullFields { kKeep, kOmit };

/// NaN and the infinities become strings, as in Spark.
void AppendJson(std::string& out, const arrow::Array& array, std::int64_t row, const Zone& zone,
                NullFields null_fields = NullFields::kKeep);
void AppendJsonString(std::string& out, std::string_view text);
std::string JsonString(std::string_view text);

}  // namespace upriver
