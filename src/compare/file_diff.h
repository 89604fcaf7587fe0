#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scan/table_scan.h"
#include "table/table_handle.h"

// Which files, and which of their rows, differ between two versions. Nothing here reads a data file.

namespace upriver {

/// Files of one version, each as its add describes it.
struct VersionFiles {
  Version version = 0;
  DefinitionPtr definition;
  std::vector<DataFile> files;
};

/// The files that only one of two versions holds. A file whose deletion vector differs is on both sides.
struct FileDiff {
  VersionFiles before;
  VersionFiles after;

  bool empty() const { return before.files.empty() && after.files.empty(); }
};

FileDiff DiffFiles(const TableHandle& table, const TableState& before, const TableState& after,
                   FileDetail detail);
/// Every file of both, for versions that read the same file differently.
FileDiff AllFiles(const TableHandle& table, const TableState& before, const TableState& after);

/// Rows that came and went with the files, copied ones included.
struct RowTurnover {
  std::int64_t added = 0;
  std::int64_t removed = 0;
};
/// From the log alone, so nothing if a file has no statistics. A file on both sides counts by its net change.
std::optional<RowTurnover> TurnoverOf(const FileDiff& diff);

/// Throws unless the files of both sides exist. `action` completes "cannot ...".
void RequireFiles(const TableHandle& table, const FileDiff& diff, std::string_view action);
/// For each diff, the location of a file of its that is gone, or an empty string.
std::vector<std::string> FindLostFiles(const TableHandle& table, const std::vector<const FileDiff*>& diffs);

/// Rows of one version: whole files, and parts of files.
struct VersionRows {
  Version version = 0;
  DefinitionPtr definition;
  std::vector<FileRead> reads;

  SourcePtr Source(const TableHandle& table) const {
    return FilesSource(table, version, {definition}, reads);
  }
};

/// The later version holds the rows of the earlier, less `before`, plus `after`. Rows that a rewrite copied
/// are on both sides; so where one side is empty, the other is exactly the change.
struct RowCandidates {
  VersionRows before;
  VersionRows after;

  bool is_one_sided() const { return before.reads.empty() || after.reads.empty(); }
};

/// Narrows each file that is on both sides to the rows in which its two deletion vectors differ, which it
/// reads. With `whole_files` it narrows none.
RowCandidates CandidateRows(const TableHandle& table, FileDiff diff, bool whole_files = false);

}  // namespace upriver
