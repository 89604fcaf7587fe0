#pragma once

#include <string>

#include "table/archive_layout.h"
#include "table/table_handle.h"

namespace upriver {

struct EncodedCheckpoint {
  std::string bytes;
  std::string pointer;  ///< The text of a `_last_checkpoint` that names it.
};

/// Writes nothing. Refuses tables with features that we cannot write.
EncodedCheckpoint EncodeCheckpoint(const TableHandle& table, const TableState& state);
/// The same with this protocol and these files in place of the version's own, and for any table that we can
/// read.
EncodedCheckpoint EncodeCheckpoint(const TableHandle& table, const TableState& state,
                                   const Protocol& protocol, const FileList& files,
                                   const FileList& tombstones);

/// Writes a checkpoint of this version, unless it has a sound one under the classic name, and points
/// `_last_checkpoint` at it unless that names a later one. It is always one file under the classic name,
/// which every reader finds, with V2 content where the table has that feature.
void WriteCheckpoint(const TableHandle& table, const TableState& state);

}  // namespace upriver
