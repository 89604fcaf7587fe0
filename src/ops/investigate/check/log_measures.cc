#include "ops/investigate/check/log_measures.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "base/text.h"
#include "compare/commit_effect.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"

namespace upriver::anomaly {
namespace {

/// The same for every engine's spelling of the same work.
std::string KindOfCommit(const Commit& commit) {
  const std::string operation = commit.operation();
  const StringPairs parameters =
      commit.info ? commit.info->parameters.value_or(StringPairs()) : StringPairs();
  const auto parameter = [&](std::string_view name) {
    return Lower(FindValue(parameters, name).value_or(""));
  };
  if (operation == "MERGE" || operation == "UPDATE" || operation == "DELETE") return operation;
  const bool is_write = operation == "WRITE" || operation == "STREAMING UPDATE" || operation == "COPY INTO" ||
                        operation.starts_with("CREATE") || operation.starts_with("REPLACE");
  if (commit.changed.empty() && operation != "WRITE") return "";
  if (!is_write && !operation.empty()) return operation;
  if (parameter("mode") != "overwrite" && commit.changed.before.files.empty()) return "append";
  if (!is_write) return "rewrite";
  const std::string predicate = parameter("predicate");
  return predicate.empty() || predicate == "[]" ? "overwrite" : "partial overwrite";
}

/// Without the engine's version, since an upgrade is not a new writer.
std::string WriterOfCommit(const Commit& commit) {
  const CommitInfo info = commit.info.value_or(CommitInfo());
  const std::string engine = info.engine_info.value_or("");
  std::string writer = engine.empty() ? "an unnamed engine" : engine.substr(0, engine.find_first_of("/: "));
  if (const auto user = info.user_name ? info.user_name : info.user_id)
    writer = Format("{} with {}", *user, writer);
  if (const auto job = info.job ? FindValue(*info.job, "jobName") : std::nullopt)
    writer += Format(" in the job {}", *job);
  return writer;
}

/// What the statistics of some files add up to for one column.
struct ColumnTotals {
  std::optional<double> min;
  std::optional<double> max;
  std::optional<std::string> text;  ///< A string's first bound.
  bool text_varies = false;
  bool has_other_text = false;  ///< Whether one of a string's bounds is no date.
  double nulls = 0;
  double rows = 0;
  /// Of the files that stay under a new deletion vector, whose rows may have taken their NULLs along: how
  /// many they have, and the largest share that one has.
  double shared_nulls = 0;
  double worst_shared = 0;
  bool has_nulls = true;  ///< False if a file does not count them.

  void Add(const ColumnStatistics& file, const Type& type, std::optional<std::int64_t> stored, bool counts) {
    if (const auto low = file.min ? NumberOf(*file.min, type) : std::nullopt)
      min = std::min(min.value_or(*low), *low);
    if (const auto high = file.max ? NumberOf(*file.max, type) : std::nullopt)
      max = std::max(max.value_or(*high), *high);
    for (const std::optional<Value>* bound : {&file.min, &file.max}) {
      const std::string* given = *bound ? std::get_if<std::string>(&**bound) : nullptr;
      if (given != nullptr && !text) text = *given;
      text_varies |= given == nullptr || *given != *text;
      has_other_text |= given != nullptr && !NumberOf(**bound, type);
    }
    if (!counts) {
      const auto own = static_cast<double>(file.nulls.value_or(0));
      shared_nulls += own;
      if (stored > 0) worst_shared = std::max(worst_shared, own / static_cast<double>(*stored));
      return;
    }
    has_nulls &= file.nulls && stored;
    nulls += static_cast<double>(file.nulls.value_or(0));
    rows += static_cast<double>(stored.value_or(0));
  }
};

class StatisticsColumns {
 public:
  explicit StatisticsColumns(const TableDefinition& definition) : definition_(definition) {
    AddFields(definition.schema(), "", {});
  }

  std::size_t size() const { return names_.size(); }
  const std::string& name(std::size_t i) const { return names_[i]; }
  const Type& type(std::size_t i) const { return columns_[i].field.type; }

  /// Files that `other` holds too, under another deletion vector, give their bounds but are not counted.
  std::vector<ColumnTotals> Sum(const VersionFiles& side, const VersionFiles& other,
                                const Context& context) const {
    std::unordered_set<std::string> shared;
    for (const DataFile& file : other.files) shared.insert(PathKey(file));
    std::vector<ColumnTotals> totals(size());
    for (const DataFile& file : side.files) {
      const bool is_shared = shared.contains(PathKey(file));
      const std::optional<std::int64_t> stored = StoredRows(file.stats);
      std::vector<ColumnStatistics> read = ReadColumnStatistics(file.stats, columns_);
      for (const std::size_t i : partitions_) {
        const auto text = FindValue(file.partition_values, columns_[i].physical_path[0]);
        const auto value = ParsePartitionValue(text, columns_[i].field, context);
        read[i] = {value, value, value ? 0 : stored};
      }
      for (std::size_t i = 0; i < size(); ++i) totals[i].Add(read[i], type(i), stored, !is_shared);
    }
    return totals;
  }

