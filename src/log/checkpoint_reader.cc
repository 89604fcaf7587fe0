#include "log/checkpoint_reader.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>

#include <numeric>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

/// The same for every column, so that columns read apart line up.
constexpr std::int64_t kChunkRows = 65'536;

std::vector<ParquetFile> OpenAll(const Context& context, const CommitLog& log,
                                 const std::vector<std::string>& locations) {
  std::vector<std::optional<ParquetFile>> opened(locations.size());
  ParallelFor(locations.size(), IoThreads(context, log.root()),
              [&](std::size_t i) { opened[i].emplace(log.store(), locations[i], std::nullopt); });
  std::vector<ParquetFile> files;
  for (auto& file : opened) files.push_back(std::move(*file));
  return files;
}

/// The actions of one kind as JSON lines, so that one parser serves commits and checkpoints.
std::string ActionLines(const ParquetFile& file, const Field& kind) {
  constexpr std::int64_t kBatchRows = 8192;
  std::string lines;
  for (int group = 0; group < file.row_groups(); ++group) {
    // Each kind's first field is required, so its count in the footer tells when to stop.
    std::int64_t left = file.ValuesUnder(group, {kind.name, kind.type.fields[0].name});
    if (left == 0) continue;
    const Stream stream = file.Read(group, Type::Struct({kind}), ColumnMapping::kNone, kBatchRows);
    while (const Batch batch = left > 0 ? Next(stream) : nullptr) {
      const auto actions = std::static_pointer_cast<arrow::StructArray>(batch->column(0));
      for (std::int64_t row = 0; actions->null_count() < actions->length() && row < actions->length();
           ++row) {
        if (actions->IsNull(row) || actions->field(0)->IsNull(row)) continue;
        lines += Format("{{\"{}\":", kind.name);
        AppendJson(lines, *actions, row, Zone(), NullFields::kOmit);
        lines += "}\n";
        --left;
      }
    }
  }
  return lines;
}

std::vector<FileColumns::Column> ColumnsFor(FileDetail detail) {
  using enum FileColumns::Column;
  std::vector columns = {kPath, kPartitionValues, kSize, kDeletionVector};
  if (detail >= FileDetail::kStatistics) columns.insert(columns.begin(), kStats);
  if (detail >= FileDetail::kEverything) {
    columns.insert(columns.end(), {kTime, kTags, kBaseRowId, kDefaultRowCommitVersion, kClusteringProvider,
                                   kOtherMembers, kOtherVectorMembers});
  }
  return columns;
}

/// One field of `add` or `remove` in one row group, as chunks; none if it holds nothing.
arrow::ArrayVector ReadField(const ParquetFile& file, int group, const std::string& kind,
                             const Field& field) {
  arrow::ArrayVector chunks;
  if (file.ValuesUnder(group, {kind, field.name}) == 0) return chunks;
  const Stream stream = file.Read(group, Type::Struct({{kind, Type::Struct({field})}}), ColumnMapping::kNone,
                                  kChunkRows, false, Nanoseconds::kCut);
  while (const Batch batch = Next(stream)) {
    chunks.push_back(Unwrap(static_cast<const arrow::StructArray&>(*batch->column(0)).GetFlattenedField(0)));
  }
  return chunks;
}

/// Drops what JSON statistics cannot hold, such as the bounds of variants.
void DropBinaries(Type& type) {
  for (Field& field : type.fields) DropBinaries(field.type);
  std::erase_if(type.fields, [](const Field& field) {
    return field.type.kind == Type::kBinary || (field.type.is_nested() && field.type.fields.empty());
  });
}

/// `stats_parsed` in the checkpoint's own types. The table's may differ, as after a restore to narrower ones.
arrow::ArrayVector ReadParsedStatistics(const ParquetFile& file, int group) {
  if (file.ValuesUnder(group, {"add", "stats_parsed"}) == 0) return {};
  Field field = file.Schema().Get("add").type.Get("stats_parsed");
  DropBinaries(field.type);
  return ReadField(file, group, "add", field);
}

