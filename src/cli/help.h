#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace upriver::cli {

std::string Overview(const std::vector<CommandGroup>& groups, const std::vector<Parameter>& common);
std::string Help(const Command& command, const std::vector<Parameter>& common);
/// "upriver restore TABLE --to REF [OPTIONS]".
std::string Usage(const Command& command);

}  // namespace upriver::cli
