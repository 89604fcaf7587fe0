// Gives an archive back the files that it has lost. Its manifests and its digest stay as they are.

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "ops/keep/archive_plan.h"
#include "retention/bring_back.h"
#include "table/archive_layout.h"

namespace upriver {
namespace {

/// None if the table can no longer tell, as it then has nothing to give.
std::vector<DataFile> DataAndChangeFiles(const TableHandle& table, Version version) {
  try {
    const StatePtr state = table.At(version);
    std::vector<DataFile> files = state->Files(table.context(), FileDetail::kStatistics).ToVector();
    if (const auto text = table.log().FetchCommit(version)) {
      const Actions commit = ParseActions(*text, table.log().CommitLocation(version));
      files.insert(files.end(), commit.change_files.begin(), commit.change_files.end());
    }
    return files;
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return {};
  }
}

/// Goes by the sizes in the log, which saves reading the manifests.
bool MayLackAny(const TableHandle& table, const TableHandle& archive, const std::vector<DataFile>& files) {
  std::vector<std::string> copies;
  std::vector<std::pair<std::size_t, std::int64_t>> logged_sizes;
  for (const DataFile& file : files) {
    logged_sizes.emplace_back(copies.size(), file.size_bytes);
    for (const FileToArchive& needed : FilesToArchive(table, file))
      copies.push_back(JoinLocation(archive.root(), needed.path));
  }
  const auto sizes = archive.files().FindSizes(table.context(), copies);
  return std::ranges::any_of(sizes, [](const auto& size) { return !size; }) ||
         std::ranges::any_of(logged_sizes,
                             [&](const auto& logged) { return sizes[logged.first] != logged.second; });
}

std::vector<ArchivedFile> FilesLostBy(ArchiveEditor& editor) {
  const TableHandle& archive = editor.archive();
  std::vector<const ArchivedFile*> held;
  std::vector<std::string> locations;
  for (const auto& [path, file] : editor.inventory().held) {
    if (IsLogOrTagPath(path)) continue;
    held.push_back(&file);
    locations.push_back(JoinLocation(archive.root(), path));
  }
  const auto sizes = archive.files().FindSizes(archive.context(), locations);
  std::vector<ArchivedFile> lost;
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (sizes[i] != held[i]->size_bytes) lost.push_back(*held[i]);
  }
  return lost;
}

}  // namespace

void RecopyLostFiles(const TableHandle& table, ArchiveEditor& editor, Version version, CopiedCounts& copied) {
  const std::string& root = editor.archive().root();
  const std::vector<DataFile> files = DataAndChangeFiles(table, version);
  if (!MayLackAny(table, editor.archive(), files)) return;
  // Only the log says where a file under `external/` came from. The others have the same path in the table.
  std::map<std::string, std::string> sources;
  for (const DataFile& file : files) {
    for (const FileToArchive& needed : FilesToArchive(table, file))
      sources.emplace(needed.path, needed.location);
  }

  const std::vector<ArchivedFile> lost = FilesLostBy(editor);
  std::set<std::string> still_lost;
  std::mutex mutex;
  ParallelFor(lost.size(), std::max(table.io_threads(), editor.archive().io_threads()), [&](std::size_t i) {
    const ArchivedFile& file = lost[i];
    const std::string source =
        sources.contains(file.path) ? sources.at(file.path) : JoinLocation(table.root(), file.path);
    try {
      HashAndCopy(table, source, JoinLocation(root, file.path), file.sha256);
      const std::lock_guard lock(mutex);
      copied.files += 1;
      copied.bytes += file.size_bytes;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt) throw;
      const std::lock_guard lock(mutex);
      still_lost.insert(file.path);
    }
  });
  if (const auto mended = std::ssize(lost) - std::ssize(still_lost); mended > 0)
    table.context().Warn(
        Format("copied again {} that the archive at {} had lost", Plural(mended, "file"), root));
  if (still_lost.empty()) return;
  throw Error(ErrorCode::kCorrupt,
              Format("the archive at {} has lost {} that {} cannot give back, such as {}", root,
                     Plural(std::ssize(still_lost), "file"), table.root(), *still_lost.begin()),
              "`upriver verify` on the archive lists them; put them back from a backup");
}

}  // namespace upriver
