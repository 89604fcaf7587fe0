#include "ops/change/existing_table.h"

#include "base/text.h"
#include "ops/look/show.h"
#include "protocol/clustering.h"

namespace upriver {

void RequireDescribedBy(const TableHandle& table, const TableState& state, const TableSpec& spec) {
  const TableDefinition& definition = state.definition();
  const auto require_same = [&](std::string_view what, const std::string& given, const std::string& found) {
    if (EqualsIgnoreCase(given, found)) return;
    throw Error(ErrorCode::kInvalidArgument,
                Format("the table at {} has {} ({}), not ({})", state.root(), what, found, given),
                "give only the name and LOCATION, and change the table afterwards with ALTER TABLE");
  };
  if (!spec.schema.fields.empty())
    require_same("the columns", TypeName(spec.schema), TypeName(definition.schema()));
  if (!spec.schema.fields.empty() || !spec.partition_by.empty()) {
    require_same("the partition columns", Join(spec.partition_by),
                 Join(definition.metadata().partition_columns));
  }
  if (!spec.cluster_by.empty()) {
    require_same("the clustering columns", Join(PathTexts(spec.cluster_by)),
                 Join(PathTexts(ClusteringColumns(definition, state.Domains(table.context())))));
  }
  const Properties shown = ShownProperties(definition);
  for (const auto& [key, value] : spec.properties) {
    require_same("for " + key + " the value", value, PropertyOr(shown, CanonicalKey(key), ""));
  }
}

}  // namespace upriver
