#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "table/table_handle.h"

namespace upriver {

/// A data or deletion vector file, and a run of versions that need it.
struct FileSpan {
  std::string location;
  VersionRange versions;
};

/// A file that one commit's change feed needs: one that it removes, or a change file.
struct RetiredFile {
  std::string location;
  Version version = 0;
  Time deleted;  ///< As the remove says.
};

struct DatedCommit {
  Version version = 0;
  Time time;  ///< See `LatestClaim`. Never earlier than that of the commit before.
};

/// Which files each version needs. One pass over the log opens a span for each file as it joins the table,
/// and closes it as the file leaves. After a gap or a damaged commit, the pass starts again from the next
/// checkpoint.
struct LogSurvey {
  /// The versions that can be rebuilt, as runs that each replay from their first.
  std::vector<VersionRange> rebuildable;
  std::vector<FileSpan> spans;
  std::vector<RetiredFile> retired;
  std::vector<DatedCommit> commits;
  std::map<Version, Error> damaged_commits;
  /// Versions whose log files are there, but damaged or beyond upriver.
  std::map<Version, Error> refused;

  /// When a later version took this one's place. Across a gap in the log, a time no earlier than that.
  std::optional<Time> SupersededAt(Version version) const;
};

/// Sees each file, with its statistics, as it joins the table. Its spans are `spans[first_span]` and on.
using AddVisitor = std::function<void(const DataFile& file, std::size_t first_span)>;

/// Throws as `RequireCatalogIfManaged` does.
LogSurvey SurveyLog(const TableHandle& table, const LogListing& listing, const AddVisitor& on_add = {});

/// For what reports unreadable versions instead of failing on them. A catalog-managed table that was reached
/// by its path is not damaged, so this refuses it as a read would. It lets any other fault pass.
void RequireCatalogIfManaged(const TableHandle& table, const LogListing& listing);

/// The clock of whatever deletes: the later of a commit file's time and the times recorded in it.
Time LatestClaim(const LogFile& commit, const std::optional<CommitInfo>& info);

/// The range that holds `version`, among ranges in order; null if none does.
const VersionRange* FindRange(const std::vector<VersionRange>& ranges, Version version);
/// The versions of `ranges`, which are in order, that none of `holes` holds, as maximal runs.
std::vector<VersionRange> Subtract(const std::vector<VersionRange>& ranges, std::vector<VersionRange> holes);

}  // namespace upriver
