#pragma once

#include "cli/command.h"

namespace upriver::cli {

/// Runs statements in turn and prints each one's result.
void RunStatements(Invocation& call, const std::string& statements, const SqlOptions& options);
/// Reads statements from the terminal until the user leaves. One that fails does not end it.
void RunShell(Invocation& call, SqlOptions options);

}  // namespace upriver::cli
