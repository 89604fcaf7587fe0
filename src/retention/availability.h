#pragma once

#include <string>
#include <vector>

#include "log/file_list.h"
#include "retention/survey.h"

namespace upriver {

/// Past this many, a listing is cheaper: it gives a thousand names per request, but of the whole table.
constexpr std::size_t kMostFilesToAskFor = 256;

/// Which of the locations do not exist. For many files it lists the table once instead of asking for each.
std::vector<bool> FindMissing(const DeltaLog& log, const std::vector<std::string>& locations);

/// The versions that can be rebuilt and whose files all exist.
std::vector<VersionRange> ReadableRanges(const DeltaLog& log, const LogSurvey& survey);

/// Throws unless all the files and their deletion vectors exist. The error says that they were vacuumed, and
/// names the readable versions nearest to `version`. `action` completes "cannot ...".
void RequireFiles(const DeltaLog& log, Version version, const std::vector<const DataFile*>& files,
                  std::string_view action);
/// Like `RequireFiles`, and throws kCorrupt for a data file that was cut short.
void RequireIntactFiles(const DeltaLog& log, Version version, const FileList& files, std::string_view action);
[[noreturn]] void ThrowFilesGone(const DeltaLog& log, Version version,
                                 const std::vector<std::string>& missing, std::string_view action);

}  // namespace upriver
