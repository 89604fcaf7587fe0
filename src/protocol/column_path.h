#pragma once

#include <string>
#include <vector>

#include "protocol/schema.h"

namespace upriver {

/// Names from a top-level column down. An array's child is "element", and a map's are "key" and "value".
using ColumnPath = std::vector<std::string>;

/// A name as Spark's SQL needs it: in backticks unless it is a plain word.
std::string SparkName(const std::string& name);
/// "a.`b c`"
std::string PathText(const ColumnPath& path);
std::vector<std::string> PathTexts(const std::vector<ColumnPath>& paths);

/// The fields along a path written in any letter case. Throws an error that lists what there is instead.
std::vector<const Field*> FieldsAlong(const Type& schema, const ColumnPath& path);
/// The path as the schema spells it.
ColumnPath SpelledPath(const Type& schema, const ColumnPath& path);
/// Whether `path` is `outer` or lies inside it.
bool IsWithin(const ColumnPath& path, const ColumnPath& outer);

}  // namespace upriver
