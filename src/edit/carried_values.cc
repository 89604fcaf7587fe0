#include "edit/carried_values.h"

#include "base/text.h"
#include "protocol/carried_types.h"
#include "upriver/error.h"

namespace upriver {
namespace {

void RequireCarriedParts(const Type& from, const Type& to, const std::string& column) {
  const bool is_stored_form = from.kind == to.kind || (from.is_integer() && to.is_integer());
  if (IsCarried(to) && !is_stored_form && from.kind != Type::kVoid) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("cannot write a {} as the {} in the column '{}'", TypeName(from), TypeName(to), column),
        Format("give it as {}", CarriedForm(to)));
  }
  if (from.kind != to.kind) return;
  // Fields go by name where the names match, and else by position.
  for (std::size_t i = 0; i < from.fields.size(); ++i) {
    const Field* wanted = to.Find(from.fields[i].name);
    if (wanted == nullptr && i < to.fields.size()) wanted = &to.fields[i];
    if (wanted != nullptr) RequireCarriedParts(from.fields[i].type, wanted->type, column);
  }
}

}  // namespace

bool IsTimestampFor(const Type& from, const Type& to) {
  return (from.kind == Type::kTimestamp && CarriedBy(to) == Carried::kNanoseconds) ||
         (from.kind == Type::kTimestampNtz && CarriedBy(to) == Carried::kLocalNanoseconds);
}

void RequireCarriedForm(const Type& from, const Field& to) {
  if (AnyType(to.type, IsCarried) && !IsTimestampFor(from, to.type))
    RequireCarriedParts(from, to.type, to.name);
}

}  // namespace upriver
