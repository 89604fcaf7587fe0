#include "compare/column_choice.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"

namespace upriver {
namespace {

using FieldSet = std::set<const Field*>;

const Field& FieldNamed(const Type& type, const std::string& name) {
  if (const Field* field = type.Find(name)) return *field;
  const std::size_t dot = name.find('.');
  const Field* parent = dot != std::string::npos ? type.Find(name.substr(0, dot)) : nullptr;
  if (parent == nullptr || !parent->type.has_columns()) return type.Get(name);
  return FieldNamed(parent->type, name.substr(dot + 1));
}

Type KeepFields(const Type& type, bool is_chosen, const FieldSet& chosen, const FieldSet& ignored) {
  Type kept = type;
  kept.fields.clear();
  for (const Field& field : type.fields) {
    if (ignored.contains(&field)) continue;
    const bool is_wanted = is_chosen || chosen.contains(&field);
    if (!field.type.has_columns() || field.type.fields.empty()) {
      if (is_wanted) kept.fields.push_back(field);
      continue;
    }
    Field part = field;
    part.type = KeepFields(field.type, is_wanted, chosen, ignored);
    if (!part.type.fields.empty()) kept.fields.push_back(std::move(part));
  }
  return kept;
}

/// `source` has the shape of `target` under other names, and loses the fields that `wanted` lacks.
Type NarrowSource(const Type& source, const Type& target, const Type& wanted) {
  if (!wanted.has_columns()) return source;
  Type narrowed = wanted;
  std::size_t at = 0;
  for (Field& field : narrowed.fields) {
    while (target.fields[at].name != field.name) ++at;
    Type inner = NarrowSource(source.fields[at].type, target.fields[at].type, field.type);
    field = source.fields[at];
    field.type = std::move(inner);
  }
  return narrowed;
}

}  // namespace

Type ChooseColumns(const Type& schema, const std::vector<std::string>& chosen,
                   const std::vector<std::string>& ignored, const std::vector<std::string>& key) {
  if (chosen.empty() && ignored.empty()) return schema;
  FieldSet wanted;
  FieldSet unwanted;
  for (const std::string& name : chosen) wanted.insert(&FieldNamed(schema, name));
  for (const std::string& name : ignored) unwanted.insert(&FieldNamed(schema, name));
  for (const std::string& name : key) {
    const Field& column = schema.Get(name);
    if (unwanted.contains(&column) ||
        AnyField(column.type, [&](const Field& field) { return unwanted.contains(&field); })) {
      throw Error(ErrorCode::kInvalidArgument, Format("{} is in the key, so it cannot be ignored", name),
                  "give another key");
    }
    wanted.insert(&column);
  }
  Type columns = KeepFields(schema, chosen.empty(), wanted, unwanted);
  if (!columns.fields.empty()) return columns;
  throw Error(ErrorCode::kInvalidArgument, "no column is left to compare", "ignore fewer columns");
}

Alignment Narrowed(Alignment alignment, const Type& columns) {
  alignment.source = NarrowSource(alignment.source, alignment.target, columns);
  alignment.target = columns;
  return alignment;
}

}  // namespace upriver
