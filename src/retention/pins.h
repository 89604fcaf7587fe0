#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "table/tags.h"

namespace upriver {

// Holding a version back from whatever deletes, by a tag. A shallow clone holds one on its source.

/// The tag that would name this version. Throws if its commit is gone.
Tag PlanTag(const TableHandle& table, const std::string& name, Version version, const std::string& message);
/// Once this returns, our vacuum and log cleanup keep the version readable.
void PublishTag(const TableHandle& table, const Tag& tag);

/// Throws kDenied while the table has tags other than `excused`. `action` completes "cannot ...".
void RequireUntagged(const TableHandle& table, std::string_view action, const std::set<std::string>& excused);

struct HeldTag {
  std::string source;
  std::string name;
};

/// The tags that the table, as a shallow clone, holds on its sources and shares with no other clone.
std::vector<HeldTag> HeldTags(const TableHandle& clone);
/// Drops those tags if the clone's files are about to be deleted, and otherwise notes that they stay.
void ReleaseTags(const TableHandle& clone, bool deletes_files);

/// Where the shallow clone was made, if the tag is the one that it holds.
std::optional<std::string> CloneHolding(const Tag& tag);

/// Before a shallow clone commits: tags the source version, or warns that it may not. Throws as `AddTag` does
/// if the source is being vacuumed or lacks files. It leaves a note of the tag in `target`'s `_upriver`.
void PinForClone(const TableHandle& table, const TableState& source, const TableHandle& target);
/// Undoes that after a clone that failed, unless there is a table at `target`, which may need the tag.
void UnpinClone(const TableHandle& source, const TableHandle& target);

}  // namespace upriver
