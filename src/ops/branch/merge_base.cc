#include "ops/branch/merge_base.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "ops/branch/share_files.h"
#include "ops/change/drop_table.h"
#include "retention/pins.h"
#include "table/side_files.h"
#include "write/transaction.h"

namespace upriver {
namespace {

constexpr int kBaseFormatVersion = 1;
constexpr std::string_view kBasePinPrefix = "merge-base-";
constexpr std::string_view kCommittedSuffix = ".committed.json";

std::string BaseFolder(const Branch& branch) { return JoinLocation(branch.table.root(), "_base"); }

TableHandle BaseTable(const Branch& branch, Version version) {
  return branch.table.Sibling(JoinLocation(BaseFolder(branch), std::to_string(version)));
}

/// What the folder `_base` holds, by version.
struct BaseListing {
  std::set<Version> kept;
  std::set<Version> merged;
  std::int64_t commits = 0;
};

BaseListing ListBases(const Branch& branch) {
  BaseListing listing;
  for (const ObjectInfo& object : branch.table.store().List(BaseFolder(branch), {.names_only = true})) {
    const auto version = ParseInt(object.name.substr(0, object.name.find('.')));
    if (version && object.is_folder) listing.kept.insert(*version);
    if (version && object.name.ends_with(".json")) listing.merged.insert(*version);
    if (version && object.name.ends_with(kCommittedSuffix)) ++listing.commits;
  }
  return listing;
}

[[noreturn]] void ThrowNoBase(const Branch& branch, const std::string& reason) {
  throw Error(ErrorCode::kVersionUnavailable,
              Format("the branch '{}' of {} has no base to merge from: {}", branch.record.name,
                     branch.parent.root(), reason),
              "its rows can still be read; bring them over with MERGE INTO, or onto a new branch");
}

/// For a merge that died before its marker was written, in a table that may have forgotten its `txn`.
Version SearchCommits(const Branch& branch, const TableState& parent) {
  Version merged = 0;
  for (Version version = branch.record.parent_version + 1; version <= parent.version(); ++version) {
    if (!branch.parent.log().StatCommit(version))
      ThrowNoBase(branch, "a merge was begun, and the log no longer says whether it landed");
    for (const AppTransaction& job : branch.parent.log().ReadCommit(version).transactions) {
      if (job.app_id == BranchMark(branch.record)) merged = job.version;
    }
  }
  return merged;
}

/// What the commit of a kept base says that it is. The digest tells a torn commit from the one that took its
/// place.
std::string DescribeBase(const Branch& branch, Version version, const MergeMemory& memory) {
  return RecordText({{"formatVersion", kBaseFormatVersion},
                     {"commit", version == 0 ? "" : CommitSha256(branch.table, version).value_or("")},
                     {"twins", memory.twins},
                     {"renumbered", memory.renumbered}});
}

std::string ReadDescription(const TableHandle& base) {
  const std::optional<CommitInfo> info = base.log().ReadCommitInfo(0);
  return std::string(info && info->parameters ? FindValue(*info->parameters, "source").value_or("") : "");
}

}  // namespace

MergeProgress FindProgress(const Branch& branch, const TableState& parent, const TableState& head) {
  if (parent.definition().metadata().id != branch.record.parent_id ||
      parent.version() < branch.record.parent_version)
    ThrowNoBase(branch, "the table was made anew since the branch was");
  const BaseListing bases = ListBases(branch);
  const Version marked = bases.merged.empty() ? 0 : *bases.merged.rbegin();
  const auto jobs = parent.Transactions(branch.parent.context());
  Version committed = 0;
  if (const auto job = jobs.find(BranchMark(branch.record)); job != jobs.end()) {
    committed = job->second.version;
  } else if (bases.kept.upper_bound(marked) != bases.kept.end() &&
             parent.definition().properties().contains(kBatchRetention)) {
    committed = SearchCommits(branch, parent);
  }
  const MergeProgress progress{std::max(marked, committed), bases.commits + (committed > marked ? 1 : 0)};
  if (head.definition().metadata().id != branch.record.id || head.version() < progress.base)
    ThrowNoBase(branch, "the branch's log was replaced");
  return progress;
}

MergeBase OpenBase(const Branch& branch, Version version) {
  const TableHandle base = BaseTable(branch, version);
  try {
    if (version == 0 && !base.log().Exists()) return {branch.table, branch.table.At(0)};
    const auto description = nlohmann::json::parse(ReadDescription(base));
    if (description.at("formatVersion") > kBaseFormatVersion)
      ThrowNoBase(branch, "it was kept by a later upriver");
    return {base,
            base.At(0),
            {description.at("twins").get<Properties>(),
             description.at("renumbered").get<std::set<std::string>>()}};
  } catch (const nlohmann::json::exception& error) {
    ThrowNoBase(branch, Format("{} is damaged: {}", base.root(), error.what()));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kNotFound) throw;
    ThrowNoBase(branch, error.what());
  }
}

void KeepBase(const Branch& branch, Version version, const TableHandle& holder, const TableState& state,
              const MergeMemory& memory) {
  const TableHandle base = BaseTable(branch, version);
  const std::string source = DescribeBase(branch, version, memory);
  // An earlier attempt may have kept it.
  if (base.log().StatCommit(0)) {
    if (ReadDescription(base) == source) return;
    DeleteTable(base);
  }
  std::vector<DataFile> files = state.Files(holder.context(), FileDetail::kEverything).ToVector();
  if (HasLinks(branch)) {
    ShareFiles(holder, base, files, true);
  } else {
    files = PointingAt(holder, std::move(files));
  }
  try {
    CommitFork(base, state, RandomUuid(), std::move(files), source);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;  // Another merge of this version has kept it.
  }
}

void PinBase(const Branch& branch, Version version) {
  const std::string name = Format("{}{}", kBasePinPrefix, version);
  if (HasLinks(branch) || std::ranges::count(TagNames(branch.table), name) > 0) return;
  PublishTag(branch.table, PlanTag(branch.table, name, version, "The base of the next merge"));
}

bool IsBasePin(const std::string& tag) { return tag.starts_with(kBasePinPrefix); }

void MoveBase(const Branch& branch, Version version, bool has_commit) {
  Store& store = branch.table.store();
  store.Put(
      JoinLocation(BaseFolder(branch), Format("{}{}", version, has_commit ? kCommittedSuffix : ".json")),
      RecordText(
          {{"formatVersion", kBaseFormatVersion}, {"merged", ToMillis(branch.table.context().now())}}));
  for (const Version kept : ListBases(branch).kept) {
    if (kept >= version) break;
    store.Delete({TagLocation(branch.table, Format("{}{}", kBasePinPrefix, kept))});
    DeleteTable(BaseTable(branch, kept));
  }
}

}  // namespace upriver
