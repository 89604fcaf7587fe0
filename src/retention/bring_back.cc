#include "retention/bring_back.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "table/archive_layout.h"
#include "table/sha256.h"

namespace upriver {
namespace {

std::vector<std::string> DistinctLocations(const TableHandle& table, const std::vector<DataFile>& files) {
  std::set<std::string> distinct;
  for (const DataFile& file : files) {
    for (std::string& location : table.files().NeededBy(file)) distinct.insert(std::move(location));
  }
  return {distinct.begin(), distinct.end()};
}

/// The copy that stands in for each location, if one does.
std::vector<std::optional<ArchivedCopy>> CopiesInUse(const TableHandle& table,
                                                     const std::vector<std::string>& locations) {
  std::vector<std::optional<ArchivedCopy>> copies(locations.size());
  if (table.archive().is_archive()) {
    const std::int64_t manifests = ReadArchive(table.store(), table.root()).ledger.number;
    const std::string folder = JoinLocation(table.root(), "");
    for (std::size_t i = 0; i < locations.size(); ++i) {
      if (locations[i].starts_with(folder))
        copies[i] = ArchivedCopy{table.root(), manifests, locations[i].substr(folder.size())};
    }
  } else if (table.archive().has_found_any()) {
    copies = table.archive().FindCopies(table.context(), locations);
    const std::vector<bool> is_out = table.files().FindOutOfPlace(table.context(), locations);
    for (std::size_t i = 0; i < locations.size(); ++i) {
      if (!is_out[i]) copies[i].reset();
    }
  }
  return copies;
}

}  // namespace

void RequireUnchanged(const std::string& location, const std::string& found, const std::string& expected) {
  if (found == expected) return;
  throw Error(ErrorCode::kCorrupt, Format("{} has changed since it was archived", location),
              "put it back from a backup; `upriver verify --all --deep` on the archive lists such files");
}

ArchivedFile HashAndCopy(const TableHandle& table, const std::string& from, const std::string& to,
                         const std::string& expected) {
  const auto input = table.files().OpenBytes(from);
  const std::unique_ptr<Upload> output = to.empty() ? nullptr : table.store().Replace(to);
  Sha256 hash;
  ArchivedFile file;
  ReadInPieces(*input, from, [&](std::string_view piece) {
    table.context().ThrowIfCancelled();
    hash.Add(piece);
    file.size_bytes += std::ssize(piece);
    if (output) output->Append(piece);
  });
  file.sha256 = hash.Finish();
  if (!expected.empty()) RequireUnchanged(from, file.sha256, expected);
  if (output) output->Finish();
  return file;
}

std::vector<std::string> ManifestHashes(const TableHandle& table, const std::vector<ArchivedCopy>& copies) {
  std::map<std::string, ArchiveInventory> inventories;
  std::vector<std::string> hashes;
  for (const ArchivedCopy& copy : copies) {
    if (!inventories.contains(copy.archive))
      inventories[copy.archive] = ReadInventory(table.context(), table.store(), copy.archive, copy.manifests);
    const auto& held = inventories[copy.archive].held;
    const auto file = held.find(copy.path);
    hashes.push_back(file != held.end() ? file->second.sha256 : "");
  }
  return hashes;
}

std::vector<std::string> ArchivedHashes(const TableHandle& table, const std::vector<std::string>& locations) {
  const auto in_use = CopiesInUse(table, locations);
  std::vector<ArchivedCopy> copies;
  for (const auto& copy : in_use) {
    if (copy) copies.push_back(*copy);
  }
  const std::vector<std::string> known = ManifestHashes(table, copies);
  auto next = known.begin();
  std::vector<std::string> hashes;
  hashes.reserve(in_use.size());
  for (const auto& copy : in_use) hashes.push_back(copy ? *next++ : "");
  return hashes;
}

void RequireUnchanged(const TableHandle& table, const std::vector<DataFile>& files) {
  if (!table.archive().is_archive() && !table.archive().has_found_any()) return;
  const std::vector<std::string> locations = DistinctLocations(table, files);
  const std::vector<std::string> hashes = ArchivedHashes(table, locations);
  ParallelFor(locations.size(), table.io_threads(), [&](std::size_t i) {
    if (!hashes[i].empty()) HashAndCopy(table, locations[i], "", hashes[i]);
  });
}

void BringBack(const TableHandle& table, const std::vector<DataFile>& files) {
  if (!table.archive().has_found_any()) return;
  const Context& context = table.context();
  const std::vector<std::string> needed = DistinctLocations(table, files);
  const std::vector<bool> is_out = table.files().FindOutOfPlace(context, needed);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (is_out[i]) missing.push_back(needed[i]);
  }
  if (missing.empty()) return;

