#pragma once

#include "storage/store.h"

namespace upriver {

/// A POSIX file system. Put-if-absent is a hard link to a synced temporary file.
StorePtr MakeLocalStore();

}  // namespace upriver
