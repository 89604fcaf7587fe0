#pragma once

#include "cli/command.h"

namespace upriver::cli {

/// Builds a table in DIR, or in a new temporary folder, then breaks and repairs it with real command lines.
/// It ends by offering the web application on a lakehouse that has a bad commit.
void RunDemo(Invocation& call);

}  // namespace upriver::cli
