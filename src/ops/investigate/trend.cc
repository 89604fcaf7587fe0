#include "ops/investigate/trend.h"

#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "compare/change_result.h"
#include "compare/commit_walk.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "ops/investigate/trend_query.h"
#include "ops/look/period.h"
#include "protocol/arrow_types.h"
#include "retention/availability.h"
#include "table/reference.h"

namespace upriver {
namespace {

/// Periods are counted on the local clock, so that a day starts at midnight, and a week on Monday.
std::vector<Version> LastOfEachPeriod(const std::vector<Version>& versions, Duration period,
                                      Timeline& timeline, const Zone& zone) {
  constexpr Duration kFirstMonday = std::chrono::days(4);
  std::vector<Version> kept;
  std::optional<std::int64_t> current;
  for (const Version version : versions) {
    const std::optional<Time> time = timeline.TimeOf(version);
    if (!time) continue;
    const Time local = *time + std::chrono::seconds(zone.OffsetSeconds(ToMillis(*time) * 1000));
    const std::int64_t number = FloorDivide(ToMillis(local - kFirstMonday), period.count());
    if (current == number) kept.pop_back();
    current = number;
    kept.push_back(version);
  }
  return kept;
}

std::vector<Version> TrendVersions(const TableHandle& table, Timeline& timeline, Version last,
                                   const TrendOptions& options) {
  const Version first = ResolvePeriod(table, timeline, options.from, {}).first;
  if (first > last && !std::holds_alternative<Time>(ParsePeriodEnd(table, *options.from))) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the start, version {}, is after the end, version {}", first, last),
                "put the earlier one first");
  }
  const std::vector<VersionRange> readable = ReadableRanges(table, SurveyLog(table, timeline.listing()));
  std::vector<Version> versions;
  for (const VersionRange& range : readable) {
    for (Version at = std::max(range.first, first); at <= std::min(range.last, last); ++at) {
      versions.push_back(at);
    }
  }
  if (first > last) return versions;
  if (const auto lost = Subtract({{first, last}}, readable); !lost.empty()) {
    table.context().Warn(Format("the trend leaves out {}, which cannot be read", VersionsText(lost)));
  }
  timeline.Prefetch(first, last);
  return options.every ? LastOfEachPeriod(versions, *options.every, timeline, table.context().zone())
                       : versions;
}

/// One query for each version, which serves for any aggregate.
Stream QueryEachVersion(const TableHandle& table, const LogListing& listing, const TableDefinition& columns,
                        const std::vector<Version>& versions, const TrendQuery& query) {
  ProgressMeter progress(table.context(), "querying versions", std::ssize(versions));
  std::vector<Batch> rows;
  for (const Version version : versions) {
    const StatePtr state = table.At(listing, version);
    rows.push_back(query.Over(Alignment(state->definition(), columns).Apply(TableSource(table, state))));
    progress.Advance();
  }
  return StreamOf(ToArrowSchema(query.result()), std::move(rows));
}

}  // namespace

Stream Trend(const TableHandle& table, const std::string& aggregates, const TrendOptions& options) {
  if (options.every && *options.every <= Duration(0)) {
    throw Error(ErrorCode::kInvalidArgument, "the period of a trend cannot be zero",
                "give one such as '1 day'");
  }
  const StatePtr last = ResolveState(table, options.to);
  Timeline timeline(table);
  const std::vector<Version> versions = TrendVersions(table, timeline, last->version(), options);
  const FileLives lives = FollowFiles(table, timeline.listing(), versions, last->shared_definition());
  const TrendQuery query(table, lives.columns->schema(), aggregates, options.where);
  Stream values = versions.empty() || lives.rereads_files ? nullptr : query.OverFiles(lives);
  if (!values) values = QueryEachVersion(table, timeline.listing(), *lives.columns, versions, query);

  ResultBuilder stamps({arrow::field("version", arrow::int64()), arrow::field("timestamp", TimestampType())});
  for (const Version version : versions) stamps.Add({version, timeline.TimeOf(version)});
  Batch rows = stamps.FinishBatch();
  const Batch all = Collect(values);
  const Type names = WithOurColumns(table.context(), query.result(), FromArrowSchema(*rows->schema()).fields);
  for (int i = 0; i < all->num_columns(); ++i) {
    rows = Unwrap(rows->AddColumn(rows->num_columns(),
                                  all->schema()->field(i)->WithName(names.fields[i].name), all->column(i)));
  }
  return StreamOf(rows->schema(), {rows});
}

}  // namespace upriver
