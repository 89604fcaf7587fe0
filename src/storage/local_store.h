#pragma once

#include "storage/store.h"

namespace upriver {

/// A POSIX file system. Put-if-absent is a hard link to a synced temporary file.
/// On a FUSE mount without hard links it is refused, unless `allows_unsafe_rename`.
StorePtr MakeLocalStore(bool allows_unsafe_rename);

// What `Store::Replace` and `Store::Backdate` do on a disk.
std::unique_ptr<Upload> ReplaceLocalFile(const std::string& path);
void BackdateLocalFile(const std::string& path, Time modified);

}  // namespace upriver
