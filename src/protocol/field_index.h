#pragma once

#include "base/name_index.h"
#include "protocol/schema.h"

namespace upriver {

/// `Type::Find` and `Type::Get` in constant time, for code that looks up every column of a table.
class FieldIndex {
 public:
  /// The type must outlive this, and keep its fields.
  explicit FieldIndex(const Type& type) : type_(type), names_(type.fields) {}

  const Field* Find(std::string_view name) const {
    const auto position = names_.Find(name);
    return position ? &type_.fields[*position] : nullptr;
  }

  const Field& Get(std::string_view name) const {
    const Field* field = Find(name);
    return field != nullptr ? *field : type_.Get(name);
  }

 private:
  const Type& type_;
  NameIndex names_;
};

}  // namespace upriver
