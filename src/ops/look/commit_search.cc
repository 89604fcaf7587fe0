#include "ops/look/commit_search.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>

#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/commit_effect.h"
#include "compare/definition_diff.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "ops/look/describe.h"
#include "ops/look/period.h"
#include "ops/look/show.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

/// What `--stats` adds to one row of the history.
struct CommitStats {
  CommitRows rows;
  std::optional<std::string> schema_change;
  StringPairs info;
  std::optional<Error> damage;  ///< Why `info` could not be read.
};

/// Some of a table's commits, newest first.
struct CommitList {
  std::vector<Version> versions;
  Batch history;
  std::vector<CommitStats> stats;  ///< Empty unless they are needed.
};

enum class StatsDetail { kNone, kInfo, kEffects };

void AddEffects(const TableHandle& table, Timeline& timeline, CommitList& list) {
  if (list.versions.empty()) return;
  // Where the files cannot be followed, the writer's own word stands.
  for (std::size_t i = 0; i < list.versions.size(); ++i) {
    const std::optional<CommitInfo>& info = timeline.InfoOf(list.versions[i]);
    if (info && info->metrics) list.stats[i].rows = CountCommitRows(*info->metrics);
  }
  const auto visit = [&](const Commit& commit) {
    const auto at = std::ranges::lower_bound(list.versions, commit.version(), std::greater());
    if (at == list.versions.end() || *at != commit.version()) return;
    CommitStats& stats = list.stats[at - list.versions.begin()];
    stats.rows = RowsChangedBy(commit);
    if (commit.changed.before.definition == commit.definition()) return;
    const auto changes = SchemaChanges(*commit.changed.before.definition, *commit.definition());
    if (!changes.empty()) stats.schema_change = Join(changes, "; ");
  };
  const auto unknown =
      ForEachCommit(table, timeline.listing(), {list.versions.back(), list.versions.front()}, visit);
  if (unknown.empty()) return;
  table.context().Warn(Format("schema changes are unknown for {}, whose effect the log no longer tells",
                              VersionsText(unknown)));
}

CommitList ReadCommitList(const TableHandle& table, Timeline& timeline, std::vector<Version> versions,
                          StatsDetail detail) {
  CommitList list{.versions = std::move(versions)};
  if (!list.versions.empty()) timeline.Prefetch(list.versions.back(), list.versions.front());
  list.history = Collect(HistoryOf(timeline, list.versions));
  if (detail == StatsDetail::kNone) return list;
  list.stats.resize(list.versions.size());
  ProgressMeter progress(table.context(), "reading commits", std::ssize(list.versions));
  ParallelFor(list.versions.size(), table.io_threads(), [&](std::size_t i) {
    const LogFile& commit = *timeline.listing().FindCommit(list.versions[i]);
    try {
      list.stats[i].info = ParseCommitInfoMembers(table.log().ReadText(commit.object),
                                                  table.log().CommitLocation(commit.version));
      // Only reading every line tells a commit that has no description from one whose description is garbled.
      if (list.stats[i].info.empty()) table.log().ReadCommit(commit);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      list.stats[i].damage = error;  // The history warns of it.
    }
    progress.Advance();
  });
  if (detail == StatsDetail::kEffects) AddEffects(table, timeline, list);
  return list;
}

Batch SideBySide(Batch left, const Batch& right) {
  for (int i = 0; i < right->num_columns(); ++i) {
    left = Unwrap(left->AddColumn(left->num_columns(), right->schema()->field(i), right->column(i)));
  }
  return left;
}

Batch HistoryWithStats(const CommitList& list) {
  ResultBuilder added(
      {arrow::field("rows_inserted", arrow::int64()), arrow::field("rows_updated", arrow::int64()),
       arrow::field("rows_deleted", arrow::int64()), arrow::field("schema_change", arrow::utf8()),
       arrow::field("commit_info", StringMapType())});
  for (const CommitStats& stats : list.stats) {
    added.Add({stats.rows.inserted, stats.rows.updated, stats.rows.deleted, stats.schema_change, stats.info});
  }
  return SideBySide(list.history, added.FinishBatch());
}

Batch PickRows(const Batch& rows, const std::vector<std::int64_t>& picked) {
  arrow::ArrayVector columns;
  for (const ArrayPtr& column : rows->columns()) {
    const auto builder = Unwrap(arrow::MakeBuilder(column->type()));
    const arrow::ArraySpan span(*column->data());
    for (const std::int64_t row : picked) Check(builder->AppendArraySlice(span, row, 1));
    columns.push_back(Unwrap(builder->Finish()));
  }
  return arrow::RecordBatch::Make(rows->schema(), std::ssize(picked), std::move(columns));
}

