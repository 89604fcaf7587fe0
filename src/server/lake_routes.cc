// What the list of tables shows of each. The page asks for a few tables at a time, those in view first.

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/parallel.h"
#include "edit/earlier_reverts.h"
#include "ops/branch/branch.h"
#include "ops/look/describe.h"
#include "server/activity.h"
#include "server/routes.h"
#include "table/archive_link.h"
#include "table/reference.h"

namespace upriver::server {
namespace {

/// One table's failure does not hide the others.
PageJson ForEachTable(const Call& call, PageJson (*describe)(const Call&)) {
  constexpr std::size_t kMostTables = 100;
  constexpr int kTablesAtOnce = 8;
  const std::vector<std::string> labels = call.Texts("tables");
  if (labels.size() > kMostTables)
    throw Error(ErrorCode::kInvalidArgument, Format("one request is for at most {} tables", kMostTables));
  PageJson::array_t results(labels.size());
  ParallelFor(labels.size(), kTablesAtOnce, [&](std::size_t i) {
    try {
      results[i] = {{"value", describe(call.About(labels[i]))}};
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      results[i] = {{"error", ErrorJson(error)}};
    }
  });
  return results;
}

/// `known` has the version that the page last saw of each table, which spares a listing of the log before it.
PageJson LatestOf(const Call& call) {
  const std::vector<std::string> labels = call.Texts("tables");
  const std::vector<std::string> known = call.Texts("known");
  const std::size_t index = std::ranges::find(labels, call.member().label) - labels.begin();
  const Version from = index < known.size() ? std::max<Version>(ParseInt(known[index]).value_or(0), 0) : 0;
  // Opening it would push out a table that remembers its log, for a listing that needs no memory.
  TableHandle table = call.member().table.For(call.context().shared_from_this());
  if (!call.Text("branch").empty()) table = RequireBranch(table, call.Text("branch")).table;
  const LogListing newest = table.log().List(ListDetail::kNames, from);
  return newest.empty() ? ResolveVersion(table, {}) : newest.latest();
}

PageJson RecentOf(const Call& call) {
  constexpr Version kRecentCommits = 30;
  const TableHandle table = call.handle();
  Timeline timeline(table);
  const Version latest = timeline.listing().latest();
  return {{"commit", RecordsJson(HistoryOf(timeline, {latest}), call.context().zone())[0]},
          {"activity",
           ActivityJson(table, timeline, {std::max<Version>(latest - kRecentCommits + 1, 0), latest})}};
}

std::string_view ParameterIn(const CommitInfo& info, std::string_view name) {
  return info.parameters ? FindValue(*info.parameters, name).value_or("") : "";
}

/// Says of each finding which revert has undone all of its commit, and which last undid a part of it.
void MarkReverted(const TableHandle& table, Timeline& timeline, PageJson& findings) {
  std::set<Version> versions;
  for (const PageJson& finding : findings) versions.insert(finding["version"].get<Version>());
  const LogListing& listing = timeline.listing();
  for (const RevertRecord& revert : FindEarlierReverts(table, listing, listing.latest(), versions)) {
    const bool is_whole = revert.is_whole() && !revert.forced_without_key;
    for (PageJson& finding : findings) {
      if (revert.undid.contains(finding["version"].get<Version>()))
        finding[is_whole ? "undoneBy" : "partlyUndoneBy"] = revert.version;
    }
  }
}

/// The same for restores of the whole table. The log does not tell whose changes a partial one undid.
void MarkRestored(const TableHandle& table, Timeline& timeline, Version since, PageJson& findings) {
  const LogListing& listing = timeline.listing();
  for (Version version = listing.latest(); version > since; --version) {
    if (!timeline.TimeOf(version)) return;
    const auto& info = timeline.InfoOf(version);
    if (!info || info->operation != "RESTORE") continue;
    if (!ParameterIn(*info, "where").empty() || !ParameterIn(*info, "columns").empty()) continue;
    std::set<Version> restore = {version};
    if (!FindEarlierReverts(table, listing, listing.latest(), restore).empty()) continue;
    const auto target = ParseInt(ParameterIn(*info, "version"));
    if (!target || *target >= version) return;
    for (PageJson& finding : findings) {
      const auto found = finding["version"].get<Version>();
      if (*target < found && found < version) finding["undoneBy"] = version;
    }
    version = *target + 1;  // The restores that it went back past no longer stand.
  }
}

PageJson FindingsOf(const Call& call) {
  constexpr Version kCheckedCommits = 200;
  const TableHandle table = call.handle();
  const Version since = std::max<Version>(ResolveVersion(table, {}) - kCheckedCommits + 1, 0);
  PageJson findings =
      RecordsJson(call.table().Check({.since = since, .deep = call.Flag("deep"), .key = call.Texts("key")}),
                  call.context().zone());
  if (!findings.empty()) {
    Timeline timeline(table);
    timeline.Prefetch(since, timeline.listing().latest());
    MarkReverted(table, timeline, findings);
    MarkRestored(table, timeline, since, findings);
  }
  return {{"since", since}, {"findings", std::move(findings)}};
}

/// Adds a version that is earlier than all before it.
void ExtendBands(PageJson& bands, const char* kind, const std::string& reason, Version version) {
  if (!bands.empty() && bands.back()["kind"] == kind && bands.back()["reason"] == reason &&
      bands.back()["first"] == version + 1) {
    bands.back()["first"] = version;
    return;
  }
  bands.push_back({{"kind", kind}, {"reason", reason}, {"first", version}, {"last", version}});
}

template <typename Array>
std::shared_ptr<Array> ColumnNamed(const Batch& batch, const char* name) {
  return std::static_pointer_cast<Array>(batch->GetColumnByName(name));
}

PageJson ReachOf(const Call& call) {
  constexpr Duration kSoon = std::chrono::days(1);
  const Batch rows = Collect(call.table().Retention());
  const auto versions = ColumnNamed<arrow::Int64Array>(rows, "version");
  const auto times = ColumnNamed<arrow::TimestampArray>(rows, "timestamp");
  const auto readable = ColumnNamed<arrow::BooleanArray>(rows, "readable");
  const auto reasons = ColumnNamed<arrow::StringArray>(rows, "reason");
  const auto tags = ColumnNamed<arrow::ListArray>(rows, "tags");
  const auto& tag_names = static_cast<const arrow::StringArray&>(*tags->values());
  const std::array expiries = {ColumnNamed<arrow::TimestampArray>(rows, "expires"),
                               ColumnNamed<arrow::TimestampArray>(rows, "log_expires")};
  const std::int64_t soon_micros = ToMillis(call.context().now() + kSoon) * 1000;

  PageJson reach = {{"bands", PageJson::array()}, {"tags", PageJson::array()}, {"oldest", nullptr}};
  std::optional<std::int64_t> oldest;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {  // Newest first.
    const Version version = versions->Value(row);
    for (std::int64_t i = tags->value_offset(row); i < tags->value_offset(row + 1); ++i)
      reach["tags"].push_back({{"name", PageText(tag_names.GetView(i))}, {"version", version}});
    if (!readable->Value(row)) {
      ExtendBands(reach["bands"], "unreadable", PageText(reasons->GetView(row)), version);
      continue;
    }
    oldest = row;
    const auto is_soon = [&](const auto& ends) {
      return ends->IsValid(row) && ends->Value(row) < soon_micros;
    };
    if (std::ranges::any_of(expiries, is_soon)) ExtendBands(reach["bands"], "expiring", "", version);
  }
  if (oldest) {
    reach["oldest"] = {
        {"version", versions->Value(*oldest)},
        {"time", times->IsValid(*oldest) ? PageJson(times->Value(*oldest) / 1000) : PageJson()}};
  }
  const ArchiveLink::Archives archives = call.handle().archive().Find();
  for (const KnownArchive& archive : *archives) {
    for (const VersionRange& range : archive.ledger.ranges()) {
      if (range.first > archive.trusted_to) continue;
      reach["bands"].push_back({{"kind", "archived"},
                                {"reason", PageText(archive.root)},
                                {"first", range.first},
                                {"last", std::min(range.last, archive.trusted_to)}});
    }
  }
  return reach;
}

}  // namespace

PageJson ListTables(const Call& call) {
  const Lake& lake = call.lake();
  PageJson tables = PageJson::array();
  for (const HeldTables::Member& member : lake.tables->members()) {
    tables.push_back({{"name", PageText(member.label)},
                      {"sqlName", PageText(member.sql_name)},
                      {"location", PageText(member.table.root())}});
  }
  PageJson failures = PageJson::array();
  for (const Error& error : lake.failures) failures.push_back(ErrorJson(error));
  return {{"pattern", PageText(lake.pattern)},    {"branch", PageText(lake.given.branch)},
          {"zone", call.context().zone().name()}, {"allowChanges", !lake.context->options().read_only},
          {"tables", std::move(tables)},          {"failures", std::move(failures)}};
}

PageJson LatestVersions(const Call& call) { return ForEachTable(call, LatestOf); }

PageJson RecentActivity(const Call& call) { return ForEachTable(call, RecentOf); }

PageJson Findings(const Call& call) { return ForEachTable(call, FindingsOf); }

PageJson ReachOfTables(const Call& call) { return ForEachTable(call, ReachOf); }

}  // namespace upriver::server
