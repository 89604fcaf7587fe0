#pragma once

#include "cli/command.h"

namespace upriver::cli {

/// Prints the address of the web application, and serves it until Ctrl-C.
void RunUi(Invocation& call);

}  // namespace upriver::cli