/// What is known of a column of the history in the row of a damaged commit. Its time may be that of the
/// damage, so it is only known to lie between those of the whole commits around it.
Bounds BoundsInDamagedCommit(const std::string& label, const CommitList& list, std::int64_t row,
                             const std::string& column) {
  if (column == "table") return Bounds::Exactly(label);
  if (column == "version") return Bounds::Exactly(Int128{list.versions[row]});
  if (column != "timestamp") return {};
  const auto times = std::static_pointer_cast<arrow::TimestampArray>(list.history->GetColumnByName(column));
  const auto nearest_time = [&](int direction) -> std::optional<Value> {
    for (std::int64_t at = row; at >= 0 && at < times->length(); at += direction) {
      if (!list.stats[at].damage) return Int128{times->Value(at)};
    }
    return std::nullopt;
  };
  return {.min = nearest_time(1), .max = nearest_time(-1), .may_have_null = false};
}

/// Reads the commits of each table, and then evaluates the condition, once the keys of all are known.
class CommitSearch {
 public:
  CommitSearch(const TableGroup& tables, HistoryOptions options) : options_(std::move(options)) {
    if (options_.limit && *options_.limit < 0) {
      throw Error(ErrorCode::kInvalidArgument, Format("cannot show {} versions", *options_.limit),
                  "give a limit of 0 or more");
    }
    for (std::optional<Ref>* end : {&options_.since, &options_.until}) {
      if (*end) *end = tables.OneInstant(**end);
    }
    if (!options_.where.empty()) {
      for (const auto& reference : ColumnReferences(options_.where)) named_.insert(Lower(reference[0]));
      detail_ = StatsDetail::kInfo;
    }
    for (const char* effect : {"rows_inserted", "rows_updated", "rows_deleted", "schema_change"}) {
      if (options_.stats || named_.contains(effect)) detail_ = StatsDetail::kEffects;
    }
  }

  /// Thread-safe.
  CommitList Read(const TableHandle& table) {
    Timeline timeline(table);
    const VersionRange period = ResolvePeriod(table, timeline, options_.since, options_.until);
    std::vector<Version> versions;
    for (const LogFile& commit : timeline.listing().commits | std::views::reverse) {
      if (options_.where.empty() && std::ssize(versions) == options_.limit) break;
      if (commit.version >= period.first && commit.version <= period.last) versions.push_back(commit.version);
    }
    CommitList list = ReadCommitList(table, timeline, std::move(versions), detail_);
    const std::lock_guard lock(mutex_);
    for (const CommitStats& stats : list.stats) {
      for (const auto& [key, value] : stats.info) {
        if (named_.contains(Lower(key))) keys_.insert(key);
      }
    }
    has_commits_ |= !list.versions.empty();
    return list;
  }

  /// The positions in the list of the commits that match, in order.
  std::vector<std::int64_t> Match(const TableHandle& table, const std::string& label,
                                  const CommitList& list) const {
    std::vector<std::int64_t> matching(list.versions.size());
    std::iota(matching.begin(), matching.end(), 0);
    if (options_.where.empty()) return matching;
    const auto [rows, columns] = Searchable(label, list);
    const Queries queries(table);
    const Stream found =
        Conformed(queries.Run(Format("SELECT version FROM {} AS {} WHERE {}",
                                     queries.Store(StreamOf(rows->schema(), {rows})), kConditionAlias,
                                     ConditionSql(options_.where, columns, queries))),
                  Type::Struct({{"version", {Type::kLong}}}));
    std::set<Version> versions;
    while (const Batch batch = Next(found)) {
      versions.insert(Longs(batch, 0), Longs(batch, 0) + batch->num_rows());
    }
    std::erase_if(matching, [&](std::int64_t row) { return !versions.contains(list.versions[row]); });
    if (options_.limit && std::ssize(matching) > *options_.limit) matching.resize(*options_.limit);
    return matching;
  }

  /// Throws if the condition may hold for a commit that cannot be read.
  void RequireDecided(const TableGroup& tables, std::size_t i, const CommitList& list) const {
    if (std::ranges::none_of(list.stats, [](const CommitStats& stats) { return stats.damage.has_value(); }))
      return;
    const std::string& label = tables.label(i);
    const Predicate predicate =
        PredicateOf(options_.where, Searchable(label, list).second, Queries(tables.table(i)));
    for (std::int64_t row = 0; row < std::ssize(list.stats); ++row) {
      const std::optional<Error>& damage = list.stats[row].damage;
      const auto bounds_of = [&](const std::vector<std::string>& column) {
        return BoundsInDamagedCommit(label, list, row, column[0]);
      };
      if (!damage || !predicate.MayMatch(bounds_of)) continue;
      const Version version = list.versions[row];
      const std::string all_but_it =
          tables.is_pattern() ? Format("(table <> {} OR version <> {})", SparkString(label), version)
                              : Format("version <> {}", version);
      throw Error(damage->code(),
                  Format("cannot tell whether version {} matches the condition: {}", version, damage->what()),
                  Format("if it is no part of the incident, use the condition ({}) AND {}", options_.where,
                         all_but_it));
    }
  }

