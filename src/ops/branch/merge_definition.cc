#include "ops/branch/merge_definition.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.h"
#include "compare/alignment.h"
#include "dialect/collations.h"
#include "ops/branch/merge_names.h"
#include "protocol/features.h"
#include "protocol/iceberg_compat.h"
#include "write/definition_change.h"
#include "write/identity.h"

// The idea. Each property, and each attribute of each column, is merged alone: a side that left it as the
// base had it gives way to the other. A column is followed from the base to each side by its physical name,
// so a rename is just one more attribute.

namespace upriver {
namespace {

/// What each table keeps for itself, among its properties and among a column's metadata.
const std::set<std::string> kOwnKeys = {kMaxColumnId,
                                        kInCommitTimestampsSinceVersion,
                                        kInCommitTimestampsSinceTime,
                                        kRowIdColumn,
                                        kRowVersionColumn,
                                        kCheckpointProtection,
                                        kIdentityMarkKey};

/// The keys of a column's metadata that are as much a part of its type as its shape is.
const std::set<std::string> kTypeKeys = {kCharVarcharKey,   dialect::kCollationsKey, kGenerationKey,
                                         kIdentityStartKey, kIdentityStepKey,        kIdentityExplicitKey};

class DefinitionMerger {
 public:
  DefinitionMerger(const TableDefinition& base, const TableDefinition& parent, const TableDefinition& branch,
                   OnConflict on_conflict)
      : base_(base),
        parent_(parent),
        branch_(branch),
        to_parent_(base, parent),
        to_branch_(base, branch),
        on_conflict_(on_conflict) {}

  Metadata Merge() {
    Metadata metadata = MetadataInForce(parent_);
    metadata.properties = MergeMaps(MetadataInForce(base_).properties, metadata.properties,
                                    MetadataInForce(branch_).properties, "the property ");
    metadata.description = Pick(base_.metadata().description, metadata.description,
                                branch_.metadata().description, "the table's comment", true);
    is_mapped_ = ColumnMappingOf(metadata.properties) != ColumnMapping::kNone;
    if (is_mapped_)
      metadata.properties[kMaxColumnId] =
          std::to_string(std::max(MaxColumnId(parent_), MaxColumnId(branch_)));
    Type schema = MergeTypes(base_.schema(), parent_.schema(), branch_.schema(), "");
    KeepIdentityMarks(schema, branch_);
    if (schema != parent_.schema()) metadata.schema_json = SchemaJson(schema);

    metadata.partition_columns.clear();
    for (const std::string& stored :
         Pick(Partitioning(base_), Partitioning(parent_), Partitioning(branch_), "the partitioning", false)) {
      const auto is_it = [&](const Field& field) {
        return field.Text(kPhysicalNameKey).value_or(field.name) == stored ||
               (!is_mapped_ && field.name == stored);
      };
      const auto field = std::ranges::find_if(schema.fields, is_it);
      if (field == schema.fields.end())
        result.conflicts.emplace_back("one side partitions by a column that the other dropped");
      if (field != schema.fields.end()) metadata.partition_columns.push_back(field->name);
    }
    return metadata;
  }

  MergedDefinition result;

 private:
  static std::vector<std::string> Partitioning(const TableDefinition& table) {
    std::vector<std::string> names;
    for (const Field& field : table.partition_fields()) names.push_back(table.PhysicalName(field));
    return names;
  }

  /// With `may_choose`, either side's value makes a sound table, so the user's choice settles a conflict.
  template <typename T>
  T Pick(const T& base, const T& parent, const T& branch, const std::string& what, bool may_choose) {
    if (branch == base || branch == parent) return parent;
    if (parent == base) return branch;
    const bool is_settled = may_choose && on_conflict_ != OnConflict::kFail;
    (is_settled ? result.settled : result.conflicts).push_back("both sides changed " + what);
    return is_settled && on_conflict_ == OnConflict::kForce ? branch : parent;
  }

  Properties MergeMaps(const Properties& base, const Properties& parent, const Properties& branch,
                       const std::string& what) {
    Properties merged = parent;
    Properties all = base;
    all.insert(branch.begin(), branch.end());
    for (const auto& entry : all) {
      const std::string& key = entry.first;
      // A column that the parent has numbered keeps that number.
      const bool is_number = key == kColumnIdKey || key == kNestedIdsKey;
      if (kOwnKeys.contains(key) || (is_number && parent.contains(key))) continue;
      const auto value = [&](const Properties& of) {
        return of.contains(key) ? std::optional(of.at(key)) : std::nullopt;
      };
      const bool shapes_files =
          key == kColumnMappingMode || key == kPhysicalNameKey || key == kTypeChangesKey;
      const auto chosen = Pick(value(base), value(parent), value(branch), what + key, !shapes_files);
      merged.erase(key);
      if (chosen) merged[key] = *chosen;
    }
    return merged;
  }

