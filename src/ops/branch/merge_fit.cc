#include "ops/branch/merge_fit.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "compare/alignment.h"
#include "ops/branch/merge_names.h"
#include "protocol/iceberg_compat.h"
#include "scan/table_scan.h"
#include "write/file_format.h"
#include "write/stored_expressions.h"
#include "write/value_rules.h"

namespace upriver {
namespace {

using FieldTrait = std::function<std::string(const Field&)>;

/// Adds each field's physical path with what `trait` says of it, unless that is nothing.
void CollectTraits(const TableDefinition& table, const Type& type, const std::string& prefix,
                   const FieldTrait& trait, std::set<std::string>& traits) {
  for (const Field& field : type.fields) {
    const std::string path =
        Format("{}\n{}", prefix, type.has_columns() ? table.PhysicalName(field) : field.name);
    if (const std::string text = trait(field); !text.empty()) traits.insert(Format("{}\n\n{}", path, text));
    CollectTraits(table, field.type, path, trait, traits);
  }
}

/// Whether `all` has each trait that `some` has.
bool HasTraitsOf(const TableDefinition& all, const TableDefinition& some, const FieldTrait& trait) {
  std::set<std::string> of_all;
  std::set<std::string> of_some;
  CollectTraits(all, all.schema(), "", trait, of_all);
  CollectTraits(some, some.schema(), "", trait, of_some);
  return std::ranges::includes(of_all, of_some);
}

}  // namespace

bool KeepsLayout(const TableDefinition& side, const TableDefinition& merged) {
  const Alignment alignment(side, merged);
  const auto is_same = [&](const Field& a, const Field& b) {
    return side.PhysicalName(a) == merged.PhysicalName(b);
  };
  // Without column mapping, a dropped column's values would come back with the next column of its name.
  const bool hides_what_is_dropped = merged.mapping() != ColumnMapping::kNone ||
                                     HasTraitsOf(merged, side, [](const Field&) { return "there"; });
  return hides_what_is_dropped && alignment.clashes.empty() && !alignment.matches_by_name &&
         std::ranges::equal(side.partition_fields(), merged.partition_fields(), is_same);
}

bool StoresAlike(const TableDefinition& side, const TableDefinition& merged) {
  const bool has_same_format = IcebergCompatVersion(side) == IcebergCompatVersion(merged) &&
                               StoredPartitionFields(side).size() >= StoredPartitionFields(merged).size();
  return has_same_format && side.mapping() == merged.mapping() && KeepsLayout(side, merged) &&
         HasTraitsOf(merged, side, [](const Field& field) {
           return Format("{} {}", field.Number(kColumnIdKey).value_or(0),
                         field.type.is_nested() ? "" : TypeName(field.type));
         });
}

bool HasNewRules(const TableDefinition& side, const TableDefinition& merged) {
  const std::vector<RowCheck> known = RowChecksOf(side);
  const Alignment alignment(side, merged);
  const auto is_as_it_was = [&](const ColumnPath& path) {
    const Field* was = side.schema().Find(path[0]);
    return was == nullptr ||
           (KeepsMeaning(side, alignment, path) && SameShape(was->type, merged.schema().Get(path[0]).type));
  };
  // The same words are a new rule if they now speak of another column or type.
  const auto is_new = [&](const RowCheck& check) {
    return std::ranges::count(known, check.condition, &RowCheck::condition) == 0 ||
           !std::ranges::all_of(ColumnReferences(check.condition), is_as_it_was);
  };
  return std::ranges::any_of(RowChecksOf(merged), is_new) ||
         !HasTraitsOf(side, merged, [](const Field& field) { return field.nullable ? "" : "NOT NULL"; }) ||
         !HasTraitsOf(side, merged,
                      [](const Field& field) { return field.Text(kCharVarcharKey).value_or(""); });
}

void RequireRules(const TableHandle& table, Version version, const DefinitionPtr& merged,
                  const std::vector<DataFile>& files) {
  std::vector<FileRead> reads;
  for (const DataFile& file : files) reads.push_back({file});
  const SourcePtr rows = FilesSource(table, version, {merged}, std::move(reads));
  const Queries queries(table);
  RequireChecks(RowChecksOf(*merged), *merged, queries, queries.Bind(rows));
  const Stream batches = ReadSource(table.shared_context(), rows, AllColumns(rows->schema()));
  while (const Batch batch = Next(batches)) EnforceValueRules(*merged, batch);
}

}  // namespace upriver
