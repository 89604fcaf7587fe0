#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/table_state.h"

namespace upriver {

/// A data or deletion vector file, and a run of versions that need it.
struct FileSpan {
  std::string location;
  VersionRange versions;
  std::optional<Time> removed;  ///< The deletion time of the remove that ended the run.
};

/// Which files each version needs, from one pass over the log.
struct LogSurvey {
  /// The versions that can be rebuilt, damaged commits and all that rests on them left out.
  std::vector<VersionRange> rebuildable;
  std::vector<FileSpan> spans;
};

LogSurvey SurveyLog(const DeltaLog& log, const LogListing& listing);

/// Which of the locations do not exist. For many files it lists the table once instead of asking for each.
std::vector<bool> FindMissing(const DeltaLog& log, const std::vector<std::string>& locations);

/// The versions that can be rebuilt and whose files all exist.
std::vector<VersionRange> ReadableRanges(const DeltaLog& log, const LogSurvey& survey);

/// Throws unless all the files and their deletion vectors exist. The error says that they were vacuumed, and
/// names the readable versions nearest to `version`. `action` completes "cannot ...".
void RequireFiles(const DeltaLog& log, Version version, const std::vector<const DataFile*>& files,
                  std::string_view action);
[[noreturn]] void ThrowFilesGone(const DeltaLog& log, Version version,
                                 const std::vector<std::string>& missing, std::string_view action);

}  // namespace upriver
