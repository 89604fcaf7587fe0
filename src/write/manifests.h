#pragma once

#include <string>

#include "table/table_handle.h"

// Presto, Trino and Athena can read a table without knowing Delta, through the lists of its data files under
// `_symlink_format_manifest`. There is one for each partition, laid out as Spark does.

namespace upriver {

inline const std::string kEnableManifests = "delta.compatibility.symlinkFormatManifest.enabled";

bool KeepsManifests(const TableDefinition& definition);

/// Refuses a commit that would make a table with manifests one that they cannot describe: their readers know
/// neither deletion vectors nor column mapping. `before` is null for a new table.
void RequireManifestsPossible(const TableHandle& table, const TableState* before,
                              const TableDefinition& after, const Actions& actions);

/// Brings all manifests up to the latest version, and deletes those of partitions that have no files.
void WriteAllManifests(const TableHandle& table);
/// The same for the partitions in which this commit added or removed a file, or for all if there are no
/// manifests yet.
void WriteManifestsAfter(const TableHandle& table, const TableDefinition& definition, const Actions& commit);

}  // namespace upriver
