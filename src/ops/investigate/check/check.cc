#include "ops/investigate/check/check.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/location.h"
#include "base/result_builder.h"
#include "base/shell_word.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/commit_effect.h"
#include "ops/investigate/check/judge.h"
#include "ops/investigate/check/log_measures.h"
#include "ops/investigate/check/row_measures.h"
#include "ops/look/period.h"
#include "protocol/statistics.h"
#include "table/branch_record.h"
#include "table/row_key.h"

namespace upriver {
namespace anomaly {
namespace {

// How many commits before the first to be judged say what is usual.
constexpr Version kEarlierFromLog = 1000;
constexpr Version kEarlierFromRows = 120;

/// Nothing if a file does not say.
std::optional<std::int64_t> RowsBefore(const TableHandle& table, const LogListing& listing, Version version) {
  std::optional<std::int64_t> rows = 0;
  if (version == 0) return rows;
  table.At(listing, version - 1)
      ->Files(table.context(), FileDetail::kStatistics)
      .ForEach([&](const DataFile& file) {
        const auto stored = StoredRows(file.stats);
        rows = rows && stored ? std::optional(*rows + *stored - file.deleted_rows()) : std::nullopt;
      });
  return rows;
}

class TableCheck {
 public:
  TableCheck(const TableHandle& table, const CheckOptions& options, std::vector<std::string> key)
      : table_(table),
        timeline_(table),
        judge_(table.context().zone()),
        origin_(FindBranchOrigin(table)),
        rows_({arrow::field("version", arrow::int64()), arrow::field("timestamp", TimestampType()),
               arrow::field("column", arrow::utf8()), arrow::field("finding", arrow::utf8()),
               arrow::field("observed", arrow::utf8()), arrow::field("usual", arrow::utf8()),
               arrow::field("command", arrow::utf8())}),
        judged_(ResolvePeriod(table, timeline_, options.since, {})),
        key_(std::move(key)) {
    const StatePtr latest = table.At(timeline_.listing(), judged_.last);
    for (const std::string& name : key_) latest->definition().schema().Get(name);
    if (!options.deep) return;
    key_ = KeyOr(table.context(), latest->definition(), key_);
    const bool is_key_sure = !key_.empty();
    if (!is_key_sure) GuessTheKey(*latest);
    measurer_.emplace(key_, is_key_sure);
  }

  Stream Run() {
    // A branch's version 0 is its parent's version at the fork, and no news.
    const Version own_first = origin_ ? 1 : 0;
    judged_.first = std::clamp(judged_.first, own_first, judged_.last + 1);
    if (origin_) {
      Timeline parent(origin_->parent);
      const Version fork = origin_->record.parent_version;
      Follow(origin_->parent, parent, {0, fork}, fork + judged_.first);
      judge_.WelcomeWriters();
    }
    is_reporting_ = true;
    Follow(table_, timeline_, {own_first, judged_.last}, judged_.first);
    const std::set<FindingId> withdrawn = judge_.Withdrawn();
    for (const auto& [version, finding, command] : found_) {
      if (!withdrawn.contains({version, finding.sentence})) Report(version, finding, command);
    }
    if (const auto silence = origin_ ? std::nullopt : judge_.JudgeSilence(table_.context().now())) {
      Report(last_change_, *silence, Format("upriver history {} --limit 10", TableWord()));
    }
    SayWhatWasNotJudged();
    return rows_.Finish();
  }

 private:
  struct Found {
    Version version = 0;
    Finding finding;
    std::string command;
  };

  /// The latest version may be the bad one, so earlier ones get a say.
  void GuessTheKey(const TableState& latest) {
    for (const Version version : {latest.version(), latest.version() * 3 / 4, latest.version() / 2}) {
      try {
        key_ = GuessKey(table_, *table_.At(timeline_.listing(), version));
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
      }
      if (!key_.empty() && latest.definition().schema().Find(key_[0]) != nullptr) {
        return table_.context().Note(Format("{} looks like the key; give one if it is not", key_[0]));
      }
    }
    key_.clear();
    table_.context().Note(
        "with no key, the values that updates wrote are judged only by the log; give a key");
  }

