#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table_handle.h"

// A branch is a Delta table in its parent's folder `_branches/NAME`. Its version 0 holds what the parent held
// at `parent_version`. It exists once its record, `_branches/NAME.json`, and that first commit both do.

namespace upriver {

inline const std::string kBranchFolder = "_branches";
inline const std::string kMergeOperation = "MERGE BRANCH";

/// How a branch got its parent's data files.
enum class BranchFiles { kLinked, kPointedAt, kCopied };

struct BranchRecord {
  std::string name;
  std::string id;         ///< The branch's table id.
  std::string parent_id;  ///< The parent's.
  Version parent_version = 0;
  BranchFiles files = BranchFiles::kLinked;
  Time created;
  std::string user;
};

/// Throws unless the name can be that of a branch.
void RequireBranchName(const std::string& name);
std::string BranchLocation(const TableHandle& parent, const std::string& name);
std::string BranchRecordLocation(const TableHandle& parent, const std::string& name);
std::string BranchRecordJson(const BranchRecord& record);
/// Throws kCorrupt on a damaged record, and kUnsupported on one of a later format.
std::optional<BranchRecord> ReadBranchRecord(const TableHandle& parent, const std::string& name);
std::vector<std::string> BranchNames(const TableHandle& parent);

/// The application id under which a parent's log says which version of the branch was last merged.
std::string BranchMark(const BranchRecord& record);
bool IsBranchMark(const std::string& app_id);

struct BranchOrigin {
  TableHandle parent;
  BranchRecord record;
};
/// Nothing unless the table is a branch. It makes no request for a table that lies elsewhere.
std::optional<BranchOrigin> FindBranchOrigin(const TableHandle& table);

}  // namespace upriver
