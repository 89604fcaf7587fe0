#include "write/checkpoint_writer.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/take.h"
#include "base/text.h"
#include "parquet/parquet_output.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/features.h"
#include "protocol/iceberg_compat.h"
#include "protocol/json_object.h"
#include "protocol/statistics.h"
#include "protocol/value.h"
#include "retention/guards.h"
#include "write/log_keeper.h"
#include "write/parsed_columns.h"

namespace upriver {
namespace {

using Cells = std::vector<Cell>;

Cell FeatureList(const std::set<std::string>& names, bool is_listed) {
  return is_listed ? Cell(std::vector(names.begin(), names.end())) : Cell();
}

Cell TextOrNull(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

bool HasOtherMembers(const TableDefinition& definition, const FileList& files) {
  const auto has_some = [](const FileColumns& chunk) {
    return chunk.arrays[FileColumns::kOtherMembers] || chunk.arrays[FileColumns::kOtherVectorMembers];
  };
  return !definition.protocol().other_members.empty() || !definition.metadata().other_members.empty() ||
         !definition.metadata().other_format_members.empty() || std::ranges::any_of(files.chunks, has_some);
}

void DropOtherMembers(Type& type) {
  std::erase_if(type.fields, [](const Field& field) { return field.name.starts_with(kOtherMembersField); });
  for (Field& field : type.fields) DropOtherMembers(field.type);
}

bool NeedsRowCounts(const TableDefinition& definition) {
  return Supports(definition.protocol(), "deletionVectors") || definition.assigns_row_ids() ||
         IcebergCompatVersion(definition) > 0;
}

/// Lays actions out one to a row, with NULL in every column but that of their kind.
class CheckpointFile {
 public:
  CheckpointFile(const Context& context, const TableState& state, const FileList& files)
      : context_(context),
        definition_(state.definition()),
        schema_(SchemaFor(definition_, files)),
        output_(
            schema_, ColumnMapping::kNone, [this](std::string_view bytes) { bytes_ += bytes; },
            context.threads() > 1, CodecOf(definition_.properties())) {}

  void AddActions(const std::string& kind, const std::vector<Cells>& actions) {
    if (actions.empty()) return;
    ResultBuilder builder({ToArrow(CheckpointActionsType().Get(kind))});
    for (const Cells& action : actions) builder.Add({Cell(action)});
    Write(kind, Conform(builder.FinishBatch()->column(0), schema_.Get(kind).type));
  }

  void AddFiles(FileAction action, const FileList& files) {
    const Field& kind = schema_.Get(action == FileAction::kAdd ? "add" : "remove");
    constexpr std::int64_t kGroupRows = 131'072;
    // Readers that want only the protocol and metadata can then skip these row groups.
    std::int64_t in_group = kGroupRows;
    for (const FileColumns& chunk : files.chunks) {
      if (chunk.rows.empty()) continue;
      if (in_group >= kGroupRows) {
        output_.EndRowGroup();
        in_group = 0;
      }
      arrow::ArrayVector fields;
      for (const Field& field : kind.type.fields)
        fields.push_back(FileField(chunk, FileColumns::TypeOf(action), field));
      Write(kind.name,
            std::make_shared<arrow::StructArray>(ToArrow(kind.type), std::ssize(chunk.rows), fields));
      in_group += std::ssize(chunk.rows);
    }
  }

  std::string Finish() {
    output_.Finish();
    return std::move(bytes_);
  }
  std::int64_t rows() const { return rows_; }

 private:
  static Type SchemaFor(const TableDefinition& definition, const FileList& files) {
    Type schema = CheckpointActionsType();
    // Spark takes a file with either of these columns for a V2 checkpoint.
    std::erase_if(schema.fields, [&](const Field& field) {
      return (field.name == "sidecar" || field.name == "checkpointMetadata") &&
             !Supports(definition.protocol(), "v2Checkpoint");
    });
    Type remove = FileColumns::TypeOf(FileAction::kRemove);
    std::erase_if(remove.fields, [](const Field& field) {
      return field.name == "stats" || field.name == "tags" || field.name == "clusteringProvider";
    });
    Type add = FileColumns::TypeOf(FileAction::kAdd);
    // Spark writes the struct unless it is told not to, so a table that declines JSON counts on that.
    const bool as_json = IsEnabled(definition.properties(), kStatsAsJson, true);
    const bool as_struct = IsEnabled(definition.properties(), kStatsAsStruct, !as_json);
    if (!as_json && (as_struct || !NeedsRowCounts(definition)))
      std::erase_if(add.fields, [](const Field& field) { return field.name == "stats"; });
    if (as_struct) {
      add.fields.push_back({"stats_parsed", StatisticsType(definition)});
      if (!definition.partition_fields().empty())
        add.fields.push_back({"partitionValues_parsed", ParsedPartitionType(definition)});
    }
    DropOtherMembers(remove);
    schema.fields.push_back({"add", add});
    schema.fields.push_back({"remove", remove});
    if (!HasOtherMembers(definition, files)) DropOtherMembers(schema);
    return schema;
  }

  ArrayPtr FileField(const FileColumns& chunk, const Type& columns, const Field& field) const {
    if (field.name == "stats_parsed") return ParsedStatistics(definition_, chunk);
    if (field.name == "partitionValues_parsed") return ParsedPartitionValues(definition_, chunk, context_);
    const std::int64_t length = std::ssize(chunk.rows);
    const auto index = columns.Find(field.name) - columns.fields.data();
    if (index == FileColumns::kDataChange) return Repeat(Int128{0}, field.type, length);
    const ArrayPtr array = chunk.arrays[index] ? TakeAscending(chunk.arrays[index], chunk.rows)
                                               : Repeat(std::nullopt, field.type, length);
    if (index != FileColumns::kPartitionValues) return array;
    // The map is required, and empty where ours is NULL.
    const auto data = array->data()->Copy();
    data->buffers[0] = nullptr;
    data->null_count = 0;
    return arrow::MakeArray(data);
  }

  void Write(const std::string& kind, const ArrayPtr& actions) {
    arrow::ArrayVector columns;
    for (const Field& field : schema_.fields) {
      columns.push_back(field.name == kind ? actions : Repeat(std::nullopt, field.type, actions->length()));
    }
    output_.Write(arrow::RecordBatch::Make(ToArrowSchema(schema_), actions->length(), std::move(columns)));
    rows_ += actions->length();
  }

  const Context& context_;
  const TableDefinition& definition_;
  Type schema_;
  std::string bytes_;
  ParquetOutput output_;
  std::int64_t rows_ = 0;
};

void AddTableActions(CheckpointFile& file, const TableHandle& table, const TableState& state,
                     const Protocol& protocol) {
  const Metadata& metadata = state.definition().metadata();
  if (Supports(protocol, "v2Checkpoint"))
    file.AddActions("checkpointMetadata", {{state.version(), Properties()}});
  file.AddActions("protocol",
                  {{protocol.reader_version, protocol.writer_version,
                    FeatureList(protocol.reader_features, protocol.reader_version >= kReaderFeaturesVersion),
                    FeatureList(protocol.writer_features, protocol.writer_version >= kWriterFeaturesVersion),
                    TextOrNull(protocol.other_members)}});
  const auto millis = [](const std::optional<Time>& time) { return time ? Cell(ToMillis(*time)) : Cell(); };
  file.AddActions(
      "metaData",
      {{metadata.id, metadata.name, metadata.description,
        Cell(Cells{metadata.format, metadata.format_options, TextOrNull(metadata.other_format_members)}),
        metadata.schema_json, metadata.partition_columns, metadata.Configuration(), millis(metadata.created),
        TextOrNull(metadata.other_members)}});
  std::vector<Cells> transactions;
  for (const auto& [id, app] : state.Transactions(table.context()))
    transactions.push_back({id, app.version, millis(app.last_updated)});
  file.AddActions("txn", transactions);
  std::vector<Cells> domains;
  for (const auto& [name, configuration] : state.Domains(table.context()))
    domains.push_back({name, configuration, false});
  file.AddActions("domainMetadata", domains);
}

/// Other engines' VACUUM protects recent history only through these.
FileList UnexpiredTombstones(const TableHandle& table, const TableState& state) {
  const Context& context = table.context();
  const auto retention = Retention(state.definition().properties(), kFileRetention);
  const Time cutoff = retention ? context.now() - *retention : Time::min();
  return state.Tombstones(table.context())
      .Where(context.threads(),
             [&](const FileColumns& chunk, std::int64_t row) { return chunk.time(row) >= cutoff; });
}

}  // namespace

EncodedCheckpoint EncodeCheckpoint(const TableHandle& table, const TableState& state) {
  RequireWritable(state.definition().protocol(), table.root());
  const FileList files = state.Files(table.context(), FileDetail::kEverything);
  return EncodeCheckpoint(table, state, state.definition().protocol(), files,
                          UnexpiredTombstones(table, state));
}

EncodedCheckpoint EncodeCheckpoint(const TableHandle& table, const TableState& state,
                                   const Protocol& protocol, const FileList& files,
                                   const FileList& tombstones) {
  CheckpointFile file(table.context(), state, files);
  AddTableActions(file, table, state, protocol);
  file.AddFiles(FileAction::kAdd, files);
  file.AddFiles(FileAction::kRemove, tombstones);
  JsonObject pointer;
  pointer.Add("version", state.version()).Add("size", file.rows()).Add("numOfAddFiles", files.size());
  return {file.Finish(), pointer.str() + '\n'};
}

void WriteCheckpoint(const TableHandle& table, const TableState& state) {
  table.context().RequireWritable("checkpoint " + table.root());
  RequireNotArchive(table, "checkpoint");
  table.PublishCommits();  // Only a published version may have a checkpoint.
  const EncodedCheckpoint encoded = EncodeCheckpoint(table, state);

  // Only now, having been read in full, is the state's own checkpoint known to be sound.
  const std::string name = ClassicCheckpointName(state.version());
  const auto existing = state.segment().checkpoint;
  const bool is_there = existing && existing->parts[0].name == name;
  if (!is_there) ReplaceLogFile(table, name, encoded.bytes);

  const auto hint = table.log().CheckpointHint();
  if (is_there ? hint == state.version() : hint > state.version() && !table.IsLatest(state)) return;
  ReplaceLogFile(table, kPointerName, encoded.pointer);
}

}  // namespace upriver
