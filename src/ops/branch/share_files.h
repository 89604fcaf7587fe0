#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "table/table_handle.h"

// A file has the same name, below the table's folder, in a parent, its branches and their bases. That is how
// a merge knows it for the same file, whether it was linked, copied or is pointed at. A file that lies
// outside, as those of a shallow clone do, gets a name that follows from its location.

namespace upriver {

struct FileTransfer {
  std::string from;
  std::string to;
};

/// The name of a file that lies outside the table's folder. It keeps the folders of its partition, from which
/// some engines read the partition's values.
std::string NameFromOutside(const std::string& location);

/// The file with its path and its deletion vector's as these absolute locations. A vector that is inline
/// stays so.
DataFile PointingAt(DataFile file, const std::string& location,
                    const std::optional<std::string>& vector_location);
/// The table's files, by absolute locations.
std::vector<DataFile> PointingAt(const TableHandle& table, std::vector<DataFile> files);

/// Gives `to` each file of `from` under its name, by a durable hard link or else a copy. One from outside
/// that cannot be linked is pointed at, and it gives the number of those.
std::int64_t ShareFiles(const TableHandle& from, const TableHandle& to, std::vector<DataFile>& files,
                        bool links);
/// Whether hard links can be made in the table's folder, which it tries on a file of ours.
bool HasHardLinks(const TableHandle& table, const std::string& existing_file);

/// As `ShareFiles` does. A link that is already there stays. With `look_new`, a linked file gets the present
/// time, so that no vacuum takes it for an old stray before a commit names it.
void Transfer(const TableHandle& table, const std::vector<FileTransfer>& transfers, bool links,
              bool look_new);

}  // namespace upriver
