#include "ops/change/clone.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "edit/edit_plan.h"
#include "ops/change/known_features.h"
#include "protocol/clustering.h"
#include "protocol/deletion_vector.h"
#include "protocol/features.h"
#include "retention/availability.h"
#include "retention/bring_back.h"
#include "retention/guards.h"
#include "retention/offline.h"
#include "retention/pins.h"
#include "scan/table_scan.h"
#include "write/catalog_rules.h"
#include "write/definition_change.h"
#include "write/identity.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

DefinitionPtr CloneDefinition(const TableDefinition& source, const TableHandle& target,
                              const TableDefinition* replaced, const Properties& overrides, Time now) {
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
  LeaveCatalogBehind(protocol, properties);
  if (replaced != nullptr) {
    protocol = MergeProtocols(protocol, replaced->protocol());
    KeepHistoryProperties(properties, *replaced);
    if (PropertyOr(replaced->properties(), kRowIdColumn, "") !=
        PropertyOr(source.properties(), kRowIdColumn, ""))
      KeepRowIdColumns(properties, *replaced);
    Type schema = source.schema();
    KeepIdentityMarks(schema, *replaced);
    KeepIdentityMarksOfLog(schema, target, 0);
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

void PointAtSource(const TableHandle& source, DataFile& file) {
  file.path = ToUri(source.files().Locate(file));
  if (!file.deletion_vector) return;
  if (const auto location = source.files().Locate(*file.deletion_vector)) {
    file.deletion_vector->storage_type = 'p';
    file.deletion_vector->path_or_inline = ToUri(*location);
  }
}

void CopyFile(const TableHandle& table, const TableState& source, const TableHandle& target, DataFile& file) {
  constexpr std::int64_t kPieceBytes = 8 << 20;
  if (file.deletion_vector) {
    DeletionVectorFile vectors;
    file.deletion_vector = vectors.Add(table.files().HiddenRows(file));
    target.store().Put(*target.files().Locate(*file.deletion_vector), vectors.bytes());
  }
  const std::string location = table.files().Locate(file);
  const std::string name = Format("{}part-00000-{}-c000.parquet",
                                  PartitionFolder(source.definition(), file.partition_values), RandomUuid());
  const auto input = table.files().OpenBytes(location);
  const std::int64_t size = Unwrap(input->GetSize(), "read " + location, ErrorCode::kStorage);
  file.size_bytes = size;
  const auto upload = target.store().Create(JoinLocation(target.root(), name));
  // A rehearsal would throw the bytes away, so it does not fetch them.
  for (std::int64_t at = 0; at < size && !target.is_rehearsal(); at += kPieceBytes) {
    table.context().ThrowIfCancelled();
    upload->Append(std::string_view(*Unwrap(input->ReadAt(at, std::min(kPieceBytes, size - at)),
                                            "read " + location, ErrorCode::kStorage)));
  }
  upload->Finish();
  file.path = EncodeLogPath(name);
  file.time = table.context().now();
}

void RequireFreeTarget(const TableState& source, const TableHandle& target, const TableState* existing,
                       bool replace, bool deep) {
  if (existing == nullptr) return;
  if (CanonicalLocation(source.root()) == CanonicalLocation(target.root())) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot clone {} onto itself", target.root()),
                "to go back to an old version, restore it");
  }
  if (!replace) {
    throw Error(ErrorCode::kAlreadyExists, Format("there is already a table at {}", target.root()),
                "choose another target");
  }
  if (!deep && existing->Files(target.context(), FileDetail::kIdentity).size() > 0) {
    throw Error(ErrorCode::kUnsupported,
                Format("a shallow clone cannot replace {}, which has rows", target.root()),
                "a DEEP CLONE can replace it, and keeps its history; or choose another target");
  }
}

}  // namespace

