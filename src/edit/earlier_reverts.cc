#include "edit/earlier_reverts.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/definition_diff.h"
#include "edit/row_undo.h"
#include "engine/conditions.h"

namespace upriver {
namespace {

std::string ParameterOf(const CommitInfo& info, std::string_view name) {
  return std::string(info.parameters ? FindValue(*info.parameters, name).value_or("") : "");
}

std::string ColumnsParameter(const RevertOptions& options) {
  return options.columns.empty() ? "" : ListJson(options.columns);
}

bool IsWhole(const CommitInfo& info) {
  return ParameterOf(info, "where").empty() && ParameterOf(info, "columns").empty();
}

RevertRecord ReadRevert(Version version, const CommitInfo& info) {
  RevertRecord record{.version = version,
                      .where = ParameterOf(info, "where"),
                      .zone = ParameterOf(info, "timeZone"),
                      .columns = ParameterOf(info, "columns"),
                      .key = ParameterOf(info, "key")};
  for (const std::string& item : Split(ParameterOf(info, "version") + ParameterOf(info, "versions"), ',')) {
    if (const auto undone = ParseInt(item)) record.undid.insert(*undone);
  }
  const bool had_conflicts = info.metrics && FindValue(*info.metrics, "numConflictingRows") != "0";
  const std::string choice = ParameterOf(info, "onConflict");
  record.skipped_conflicts = had_conflicts && choice == "skip";
  record.forced_without_key = had_conflicts && choice == "force" && record.key == "[]";
  return record;
}

/// The descriptions of the commits after `first`, up to `last`. One that is gone or damaged is left out.
std::map<Version, CommitInfoPtr> ReadInfos(const TableHandle& table, const LogListing& listing, Version first,
                                           Version last) {
  std::vector<const LogFile*> commits;
  for (const LogFile& commit : listing.commits) {
    if (commit.version > first && commit.version <= last) commits.push_back(&commit);
  }
  std::vector<CommitInfoPtr> infos(commits.size());
  ProgressMeter progress(table.context(), "reading commits", std::ssize(commits));
  ParallelFor(commits.size(), table.io_threads(), [&](std::size_t i) {
    try {
      infos[i] = table.log().ReadCommitInfo(*commits[i]);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
    }
    progress.Advance();
  });
  std::map<Version, CommitInfoPtr> found;
  for (std::size_t i = 0; i < commits.size(); ++i) {
    if (infos[i] && *infos[i]) found[commits[i]->version] = infos[i];
  }
  return found;
}

}  // namespace

bool RevertRecord::Covers(const TableHandle& table, const TableState& latest,
                          const RevertOptions& options) const {
  if (is_whole()) return true;
  if (skipped_conflicts) return false;
  if (!columns.empty() && columns != ColumnsParameter(options)) return false;
  // The same words take other rows by another key, in another zone, at another time, or after a rename.
  if (!where.empty() &&
      (where != options.where || key != ListJson(options.key) || zone != table.context().zone().name()))
    return false;
  return SchemaChanges(table.At(version)->definition(), latest.definition()).empty() &&
         (where.empty() || IsRepeatable(where, latest.definition().schema(), Queries(table)));
}

RevertReach RevertRecord::ReachFor(const TableDefinition& own, const TableDefinition& latest,
                                   const std::vector<std::string>& later_key) const {
  const Alignment names(own, latest);
  std::vector<std::string> named_then;
  for (const std::string& name : later_key)
    named_then.push_back(names.source.fields[&names.target.Get(name) - names.target.fields.data()].name);
  // A revert that took a key took each of its rows, so any key does for one that goes by whole rows.
  const bool is_same_key = later_key.empty() || EqualsIgnoreCase(key, ListJson(named_then));
  if (!columns.empty() || !is_same_key) return RevertReach::kUnknown;
  return skipped_conflicts ? RevertReach::kAllButConflicts : RevertReach::kAll;
}

Operation RevertOperation(const std::set<Version>& versions, const RevertOptions& options, const Zone& zone) {
  Operation operation{.name = "REVERT"};
  if (versions.size() == 1) {
    operation.parameters.Add("version", *versions.begin());
  } else {
    std::vector<std::string> numbers;
    for (const Version version : versions) numbers.push_back(std::to_string(version));
    operation.parameters.Add("versions", Join(numbers, ","));
  }
  operation.parameters.Add("key", ListJson(options.key)).Add("onConflict", NameOf(options.on_conflict));
  if (!options.where.empty()) operation.parameters.Add("where", options.where).Add("timeZone", zone.name());
  if (!options.columns.empty()) operation.parameters.Add("columns", ColumnsParameter(options));
  return operation;
}

std::vector<RevertRecord> FindEarlierReverts(const TableHandle& table, const LogListing& listing,
                                             Version latest, std::set<Version>& bad) {
  if (bad.empty()) return {};
  const auto infos = ReadInfos(table, listing, *bad.begin(), latest);
  std::map<Version, RevertRecord> reverts;
  for (const auto& [version, info] : infos) {
    if ((*info)->operation != "REVERT") continue;
    const RevertRecord& record = reverts[version] = ReadRevert(version, **info);
    if (!record.undid.empty() && std::ranges::includes(bad, record.undid)) bad.erase(version);
  }

  // From the newest back, since only a commit that stands can cancel another.
  std::vector<RevertRecord> standing;
  std::set<Version> cancelled = bad;
  Version restored_to = latest;
  Version partly_restored_to = latest;
  for (const auto& [version, info] : infos | std::views::reverse) {
    if (version > restored_to || cancelled.contains(version)) continue;
    if (const auto revert = reverts.find(version); revert != reverts.end()) {
      const std::set<Version>& undid = revert->second.undid;
      cancelled.insert(undid.begin(), undid.end());
      if (version <= partly_restored_to &&
          std::ranges::any_of(undid, [&](Version undone) { return bad.contains(undone); }))
        standing.push_back(revert->second);
    } else if ((*info)->operation == "RESTORE") {
      // One that went by a time may have undone any of them. The rows themselves then say what is left to do.
      Version& reached = IsWhole(**info) ? restored_to : partly_restored_to;
      reached = std::min(reached, ParseInt(ParameterOf(**info, "version")).value_or(0));
    }
  }
  std::ranges::reverse(standing);
  return standing;
}

}  // namespace upriver
