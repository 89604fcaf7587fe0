#include "base/parallel.h"
#include "base/text.h"
#include "protocol/actions.h"
#include "protocol/features.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

JsonObject ProtocolJson(const Protocol& protocol) {
  JsonObject json;
  json.Add("minReaderVersion", protocol.reader_version).Add("minWriterVersion", protocol.writer_version);
  const auto list = [](const std::set<std::string>& names) { return ListJson({names.begin(), names.end()}); };
  if (protocol.reader_version >= kReaderFeaturesVersion)
    json.Raw("readerFeatures", list(protocol.reader_features));
  if (protocol.writer_version >= kWriterFeaturesVersion)
    json.Raw("writerFeatures", list(protocol.writer_features));
  return json.Members(protocol.other_members);
}

JsonObject MetadataJson(const Metadata& metadata) {
  return JsonObject()
      .Add("id", metadata.id)
      .Add("name", metadata.name)
      .Add("description", metadata.description)
      .Add("format", JsonObject()
                         .Add("provider", metadata.format)
                         .Raw("options", PropertiesJson(metadata.format_options))
                         .Members(metadata.other_format_members))
      .Add("schemaString", metadata.schema_json)
      .Raw("partitionColumns", ListJson(metadata.partition_columns))
      .Raw("configuration", PairsJson(metadata.Configuration()))
      .Add("createdTime", metadata.created)
      .Members(metadata.other_members);
}

JsonObject FileJson(const DataFile& file, FileAction action) {
  JsonObject json;
  json.Add("path", file.path)
      .Raw("partitionValues", PairsJson(file.partition_values))
      .Add("size", file.size_bytes);
  if (action == FileAction::kAdd) json.Add("modificationTime", file.time);
  if (action == FileAction::kRemove)
    json.Add("deletionTimestamp", file.time).Add("extendedFileMetadata", true);
  json.Add("dataChange", action != FileAction::kChange && file.data_change);
  if (action == FileAction::kChange) return json;
  if (!file.stats.empty()) json.Add("stats", file.stats);
  if (!file.tags.empty()) json.Raw("tags", PairsJson(file.tags));
  if (const auto& vector = file.deletion_vector) {
    json.Add("deletionVector", JsonObject()
                                   .Add("storageType", std::string(1, vector->storage_type))
                                   .Add("pathOrInlineDv", vector->path_or_inline)
                                   .Add("offset", vector->offset)
                                   .Add("sizeInBytes", vector->size_bytes)
                                   .Add("cardinality", vector->cardinality)
                                   .Members(vector->other_members));
  }
  json.Add("baseRowId", file.base_row_id).Add("defaultRowCommitVersion", file.default_row_commit_version);
  if (action == FileAction::kAdd && !file.clustering_provider.empty()) {
    json.Add("clusteringProvider", file.clustering_provider);
  }
  if (action == FileAction::kAdd) json.Members(file.other_members);
  return json;
}

void AppendFileLines(std::string& out, std::string_view kind, FileAction action,
                     const std::vector<DataFile>& files, int threads) {
  constexpr std::size_t kRunFiles = 1024;
  const std::string start = Format(R"({{"{}":)", kind);
  std::vector<std::string> runs((files.size() + kRunFiles - 1) / kRunFiles);
  ParallelFor(runs.size(), threads, [&](std::size_t run) {
    for (std::size_t i = run * kRunFiles; i < std::min(files.size(), (run + 1) * kRunFiles); ++i)
      runs[run].append(start).append(FileJson(files[i], action).str()).append("}\n");
  });
  std::size_t size = out.size();
  for (const std::string& run : runs) size += run.size();
  out.reserve(size);
  for (const std::string& run : runs) out += run;
}

}  // namespace

StringPairs Metadata::Configuration() const {
  StringPairs pairs(properties.begin(), properties.end());
  for (const std::string& key : null_properties) {
    if (!properties.contains(key)) pairs.emplace_back(key, std::nullopt);
  }
  return pairs;
}

std::string PairsJson(const StringPairs& pairs) {
  JsonObject json;
  for (const auto& [key, value] : pairs) json.Raw(key, value ? JsonString(*value) : "null");
  return json.str();
}

std::string PropertiesJson(const Properties& properties) {
  return PairsJson({properties.begin(), properties.end()});
}

std::string ListJson(const std::vector<std::string>& items) {
  std::vector<std::string> quoted;
  for (const std::string& item : items) quoted.push_back(JsonString(item));
  return "[" + Join(quoted, ",") + "]";
}

std::string ActionsJson(const Actions& actions, int threads) {
  std::string out;
  const auto line = [&](const char* kind, const JsonObject& json) {
    out += JsonObject().Add(kind, json).str() + '\n';
  };
  if (actions.metadata) line("metaData", MetadataJson(*actions.metadata));
  if (actions.protocol) line("protocol", ProtocolJson(*actions.protocol));
  for (const AppTransaction& app : actions.transactions) {
    line("txn", JsonObject()
                    .Add("appId", app.app_id)
                    .Add("version", app.version)
                    .Add("lastUpdated", app.last_updated));
  }
  for (const Domain& domain : actions.domains) {
    line("domainMetadata", JsonObject()
                               .Add("domain", domain.name)
                               .Add("configuration", domain.configuration)
                               .Add("removed", domain.removed));
  }
  // Removes go first: a reader that keys files by path alone then keeps one whose deletion vector changed.
  AppendFileLines(out, "remove", FileAction::kRemove, actions.removes, threads);
  AppendFileLines(out, "add", FileAction::kAdd, actions.adds, threads);
  AppendFileLines(out, "cdc", FileAction::kChange, actions.change_files, threads);
  return out;
}

}  // namespace upriver