/// JSON statistics, taken from `stats_parsed` for the files that have only that.
arrow::ArrayVector ReadStatistics(const ParquetFile& file, int group) {
  arrow::ArrayVector chunks = ReadField(file, group, "add", {"stats", {Type::kString}});
  if (!chunks.empty() &&
      file.ValuesUnder(group, {"add", "stats"}) >= file.ValuesUnder(group, {"add", "path"}))
    return chunks;
  const arrow::ArrayVector parsed = ReadParsedStatistics(file, group);
  chunks.resize(std::max(chunks.size(), parsed.size()));
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    arrow::StringBuilder builder;
    std::string json;
    for (std::int64_t row = 0; row < parsed[i]->length(); ++row, json.clear()) {
      if (chunks[i] && chunks[i]->IsValid(row)) {
        json = static_cast<const arrow::StringArray&>(*chunks[i]).GetView(row);
      } else if (parsed[i]->IsValid(row)) {
        AppendJson(json, *parsed[i], row, Zone(), NullFields::kOmit);
      }
      Check(json.empty() ? builder.AppendNull() : builder.Append(json));
    }
    chunks[i] = Unwrap(builder.Finish());
  }
  return chunks;
}

void SelectNamedRows(FileColumns& chunk) {
  const ArrayPtr& paths = chunk.arrays[FileColumns::kPath];
  if (!paths) return;
  chunk.rows.resize(paths->length());
  std::iota(chunk.rows.begin(), chunk.rows.end(), 0);
  if (paths->null_count() > 0)
    std::erase_if(chunk.rows, [&](std::int32_t row) { return paths->IsNull(row); });
}

}  // namespace

const Type& CheckpointActionsType() {
  static const Type kType = [] {
    const Type text{Type::kString};
    const Type number{Type::kLong};
    const Type texts = Type::Array(text);
    const Type map = Type::Map(text, text);
    return Type::Struct({
        {"protocol", Type::Struct({{"minReaderVersion", {Type::kInteger}},
                                   {"minWriterVersion", {Type::kInteger}},
                                   {"readerFeatures", texts},
                                   {"writerFeatures", texts},
                                   {kOtherMembersField, text}})},
        {"metaData",
         Type::Struct(
             {{"id", text},
              {"name", text},
              {"description", text},
              {"format", Type::Struct({{"provider", text}, {"options", map}, {kOtherMembersField, text}})},
              {"schemaString", text},
              {"partitionColumns", texts},
              {"configuration", map},
              {"createdTime", number},
              {kOtherMembersField, text}})},
        {"txn", Type::Struct({{"appId", text}, {"version", number}, {"lastUpdated", number}})},
        {"domainMetadata",
         Type::Struct({{"domain", text}, {"configuration", text}, {"removed", {Type::kBoolean}}})},
        {"sidecar", Type::Struct({{"path", text}, {"sizeInBytes", number}, {"modificationTime", number}})},
        {"checkpointMetadata", Type::Struct({{"version", number}, {"tags", map}})},
    });
  }();
  return kType;
}

const CheckpointReader::Content& CheckpointReader::Open(const Context& context) const {
  const auto lock = context.Lock(content_mutex_);
  if (content_) return *content_;
  std::vector<std::string> locations;
  for (const ObjectInfo& part : checkpoint_.parts) locations.push_back(log_->LocateListed(part));
  if (locations[0].ends_with(".json")) {
    return content_.emplace(
        Content{.json = ParseActions(log_->ReadText(checkpoint_.parts[0]), locations[0])});
  }
  return content_.emplace(Content{.parts = OpenAll(context, *log_, locations)});
}

