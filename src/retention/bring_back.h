#pragma once

#include <string>
#include <vector>

#include "table/archive_link.h"
#include "table/table_handle.h"

namespace upriver {

/// Copies back into place, from the table's archive, those of the files and their deletion vectors that have
/// left it, so that a commit may name them. Each copy is checked against its manifest and is modified now,
/// which keeps any engine's vacuum off it for a whole retention. A rehearsal only says what it would copy.
/// Throws kVersionUnavailable if the archive lacks one too.
///
/// It makes no request unless the table has already had to look in an archive, so it comes after the check
/// that the files exist.
void BringBack(const TableHandle& table, const std::vector<DataFile>& files);

/// For each location, the hash that a manifest gives it if reading it means reading an archive, because it
/// has left the table or the table is an archive. Otherwise an empty string. It too comes after the check
/// that the files exist.
std::vector<std::string> ArchivedHashes(const TableHandle& table, const std::vector<std::string>& locations);

/// Throws kCorrupt if one of the files comes from an archive and has changed there. For a caller that is
/// about to write their rows somewhere else, where no hash would give the change away.
void RequireUnchanged(const TableHandle& table, const std::vector<DataFile>& files);

/// Streams a file to `to`, unless that is empty, and gives its size and hash. If it has not the `expected`
/// hash, this throws kCorrupt and writes nothing.
ArchivedFile HashAndCopy(const TableHandle& table, const std::string& from, const std::string& to,
                         const std::string& expected = {});

/// Throws kCorrupt unless the archive's file has the hash that its manifest gives.
void RequireUnchanged(const std::string& location, const std::string& found, const std::string& expected);

/// The hash that its archive's manifests give each copy, or an empty string.
std::vector<std::string> ManifestHashes(const TableHandle& table, const std::vector<ArchivedCopy>& copies);

/// Of these files of the table, given as a listing of its folder gives them, which ones an archive's
/// manifests list though no archive has them in that size. It reads manifests only if there is a file that no
/// archive has.
std::vector<bool> FindLostByArchives(const TableHandle& table, const std::vector<ObjectInfo>& files);

/// Records the archive in the table's side file, or warns that it may not.
void RecordArchiveOrWarn(const TableHandle& table, const std::string& archive);

}  // namespace upriver
