#pragma once

#include <string>
#include <vector>

#include "log/file_list.h"
#include "retention/survey.h"

namespace upriver {

/// The versions that can be rebuilt and whose files all exist, in place or in the table's archive.
std::vector<VersionRange> ReadableRanges(const TableHandle& table, const LogSurvey& survey);

/// Throws unless all the files and their deletion vectors exist. The error says that they were vacuumed, and
/// names the readable versions nearest to `version`. `action` completes "cannot ...".
void RequireFiles(const TableHandle& table, Version version, const std::vector<const DataFile*>& files,
                  std::string_view action);
/// Like `RequireFiles`, and throws kCorrupt for a data file that was cut short.
void RequireReachableFiles(const TableHandle& table, Version version, const FileList& files,
                           std::string_view action);
/// The same, and then every engine can read them: it calls `BringBack` for those that only the archive has.
void RequireIntactFiles(const TableHandle& table, Version version, const FileList& files,
                        std::string_view action);
[[noreturn]] void ThrowFilesGone(const TableHandle& table, Version version,
                                 const std::vector<std::string>& missing, std::string_view action);

}  // namespace upriver
