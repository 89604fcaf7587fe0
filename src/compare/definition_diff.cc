#include "compare/definition_diff.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "base/text.h"
#include "compare/alignment.h"
#include "protocol/features.h"

namespace upriver {
namespace {

using Phrases = std::vector<std::string>;
using Setting = std::optional<std::string>;

void CompareSetting(const std::string& what, const Setting& from, const Setting& to, Phrases& out) {
  if (from == to) return;
  if (from && to) return out.push_back(Format("{} changed from '{}' to '{}'", what, *from, *to));
  out.push_back(to ? Format("{} was set to '{}'", what, *to)
                   : Format("{} was unset (it was '{}')", what, *from));
}

void CompareParts(const Lineage& lineage, const Type& from, const Type& to, const std::string& prefix,
                  std::vector<ColumnDifference>& changes, const std::vector<std::string>& partitions = {});

void CompareField(const Lineage& lineage, const Field& from, const Field& to, const std::string& prefix,
                  std::vector<ColumnDifference>& changes) {
  const std::string name = prefix + to.name;
  Phrases out;
  if (from.name != to.name) out.push_back(Format("column {}{} was renamed to {}", prefix, from.name, name));
  if (from.nullable != to.nullable) {
    out.push_back(Format("column {} became {}", name, to.nullable ? "nullable" : "NOT NULL"));
  }
  for (const auto& [key, label] : {std::pair(kCommentKey, "comment"),
                                   {kGenerationKey, "expression"},
                                   {kDefaultKey, "default"},
                                   {kCharVarcharKey, "declared type"}}) {
    CompareSetting(Format("the {} of column {}", label, name), from.Text(key), to.Text(key), out);
  }
  const bool has_parts = to.type.is_nested() && to.type.kind == from.type.kind;
  if (!has_parts && !SameShape(from.type, to.type)) {
    out.push_back(Format("column {} changed from {} to {}", name, TypeName(from.type), TypeName(to.type)));
  }
  for (std::string& phrase : out) changes.push_back({name, std::move(phrase)});
  if (has_parts) CompareParts(lineage, from.type, to.type, name + ".", changes);
}

void CompareParts(const Lineage& lineage, const Type& from, const Type& to, const std::string& prefix,
                  std::vector<ColumnDifference>& changes, const std::vector<std::string>& partitions) {
  std::vector<const Field*> kept;
  for (std::size_t i = 0; i < to.fields.size(); ++i) {
    const Field& field = to.fields[i];
    if (const Field* origin = lineage.Origin(from, to, i)) {
      kept.push_back(origin);
      CompareField(lineage, *origin, field, prefix, changes);
    } else {
      changes.push_back({prefix + field.name,
                         Format("column {}{} ({}) was added", prefix, field.name, TypeName(field.type))});
    }
  }
  for (const Field& field : from.fields) {
    if (std::ranges::find(kept, &field) != kept.end()) continue;
    changes.push_back({prefix + field.name,
                       Format("column {}{} ({}) was dropped", prefix, field.name, TypeName(field.type))});
  }
  if (std::ranges::is_sorted(kept)) return;
  if (!prefix.empty()) {
    const std::string parent = prefix.substr(0, prefix.size() - 1);
    return changes.push_back({parent, Format("the fields of column {} were reordered", parent)});
  }
  std::erase_if(kept, [&](const Field* field) { return std::ranges::count(partitions, field->name) > 0; });
  const bool is_incidental = std::ranges::is_sorted(kept);
  changes.push_back(
      {"", is_incidental ? "a partition column was moved" : "the columns were reordered", is_incidental});
}

Setting Lookup(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found != properties.end() ? Setting(found->second) : std::nullopt;
}

}  // namespace

std::vector<ColumnDifference> ColumnDifferences(const TableDefinition& from, const TableDefinition& to) {
  const Lineage lineage(from, to);
  std::vector<ColumnDifference> out;
  CompareParts(lineage, from.schema(), to.schema(), "", out, from.metadata().partition_columns);
  const auto same = [&](const Field& a, const Field& b) {
    return a.name == b.name || lineage.SameStorage(a, b);
  };
  if (!std::ranges::equal(from.partition_fields(), to.partition_fields(), same)) {
    out.push_back(
        {"", Format("the partitioning changed from ({}) to ({})", Join(from.metadata().partition_columns),
                    Join(to.metadata().partition_columns))});
  }
  return out;
}

Phrases SchemaChanges(const TableDefinition& from, const TableDefinition& to) {
  Phrases out;
  for (ColumnDifference& change : ColumnDifferences(from, to)) out.push_back(std::move(change.phrase));
  return out;
}

Phrases PropertyChanges(const TableDefinition& from, const TableDefinition& to) {
  std::set<std::string> keys;
  for (const TableDefinition* table : {&from, &to}) {
    for (const auto& [key, value] : table->properties()) keys.insert(key);
  }
  keys.erase(kMaxColumnId);  // It only counts the columns that were added.
  Phrases out;
  for (const std::string& key : keys) {
    CompareSetting("property " + key, Lookup(from.properties(), key), Lookup(to.properties(), key), out);
  }
  CompareSetting("the table's comment", from.metadata().description, to.metadata().description, out);
  return out;
}

Phrases DefinitionChanges(const TableDefinition& from, const TableDefinition& to) {
  Phrases out = SchemaChanges(from, to);
  std::ranges::move(SettingChanges(from, to), std::back_inserter(out));
  return out;
}

Phrases SettingChanges(const TableDefinition& from, const TableDefinition& to) {
  Phrases out = PropertyChanges(from, to);
  const auto features = std::array{FeaturesOf(from.protocol()), FeaturesOf(to.protocol())};
  for (const int side : {1, 0}) {
    Phrases own;
    std::ranges::set_difference(features[side], features[1 - side], std::back_inserter(own));
    if (!own.empty()) out.push_back(Format("the protocol {} {}", side == 1 ? "gained" : "lost", Join(own)));
  }
  return out;
}

}  // namespace upriver
