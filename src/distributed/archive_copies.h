#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "distributed/cluster.h"
#include "distributed/entries.h"
#include "table/table_handle.h"

// The part of archiving that moves the bytes of data files. Making a copy twice does no harm: it replaces the
// target at once, with the same bytes.

namespace upriver {

struct ArchiveCopy {
  std::string source;
  std::string target;
  std::string expected_sha256;  ///< Empty if it is not known.
  /// A run that was killed, or is at work beside this one, may have copied it and not yet listed it.
  bool has_target = false;
  bool is_optional = false;
};

struct CopyOutcome {
  std::int64_t size_bytes = 0;
  std::string sha256;
  bool was_there = false;
};

/// Nothing if the source is gone and the copy is optional.
std::optional<CopyOutcome> MakeCopy(const TableHandle& table, const ArchiveCopy& copy);
/// The same for each of them, on a cluster.
std::vector<std::optional<CopyOutcome>> MakeCopies(Cluster& cluster, const TableHandle& table,
                                                   const std::vector<ArchiveCopy>& copies);
EntrySource ArchiveFilesStage(const TableHandle& table, EntryReader& input);

}  // namespace upriver
