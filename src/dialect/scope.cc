#include "dialect/scope.h"

#include <algorithm>
#include <span>

#include "dialect/collations.h"

#include "base/near_names.h"

namespace upriver::dialect {
namespace {

constexpr std::size_t kMaxNamesShown = 30;

bool Qualifies(const Column& column, std::span<const std::string> written) {
  if (written.empty()) return !column.hidden;
  return written.size() <= column.qualifier.size() &&
         std::equal(written.rbegin(), written.rend(), column.qualifier.rbegin(), EqualsIgnoreCase);
}

// In `a.b.c`, any of the parts may be the column: those before it then qualify it, and those after it are
// fields. As in Spark, the reading with the longest qualifier wins.
std::optional<Expr> FindAmong(const Columns& columns, const Names& name, bool in_file_metadata) {
  for (std::size_t length = name.size(); length-- > 0;) {
    const Column* found = nullptr;
    for (const Column& column : columns) {
      if (column.is_file_metadata != in_file_metadata || !EqualsIgnoreCase(column.value.name, name[length]) ||
          !Qualifies(column, std::span(name).first(length)))
        continue;
      if (found != nullptr && found->value.sql != column.value.sql) {
        throw Problem(Format("the column {} is ambiguous", Join(name, ".")),
                      "put the alias of its table before it");
      }
      found = &column;
    }
    if (found == nullptr) continue;
    Expr value = found->value;
    value.name = name[length];
    for (std::size_t i = length + 1; i < name.size(); ++i) value = Member(value, name[i]);
    return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> Scope::Find(const Names& name) const {
  for (const bool in_file_metadata : {false, true}) {
    if (auto value = FindAmong(columns, name, in_file_metadata)) return value;
  }
  return outer == nullptr ? std::nullopt : outer->Find(name);
}

Exprs Scope::Expand(const Names& qualifier) const {
  Exprs values;
  for (const Column& column : columns) {
    if (!column.is_file_metadata && Qualifies(column, qualifier)) values.push_back(column.value);
  }
  if (!values.empty()) return values;
  if (qualifier.empty()) throw Problem("* needs a FROM clause");
  const auto row = Find(qualifier);
  if (!row || !IsStruct(row->type))
    throw Problem(Format("{} is neither a table nor a struct", Join(qualifier, ".")));
  for (std::size_t i = 0; i < row->type.fields.size(); ++i) values.push_back(FieldAt(*row, i));
  return values;
}

void Scope::Missing(const Names& name) const {
  if (std::ranges::any_of(name, [](const std::string& part) { return Lower(part) == kFileMetadataColumn; })) {
    throw Problem(
        Format("there is no column {}", Join(name, ".")),
        "only a SELECT whose FROM clause names a Delta table has _metadata; select it there, in a subquery");
  }
  Names known;
  Names all;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    for (const Column& column : scope->columns) {
      if (column.is_file_metadata) continue;
      const bool qualify = name.size() > 1 && !column.qualifier.empty();
      const std::string shown = (qualify ? column.qualifier.back() + "." : "") + column.value.name;
      all.push_back(column.value.name);
      if (known.size() <= kMaxNamesShown && std::ranges::count(known, shown) == 0) known.push_back(shown);
    }
  }
  std::erase_if(all, [&](const std::string& other) { return EqualsIgnoreCase(other, name.back()); });
  if (known.size() > kMaxNamesShown) known.back() = "...";
  throw Problem(Format("there is no column {}", Join(name, ".")),
                known.empty() ? "a string goes in quotes"
                              : SuggestNames(name.back(), all, "the columns are " + Join(known)));
}

Columns Qualify(const Exprs& values, const Names& qualifier) {
  Columns columns;
  for (const Expr& value : values) columns.push_back({value, qualifier});
  return columns;
}

Expr Member(const Expr& value, const std::string& name) {
  Expr member;
  if (value.kind() == Type::kMap) {
    member = CallFunction({"[]", {value, StringLiteral(name)}});
  } else if (value.kind() == Type::kArray) {
    const Expr inner = Member({"_e", ElementOf(value.type), value.name}, name);
    member = Make(Type::Array(inner.type), "list_transform($1, lambda _e: $2)", {value, inner});
    InheritCollation(member, {inner});
  } else if (const Field* field = value.type.Find(name)) {
    member = FieldAt(value, field - value.type.fields.data());
  } else {
    const std::string advice =
        value.kind() == Type::kVariant ? Format("; write {}:{}", value.name, name) : "";
    throw Problem(Format("{} has no field {}", value.name, name),
                  Format("its type is {}{}", Spelling(value.type), advice));
  }
  member.name = name;
  return member;
}

}  // namespace upriver::dialect
