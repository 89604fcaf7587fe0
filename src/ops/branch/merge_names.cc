#include "ops/branch/merge_names.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "dialect/cursor.h"
#include "write/stored_expressions.h"

namespace upriver {
namespace {

/// `target` and `source` are an `Alignment`'s, at the place of `own`.
bool KeepsFields(const Type& own, const Type& target, const Type& source, std::span<const std::string> path) {
  const bool takes_step = own.kind == Type::kStruct && !path.empty();
  return std::ranges::all_of(own.fields, [&](const Field& field) {
    if (takes_step && !EqualsIgnoreCase(field.name, path[0])) return true;
    const Field* namesake = target.Find(field.name);
    if (namesake == nullptr) return false;
    const Field& origin = source.fields[namesake - target.fields.data()];
    return EqualsIgnoreCase(origin.name, field.name) &&
           KeepsFields(field.type, namesake->type, origin.type, takes_step ? path.subspan(1) : path);
  });
}

/// The columns that each of the table's texts names, by a phrase that quotes the text.
std::map<std::string, std::vector<ColumnPath>> NamedColumns(const TableDefinition& table) {
  std::map<std::string, std::vector<ColumnPath>> named;
  for (const RowCheck& check : RowChecksOf(table))
    named[check.description] = ColumnReferences(check.condition);
  const auto of_property = [&](const std::string& key) -> std::vector<ColumnPath>& {
    return named[Format("the property {} ({})", key, PropertyOr(table.properties(), key, ""))];
  };
  const std::string indexed = PropertyOr(table.properties(), kIndexedColumns, "");
  for (Cursor cursor(indexed); !cursor.AtEnd(); cursor.Accept(","))
    of_property(kIndexedColumns).push_back(cursor.TakeDottedName());
  if (const std::string key = PropertyOr(table.properties(), kKeyProperty, ""); !Trim(key).empty()) {
    for (const std::string& name : SplitNames(key)) of_property(kKeyProperty).push_back({name});
  }
  return named;
}

}  // namespace

bool KeepsMeaning(const TableDefinition& side, const Alignment& to_later, const ColumnPath& path) {
  return KeepsFields(side.schema(), to_later.target, to_later.source, path);
}

std::vector<std::string> FindStrayNames(const TableDefinition& base, const TableDefinition& parent,
                                        const TableDefinition& branch, const TableDefinition& merged) {
  std::vector<std::string> strays;
  for (const TableDefinition* side : {&parent, &branch}) {
    const Alignment to_merged(*side, merged);
    if (KeepsMeaning(*side, to_merged, {})) continue;
    const bool is_parent = side == &parent;
    const Alignment to_side(base, *side);
    const auto of_base = NamedColumns(base);
    const auto of_other = NamedColumns(is_parent ? branch : parent);
    const auto of_merged = NamedColumns(merged);
    for (const auto& [text, paths] : NamedColumns(*side)) {
      if (!of_merged.contains(text)) continue;
      // If this side has left the text as it was, the other may give it a new meaning.
      const bool is_shared = of_base.contains(text) && of_other.contains(text);
      for (const ColumnPath& path : paths) {
        if (KeepsMeaning(*side, to_merged, path) || (is_shared && KeepsMeaning(base, to_side, path)))
          continue;
        strays.push_back(Format("the {} renamed or dropped the column {}, which the {} names in {}",
                                is_parent ? "branch" : "table", PathText(path),
                                is_parent ? "table" : "branch", text));
        break;
      }
    }
  }
  return strays;
}

}  // namespace upriver
