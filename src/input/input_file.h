#pragma once

#include <string>
#include <vector>

#include "base/context.h"
#include "base/stream.h"
#include "protocol/schema.h"

namespace upriver {

/// The rows of users' files: CSV, TSV, JSON, JSON Lines, Parquet or Arrow. A path is a local file or folder,
/// or "-" for standard input. Columns of several files match by name. A text column takes the type of the
/// column of its name in `wanted`, if there is one, else one that changes no value. What is ambiguous or does
/// not fit throws kInvalidArgument, naming the line, the column and the option to give. The stream has the
/// Arrow forms of Delta's types.
Stream ReadInputFiles(const ContextPtr& context, const std::vector<std::string>& paths,
                      const InputOptions& options, const Type* wanted = nullptr);

}  // namespace upriver
