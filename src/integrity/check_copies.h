#pragma once

#include <optional>
#include <span>
#include <string>

#include "integrity/check_files.h"

// A hash proves only that a file is as it was when it was copied. These tell whether it can be read, so that
// damage is neither archived nor put back. A file that is merely beyond upriver counts as sound.

namespace upriver {

/// Why the file's footer cannot be read, or its deletion vector; nothing if it can. Neither reads any rows.
std::optional<std::string> DamageInFooter(const TableHandle& table, const std::string& location,
                                          std::int64_t size_bytes);
std::optional<std::string> DamageInVector(const TableHandle& table, const DeletionVector& vector);

/// Why `copy` cannot stand in for the table's file at `location`, having read it in full. `user` is a data
/// file that is or needs that file, with its definition. If it is null, only Parquet's own structure is
/// checked.
std::optional<std::string> DamageInCopy(const TableHandle& table, const std::string& location,
                                        const std::string& copy, const NeededFile* user);

/// The first of a file's old object versions that has the size and the rows that the log gives `user`.
std::optional<DeletedFile> FirstSoundVersion(const TableHandle& table, std::span<const DeletedFile> versions,
                                             const NeededFile& user);

}  // namespace upriver
