#include "ops/change/alter_table.h"

#include <algorithm>

#include "base/text.h"
#include "edit/alteration.h"
#include "protocol/clustering.h"
#include "protocol/features.h"
#include "retention/guards.h"
#include "write/catalog_rules.h"
#include "write/definition_change.h"

namespace upriver {
namespace {

/// The list of who may restore would guard nothing if anyone could edit it.
void GuardProperty(const Alteration& change, const std::string& key) {
  if (CanonicalKey(key) == kRestoreUsers)
    RequireListedUser(change.state(), "change " + kRestoreUsers + " of");
}

Properties::iterator FindConstraint(Properties& properties, const std::string& name) {
  return std::ranges::find_if(
      properties, [&](const auto& entry) { return EqualsIgnoreCase(entry.first, kConstraintPrefix + name); });
}

}  // namespace

EditPlan PlanSetProperties(const TableHandle& table, const Properties& typed) {
  Alteration change(table);
  Properties properties = typed;
  for (const auto& [key, value] : typed) GuardProperty(change, key);
  const auto description = properties.extract(kDescriptionProperty);
  change.transaction().Define(WithProperties(change.before(), properties));
  change.transaction().NoteTypedProperties(properties);
  const TableDefinition& after = *change.transaction().definition();
  if (description) {
    Metadata metadata = after.metadata();
    metadata.description = description.mapped();
    change.transaction().Define(WithMetadata(after, metadata));
  }
  return change.Plan("SET TBLPROPERTIES", JsonObject().Add("properties", PropertiesJson(typed)));
}

EditPlan PlanUnsetProperties(const TableHandle& table, const std::vector<std::string>& keys, bool if_exists) {
  Alteration change(table);
  std::vector<std::string> stored_keys;
  for (const std::string& typed : keys) {
    const std::string& key = stored_keys.emplace_back(CanonicalKey(typed));
    GuardProperty(change, key);
    RequireCatalogAccepts(table, {{key, ""}});
    const bool is_protocol =
        key == kMinReaderVersion || key == kMinWriterVersion || key.starts_with(kFeaturePrefix);
    if (is_protocol || IsManagedProperty(key)) {
      throw Error(ErrorCode::kInvalidArgument, Format("the property {} is kept by the table itself", key),
                  "leave it out");
    }
    if (key == kDescriptionProperty) {
      change.metadata().description.reset();
    } else if (change.metadata().properties.erase(key) == 0 && !if_exists) {
      table.context().Warn(Format("the table has no property {} to unset", key));
    }
  }
  return change.Plan("UNSET TBLPROPERTIES",
                     JsonObject().Add("properties", ListJson(stored_keys)).Add("ifExists", if_exists));
}

EditPlan PlanAddConstraint(const TableHandle& table, const std::string& name, const std::string& condition) {
  Alteration change(table);
  Properties& properties = change.metadata().properties;
  if (const auto old = FindConstraint(properties, name); old != properties.end()) {
    throw Error(ErrorCode::kAlreadyExists, Format("the constraint {} ({}) already exists", name, old->second),
                "drop it first");
  }
  RequireChecks({{Format("the new CHECK constraint {} ({})", name, condition), condition}}, change.before(),
                change.queries(), change.Rows());
  properties[kConstraintPrefix + Lower(name)] = condition;
  return change.Plan("ADD CONSTRAINT", JsonObject().Add("name", name).Add("expr", condition));
}

EditPlan PlanDropConstraint(const TableHandle& table, const std::string& name, bool if_exists) {
  Alteration change(table);
  Properties& properties = change.metadata().properties;
  const auto old = FindConstraint(properties, name);
  const bool exists = old != properties.end();
  if (!exists && !if_exists) {
    throw Error(ErrorCode::kNotFound, Format("the table has no constraint {}", name),
                "SHOW TBLPROPERTIES lists them");
  }
  JsonObject parameters;
  parameters.Add("name", name);
  if (exists) parameters.Add("expr", properties.extract(old).mapped());
  return change.Plan("DROP CONSTRAINT", parameters.Add("existed", std::string(exists ? "true" : "false")));
}

EditPlan PlanClusterBy(const TableHandle& table, const std::vector<ColumnPath>& columns) {
  Alteration change(table);
  const TableDefinition& before = change.before();
  RequireNoLiquid(before.protocol(), "change the clustering of");
  if (columns.empty() && !Supports(before.protocol(), "clustering")) return change.NoChange();
  change.transaction().SetDomain(ClusteringDomain(before, columns));
  change.transaction().Define(WithProperties(before, {{kFeaturePrefix + "clustering", "supported"}}));
  const auto old_columns = ClusteringColumns(before, change.state().Domains(table.context()));
  return change.Plan("CLUSTER BY", JsonObject()
                                       .Add("oldClusteringColumns", Join(PathTexts(old_columns), ","))
                                       .Add("newClusteringColumns", Join(PathTexts(columns), ",")));
}

}  // namespace upriver
