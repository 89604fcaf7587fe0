#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"

// What `revert`, `restore` and `branch merge` share.

namespace upriver::cli {

inline constexpr Parameter kKeys{
    "--key", "A,B", "Columns that identify a row; TABLE=A,B for one table of a set", Parameter::kRepeated};
inline constexpr Parameter kConflictsFile{"--conflicts", "FILE", "Write all the conflicts here"};

void TakeKeys(const Arguments& given, std::vector<std::string>& key, TableKeys& keys);
OnConflict ConflictChoice(const Arguments& given);
/// Empty unless `--conflicts` is given.
std::function<void(const Stream&)> ConflictWriter(Invocation& call);
/// With `conflicts_fail`, a result that counts a conflict sets the exit code.
void PrintCounts(Invocation& call, const Stream& counts, bool conflicts_fail);

}  // namespace upriver::cli