Actions CheckpointReader::ReadActions(const Context& context, const std::vector<std::string>& kinds) const {
  const Content& content = Open(context);
  if (content.parts.empty()) return content.json;
  const auto lock = context.Lock(actions_mutex_);
  if (const auto known = actions_.find(kinds); known != actions_.end()) return known->second;
  std::vector<std::string> lines(content.parts.size() * kinds.size());
  ParallelFor(lines.size(), IoThreads(context, log_->root()), [&](std::size_t i) {
    lines[i] =
        ActionLines(content.parts[i / kinds.size()], CheckpointActionsType().Get(kinds[i % kinds.size()]));
  });
  std::string text = Join(lines, "");
  Actions actions =
      text.empty() ? Actions() : ParseActions(std::move(text), log_->Locate(checkpoint_.parts[0].name));
  return actions_.emplace(kinds, std::move(actions)).first->second;
}

std::vector<std::string> CheckpointReader::SidecarLocations(const Context& context) const {
  std::vector<std::string> locations = ReadActions(context, {"sidecar"}).sidecars;
  // Sidecars always lie in the table's own folder, wherever the table stood when an absolute path was
  // written.
  for (std::string& path : locations)
    path = log_->Locate("_sidecars/" + PercentDecode(path.substr(path.rfind('/') + 1)));
  return locations;
}

FileList CheckpointReader::Adds(const Context& context, FileDetail detail) const {
  const auto lock = context.Lock(adds_mutex_);
  if (!adds_ || adds_->first < detail) {
    adds_ = {detail, ReadFiles(context, FileAction::kAdd, detail)};
    memory_bytes_ = adds_->second.MemoryBytes();
  }
  return adds_->second;
}

FileList CheckpointReader::Removes(const Context& context) const {
  return ReadFiles(context, FileAction::kRemove, FileDetail::kEverything);
}

FileList CheckpointReader::ReadFiles(const Context& context, FileAction action, FileDetail detail) const {
  const Content& content = Open(context);
  const bool adds = action == FileAction::kAdd;
  const std::string kind = adds ? "add" : "remove";
  std::vector<ParquetFile> files = OpenAll(context, *log_, SidecarLocations(context));
  files.insert(files.end(), content.parts.begin(), content.parts.end());

  struct Group {
    const ParquetFile* file;
    int index;
    std::array<arrow::ArrayVector, FileColumns::kCount> columns;
  };
  std::vector<Group> groups;
  for (const ParquetFile& file : files) {
    for (int i = 0; i < file.row_groups(); ++i) {
      if (file.ValuesUnder(i, {kind, "path"}) > 0) groups.push_back({&file, i});
    }
  }
  // A task is one field of one row group, so that even a single huge row group uses every core.
  const auto columns = ColumnsFor(detail);
  const Type type = FileColumns::TypeOf(action);
  ProgressMeter progress(context, "reading the checkpoint", std::ssize(groups) * std::ssize(columns));
  ParallelFor(groups.size() * columns.size(), IoThreads(context, log_->root()), [&](std::size_t i) {
    Group& group = groups[i / columns.size()];
    const FileColumns::Column column = columns[i % columns.size()];
    group.columns[column] = adds && column == FileColumns::kStats
                                ? ReadStatistics(*group.file, group.index)
                                : ReadField(*group.file, group.index, kind, type.fields[column]);
    progress.Advance();
  });

  FileList list;
  for (const Group& group : groups) {
    for (std::size_t i = 0; i < group.columns[FileColumns::kPath].size(); ++i) {
      FileColumns& chunk = list.chunks.emplace_back();
      for (const auto column : columns)
        chunk.arrays[column] = group.columns[column].empty() ? nullptr : group.columns[column].at(i);
    }
  }
  FileColumnsBuilder inline_files;
  for (const DataFile& file : adds ? content.json.adds : content.json.removes) inline_files.Add(file);
  list.chunks.push_back(inline_files.Finish());
  for (FileColumns& chunk : list.chunks) SelectNamedRows(chunk);
  return list;
}

}  // namespace upriver
