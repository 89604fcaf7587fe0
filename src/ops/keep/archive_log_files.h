#pragma once

#include <optional>
#include <string>

#include "table/table_handle.h"

// The log files of an archive, which name only the archive's own files. See table/archive_layout.h.

namespace upriver {

/// The commit as it must be in the archive; nothing if it can stay as it is. `actions` are those of `text`.
std::optional<std::string> RewriteCommitForArchive(const std::string& root, const std::string& text,
                                                   const Actions& actions);

/// A checkpoint of the version, with its files as its own log names them. It has no tombstones, which only a
/// vacuum needs.
std::string EncodeBareCheckpoint(const TableHandle& table, const TableState& state);
/// The same as it must be in the archive; nothing if that is no different.
std::optional<std::string> RewriteCheckpointForArchive(const TableHandle& table, const TableState& state);

}  // namespace upriver
