#include "protocol/predicate.h"

#include <algorithm>
#include <cmath>

namespace upriver {
namespace {

bool MayHold(Predicate::Op op, const Value& value, const Bounds& bounds) {
  if (op == Predicate::kIsNull) return bounds.may_have_null;
  if (op == Predicate::kIsNotNull || !bounds.may_have_value) return bounds.may_have_value;
  if (bounds.may_have_nan && MayHold(op, value, Bounds::Exactly(std::nan("")))) return true;
  const auto order = [&](const std::optional<Value>& bound, int unknown) {
    return bound && bound->index() == value.index() ? Compare(*bound, value) : unknown;
  };
  const int low = order(bounds.min, -1);
  const int high = order(bounds.max, 1);
  switch (op) {
    case Predicate::kEqual:
      return low <= 0 && high >= 0;
    case Predicate::kNotEqual:
      return low != 0 || high != 0;
    case Predicate::kLess:
      return low < 0;
    case Predicate::kLessOrEqual:
      return low <= 0;
    case Predicate::kGreater:
      return high > 0;
    default:
      return high >= 0;
  }
}

void CollectColumns(const Predicate& predicate, std::vector<std::vector<std::string>>& columns) {
  if (!predicate.column.empty() && std::ranges::find(columns, predicate.column) == columns.end()) {
    columns.push_back(predicate.column);
  }
  for (const Predicate& child : predicate.children) CollectColumns(child, columns);
}

}  // namespace

Bounds Bounds::Exactly(const std::optional<Value>& value) {
  return {.min = value, .max = value, .may_have_null = !value, .may_have_value = value.has_value()};
}

Predicate Predicate::And(std::vector<Predicate> children) {
  std::erase_if(children, [](const Predicate& child) { return child.is_true(); });
  return children.size() == 1 ? std::move(children[0]) : Predicate{kAnd, std::move(children)};
}

Predicate Predicate::Or(std::vector<Predicate> children) {
  if (std::ranges::any_of(children, &Predicate::is_true)) return {};
  return children.size() == 1 ? std::move(children[0]) : Predicate{kOr, std::move(children)};
}

bool Predicate::MayMatch(const std::function<Bounds(const std::vector<std::string>&)>& bounds_of) const {
  const auto child_may_match = [&](const Predicate& child) { return child.MayMatch(bounds_of); };
  if (op == kAnd) return std::ranges::all_of(children, child_may_match);
  if (op == kOr) return std::ranges::any_of(children, child_may_match);
  return MayHold(op, value, bounds_of(column));
}

std::vector<std::vector<std::string>> Predicate::Columns() const {
  std::vector<std::vector<std::string>> columns;
  CollectColumns(*this, columns);
  return columns;
}

std::vector<const Field*> FindStructPath(const Type& schema, const std::vector<std::string>& column) {
  std::vector<const Field*> fields;
  const Type* type = &schema;
  for (const std::string& name : column) {
    const Field* field = type->kind == Type::kStruct ? type->Find(name) : nullptr;
    if (field == nullptr) return {};
    fields.push_back(field);
    type = &field->type;
  }
  return fields;
}

}  // namespace upriver
