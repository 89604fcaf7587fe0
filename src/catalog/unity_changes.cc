#include "catalog/unity_changes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "protocol/table_definition.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

/// As in the log, but for the spelling of the keys of arrays and maps.
Json UnityType(const Json& type) {
  if (!type.is_object()) return type;
  if (type.at("type") == "udt") return UnityType(type.at("sqlType"));
  if (type.at("type") == "array") {
    return {{"type", "array"},
            {"element-type", UnityType(type.at("elementType"))},
            {"contains-null", type.value("containsNull", true)}};
  }
  if (type.at("type") == "map") {
    return {{"type", "map"},
            {"key-type", UnityType(type.at("keyType"))},
            {"value-type", UnityType(type.at("valueType"))},
            {"value-contains-null", type.value("valueContainsNull", true)}};
  }
  Json fields = Json::array();
  for (const Json& field : type.at("fields")) {
    fields.push_back({{"name", field.at("name")},
                      {"type", UnityType(field.at("type"))},
                      {"nullable", field.value("nullable", true)},
                      {"metadata", field.value("metadata", Json::object())}});
  }
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

Json UnityColumns(const Metadata& metadata) { return UnityType(Json::parse(metadata.schema_json)); }

Json UnityProtocol(const Protocol& protocol) {
  return {{"min-reader-version", protocol.reader_version},
          {"min-writer-version", protocol.writer_version},
          {"reader-features", protocol.reader_features},
          {"writer-features", protocol.writer_features}};
}

/// The domains that the catalog keeps, each with the one member that it takes.
const Properties kUnityDomains = {{kClusteringDomain, "clusteringColumns"},
                                  {kRowTrackingDomain, "rowIdHighWaterMark"}};

Json UnityDomainsSet(const Actions& actions) {
  Json domains = Json::object();
  for (const Domain& domain : actions.domains) {
    if (domain.removed || !kUnityDomains.contains(domain.name)) continue;
    const std::string& member = kUnityDomains.at(domain.name);
    const Json configuration = Json::parse(domain.configuration, nullptr, /*allow_exceptions=*/false);
    if (configuration.contains(member)) domains[domain.name][member] = configuration.at(member);
  }
  return domains;
}

Json UnityDomainsRemoved(const Actions& actions) {
  Json names = Json::array();
  for (const Domain& domain : actions.domains) {
    if (domain.removed && kUnityDomains.contains(domain.name)) names.push_back(domain.name);
  }
  return names;
}

}  // namespace

Json UnityCreation(const NewCommit& first) {
  const Metadata& metadata = first.actions.metadata.value();
  Json request = {{"table-type", "MANAGED"},
                  {"columns", UnityColumns(metadata)},
                  {"partition-columns", metadata.partition_columns},
                  {"protocol", UnityProtocol(first.actions.protocol.value())},
                  {"properties", metadata.properties},
                  {"last-commit-timestamp-ms", ToMillis(first.in_commit_timestamp.value())}};
  if (metadata.description) request["comment"] = *metadata.description;
  if (Json domains = UnityDomainsSet(first.actions); !domains.empty())
    request["domain-metadata"] = std::move(domains);
  return request;
}

Json UnityUpdates(const NewCommit& commit) {
  Json updates = Json::array();
  const auto update = [&](const char* action, const char* member, Json value) {
    updates.push_back({{"action", action}, {member, std::move(value)}});
  };
  const Actions& actions = commit.actions;
  if (actions.protocol && *actions.protocol != commit.before->protocol())
    update("set-protocol", "protocol", UnityProtocol(*actions.protocol));
  if (Json domains = UnityDomainsSet(actions); !domains.empty())
    update("set-domain-metadata", "updates", std::move(domains));
  if (Json names = UnityDomainsRemoved(actions); !names.empty())
    update("remove-domain-metadata", "domains", std::move(names));
  if (!actions.metadata) return updates;

  const Metadata& before = commit.before->metadata();
  const Metadata& after = *actions.metadata;
  if (after.schema_json != before.schema_json) update("set-columns", "columns", UnityColumns(after));
  if (after.partition_columns != before.partition_columns)
    update("set-partition-columns", "partition-columns", after.partition_columns);
  if (after.description != before.description)
    update("set-table-comment", "comment", after.description.value_or(""));

  // Only the differences go, as the catalog may have properties that the log never had.
  Properties changed;
  for (const auto& [key, value] : after.properties) {
    if (!before.properties.contains(key) || before.properties.at(key) != value) changed[key] = value;
  }
  std::vector<std::string> removed;
  for (const auto& [key, value] : before.properties) {
    if (!after.properties.contains(key)) removed.push_back(key);
  }
  if (!changed.empty()) update("set-properties", "updates", changed);
  if (!removed.empty()) update("remove-properties", "removals", removed);
  return updates;
}

}  // namespace upriver
