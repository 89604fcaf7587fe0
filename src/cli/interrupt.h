#pragma once

#include <string>

// Ctrl-C, SIGTERM and SIGHUP. The first asks the work to stop at a safe point; a second ends the process.

namespace upriver::cli {

/// Also ignores SIGPIPE and SIGXFSZ, so that a write which fails says so by its result.
void CatchInterrupts();
/// The signal that arrived, or zero.
int PendingInterrupt();
void ClearInterrupt();
void ThrowIfInterrupted();

/// Names the one unfinished file to delete if the process is ended. Empty means none.
void DeleteIfEnded(const std::string& path);

}  // namespace upriver::cli