  Type MergeTypes(const Type& base, const Type& parent, const Type& branch, const std::string& path) {
    if (!base.is_nested() || base.kind != parent.kind || base.kind != branch.kind)
      return Pick(base, parent, branch, "the type of " + path, false);
    std::map<const Field*, const Field*> in_branch;  // By the base's field.
    std::vector<const Field*> branch_origins;
    for (std::size_t i = 0; i < branch.fields.size(); ++i) {
      branch_origins.push_back(to_branch_.Origin(base, branch, i));
      if (branch_origins[i] != nullptr) in_branch[branch_origins[i]] = &branch.fields[i];
    }

    // Each merged field goes with its place in the branch, if it has one.
    std::vector<std::pair<Field, const Field*>> merged;
    std::vector<const Field*> parent_origins;
    for (std::size_t i = 0; i < parent.fields.size(); ++i) {
      const Field& own = parent.fields[i];
      const Field* origin = parent_origins.emplace_back(to_parent_.Origin(base, parent, i));
      const std::string name = path.empty() ? own.name : Format("{}.{}", path, own.name);
      if (origin == nullptr) {
        merged.emplace_back(AsAdded(own, parent_), nullptr);
      } else if (in_branch.contains(origin)) {
        merged.emplace_back(MergeFields(*origin, own, *in_branch.at(origin), name), in_branch.at(origin));
      } else if (own.name != origin->name || !SameShape(own.type, origin->type)) {
        result.conflicts.push_back(Format("the branch dropped the column {}, which the table changed", name));
      }
    }
    for (std::size_t i = 0; i < branch.fields.size(); ++i) {
      const Field& own = branch.fields[i];
      const Field* origin = branch_origins[i];
      if (origin == nullptr) {
        AddFromBranch(own, path.empty() ? own.name : Format("{}.{}", path, own.name), merged);
      } else if (std::ranges::count(parent_origins, origin) == 0 &&
                 (own.name != origin->name || !SameShape(own.type, origin->type))) {
        result.conflicts.push_back(
            Format("the table dropped the column {}, which the branch changed", origin->name));
      }
    }
    const auto is_in_place = [&](const Field* origin, const Field& field) { return origin == &field; };
    if (std::ranges::equal(parent_origins, base.fields, is_in_place))
      std::ranges::stable_sort(merged, {}, &std::pair<Field, const Field*>::second);

    Type type = parent;
    type.fields.clear();
    for (auto& [field, place] : merged) type.fields.push_back(std::move(field));
    return type;
  }

  Field MergeFields(const Field& base, const Field& parent, const Field& branch, const std::string& path) {
    Field merged = parent;
    merged.name = Pick(base.name, parent.name, branch.name, "the name of " + path, true);
    merged.nullable =
        Pick(base.nullable, parent.nullable, branch.nullable, "whether " + path + " may be NULL", true);
    merged.metadata =
        MergeMaps(base.metadata, parent.metadata, branch.metadata, Format("the column {}'s ", path));
    merged.type = MergeTypes(base.type, parent.type, branch.type, path);
    return merged;
  }

  /// A column that both sides added under one name is one column, and keeps the parent's storage.
  void AddFromBranch(const Field& field, const std::string& path,
                     std::vector<std::pair<Field, const Field*>>& merged) {
    const auto twin = std::ranges::find_if(
        merged, [&](const auto& entry) { return EqualsIgnoreCase(entry.first.name, field.name); });
    if (twin == merged.end()) {
      merged.emplace_back(AsAdded(field, branch_), &field);
      return;
    }
    if (twin->second == nullptr && SameShape(twin->first.type, field.type))
      return MergeTwins(field, twin->first, path);
    NoteUnlikeTwins(path);
  }

  void NoteUnlikeTwins(const std::string& path) {
    result.conflicts.push_back(Format("both sides have a new column {}, and they differ", path));
  }

