#include "ops/change/commit_choice.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "edit/file_edits.h"
#include "engine/conditions.h"
#include "ops/look/describe.h"
#include "protocol/arrow_types.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {
namespace {

void AddVersions(const TableHandle& table, const Ref& ref, std::set<Version>& versions) {
  const std::string* text = std::get_if<std::string>(&ref.value);
  const std::size_t dots = text != nullptr ? text->find("..") : std::string::npos;
  if (dots == std::string::npos || std::ranges::count(TagNames(table), *text) > 0) {
    versions.insert(ResolveVersion(table, ref));
    return;
  }
  const std::string from(Trim(text->substr(0, dots)));
  const std::string to(Trim(text->substr(dots + 2)));
  if (from.empty() || to.empty()) {
    throw Error(ErrorCode::kInvalidArgument, Format("the range '{}' needs both of its ends", *text),
                "write it as 12..15 or 12..latest");
  }
  const Version first = ResolveVersion(table, from, TimeRounding::kAtOrAfter);
  const Version last = ResolveVersion(table, to);
  if (first > last) {
    throw Error(ErrorCode::kInvalidArgument, Format("the range '{}' holds no commit", *text),
                "put its earlier end first");
  }
  table.At(last);  // Says so if there is no such version.
  for (Version version = std::max<Version>(first, 0); version <= last; ++version) versions.insert(version);
}

/// A table's history, and all that the commitInfo of each of its rows holds.
struct FullHistory {
  Batch rows;
  std::vector<StringPairs> infos;
};

FullHistory ReadFullHistory(const TableHandle& table) {
  Timeline timeline(table);
  const std::vector<LogFile>& commits = timeline.listing().commits;
  FullHistory history{.infos = std::vector<StringPairs>(commits.size())};
  ProgressMeter progress(table.context(), "reading commits", std::ssize(commits));
  ParallelFor(commits.size(), table.io_threads(), [&](std::size_t i) {
    try {
      history.infos[i] = ParseCommitInfoMembers(table.log().ReadText(commits[i].object),
                                                table.log().CommitLocation(commits[i].version));
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;  // The history warns of it.
    }
    progress.Advance();
  });
  std::vector<Version> versions;
  for (const LogFile& commit : commits) versions.push_back(commit.version);
  history.rows = Collect(HistoryOf(timeline, versions));
  return history;
}

Batch WithColumn(const Batch& rows, const std::string& name, const std::shared_ptr<arrow::DataType>& type,
                 const std::function<Cell(std::int64_t)>& cell) {
  ResultBuilder column({arrow::field(name, type)});
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) column.Add({cell(row)});
  return Unwrap(rows->AddColumn(rows->num_columns(), name, column.FinishBatch()->column(0)));
}

/// The condition sees history's columns, `table`, the map `commit_info`, and each of `keys` as a column.
std::set<Version> MatchingVersions(const TableHandle& table, const std::string& label,
                                   const FullHistory& history, const std::set<std::string>& keys,
                                   const std::string& where) {
  Batch rows = WithColumn(history.rows, "table", arrow::utf8(), [&](std::int64_t) { return label; });
  rows =
      WithColumn(rows, "commit_info", StringMapType(), [&](std::int64_t row) { return history.infos[row]; });
  Type columns = FromArrowSchema(*rows->schema());
  for (const std::string& key : keys) {
    if (columns.Find(key) != nullptr) continue;
    columns.fields.push_back({key, {Type::kString}});
    rows = WithColumn(rows, key, arrow::utf8(), [&](std::int64_t row) {
      const auto value = FindValue(history.infos[row], key);
      return value ? Cell(std::string(*value)) : Cell();
    });
  }
  const Queries queries(table);
  const Stream matching =
      Conformed(queries.Run(Format("SELECT version FROM {} AS {} WHERE {}",
                                   queries.Store(StreamOf(rows->schema(), {rows})), kConditionAlias,
                                   ConditionSql(where, columns, queries))),
                Type::Struct({{"version", {Type::kLong}}}));
  std::set<Version> versions;
  while (const Batch batch = Next(matching))
    versions.insert(Longs(batch, 0), Longs(batch, 0) + batch->num_rows());
  return versions;
}

}  // namespace

std::vector<std::set<Version>> ChooseCommits(const TableGroup& tables, const Commits& commits) {
  if (commits.versions.empty() == commits.where.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "name the commits either by their versions or by a condition");
  }
  std::vector<std::set<Version>> chosen(tables.size());
  if (!commits.versions.empty()) {
    if (tables.is_pattern()) {
      throw Error(ErrorCode::kInvalidArgument, "a version means another commit in each table of a set",
                  "name the commits with --commits, as in --commits \"userMetadata = 'nightly'\"");
    }
    for (const Ref& ref : commits.versions) AddVersions(tables.table(0), ref, chosen[0]);
    return chosen;
  }

  std::vector<FullHistory> histories(tables.size());
  tables.ForEach([&](std::size_t i) { histories[i] = ReadFullHistory(tables.table(i)); });
  // A key that some table has is NULL in the others, and one that none has is a mistake.
  std::set<std::string> named;
  for (const auto& reference : ColumnReferences(commits.where)) named.insert(Lower(reference[0]));
  std::set<std::string> keys;
  for (const FullHistory& history : histories) {
    for (const StringPairs& info : history.infos) {
      for (const auto& [key, value] : info) {
        if (named.contains(Lower(key))) keys.insert(key);
      }
    }
  }
  tables.ForEach([&](std::size_t i) {
    chosen[i] = MatchingVersions(tables.table(i), tables.label(i), histories[i], keys, commits.where);
  });
  return chosen;
}

}  // namespace upriver
