#pragma once

#include <string>

#include "storage/store.h"

namespace upriver {

/// In an Azure account with a hierarchical namespace, a folder outlives its files. This deletes `folder` and
/// those below it, but for any that holds a file. Elsewhere it does nothing.
void DeleteEmptyAzureFolders(Store& store, const std::string& folder);

}  // namespace upriver
