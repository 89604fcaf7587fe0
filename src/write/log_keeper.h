#pragma once

#include <set>
#include <string>
#include <string_view>

#include "table/table_handle.h"

// Below, names are relative to `_delta_log`. Hadoop keeps a hidden checksum beside each local file, and
// refuses a file that no longer matches it, so that checksum goes wherever its file goes.

namespace upriver {

/// Atomically creates or replaces a file of the log that is not a commit.
void ReplaceLogFile(const TableHandle& table, const std::string& name, std::string_view bytes);

/// Changes the log for a repair without destroying a byte. Each file is first copied to the folder
/// `_upriver/repair-ID`, beside which the record `repair-ID.json` says who did it and when.
class LogKeeper {
 public:
  explicit LogKeeper(const TableHandle& table) : table_(table) {}

  /// Copies the file, unless it is absent or was kept before.
  void Keep(const std::string& name);
  void Replace(const std::string& name, std::string_view bytes);
  /// Keeps the file, and then deletes it from the log.
  void SetAside(const std::string& name);

  /// Empty until something has been kept.
  const std::string& folder() const { return folder_; }

 private:
  void Copy(const std::string& name);

  const TableHandle& table_;
  std::string folder_;
  std::set<std::string> kept_;
};

}  // namespace upriver
