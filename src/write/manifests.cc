#include "write/manifests.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "log/version_checksum.h"
#include "storage/empty_folders.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

constexpr std::string_view kManifestName = "manifest";

/// The text of each manifest, by its name under the folder of manifests.
using Manifests = std::map<std::string, std::string>;
using ManifestNames = std::set<std::string>;

std::string ManifestFolder(const TableHandle& table) {
  return JoinLocation(table.root(), "_symlink_format_manifest");
}

[[noreturn]] void ThrowNoManifests(const TableHandle& table, std::string_view obstacle) {
  throw Error(
      ErrorCode::kUnsupported,
      Format("{} cannot have both symlink manifests and {}: readers of the manifests would get wrong rows",
             table.root(), obstacle),
      Format("do without {}, or unset {} and stop reading the manifests", obstacle, kEnableManifests));
}

std::string ManifestOf(const TableDefinition& definition, const DataFile& file) {
  StringPairs values;
  for (const Field& field : definition.partition_fields()) {
    const std::string_view value = FindValue(file.partition_values, field.name).value_or("");
    values.emplace_back(field.name, value.empty() ? std::nullopt : std::optional<std::string>(value));
  }
  std::string name = PartitionFolder(definition, values);
  if (std::ranges::count(name, '/') != std::ssize(values)) {
    throw Error(ErrorCode::kUnsupported,
                Format("a partition value of {} is too long to name a folder", file.path));
  }
  return name += kManifestName;
}

/// Those that the state needs, among `only` if that is given.
Manifests ManifestsOf(const TableHandle& table, const TableState& state,
                      const std::optional<ManifestNames>& only) {
  const TableDefinition& definition = state.definition();
  if (definition.mapping() != ColumnMapping::kNone) ThrowNoManifests(table, "column mapping");
  Manifests manifests;
  // A table without partitions has its manifest even when it is empty.
  if (definition.partition_fields().empty()) manifests.emplace(kManifestName, "");
  state.Files(table.context(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
    const std::string name = ManifestOf(definition, file);
    if (only && !only->contains(name)) return;
    if (file.deletion_vector) ThrowNoManifests(table, "deletion vectors");
    // As Hadoop prints a path: with its scheme, and not escaped.
    const std::string location = table.files().Locate(file);
    manifests[name] += (IsRemote(location) ? location : "file:" + location) + '\n';
  });
  return manifests;
}

ManifestNames StoredManifests(const TableHandle& table) {
  ManifestNames names;
  for (const ObjectInfo& file :
       table.store().List(ManifestFolder(table), {.recursive = true, .names_only = true})) {
    if (file.name == kManifestName || file.name.ends_with(Format("/{}", kManifestName)))
      names.insert(file.name);
  }
  return names;
}

/// Writes `wanted`, and deletes the other manifests among `in_scope`.
void ReplaceManifests(const TableHandle& table, const Manifests& wanted, const ManifestNames& in_scope) {
  const std::string root = ManifestFolder(table);
  std::vector<const Manifests::value_type*> writes;
  for (const auto& manifest : wanted) writes.push_back(&manifest);
  ParallelFor(writes.size(), table.io_threads(), [&](std::size_t i) {
    table.store().Put(JoinLocation(root, writes[i]->first), writes[i]->second);
  });

  std::vector<std::string> emptied;
  for (const std::string& name : in_scope) {
    if (!wanted.contains(name)) emptied.push_back(JoinLocation(root, name));
  }
  table.store().Delete(emptied);
  DeleteEmptiedFolders(table.store(), root, emptied);
}

/// The writer of a later commit may have been quicker, and had its manifests replaced by our older ones. So
/// this is done only once the latest version, looked up after the writing, still asks for what was written.
void UpdateManifests(const TableHandle& table, const std::optional<ManifestNames>& only) {
  constexpr int kAttempts = 10;
  StatePtr state = table.Latest();
  Manifests wanted = ManifestsOf(table, *state, only);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    ReplaceManifests(table, wanted, only ? *only : StoredManifests(table));
    if (!table.log().StatCommit(state->version() + 1)) return;
    state = table.Latest();
    Manifests now_wanted = ManifestsOf(table, *state, only);
    if (now_wanted == wanted) return;
    wanted = std::move(now_wanted);
  }
  throw Error(ErrorCode::kConflict, "other commits kept changing the same partitions");
}

}  // namespace

bool KeepsManifests(const TableDefinition& definition) {
  return IsEnabled(definition.properties(), kEnableManifests);
}

void RequireManifestsPossible(const TableHandle& table, const TableState* before,
                              const TableDefinition& after, const Actions& actions) {
  if (!KeepsManifests(after)) return;
  const bool is_new = before == nullptr || !KeepsManifests(before->definition());
  const bool changes_files = !actions.adds.empty() || !actions.removes.empty();
  if (after.mapping() != ColumnMapping::kNone &&
      (is_new || changes_files || before->definition().mapping() == ColumnMapping::kNone)) {
    ThrowNoManifests(table, "column mapping");
  }
  const bool enables_vectors =
      after.writes_deletion_vectors() && (is_new || !before->definition().writes_deletion_vectors());
  const bool adds_vectors = std::ranges::any_of(
      actions.adds, [](const DataFile& file) { return file.deletion_vector.has_value(); });
  if (enables_vectors || adds_vectors) ThrowNoManifests(table, "deletion vectors");
  if (!is_new || before == nullptr) return;
  std::int64_t vectors_left =
      FileTotals::Of(before->Files(table.context(), FileDetail::kIdentity)).deletion_vectors;
  for (const DataFile& file : actions.removes) vectors_left -= FileTotals::Of(file).deletion_vectors;
  if (vectors_left > 0) ThrowNoManifests(table, "deletion vectors");
}

void WriteAllManifests(const TableHandle& table) { UpdateManifests(table, std::nullopt); }

void WriteManifestsAfter(const TableHandle& table, const TableDefinition& definition, const Actions& commit) {
  if (table.store().List(ManifestFolder(table), {.names_only = true}).empty())
    return WriteAllManifests(table);
  ManifestNames touched;
  for (const auto* files : {&commit.adds, &commit.removes}) {
    for (const DataFile& file : *files) touched.insert(ManifestOf(definition, file));
  }
  UpdateManifests(table, touched);
}

}  // namespace upriver
