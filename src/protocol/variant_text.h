#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "protocol/variant_bytes.h"

// A variant is a struct of two binaries in Arrow, and only its field's metadata says that it is more.

namespace upriver {

bool IsVariant(const arrow::Field& field);

/// `AppendText` and `AppendJson`, but a variant at any depth is written as the JSON that it encodes.
void AppendFieldText(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone);
void AppendFieldJson(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone);

/// An object or an array as JSON, whose names and members the caller spells.
void AppendVariantMembers(std::string& out, const variant::View& value,
                          void (*append_name)(std::string&, std::string_view),
                          const std::function<void(const variant::View&)>& append_member);

struct VariantChange {
  std::string path;  ///< As SQL spells it after a colon, such as `items[0].price`. Empty for the whole value.
  /// As JSON. Nothing on the side that lacks the path.
  std::optional<std::string> before;
  std::optional<std::string> after;
};

/// The innermost values that differ between two variants, neither of them NULL. Arrays are compared by
/// position.
std::vector<VariantChange> VariantChanges(const arrow::Array& before, std::int64_t before_row,
                                          const arrow::Array& after, std::int64_t after_row,
                                          const Zone& zone);

}  // namespace upriver
