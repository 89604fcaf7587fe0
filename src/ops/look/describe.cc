#include "ops/look/describe.h"

#include <arrow/type.h>

#include <ranges>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/clustering.h"
#include "protocol/features.h"

namespace upriver {
namespace {

using arrow::field;
using arrow::utf8;

const std::vector<std::string> kJobFields = {"jobId", "jobName",    "jobRunId",
                                             "runId", "jobOwnerId", "triggerType"};
const std::vector<std::string> kNotebookFields = {"notebookId"};

std::shared_ptr<arrow::DataType> StructOfStrings(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) fields.push_back(field(name, utf8()));
  return arrow::struct_(fields);
}

Cell StructCell(const std::optional<StringPairs>& pairs, const std::vector<std::string>& names) {
  if (!pairs) return {};
  std::vector<Cell> cells;
  for (const std::string& name : names) {
    const auto value = FindValue(*pairs, name);
    cells.push_back(value ? Cell(std::string(*value)) : Cell());
  }
  return Cell(std::move(cells));
}

}  // namespace

Stream History(const TableHandle& table, std::optional<std::int64_t> limit, Version last) {
  if (limit && *limit < 0) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot show {} versions", *limit),
                "give a limit of 0 or more");
  }
  Timeline timeline(table);
  std::vector<Version> versions;
  for (const LogFile& commit : timeline.listing().commits | std::views::reverse) {
    if (std::ssize(versions) == limit) break;
    if (commit.version <= last) versions.push_back(commit.version);
  }
  if (!versions.empty()) timeline.Prefetch(versions.back(), versions.front());
  return HistoryOf(timeline, versions);
}

Stream HistoryOf(Timeline& timeline, const std::vector<Version>& versions) {
  ResultBuilder result(
      {field("version", arrow::int64()), field("timestamp", TimestampType()), field("userId", utf8()),
       field("userName", utf8()), field("operation", utf8()), field("operationParameters", StringMapType()),
       field("job", StructOfStrings(kJobFields)), field("notebook", StructOfStrings(kNotebookFields)),
       field("clusterId", utf8()), field("readVersion", arrow::int64()), field("isolationLevel", utf8()),
       field("isBlindAppend", arrow::boolean()), field("operationMetrics", StringMapType()),
       field("userMetadata", utf8()), field("engineInfo", utf8())});
  const CommitInfo none;
  for (const Version version : versions) {
    const auto time = timeline.TimeOf(version);
    const CommitInfo& info = time && timeline.InfoOf(version) ? *timeline.InfoOf(version) : none;
    result.Add({version, time, info.user_id, info.user_name, info.operation, info.parameters,
                StructCell(info.job, kJobFields), StructCell(info.notebook, kNotebookFields), info.cluster_id,
                info.read_version, info.isolation_level, info.is_blind_append, info.metrics,
                info.user_metadata, info.engine_info});
  }
  return result.Finish();
}

Stream Detail(const TableHandle& table, const TableState& state, const std::optional<std::string>& name) {
  const Metadata& metadata = state.definition().metadata();
  const Protocol& protocol = state.definition().protocol();
  const FileList files = state.Files(table.context(), FileDetail::kIdentity);
  const auto commit = table.log().StatCommit(state.version());
  const auto features = FeaturesOf(protocol);
  std::vector<std::string> clustering;
  for (const auto& column : ClusteringColumns(state.definition(), state.Domains(table.context())))
    clustering.push_back(Join(column, "."));

  ResultBuilder result(
      {field("format", utf8()), field("id", utf8()), field("name", utf8()), field("description", utf8()),
       field("location", utf8()), field("createdAt", TimestampType()), field("lastModified", TimestampType()),
       field("partitionColumns", StringListType()), field("clusteringColumns", StringListType()),
       field("numFiles", arrow::int64()), field("sizeInBytes", arrow::int64()),
       field("properties", StringMapType()), field("minReaderVersion", arrow::int32()),
       field("minWriterVersion", arrow::int32()), field("tableFeatures", StringListType())});
  result.Add({"delta", metadata.id, name ? name : metadata.name, metadata.description, table.root(),
              metadata.created, commit ? Cell(commit->modified) : Cell(), metadata.partition_columns,
              clustering, files.size(), files.size_bytes(), metadata.properties, protocol.reader_version,
              protocol.writer_version, std::vector(features.begin(), features.end())});
  return result.Finish();
}

}  // namespace upriver
