#pragma once

#include <string>

#include "table/tags.h"

// Where there are no hard links, tags keep a branch's files from our vacuum: `branch-NAME` on its table, and
// `merge-base-VERSION` on the branch itself. A user may have given a tag such a name too, so a pin is known
// by its message.

namespace upriver {

/// The tag on `parent` for its branch of this name. Throws kAlreadyExists if its name is taken.
Tag PlanBranchPin(const TableHandle& parent, const std::string& branch_name, Version version);
/// Tags this version of the branch, unless that has been done.
void PinMergeBase(const TableHandle& branch, Version version);

// Each leaves a user's tag of that name alone.
void UnpinBranch(const TableHandle& parent, const std::string& branch_name);
void UnpinMergeBase(const TableHandle& branch, Version version);

/// Whether the tag is either kind of pin.
bool IsBranchPin(const Tag& tag);
/// Whether the table has such a tag of this name.
bool HasBranchPin(const TableHandle& table, const std::string& name);
/// Throws kDenied if the table's tag of this name is the pin of a branch that exists.
void RequireNoBranchPin(const TableHandle& table, const std::string& tag_name);

}  // namespace upriver
