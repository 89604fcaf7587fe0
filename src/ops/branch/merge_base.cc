#include "ops/branch/merge_base.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "base/text.h"
#include "ops/branch/share_files.h"
#include "ops/change/drop_table.h"
#include "retention/branch_pins.h"
#include "table/side_files.h"
#include "write/transaction.h"

namespace upriver {
namespace {

constexpr int kBaseFormatVersion = 1;

std::string BaseFolder(const Branch& branch) { return JoinLocation(branch.table.root(), "_base"); }

TableHandle BaseTable(const Branch& branch, Version version) {
  return branch.table.Sibling(JoinLocation(BaseFolder(branch), std::to_string(version)));
}

std::string MarkerLocation(const Branch& branch, Version version) {
  return JoinLocation(BaseFolder(branch), Format("{}.json", version));
}

/// What the folder `_base` holds, by version.
struct BaseListing {
  std::set<Version> kept;
  std::set<Version> marked;
};

BaseListing ListBases(const Branch& branch) {
  BaseListing listing;
  for (const ObjectInfo& object : branch.table.store().List(BaseFolder(branch), {.names_only = true})) {
    const auto version = ParseInt(object.name.substr(0, object.name.find('.')));
    if (version && object.is_folder) listing.kept.insert(*version);
    if (version && object.name.ends_with(".json")) listing.marked.insert(*version);
  }
  return listing;
}

[[noreturn]] void ThrowNoBase(const Branch& branch, const std::string& reason) {
  throw Error(ErrorCode::kVersionUnavailable,
              Format("the branch '{}' of {} has no base to merge from: {}", branch.record.name,
                     branch.parent.root(), reason),
              "its rows can still be read; bring them over with MERGE INTO, or onto a new branch");
}

/// What a kept base's commit, and then its marker, say that it is. The digest tells a torn commit of the
/// branch from the one that took its place.
nlohmann::ordered_json DescribeBase(const Branch& branch, Version version, const MergeMemory& memory) {
  return {{"formatVersion", kBaseFormatVersion},
          {"commit", version == 0 ? "" : CommitSha256(branch.table, version).value_or("")},
          {"twins", memory.twins},
          {"renumbered", memory.renumbered}};
}

/// Throws nlohmann's exceptions on a damaged one.
nlohmann::json ParseDescription(const Branch& branch, const std::string& text) {
  nlohmann::json description = nlohmann::json::parse(text);
  if (description.at("formatVersion") > kBaseFormatVersion)
    ThrowNoBase(branch, "it was kept by a later upriver");
  return description;
}

MergeMemory MemoryIn(const nlohmann::json& description) {
  return {description.at("twins").get<Properties>(),
          description.at("renumbered").get<std::set<std::string>>()};
}

struct MergeMarker {
  MergeProgress progress;
  MergeMemory memory;
  Version parent_version = 0;
  // The digests of the two sides' commits. Empty for one that was gone.
  std::string parent_commit;
  std::string branch_commit;
};

MergeMarker ReadMergeMarker(const Branch& branch, Version version) {
  const std::string location = MarkerLocation(branch, version);
  const std::optional<std::string> text = branch.table.store().Get(location);
  if (!text) ThrowNoBase(branch, Format("its version {} is no longer kept", version));
  try {
    const nlohmann::json marker = ParseDescription(branch, *text);
    return {
        .progress = {.base = version, .commits = marker.at("commits"), .committed = marker.at("committed")},
        .memory = MemoryIn(marker),
        .parent_version = marker.at("parentVersion"),
        .parent_commit = marker.at("parentCommit"),
        .branch_commit = marker.at("commit")};
  } catch (const nlohmann::json::exception& error) {
    ThrowNoBase(branch, Format("{} is damaged: {}", location, error.what()));
  }
}

/// Whether the version's commit has this digest. Nothing if either is gone.
std::optional<bool> IsSameCommit(const TableHandle& table, Version version, const std::string& digest) {
  const std::optional<std::string> found = digest.empty() ? std::nullopt : CommitSha256(table, version);
  return found ? std::optional(*found == digest) : std::nullopt;
}

bool ForgetsBatches(const TableState& table) {
  return table.definition().properties().contains(kBatchRetention);
}

/// Whether the parent still holds the merge that the marker tells of. For `committed`, see `MergeProgress`.
bool MergeStands(const Branch& branch, const MergeMarker& marker, const TableState& parent,
                 Version committed) {
  if (parent.version() < marker.parent_version) return false;
  const bool is_committed = committed >= marker.progress.committed;
  if (!is_committed && committed > 0) return false;
  if (const auto is_same = IsSameCommit(branch.parent, marker.parent_version, marker.parent_commit))
    return *is_same;
  if (is_committed || ForgetsBatches(parent)) return true;
  ThrowNoBase(branch, Format("it was merged as version {}, and the table's log no longer shows that merge",
                             marker.parent_version));
}

/// The last marker that stands, or else one for the fork.
MergeMarker LastMerge(const Branch& branch, const BaseListing& bases, const TableState& parent,
                      Version committed) {
  for (const Version version : bases.marked | std::views::reverse) {
    MergeMarker marker = ReadMergeMarker(branch, version);
    if (MergeStands(branch, marker, parent, committed)) return marker;
  }
  return {.parent_version = branch.record.parent_version};
}

/// For a merge that died before its marker was written, in a table that may have forgotten its `txn`.
Version SearchCommits(const Branch& branch, Version after, const TableState& parent) {
  Version merged = 0;
  for (Version version = after + 1; version <= parent.version(); ++version) {
    if (!branch.parent.log().StatCommit(version))
      ThrowNoBase(branch, "a merge was begun, and the log no longer says whether it landed");
    for (const AppTransaction& job : branch.parent.log().ReadCommit(version).transactions) {
      if (job.app_id == BranchMark(branch.record)) merged = job.version;
    }
  }
  return merged;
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
  const auto jobs = parent.Transactions(branch.parent.context());
  const auto job = jobs.find(BranchMark(branch.record));
  const Version committed = job == jobs.end() ? 0 : job->second.version;
  const BaseListing bases = ListBases(branch);
  const MergeMarker marker = LastMerge(branch, bases, parent, committed);
  MergeProgress progress{marker.progress.base, marker.progress.commits, committed};

  Version landed = committed;
  if (committed == 0 && ForgetsBatches(parent) && bases.kept.upper_bound(progress.base) != bases.kept.end())
    landed = SearchCommits(branch, marker.parent_version, parent);
  if (landed > progress.base) {
    progress.base = landed;
    ++progress.commits;
  }
  if (head.definition().metadata().id != branch.record.id || head.version() < progress.base ||
      IsSameCommit(branch.table, marker.progress.base, marker.branch_commit) == false)
    ThrowNoBase(branch, "the branch's log was replaced");
  return progress;
}

MergeBase OpenBase(const Branch& branch, Version version) {
  const TableHandle base = BaseTable(branch, version);
  try {
    if (base.log().Exists())
      return {base, base.At(0), MemoryIn(ParseDescription(branch, ReadDescription(base)))};
    // A later merge has let it go, and was then lost. The branch may still have that version.
    return {branch.table, branch.table.At(version),
            version == 0 ? MergeMemory() : ReadMergeMarker(branch, version).memory};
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
  const std::string source = RecordText(DescribeBase(branch, version, memory));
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
  if (!HasLinks(branch)) PinMergeBase(branch.table, version);
}

void MoveBase(const Branch& branch, const MergeProgress& progress, const MergeMemory& memory,
              Version parent_version) {
  nlohmann::ordered_json marker = DescribeBase(branch, progress.base, memory);
  marker["commits"] = progress.commits;
  marker["committed"] = progress.committed;
  marker["parentVersion"] = parent_version;
  marker["parentCommit"] = CommitSha256(branch.parent, parent_version).value_or("");
  marker["merged"] = ToMillis(branch.table.context().now());
  branch.table.store().Put(MarkerLocation(branch, progress.base), RecordText(marker));
  for (const Version kept : ListBases(branch).kept) {
    if (kept >= progress.base) break;
    UnpinMergeBase(branch.table, kept);
    DeleteTable(BaseTable(branch, kept));
  }
}

}  // namespace upriver
