#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/actions.h"

namespace upriver {

/// A file's identity in the log: its path and its deletion vector. Spellings of a path that differ only in
/// escaping, or in how they write `file:`, give one key. The view is of `path` or of `scratch`.
std::string_view FileKey(std::string_view path, const DeletionVector* deletion_vector, std::string& scratch);
std::string FileKey(const DataFile& file);
/// The key of the Parquet file alone, whatever its deletion vector.
std::string PathKey(const DataFile& file);

}  // namespace upriver