  /// Shows the judge those of `versions` that are near enough to `first_judged`, or after it.
  void Follow(const TableHandle& table, Timeline& timeline, VersionRange versions, Version first_judged) {
    versions.first = std::max(versions.first, first_judged - kEarlierFromLog);
    if (versions.first > versions.last) return;
    timeline.Prefetch(versions.first, versions.last);
    ProgressMeter progress(table.context(), "checking commits", versions.last - versions.first + 1);
    std::optional<Version> expected;
    std::optional<std::int64_t> table_rows;
    const auto visit = [&](const Commit& commit) {
      const Version version = commit.version();
      if (expected != version) table_rows = RowsBefore(table, timeline.listing(), version);
      expected = version + 1;
      Profile profile = ProfileFromLog(commit, table.context());
      profile.time = timeline.TimeOf(version).value_or(Time());
      profile.table_rows = table_rows;
      const auto files = TurnoverOf(commit.changed);
      table_rows =
          table_rows && files ? std::optional(*table_rows + files->added - files->removed) : std::nullopt;
      const bool is_judged = is_reporting_ && version >= first_judged;
      if (measurer_ && !profile.kind.empty() && version >= first_judged - kEarlierFromRows) {
        try {
          measurer_->MeasureRows(table, timeline.listing(), commit, profile);
        } catch (const Error& error) {
          if (!IsUnreadable(error)) throw;
          if (is_judged) Extend(rows_unread_, version);
        }
      }
      const Verdict verdict = judge_.Judge(profile);
      if (!profile.kind.empty()) last_change_ = version;
      progress.Advance();
      if (!is_judged) return;
      ++commits_judged_;
      if (verdict.lacks_history) Extend(lack_history_, version);
      for (const Finding& finding : verdict.findings)
        found_.push_back({version, finding, ShowCommand(commit)});
    };
    for (const VersionRange& range : ForEachCommit(table, timeline.listing(), versions, visit)) {
      if (!is_reporting_ || range.last < first_judged) continue;
      table.context().Warn(Format("{} cannot be checked: a commit is damaged, or the log before it is gone",
                                  VersionsText(std::vector{range})));
    }
  }

  /// A name may be needed for the credentials that its catalog vends.
  std::string TableWord() const {
    return ShellWord(table_.name && IsRemote(table_.root()) && !origin_ ? *table_.name : table_.root());
  }

  std::string ShowCommand(const Commit& commit) const {
    std::string command = Format("upriver show {} {}", TableWord(), commit.version());
    std::vector<std::string> names;
    for (const std::string& name : key_) {
      if (commit.definition()->schema().Find(name) == nullptr) return command;
      const bool is_plain = name.find_first_of(",` ") == std::string::npos;
      names.push_back(is_plain ? name : Format("`{}`", Join(Split(name, '`'), "``")));
    }
    return names.empty() ? command : Format("{} --key {}", command, ShellWord(Join(names, ",")));
  }

  void Report(Version version, const Finding& finding, const std::string& command) {
    rows_.Add({version, timeline_.TimeOf(version), finding.column.empty() ? Cell() : Cell(finding.column),
               finding.sentence, finding.observed, finding.usual, command});
  }

  void SayWhatWasNotJudged() const {
    const Context& context = table_.context();
    if (!rows_unread_.empty()) {
      context.Warn(
          Format("only the log was checked for {}, whose rows are gone, damaged or of an earlier type",
                 VersionsText(rows_unread_)));
    }
    if (!lack_history_.empty()) {
      context.Note(
          Format("there is too little history to judge {} fully: a commit needs {} earlier ones of its kind",
                 VersionsText(lack_history_), kFewestEarlier));
    } else if (commits_judged_ == 0) {
      context.Note("there is no commit to check in this period");
    } else if (judged_.last < Version{kFewestEarlier} && !origin_) {
      context.Note("there is too little history to judge any commit");
    }
  }

  const TableHandle& table_;
  Timeline timeline_;
  CommitJudge judge_;
  std::optional<BranchOrigin> origin_;
  ResultBuilder rows_;
  VersionRange judged_;
  std::vector<std::string> key_;
  std::optional<RowMeasurer> measurer_;
  std::vector<Found> found_;
  bool is_reporting_ = false;
  Version last_change_ = 0;
  std::int64_t commits_judged_ = 0;
  std::vector<VersionRange> lack_history_;
  std::vector<VersionRange> rows_unread_;
};

}  // namespace
}  // namespace anomaly

Stream CheckCommits(const TableGroup& tables, const CheckOptions& options,
                    const TableGroup::OnError& on_error) {
  CheckOptions fixed = options;
  if (options.since) fixed.since = tables.OneInstant(*options.since);
  const std::vector<std::vector<std::string>> keys = tables.Keys(options.key, options.keys);
  std::map<std::string, std::vector<std::string>> key_at;
  for (std::size_t i = 0; i < tables.size(); ++i) key_at[tables.table(i).root()] = keys[i];
  const auto check = [&](const TableHandle& table) {
    return anomaly::TableCheck(table, fixed, key_at.at(table.root())).Run();
  };
  if (tables.is_pattern()) return tables.Read(check, on_error);
  // Unlike other results, this one always names its table.
  const TableHandle& table = tables.table(0);
  const Batch rows = Collect(check(table));
  ResultBuilder names({arrow::field("table", arrow::utf8())});
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) names.Add({table.name.value_or(table.root())});
  const Batch named = Unwrap(rows->AddColumn(0, "table", names.FinishBatch()->column(0)));
  return StreamOf(named->schema(), {named});
}

}  // namespace upriver