  /// Their base is the bare column, so what only one side has said of it stands.
  void MergeTwins(const Field& of_branch, Field& of_parent, const std::string& path) {
    const auto differs = [&](const std::string& key) {
      return PropertyOr(of_branch.metadata, key, "") != PropertyOr(of_parent.metadata, key, "");
    };
    if (std::ranges::any_of(kTypeKeys, differs)) return NoteUnlikeTwins(path);
    Properties said = of_branch.metadata;
    for (const std::string& key : {kPhysicalNameKey, kColumnIdKey, kNestedIdsKey}) said.erase(key);
    of_parent.metadata = MergeMaps({}, of_parent.metadata, said, Format("the column {}'s ", path));
    of_parent.nullable = of_parent.nullable && of_branch.nullable;

    const auto from = of_branch.Text(kPhysicalNameKey);
    const auto to = of_parent.Text(kPhysicalNameKey);
    if (from && to && from != to) result.twins[*from] = *to;
    if (!from && to && to != of_branch.name)
      result.conflicts.push_back(
          Format("both sides added the column {}, and only the table maps it", of_branch.name));
    for (std::size_t i = 0; i < of_branch.type.fields.size(); ++i) {
      const Field& part = of_branch.type.fields[i];
      MergeTwins(part, of_parent.type.fields[i], Format("{}.{}", path, part.name));
    }
  }

  /// A field that one side added, as the merged table maps it. It gets an id later if it has none that is
  /// free.
  Field AsAdded(Field field, const TableDefinition& side, bool is_column = true) const {
    if (!is_mapped_ || field.type.is_user_defined()) return field;
    if (is_column && side.mapping() == ColumnMapping::kNone) field.SetText(kPhysicalNameKey, field.name);
    if (&side == &branch_ && field.Number(kColumnIdKey) <= MaxColumnId(parent_)) {
      field.metadata.erase(kColumnIdKey);
      field.metadata.erase(kNestedIdsKey);
    }
    for (Field& part : field.type.fields)
      part = AsAdded(std::move(part), side, field.type.kind == Type::kStruct);
    return field;
  }

  const TableDefinition& base_;
  const TableDefinition& parent_;
  const TableDefinition& branch_;
  Lineage to_parent_;
  Lineage to_branch_;
  OnConflict on_conflict_;
  bool is_mapped_ = false;
};

void RenameTwins(Type& type, const Properties& twins) {
  for (Field& field : type.fields) {
    const auto twin = twins.find(field.Text(kPhysicalNameKey).value_or(""));
    if (twin != twins.end()) field.SetText(kPhysicalNameKey, twin->second);
    RenameTwins(field.type, twins);
  }
}

}  // namespace

DefinitionPtr WithTwins(const DefinitionPtr& definition, const Properties& twins) {
  if (twins.empty()) return definition;
  Type schema = definition->schema();
  RenameTwins(schema, twins);
  Metadata metadata = definition->metadata();
  metadata.schema_json = SchemaJson(schema);
  return std::make_shared<TableDefinition>(definition->protocol(), std::move(metadata));
}

MergedDefinition MergeDefinitions(const DefinitionPtr& base, const DefinitionPtr& parent,
                                  const DefinitionPtr& branch, OnConflict on_conflict) {
  DefinitionMerger merger(*base, *parent, *branch, on_conflict);
  const Metadata metadata = merger.Merge();
  MergedDefinition& result = merger.result;
  if (!result.conflicts.empty()) return result;
  const bool keeps_protocol =
      branch->protocol() == base->protocol() || branch->protocol() == parent->protocol();
  try {
    result.definition = parent;
    if (!keeps_protocol || metadata != MetadataInForce(*parent)) {
      const Protocol protocol =
          keeps_protocol ? parent->protocol() : MergeProtocols(parent->protocol(), branch->protocol());
      // This numbers the columns that have no id, after all of both sides', and checks the whole.
      Metadata earlier =
          MetadataInForce(ColumnMappingOf(metadata.properties) == parent->mapping() ? *parent : *branch);
      if (metadata.properties.contains(kMaxColumnId))
        earlier.properties[kMaxColumnId] = metadata.properties.at(kMaxColumnId);
      result.definition = WithMetadata(TableDefinition(protocol, earlier), metadata);
    }
    result.conflicts = FindStrayNames(*base, *parent, *WithTwins(branch, result.twins), *result.definition);
  } catch (const Error& error) {
    result.conflicts.push_back(Format("the two sides' changes do not go together: {}", error.what()));
  }
  return result;
}

}  // namespace upriver
