#include "ops/change/clone.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "edit/overwrite.h"
#include "ops/keep/tag.h"
#include "protocol/deletion_vector.h"
#include "protocol/features.h"
#include "retention/availability.h"
#include "retention/guards.h"
#include "scan/table_scan.h"
#include "write/definition_change.h"
#include "write/identity.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

DefinitionPtr CloneDefinition(const TableDefinition& source, const TableDefinition* replaced,
                              const Properties& overrides, Time now) {
  Metadata metadata = MetadataInForce(source);
  metadata.id = replaced != nullptr ? replaced->metadata().id : RandomUuid();
  metadata.name.reset();
  metadata.description.reset();
  metadata.created = now;
  Properties& properties = metadata.properties;
  // The clone's rows get fresh ids, so the ids stored in the source's files must go unread.
  for (const std::string& key : {kCheckpointProtection, kRowIdColumn, kRowVersionColumn})
    properties.erase(key);
  Protocol protocol = source.protocol();
  if (replaced != nullptr) {
    protocol = MergeProtocols(protocol, replaced->protocol());
    KeepHistoryProperties(properties, *replaced);
    if (PropertyOr(replaced->properties(), kRowIdColumn, "") !=
        PropertyOr(source.properties(), kRowIdColumn, ""))
      KeepRowIdColumns(properties, *replaced);
    Type schema = source.schema();
    KeepIdentityMarks(schema, *replaced);
    if (schema != source.schema()) metadata.schema_json = SchemaJson(schema);
    if (source.mapping() != ColumnMapping::kNone) {
      properties[kMaxColumnId] = std::to_string(std::max(MaxColumnId(source), MaxColumnId(*replaced)));
    }
  }
  DefinitionPtr definition = WithProperties(TableDefinition(protocol, metadata), overrides);
  if (definition->mapping() != source.mapping()) {
    throw Error(ErrorCode::kInvalidArgument, Format("a clone cannot change {}", kColumnMappingMode),
                "set it on the clone afterwards");
  }
  return definition;
}

void PointAtSource(const DeltaLog& source, DataFile& file) {
  file.path = ToUri(ResolveLogPath(source.root(), file.path));
  if (!file.deletion_vector) return;
  if (const auto location = DeletionVectorLocation(source.root(), *file.deletion_vector)) {
    file.deletion_vector->storage_type = 'p';
    file.deletion_vector->path_or_inline = ToUri(*location);
  }
}

void CopyFile(const TableState& source, const DeltaLog& target, DataFile& file) {
  constexpr std::int64_t kPieceBytes = 8 << 20;
  const DeltaLog& log = source.log();
  if (file.deletion_vector) {
    DeletionVectorFile vectors;
    file.deletion_vector = vectors.Add(HiddenRows(log, file));
    target.store().Put(*DeletionVectorLocation(target.root(), *file.deletion_vector), vectors.bytes());
  }
  const std::string location = ResolveLogPath(log.root(), file.path);
  const std::string name = Format("{}part-00000-{}-c000.parquet",
                                  PartitionFolder(source.definition(), file.partition_values), RandomUuid());
  const auto input = log.store().Open(location, std::nullopt);
  const std::int64_t size = Unwrap(input->GetSize(), "read " + location, ErrorCode::kStorage);
  file.size_bytes = size;
  const auto upload = target.store().Create(JoinLocation(target.root(), name));
  for (std::int64_t at = 0; at < size; at += kPieceBytes) {
    log.context().ThrowIfCancelled();
    upload->Append(std::string_view(*Unwrap(input->ReadAt(at, std::min(kPieceBytes, size - at)),
                                            "read " + location, ErrorCode::kStorage)));
  }
  upload->Finish();
  file.path = EncodeLogPath(name);
  file.time = log.context().now();
}

void RequireFreeTarget(const TableState& source, const DeltaLog& target, const TableState* existing,
                       bool replace, bool deep) {
  if (existing == nullptr) return;
  if (CanonicalLocation(source.log().root()) == CanonicalLocation(target.root())) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot clone {} onto itself", target.root()),
                "to go back to an old version, restore it");
  }
  if (!replace) {
    throw Error(ErrorCode::kAlreadyExists, Format("there is already a table at {}", target.root()),
                "choose another target");
  }
  if (!deep && existing->Files(FileDetail::kIdentity).size() > 0) {
    throw Error(ErrorCode::kUnsupported,
                Format("a shallow clone cannot replace {}, which has rows", target.root()),
                "a DEEP CLONE can replace it, and keeps its history; or choose another target");
  }
}

}  // namespace

Stream Clone(const StatePtr& source, const DeltaLog& target, const CloneOptions& options, bool replace) {
  const DeltaLog& log = source->log();
  const StatePtr existing = TableState::LoadIfExists(target);
  Transaction transaction(target, existing);
  RequireFreeTarget(*source, target, existing.get(), replace, options.deep);
  RequireWritable(source->definition().protocol(), log.root());
  transaction.ReplaceState();
  transaction.NoteTypedProperties(options.properties);
  transaction.Define(CloneDefinition(source->definition(), existing ? &existing->definition() : nullptr,
                                     options.properties, log.context().now()));
  if (const std::string clustering = PropertyOr(source->Domains(), kClusteringDomain, "");
      !clustering.empty()) {
    transaction.SetDomain({kClusteringDomain, clustering});
  } else if (existing && existing->Domains().contains(kClusteringDomain)) {
    transaction.SetDomain({kClusteringDomain, "{}", true});
  }
  const Metrics removed = RemoveFiles(transaction, transaction.ReadFiles());

  if (!transaction.actions().removes.empty()) WarnIfAppendOnly(*existing, "the clone");
  const FileList list = source->Files(FileDetail::kEverything);
  std::vector<DataFile> files = list.ToVector();
  RequireIntactFiles(log, source->version(), list, "clone");
  ProgressMeter progress(log.shared_context(), "cloning files", std::ssize(files));
  ParallelFor(files.size(), options.deep ? std::max(log.io_threads(), target.io_threads()) : 1,
              [&](std::size_t i) {
                if (options.deep) {
                  CopyFile(*source, target, files[i]);
                } else {
                  PointAtSource(log, files[i]);
                }
                progress.Advance();
              });
  for (DataFile& file : files) {
    file.data_change = true;
    file.base_row_id = file.default_row_commit_version = std::nullopt;
    transaction.Add(std::move(file));
  }

  const std::int64_t copied = options.deep ? list.size() : 0;
  const std::int64_t copied_bytes = options.deep ? list.size_bytes() : 0;
  Operation operation{.name = "CLONE",
                      .metrics = {{"sourceTableSize", list.size_bytes()},
                                  {"sourceNumOfFiles", list.size()},
                                  {"numRemovedFiles", removed[0].second},
                                  {"numCopiedFiles", copied},
                                  {"removedFilesSize", removed[1].second},
                                  {"copiedFilesSize", copied_bytes}}};
  operation.parameters.Add("source", log.root())
      .Add("sourceVersion", source->version())
      .Add("isShallow", !options.deep);
  if (!options.deep) PinForClone(*source, target);
  try {
    transaction.Commit(operation);
  } catch (const Error& error) {
    if (!options.deep && error.code() != ErrorCode::kCommitUnknown) UnpinClone(log, target);
    throw;
  }
  return CountsResult({{"source_table_size", list.size_bytes()},
                       {"source_num_of_files", list.size()},
                       {"num_removed_files", removed[0].second},
                       {"num_copied_files", copied},
                       {"removed_files_size", removed[1].second},
                       {"copied_files_size", copied_bytes}});
}

}  // namespace upriver
