#include "distributed/row_id_stages.h"

#include <algorithm>
#include <map>

#include "distributed/stage.h"
#include "distributed/task_json.h"
#include "edit/keep_row_ids.h"
#include "scan/file_reader.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

constexpr int kLaterIdsPart = 1;
/// The earlier rows have a part for each spelling of a partition, from this one on.
constexpr int kFirstSpellingPart = 2;
constexpr std::int64_t kRowIdsPerBucket = 1 << 20;

/// Those of a scan with row ids that the entries of this part hold.
std::vector<int> ColumnsOfPart(const Type& scanned, int part) {
  std::vector<int> columns = AllColumns(scanned);
  if (part == kLaterIdsPart) columns.erase(columns.begin(), columns.end() - 2);
  return columns;
}

RowCodec CodecOfPart(const Type& scanned, int part) {
  Type columns = Type::Struct({});
  for (const int column : ColumnsOfPart(scanned, part)) columns.fields.push_back(scanned.fields[column]);
  return {std::move(columns), {}};
}

ScanShape ShapeWithIds(const Json& job) {
  return {.definition = ParseDefinition(job.at("definition")), .row_ids = true};
}

}  // namespace

std::vector<DataFile> CopyRowsWithIdsOn(Cluster& cluster, const TableHandle& table,
                                        const RowCandidates& rows) {
  if (rows.before.reads.empty()) return {};
  Workload load;
  std::vector<std::string> tasks;
  const auto add_task = [&](const FileRead& read, Version version, int part) {
    tasks.push_back(Json{{"reads", ReadsJson({read})}, {"version", version}, {"part", part}}.dump());
    load.AddFile(read.file.size_bytes);
  };
  for (const FileRead& read : rows.after.reads) add_task(read, rows.after.version, kLaterIdsPart);
  std::map<StringPairs, int> parts;
  std::vector<DataFile> origins;
  for (const FileRead& read : rows.before.reads) {
    const auto [part, is_new] =
        parts.emplace(read.file.partition_values, kFirstSpellingPart + static_cast<int>(origins.size()));
    if (is_new) origins.push_back({.path = read.file.path, .partition_values = part->first, .size_bytes = 0});
    add_task(read, rows.before.version, part->second);
  }

  const Json job = {{"definition", DefinitionJson(*rows.before.definition)}, {"origins", FilesJson(origins)}};
  const auto add_stage = [&](StageKind kind, Cluster::Data input) {
    return cluster.Add(
        {.text = StageText(kind, table, job), .inputs = {input}, .partitions = load.partitions()});
  };
  const Cluster::Data read = add_stage(StageKind::kReadRowIds, SendTasks(cluster, std::move(tasks)));
  std::vector<DataFile> copies;
  for (const std::string& report : cluster.Reports(add_stage(StageKind::kCopyRowsWithIds, read)))
    std::ranges::move(ParseFiles(Json::parse(report)), std::back_inserter(copies));
  return copies;
}

EntrySource ReadRowIdsStage(const TableHandle& table, const Json& job, EntryReader& input) {
  return [table, &input, shape = ShapeWithIds(job), rows = Stream(), part = 0](EntryWriter& output) mutable {
    if (const Batch batch = rows ? Next(rows) : nullptr) {
      const auto entries =
          std::static_pointer_cast<arrow::BinaryArray>(CodecOfPart(ScanSchema(shape), part).Encode(*batch));
      const auto ids = std::static_pointer_cast<arrow::Int64Array>(batch->column(batch->num_columns() - 2));
      for (std::int64_t i = 0; i < batch->num_rows(); ++i)
        output.Add(ids->IsNull(i) ? 0 : ids->Value(i) / kRowIdsPerBucket, part, entries->GetView(i));
      return true;
    }
    const auto text = input.Next(kTaskPart);
    if (!text) return false;
    const Json task = Json::parse(*text);
    part = task.at("part");
    const SourcePtr source = FilesSource(table, task.at("version"), shape, ParseReads(task.at("reads")));
    rows = ReadSource(table.shared_context(), source, ColumnsOfPart(source->schema(), part));
    return true;
  };
}

EntrySource CopyRowsWithIdsStage(const TableHandle& table, const Json& job, EntryReader& input) {
  if (!input.NextPart()) return OnlyReport(FilesJson({}).dump());
  const ScanShape shape = ShapeWithIds(job);
  const std::vector<DataFile> origins = ParseFiles(job.at("origins"));
  const Queries queries(table);
  const auto store = [&](int part) {
    return queries.Store(input.Rows(part, CodecOfPart(ScanSchema(shape), part)));
  };
  RowIdCopier copier(table, shape.definition, queries, store(kLaterIdsPart));
  while (const auto part = input.NextPart())
    copier.Copy(store(*part), origins.at(*part - kFirstSpellingPart));
  return OnlyReport(FilesJson(copier.Finish()).dump());
}

}  // namespace upriver
