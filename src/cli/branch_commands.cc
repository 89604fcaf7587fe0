#include "cli/command.h"

namespace upriver::cli {

CommandGroup BranchCommands() { return {"Try a change", {}}; }

}  // namespace upriver::cli