ClonePlan PlanClone(const TableHandle& source, const StatePtr& version, const TableHandle& target,
                    const CloneOptions& options, bool replace) {
  const Context& context = source.context();
  const StatePtr existing = target.LatestIfExists();
  EditPlan edit(target, existing, Queries(target));
  Transaction& transaction = *edit.transaction;
  RequireFreeTarget(*version, target, existing.get(), replace, options.deep);
  const DefinitionPtr known = WithoutUnknownFeatures(source, version->shared_definition());
  transaction.ReplaceState();
  transaction.NoteTypedProperties(options.properties);
  transaction.Define(CloneDefinition(*known, target, existing ? &existing->definition() : nullptr,
                                     options.properties, context.now()));
  for (const std::string& domain : {kClusteringDomain, kLiquidDomain}) {
    if (const std::string columns = PropertyOr(version->Domains(context), domain, ""); !columns.empty()) {
      transaction.SetDomain({domain, columns});
    } else if (existing && existing->Domains(context).contains(domain)) {
      transaction.SetDomain({domain, "{}", true});
    }
  }
  edit.RemoveFiles(transaction.ReadFiles());
  if (!transaction.actions().removes.empty()) WarnIfAppendOnly(target, *existing, "the clone");
  FileList files = version->Files(context, FileDetail::kEverything);
  RequireReachableFiles(source, version->version(), files, "clone");
  RequireOnline(source, files, Format("clone version {}", version->version()));
  return {source, version, std::move(files), options.deep, std::move(edit)};
}

void Apply(ClonePlan plan) {
  const TableHandle& source = plan.source;
  Transaction& transaction = *plan.target.transaction;
  const TableHandle& target = transaction.table();
  std::vector<DataFile> files = plan.files.ToVector();
  if (plan.is_deep && !target.is_rehearsal()) RequireUnchanged(source, files);
  ProgressMeter progress(source.context(), "cloning files", std::ssize(files));
  ParallelFor(files.size(), plan.is_deep ? std::max(source.io_threads(), target.io_threads()) : 1,
              [&](std::size_t i) {
                if (plan.is_deep) {
                  CopyFile(source, *plan.version, target, files[i]);
                } else {
                  PointAtSource(source, files[i]);
                }
                progress.Advance();
              });
  const bool leaves_features = !UnknownWriterFeatures(plan.version->definition().protocol()).empty();
  for (DataFile& file : files) {
    if (leaves_features) file.other_members.clear();
    file.data_change = true;
    file.base_row_id = file.default_row_commit_version = std::nullopt;
    transaction.Add(std::move(file));
  }

  const EditCounts& removed = plan.target.so_far.edited;
  Operation operation{.name = "CLONE",
                      .metrics = {{"sourceTableSize", plan.files.size_bytes()},
                                  {"sourceNumOfFiles", plan.files.size()},
                                  {"numRemovedFiles", removed.removed_files},
                                  {"numCopiedFiles", plan.is_deep ? plan.files.size() : 0},
                                  {"removedFilesSize", removed.removed_bytes},
                                  {"copiedFilesSize", plan.is_deep ? plan.files.size_bytes() : 0}}};
  operation.parameters.Add("source", source.root())
      .Add("sourceVersion", plan.version->version())
      .Add("isShallow", !plan.is_deep);
  const bool pins = !plan.is_deep && !target.is_rehearsal();
  if (pins) PinForClone(source, *plan.version, target);
  try {
    // Only once the version is pinned can no vacuum of ours take the files again.
    if (pins && source.archive().has_found_any()) BringBack(source, plan.files.ToVector());
    transaction.Commit(operation);
  } catch (const Error& error) {
    if (pins && error.code() != ErrorCode::kCommitUnknown) UnpinClone(source, target);
    throw;
  }
}

Stream Clone(const TableHandle& source, const StatePtr& version, const TableHandle& target,
             const CloneOptions& options, bool replace) {
  ClonePlan plan = PlanClone(source, version, target, options, replace);
  const EditCounts& removed = plan.target.so_far.edited;
  const Stream result = CountsResult({{"source_table_size", plan.files.size_bytes()},
                                      {"source_num_of_files", plan.files.size()},
                                      {"num_removed_files", removed.removed_files},
                                      {"num_copied_files", plan.is_deep ? plan.files.size() : 0},
                                      {"removed_files_size", removed.removed_bytes},
                                      {"copied_files_size", plan.is_deep ? plan.files.size_bytes() : 0}});
  Apply(std::move(plan));
  return result;
}

}  // namespace upriver
