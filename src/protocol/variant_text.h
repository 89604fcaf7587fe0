#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

#include "base/time.h"

// A variant is a struct of two binaries in Arrow, and only its field's metadata says that it is more.

namespace upriver {

bool IsVariant(const arrow::Field& field);

/// `AppendText` and `AppendJson`, but a variant at any depth is written as the JSON that it encodes.
void AppendFieldText(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone);
void AppendFieldJson(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone);

}  // namespace upriver
