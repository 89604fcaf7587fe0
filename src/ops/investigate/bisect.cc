#include "ops/investigate/bisect.h"

#include <algorithm>

#include "base/text.h"
#include "compare/alignment.h"
#include "engine/conditions.h"
#include "ops/investigate/check_query.h"
#include "ops/look/describe.h"
#include "retention/availability.h"
#include "scan/table_scan.h"
#include "table/reference.h"

namespace upriver {
namespace {

/// Judges versions, each in the columns of the last, so that one test holds across renamed and added columns.
class Judge {
 public:
  Judge(const TableHandle& table, const BisectOptions& options, const TableDefinition& columns)
      : table_(table), options_(options), columns_(columns) {}

  int probes() const { return probes_; }

  bool IsBad(const StatePtr& state) {
    ++probes_;
    const Queries queries(table_);
    const std::string rows =
        queries.Bind(Alignment(state->definition(), columns_).Apply(TableSource(table_, state)));
    if (options_.check.empty()) {
      return queries.Number(Format("SELECT count(*) FROM (SELECT 1 FROM {} AS t WHERE {} LIMIT 1)", rows,
                                   ConditionSql(options_.bad, columns_.schema(), queries))) > 0;
    }
    const auto holds = RunCheckQuery(queries, options_.check, rows, Format("version {}", state->version()));
    if (!holds) {
      table_.context().Warn(
          Format("the check gives NULL at version {}, which counts as good", state->version()));
    }
    return holds == false;
  }

  /// Warns if the test names a column that the version lacks, which may be why it looks bad.
  void WarnOfAbsentColumns(const TableState& state) const {
    const Alignment alignment(state.definition(), columns_);
    const std::string test = options_.bad + options_.check;
    for (const Token& token : Tokenize(test)) {
      const Field* field = token.is_name() ? alignment.target.Find(token.text) : nullptr;
      if (field == nullptr || alignment.Has(field - alignment.target.fields.data())) continue;
      return table_.context().Warn(Format(
          "version {} may be bad only because it has no column {} yet, which counts as NULL; start with "
          "--from at a version where that is filled",
          state.version(), field->name));
    }
  }

  /// Nothing for a version that turns out to be unreadable.
  std::optional<bool> Probe(const LogListing& listing, Version version) {
    try {
      return IsBad(table_.At(listing, version));
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code != ErrorCode::kCorrupt && code != ErrorCode::kVersionUnavailable &&
          code != ErrorCode::kUnsupported) {
        throw;
      }
      table_.context().Warn(Format("stepping over version {}: {}", version, error.what()));
      return std::nullopt;
    }
  }

 private:
  const TableHandle& table_;
  const BisectOptions& options_;
  const TableDefinition& columns_;
  int probes_ = 0;
};

/// The readable versions strictly between the two.
std::vector<Version> Between(const TableHandle& table, const LogListing& listing, Version low, Version high) {
  std::vector<Version> versions;
  for (const VersionRange& range : ReadableRanges(table, SurveyLog(table, listing))) {
    for (Version at = std::max(range.first, low + 1); at <= std::min(range.last, high - 1); ++at) {
      versions.push_back(at);
    }
  }
  return versions;
}

[[noreturn]] void ThrowOpen(Version good, Version bad) {
  const std::string known =
      good < 0
          ? Format("version {}, the oldest that can be read, is already bad", bad)
          : Format("version {} is good and version {} is bad, but none between them can be read", good, bad);
  throw Error(ErrorCode::kVersionUnavailable, "the answer is open: " + known,
              Format("the fault came with one of versions {} to {}; `upriver history` shows what each did",
                     good + 1, bad));
}

}  // namespace

Stream Bisect(const TableHandle& table, const BisectOptions& options) {
  if (options.bad.empty() == options.check.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                "bisect needs either a condition for a bad row or a check, not both");
  }
  const StatePtr last = ResolveState(table, options.to);
  const StatePtr first = options.from ? ResolveState(table, *options.from) : nullptr;
  Version good = first ? first->version() : -1;
  Version bad = last->version();
  if (good >= bad) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the good end, version {}, is not before the bad end, version {}", good, bad));
  }
  Judge judge(table, options, last->definition());
  if (!judge.IsBad(last)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the answer is open: version {} is not bad, as {}", bad,
               options.check.empty() ? "no row matches " + options.bad : "the check does not give false"),
        "correct the test, or name a bad version with --to");
  }
  if (first && judge.IsBad(first)) {
    throw Error(ErrorCode::kInvalidArgument, Format("the answer is open: version {} is already bad", good),
                "name an earlier version with --from, or none");
  }

  Timeline timeline(table);
  std::vector<Version> untried = Between(table, timeline.listing(), good, bad);
  while (!untried.empty()) {
    const auto middle = untried.begin() + std::ssize(untried) / 2;
    const std::optional<bool> is_bad = judge.Probe(timeline.listing(), *middle);
    if (is_bad) (*is_bad ? bad : good) = *middle;
    untried.erase(is_bad == false ? untried.begin() : middle, is_bad == true ? untried.end() : middle + 1);
  }
  if (good + 1 < bad) ThrowOpen(good, bad);
  // A check such as a least row count fails on a table that is still being filled, too.
  if (bad == 0 && !options.check.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                "the answer is open: the check fails at every version tried, back to 0",
                "name a version at which it held with --from");
  }
  judge.WarnOfAbsentColumns(*table.At(timeline.listing(), bad));
  table.context().Note(Format("version {} is bad, and {} ({})", bad,
                              bad == 0 ? "it is the first" : Format("version {} is good", good),
                              Plural(judge.probes(), "probe")));
  return HistoryOf(timeline, {bad});
}

}  // namespace upriver
