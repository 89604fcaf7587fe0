#include "retention/branch_pins.h"

#include "base/text.h"
#include "retention/pins.h"
#include "table/branch_record.h"

namespace upriver {
namespace {

const std::string kBranchPinPrefix = "branch-";
const std::string kBranchPinMessage = "The branch at ";
const std::string kBasePinPrefix = "merge-base-";
const std::string kBasePinMessage = "The base of the next merge";

std::string BasePinName(Version version) { return kBasePinPrefix + std::to_string(version); }

/// Nothing for a damaged tag, which could be anyone's.
std::optional<Tag> ReadSoundTag(const TableHandle& table, const std::string& name) {
  try {
    return ReadTag(table, name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return std::nullopt;
  }
}

void DropBranchPin(const TableHandle& table, const std::string& name) {
  if (HasBranchPin(table, name)) table.store().Delete({TagLocation(table, name)});
}

/// The name of the existing branch whose pin would be called so.
std::optional<std::string> BranchPinnedAs(const TableHandle& table, const std::string& tag_name) {
  if (tag_name.starts_with(kBasePinPrefix)) {
    const std::optional<BranchOrigin> origin = FindBranchOrigin(table);
    return origin ? std::optional(origin->record.name) : std::nullopt;
  }
  if (!tag_name.starts_with(kBranchPinPrefix)) return std::nullopt;
  for (const std::string& name : BranchNames(table)) {
    if (kBranchPinPrefix + name == tag_name) return name;
  }
  return std::nullopt;
}

}  // namespace

Tag PlanBranchPin(const TableHandle& parent, const std::string& branch_name, Version version) {
  const std::string name = kBranchPinPrefix + branch_name;
  if (parent.store().Stat(TagLocation(parent, name))) {
    throw Error(
        ErrorCode::kAlreadyExists,
        Format("{} already has a tag '{}', and the branch needs that name for its own", parent.root(), name),
        "choose another name for the branch, or give --copy, which needs no tag");
  }
  return PlanTag(parent, name, version, kBranchPinMessage + BranchLocation(parent, branch_name));
}

void PinMergeBase(const TableHandle& branch, Version version) {
  const std::string name = BasePinName(version);
  if (!HasBranchPin(branch, name)) PublishTag(branch, PlanTag(branch, name, version, kBasePinMessage));
}

void UnpinBranch(const TableHandle& parent, const std::string& branch_name) {
  DropBranchPin(parent, kBranchPinPrefix + branch_name);
}

void UnpinMergeBase(const TableHandle& branch, Version version) {
  DropBranchPin(branch, BasePinName(version));
}

bool IsBranchPin(const Tag& tag) {
  return (tag.name.starts_with(kBranchPinPrefix) && tag.message.starts_with(kBranchPinMessage)) ||
         (tag.name.starts_with(kBasePinPrefix) && tag.message == kBasePinMessage);
}

bool HasBranchPin(const TableHandle& table, const std::string& name) {
  const std::optional<Tag> tag = ReadSoundTag(table, name);
  return tag && IsBranchPin(*tag);
}

void RequireNoBranchPin(const TableHandle& table, const std::string& tag_name) {
  const std::optional<std::string> branch_name = BranchPinnedAs(table, tag_name);
  if (!branch_name) return;
  // While a damaged pin stays, no vacuum deletes anything, so it still does its work.
  const std::optional<Tag> tag = ReadSoundTag(table, tag_name);
  if (tag ? !IsBranchPin(*tag) : !IsRemote(table.root())) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot drop the tag '{}' of {}: it keeps files that the branch '{}' needs", tag_name,
                     table.root(), *branch_name),
              "merge the branch if it is wanted; `upriver branch drop` then drops the tag too");
}

}  // namespace upriver
