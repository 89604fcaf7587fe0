#pragma once

#include <string>

// What a disk can do with a table's folder, and an object store cannot.

namespace upriver {

/// Whether the location is a local symbolic link, even one that leads nowhere.
bool IsLink(const std::string& location);

/// Atomically and durably renames a local folder, or a link to one. Returns false, with nothing moved, if the
/// two places are not on one disk. Throws if anything but an empty folder is at `to`.
bool MoveFolder(const std::string& from, const std::string& to);

}  // namespace upriver
