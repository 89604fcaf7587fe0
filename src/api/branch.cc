#include "ops/branch/branch.h"

#include "ops/branch/branches.h"
#include "ops/branch/merge_branch.h"
#include "upriver/table_set.h"

namespace upriver {

Stream Table::CreateBranch(const std::string& name, const BranchOptions& options) const {
  return upriver::CreateBranch(TableGroup(*handle_), name, options);
}

Stream Table::DropBranch(const std::string& name, bool force) const {
  return upriver::DropBranch(TableGroup(*handle_), name, force);
}

Stream Table::Branches() const { return ListBranches(*handle_); }

Stream Table::MergeBranch(const std::string& name, const MergeOptions& options) const {
  return upriver::MergeBranch(TableGroup(*handle_), name, options);
}

Stream Table::DiffBranch(const std::string& name, const DiffOptions& options) const {
  return upriver::DiffBranch(*handle_, name, options);
}

Table Table::Branch(const std::string& name) const {
  RequireTrunk(*handle_);
  return Table(std::make_shared<TableHandle>(RequireBranch(*handle_, name).table));
}

Stream TableSet::CreateBranch(const std::string& name, const BranchOptions& options) const {
  return upriver::CreateBranch(*group_, name, options);
}

Stream TableSet::DropBranch(const std::string& name, bool force) const {
  return upriver::DropBranch(*group_, name, force);
}

Stream TableSet::Branches() const { return Read(&Table::Branches); }

Stream TableSet::MergeBranch(const std::string& name, const MergeOptions& options) const {
  return upriver::MergeBranch(*group_, name, options);
}

}  // namespace upriver
