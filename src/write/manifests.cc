#include "write/manifests.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "log/version_checksum.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

constexpr std::string_view kManifestName = "manifest";

/// The text of each manifest, by its name under the folder of manifests.
using Manifests = std::map<std::string, std::string>;
using ManifestNames = std::set<std::string>;

std::string ManifestFolder(const DeltaLog& log) {
  return JoinLocation(log.root(), "_symlink_format_manifest");
}

[[noreturn]] void ThrowNoManifests(const DeltaLog& log, std::string_view obstacle) {
  throw Error(
      ErrorCode::kUnsupported,
      Format("{} cannot have both symlink manifests and {}: readers of the manifests would get wrong rows",
             log.root(), obstacle),
      Format("do without {}, or unset {} and stop reading the manifests", obstacle, kEnableManifests));
}

std::string ManifestOf(const TableDefinition& table, const DataFile& file) {
  StringPairs values;
  for (const Field& field : table.partition_fields()) {
    const std::string_view value = FindValue(file.partition_values, field.name).value_or("");
    values.emplace_back(field.name, value.empty() ? std::nullopt : std::optional<std::string>(value));
  }
  std::string name = PartitionFolder(table, values);
  if (std::ranges::count(name, '/') != std::ssize(values)) {
    throw Error(ErrorCode::kUnsupported,
                Format("a partition value of {} is too long to name a folder", file.path));
  }
  return name += kManifestName;
}

/// Those that the state needs, among `only` if that is given.
Manifests ManifestsOf(const TableState& state, const std::optional<ManifestNames>& only) {
  const DeltaLog& log = state.log();
  const TableDefinition& table = state.definition();
  if (table.mapping() != ColumnMapping::kNone) ThrowNoManifests(log, "column mapping");
  Manifests manifests;
  // A table without partitions has its manifest even when it is empty.
  if (table.partition_fields().empty()) manifests.emplace(kManifestName, "");
  state.Files(FileDetail::kIdentity).ForEach([&](const DataFile& file) {
    const std::string name = ManifestOf(table, file);
    if (only && !only->contains(name)) return;
    if (file.deletion_vector) ThrowNoManifests(log, "deletion vectors");
    // As Hadoop prints a path: with its scheme, and not escaped.
    const std::string location = ResolveLogPath(log.root(), file.path);
    manifests[name] += (IsRemote(location) ? location : "file:" + location) + '\n';
  });
  return manifests;
}

ManifestNames StoredManifests(const DeltaLog& log) {
  ManifestNames names;
  for (const ObjectInfo& file :
       log.store().List(ManifestFolder(log), {.recursive = true, .names_only = true})) {
    if (file.name == kManifestName || file.name.ends_with(Format("/{}", kManifestName)))
      names.insert(file.name);
  }
  return names;
}

/// Writes `wanted`, and deletes the other manifests among `in_scope`.
void ReplaceManifests(const DeltaLog& log, const Manifests& wanted, const ManifestNames& in_scope) {
  const std::string root = ManifestFolder(log);
  std::vector<const Manifests::value_type*> writes;
  for (const auto& manifest : wanted) writes.push_back(&manifest);
  ParallelFor(writes.size(), log.io_threads(), [&](std::size_t i) {
    log.store().Put(JoinLocation(root, writes[i]->first), writes[i]->second);
  });

  std::vector<std::string> emptied;
  std::set<std::string> folders;
  for (const std::string& name : in_scope) {
    if (wanted.contains(name)) continue;
    emptied.push_back(JoinLocation(root, name));
    for (auto folder = ParentOf(emptied.back()); folder.size() > root.size(); folder = ParentOf(folder))
      folders.emplace(folder);
  }
  log.store().Delete(emptied);
  // Only the empty ones go, innermost first.
  if (!IsRemote(root)) log.store().Delete({folders.rbegin(), folders.rend()});
}

/// The writer of a later commit may have been quicker, and had its manifests replaced by our older ones. So
/// this is done only once the latest version, looked up after the writing, still asks for what was written.
void UpdateManifests(const DeltaLog& log, const std::optional<ManifestNames>& only) {
  constexpr int kAttempts = 10;
  StatePtr state = TableState::Load(log);
  Manifests wanted = ManifestsOf(*state, only);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    ReplaceManifests(log, wanted, only ? *only : StoredManifests(log));
    if (!log.store().Stat(log.CommitLocation(state->version() + 1))) return;
    state = TableState::Load(log);
    Manifests now_wanted = ManifestsOf(*state, only);
    if (now_wanted == wanted) return;
    wanted = std::move(now_wanted);
  }
  throw Error(ErrorCode::kConflict, "other commits kept changing the same partitions");
}

}  // namespace

bool KeepsManifests(const TableDefinition& table) { return IsEnabled(table.properties(), kEnableManifests); }

void RequireManifestsPossible(const DeltaLog& log, const TableState* before, const TableDefinition& after,
                              const Actions& actions) {
  if (!KeepsManifests(after)) return;
  const bool is_new = before == nullptr || !KeepsManifests(before->definition());
  const bool changes_files = !actions.adds.empty() || !actions.removes.empty();
  if (after.mapping() != ColumnMapping::kNone &&
      (is_new || changes_files || before->definition().mapping() == ColumnMapping::kNone)) {
    ThrowNoManifests(log, "column mapping");
  }
  const bool enables_vectors =
      after.writes_deletion_vectors() && (is_new || !before->definition().writes_deletion_vectors());
  const bool adds_vectors = std::ranges::any_of(
      actions.adds, [](const DataFile& file) { return file.deletion_vector.has_value(); });
  if (enables_vectors || adds_vectors) ThrowNoManifests(log, "deletion vectors");
  if (!is_new || before == nullptr) return;
  std::int64_t vectors_left = FileTotals::Of(before->Files(FileDetail::kIdentity)).deletion_vectors;
  for (const DataFile& file : actions.removes) vectors_left -= FileTotals::Of(file).deletion_vectors;
  if (vectors_left > 0) ThrowNoManifests(log, "deletion vectors");
}

void WriteAllManifests(const DeltaLog& log) { UpdateManifests(log, std::nullopt); }

void WriteManifestsAfter(const DeltaLog& log, const TableDefinition& table, const Actions& commit) {
  if (log.store().List(ManifestFolder(log), {.names_only = true}).empty()) return WriteAllManifests(log);
  ManifestNames touched;
  for (const auto* files : {&commit.adds, &commit.removes}) {
    for (const DataFile& file : *files) touched.insert(ManifestOf(table, file));
  }
  UpdateManifests(log, touched);
}

}  // namespace upriver