 private:
  void AddFields(const Type& parent, const std::string& prefix, const std::vector<std::string>& above) {
    for (const Field& field : parent.fields) {
      std::vector<std::string> path = above;
      path.push_back(definition_.PhysicalName(field));
      if (field.type.has_columns()) {
        AddFields(field.type, prefix + field.name + ".", path);
        continue;
      }
      if (above.empty() && definition_.IsPartition(field)) partitions_.push_back(size());
      names_.push_back(prefix + field.name);
      columns_.push_back({std::move(path), field});
    }
  }

  const TableDefinition& definition_;
  std::vector<std::string> names_;
  std::vector<StatisticsColumn> columns_;
  std::vector<std::size_t> partitions_;
};

void MeasureRowCounts(const CommitRows& rows, Profile& profile) {
  const auto add = [&](Metric metric, std::optional<std::int64_t> count) {
    if (count) profile.measures[{metric}] = {.value = static_cast<double>(*count)};
  };
  add(Metric::kRowsInserted, rows.inserted);
  if (!profile.is_overwrite) {
    add(Metric::kRowsUpdated, rows.updated);
    add(Metric::kRowsDeleted, rows.deleted);
  } else if (rows.inserted && rows.deleted) {
    // An overwrite replaces whatever was there. That is a loss only if little takes its place.
    constexpr std::int64_t kLossFactor = 3;
    add(Metric::kRowsDeleted, *rows.deleted > kLossFactor * *rows.inserted ? *rows.deleted : 0);
    profile.measures[{Metric::kRowsDeleted}].may_fall = false;
  }
}

/// Where files were rewritten, their statistics mix new values with copies. Only what the old files lacked is
/// then the commit's doing: more NULLs, or a bound beyond theirs.
void MeasureStatistics(const Commit& commit, double written, bool has_copies, const Context& context,
                       Profile& profile) {
  constexpr double kFewestForOneValue = 50;
  const StatisticsColumns columns(*commit.definition());
  const FileDiff& files = commit.changed;
  if (has_copies && files.before.definition->schema() != commit.definition()->schema()) return;
  const std::vector<ColumnTotals> added = columns.Sum(files.after, files.before, context);
  const std::vector<ColumnTotals> removed = has_copies ? columns.Sum(files.before, files.after, context)
                                                       : std::vector<ColumnTotals>(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ColumnTotals& now = added[i];
    const ColumnTotals& was = removed[i];
    if (now.has_nulls && was.has_nulls && now.rows > 0) {
      profile.measures[{Metric::kNullShare, columns.name(i)}] = {
          .value = std::clamp((now.nulls - was.nulls) / written, 0.0, 1.0),
          .rows = written,
          .may_rise = now.nulls - was.nulls > was.shared_nulls || now.nulls > was.worst_shared * written + 1,
          .may_fall = !has_copies};
    }
    if (now.text && !has_copies && !IsDateText(*now.text)) {
      // Bounds tell only whether the commonest value is the only one.
      profile.measures[{Metric::kCommonestShare, columns.name(i)}] = {
          .value = now.text_varies ? 0.0 : 1.0,
          .rows = written,
          .may_rise = written >= kFewestForOneValue,
          .may_fall = false,
          .example = *now.text};
    }
    // Bounds prove that no value is a date only if there is just one value. If all are dates, so are the
    // rest.
    if (now.text && !has_copies && (!now.text_varies || !now.has_other_text)) {
      profile.measures[{Metric::kNotDateShare, columns.name(i)}] = {
          .value = now.has_other_text ? 1.0 : 0.0, .rows = written, .may_fall = false, .example = *now.text};
    }
    if (!now.min || !now.max || now.has_other_text) continue;
    Measure bound{.rows = written, .width = *now.max - *now.min, .type = KindOfNumber(columns.type(i))};
    bound.value = *now.max;
    bound.may_rise = !was.max || *now.max > *was.max;
    bound.may_fall = !has_copies;
    profile.measures[{Metric::kMax, columns.name(i)}] = bound;
    bound.value = *now.min;
    bound.may_rise = !has_copies;
    bound.may_fall = !was.min || *now.min < *was.min;
    profile.measures[{Metric::kMin, columns.name(i)}] = bound;
  }
}

}  // namespace

Profile ProfileFromLog(const Commit& commit, const Context& context) {
  Profile profile{.version = commit.version(),
                  .kind = KindOfCommit(commit),
                  .writer = WriterOfCommit(commit),
                  .before = commit.changed.before.definition,
                  .after = commit.definition()};
  profile.is_overwrite = profile.kind.ends_with("overwrite");
  profile.is_undo = commit.operation() == "RESTORE" || commit.operation() == "REVERT";
  if (profile.kind.empty()) return profile;
  CommitRows rows = RowsChangedBy(commit);
  const std::optional<RowTurnover> files = TurnoverOf(commit.changed);
  if (files && !rows.inserted) {
    const std::int64_t gained = files->added - files->removed;
    rows = {.inserted = std::max<std::int64_t>(gained, 0), .deleted = std::max<std::int64_t>(-gained, 0)};
  }
  MeasureRowCounts(rows, profile);
  const std::int64_t written = rows.inserted.value_or(0) + rows.updated.value_or(0);
  if (!files || written == 0) return profile;
  const bool has_copies = profile.kind != "append" && (!profile.is_overwrite || files->added > written);
  MeasureStatistics(commit, static_cast<double>(written), has_copies, context, profile);
  return profile;
}

}  // namespace upriver::anomaly
