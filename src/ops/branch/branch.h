#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/sets/table_group.h"
#include "table/branch_record.h"

namespace upriver {

struct Branch {
  TableHandle parent;
  TableHandle table;
  BranchRecord record;
};

/// Nothing if the table has no such branch, or only one whose creation did not finish.
std::optional<Branch> FindBranch(const TableHandle& parent, const std::string& name);
/// Throws kNotFound in those cases.
Branch RequireBranch(const TableHandle& parent, const std::string& name);
[[noreturn]] void ThrowNoBranch(const TableGroup& tables, const std::string& name);
/// Whether its store has hard links.
bool HasLinks(const Branch& branch);
/// For the commands on branches, which take the table itself. Throws for a branch, or a past version.
void RequireTrunk(const TableHandle& table);

/// Makes `target` a new table, with the id `id`, whose one commit holds all that `state` holds. `files` are
/// the state's, as `target` reaches them.
void CommitFork(const TableHandle& target, const TableState& state, const std::string& id,
                std::vector<DataFile> files, const std::string& source);

}  // namespace upriver