 private:
  /// The rows that the condition sees, and their columns.
  std::pair<Batch, Type> Searchable(const std::string& label, const CommitList& list) const {
    Batch rows = HistoryWithStats(list);
    Type columns = FromArrowSchema(*rows->schema());
    const auto add = [&](const std::string& name, const std::function<Cell(const CommitStats&)>& cell) {
      if (columns.Find(name) != nullptr) return;
      columns.fields.push_back({name, {Type::kString}});
      ResultBuilder column({arrow::field(name, arrow::utf8())});
      for (const CommitStats& stats : list.stats) column.Add({cell(stats)});
      rows = SideBySide(rows, column.FinishBatch());
    };
    add("table", [&](const CommitStats&) { return label; });
    // A period without commits cannot tell a writer's key from a mistake.
    for (const std::string& key : has_commits_ ? keys_ : named_) {
      add(key, [&](const CommitStats& stats) {
        const auto value = FindValue(stats.info, key);
        return value ? Cell(std::string(*value)) : Cell();
      });
    }
    return {rows, columns};
  }

  HistoryOptions options_;
  std::set<std::string> named_;
  StatsDetail detail_ = StatsDetail::kNone;
  std::mutex mutex_;
  std::set<std::string> keys_;
  bool has_commits_ = false;
};

/// A failure that `rows` ends with comes after the sorted rows, as it would have without the sorting.
Stream MergedByTime(const Stream& rows) {
  std::vector<Batch> batches;
  std::optional<Error> failure;
  try {
    while (Batch batch = Next(rows)) batches.push_back(std::move(batch));
  } catch (const Error& error) {
    failure = error;
  }
  Batch merged;
  if (!batches.empty()) {
    const Batch all = Collect(StreamOf(rows->schema(), std::move(batches)));
    const auto times = std::static_pointer_cast<arrow::TimestampArray>(all->GetColumnByName("timestamp"));
    std::vector<std::int64_t> order(all->num_rows());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t row) { return times->Value(row); });
    merged = PickRows(all, order);
  }
  return MakeStream(rows->schema(), [merged, failure]() mutable -> Batch {
    if (!merged && failure) throw Error(*failure);
    return std::exchange(merged, nullptr);
  });
}

}  // namespace

Stream SearchHistory(const TableGroup& tables, const HistoryOptions& options,
                     const TableGroup::OnError& on_error) {
  CommitSearch search(tables, options);
  std::vector<std::optional<CommitList>> lists(tables.size());
  std::vector<std::optional<Error>> errors(tables.size());
  const int threads = tables.size() > 0 ? tables.table(0).io_threads() : 1;
  ParallelFor(tables.size(), threads, [&](std::size_t i) {
    try {
      lists[i] = search.Read(tables.is_pattern() ? tables.table(i).Afresh() : tables.table(i));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      errors[i] = error;
    }
  });
  // A mistake in the condition is the caller's, and no one table's.
  std::map<std::pair<std::string, std::optional<std::string>>, std::variant<Batch, Error>> results;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const std::pair identity(tables.table(i).root(), tables.table(i).name);
    if (errors[i]) {
      results.emplace(identity, *errors[i]);
      continue;
    }
    Batch rows = options.stats ? HistoryWithStats(*lists[i]) : lists[i]->history;
    if (!options.where.empty())
      rows = PickRows(rows, search.Match(tables.table(i), tables.label(i), *lists[i]));
    results.emplace(identity, rows);
  }
  const auto result_of = [&](const TableHandle& table) {
    const auto& result = results.at({table.root(), table.name});
    if (const auto* error = std::get_if<Error>(&result)) throw Error(*error);
    return StreamOf(std::get<Batch>(result)->schema(), {std::get<Batch>(result)});
  };
  const Stream rows = tables.Read(result_of, on_error);
  return tables.is_pattern() ? MergedByTime(rows) : rows;
}

std::vector<std::set<Version>> MatchingCommits(const TableGroup& tables, const std::string& where) {
  CommitSearch search(tables, {.where = where});
  std::vector<CommitList> lists(tables.size());
  tables.ForEach([&](std::size_t i) { lists[i] = search.Read(tables.table(i)); });
  std::vector<std::set<Version>> versions(tables.size());
  tables.ForEach([&](std::size_t i) {
    search.RequireDecided(tables, i, lists[i]);
    for (const std::int64_t row : search.Match(tables.table(i), tables.label(i), lists[i])) {
      versions[i].insert(lists[i].versions[row]);
    }
  });
  return versions;
}

Batch DescribeCommit(const TableHandle& table, Timeline& timeline, Version version, const CommitRows& rows) {
  CommitList list = ReadCommitList(table, timeline, {version}, StatsDetail::kEffects);
  if (rows.inserted) list.stats[0].rows = rows;
  return HistoryWithStats(list);
}

}  // namespace upriver
