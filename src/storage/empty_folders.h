#pragma once

#include <string>
#include <vector>

#include "storage/store.h"

namespace upriver {

/// In an Azure account with a hierarchical namespace, a folder outlives its files. This deletes `folder` and
/// those below it, but for any that holds a file. Elsewhere it does nothing.
void DeleteEmptyAzureFolders(Store& store, const std::string& folder);

/// On a disk, deletes the folders below `root` that these deleted files have left empty. A partition's folder
/// has a value of its rows for a name.
void DeleteEmptiedFolders(Store& store, const std::string& root, const std::vector<std::string>& deleted);

}  // namespace upriver