  const auto refuse = [&](std::size_t i) {
    return Error(ErrorCode::kVersionUnavailable,
                 Format("{} was vacuumed or deleted, and no archive of {} has it", missing[i], table.root()),
                 "nothing was committed; `upriver retention` shows which versions can still be read");
  };
  std::vector<ArchivedCopy> copies;
  for (const auto& copy : table.archive().FindCopies(context, missing)) {
    if (!copy) throw refuse(copies.size());
    copies.push_back(*copy);
  }
  const std::vector<std::string> hashes = ManifestHashes(table, copies);
  if (const auto unlisted = std::ranges::find(hashes, std::string()); unlisted != hashes.end())
    throw refuse(unlisted - hashes.begin());

  const std::string what = Format("{} back into place from the archive at {}",
                                  Plural(std::ssize(missing), "file"), copies[0].archive);
  if (table.is_rehearsal()) return context.Note("would copy " + what);
  context.RequireWritable("copy " + what);
  ProgressMeter progress(context, "copying files back", std::ssize(missing));
  ParallelFor(missing.size(), std::max(table.io_threads(), IoThreads(context, copies[0].archive)),
              [&](std::size_t i) {
                HashAndCopy(table, copies[i].location(), missing[i], hashes[i]);
                progress.Advance();
              });
  context.Note("copied " + what);
}

std::vector<bool> FindLostByArchives(const TableHandle& table, const std::vector<ObjectInfo>& files) {
  std::vector<bool> is_lost(files.size());
  if (files.empty()) return is_lost;
  std::vector<std::string> locations;
  locations.reserve(files.size());
  for (const ObjectInfo& file : files) locations.push_back(JoinLocation(table.root(), file.name));
  const auto copies = table.archive().FindCopies(table.context(), locations);
  std::vector<std::size_t> uncopied;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::optional<ArchivedCopy>& copy = copies[i];
    if (!copy || copy->size_bytes != files[i].size_bytes) uncopied.push_back(i);
  }
  if (uncopied.empty()) return is_lost;

  const ArchiveLink::Archives archives = table.archive().LastFound();
  for (const KnownArchive& archive : *archives) {
    const auto held = ReadInventory(table.context(), table.store(), archive.root, archive.ledger.number).held;
    for (const std::size_t i : uncopied) {
      for (const std::string& path : ArchivePathsOf(table.root(), locations[i])) {
        const auto listed = held.find(path);
        // With another size than the manifest's, it is the table's file that is damaged.
        if (listed != held.end() && listed->second.size_bytes == files[i].size_bytes) is_lost[i] = true;
      }
    }
  }
  return is_lost;
}

void RecordArchiveOrWarn(const TableHandle& table, const std::string& archive) {
  if (table.archive().is_archive()) return;
  try {
    RecordArchive(table.store(), table.root(), archive);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDenied && !IsUnreadable(error)) throw;
    table.context().Warn(
        Format("the table cannot record its archive, so give other commands --archive {}: {}", archive,
               error.what()));
  }
}

}  // namespace upriver
