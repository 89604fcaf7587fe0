#include "log/commit_metrics.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

std::optional<std::int64_t> FirstMetric(const StringPairs& metrics,
                                        std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto count = FindMetric(metrics, name)) return count;
  }
  return std::nullopt;
}

/// The least that a whole commit holds of each kind of action.
struct LeastActions {
  std::int64_t adds = 0;
  std::int64_t removes = 0;
  std::int64_t change_files = 0;
};

LeastActions LeastActionsOf(const Actions& commit, const CommitInfo& info, const StringPairs& metrics) {
  const auto count = [&](std::initializer_list<std::string_view> names) {
    return std::min<std::int64_t>(FirstMetric(metrics, names).value_or(0), INT32_MAX);
  };
  const std::string engine = info.engine_info.value_or("");
  const bool is_ours = engine.starts_with("upriver");
  LeastActions least{
      .adds = count({"numAddedFiles", "numTargetFilesAdded", "numFilesAdded", "numRestoredFiles",
                     "numRestoredFile", "numConvertedFiles"}),
      .removes = count({"numRemovedFiles", "numTargetFilesRemoved", "numFilesRemoved", "numRemovedFile"}),
      .change_files = count({"numAddedChangeFiles", "numTargetChangeFilesAdded"})};

  // delta-rs has no count of change files, and some of its operations count them as added files.
  if (least.change_files == 0) least.adds -= std::ssize(commit.change_files);
  // Spark's numFiles includes the empty files that it wrote and left out of the commit, so only ours is
  // exact. Ours leaves out the files that REPLACE WHERE gave a deletion vector.
  if (is_ours && count({"numFiles"}) > 0)
    least.adds = count({"numFiles"}) + std::ranges::count_if(commit.adds, &DataFile::deleted_rows);
  // On Databricks, a clone over an earlier clone adds only the files that are new.
  if (is_ours || engine.starts_with("Apache-Spark")) least.adds += count({"sourceNumOfFiles"});

  // A file that gets a deletion vector is removed and added again. No writer counts it as an added file, and
  // only Spark's UPDATE counts it as a removed one.
  const std::int64_t vectors = count({"numDeletionVectorsAdded", "numTargetDeletionVectorsAdded"});
  least.adds += vectors;
  least.removes = is_ours ? least.removes + vectors : std::max(least.removes, vectors);
  return least;
}

/// How many of the rows that a write counts are in none of its files. Zero if a file has no row count.
std::int64_t MissingWrittenRows(const Actions& commit, const StringPairs& metrics) {
  // Change files may be counted among the output, and have no statistics.
  if (!FindMetric(metrics, "numFiles") || !commit.change_files.empty()) return 0;
  std::int64_t missing = FindMetric(metrics, "numOutputRows").value_or(0);
  for (const DataFile& file : commit.adds) {
    const auto stored = StoredRows(file.stats);
    if (!stored) return 0;
    missing -= std::clamp<std::int64_t>(*stored, 0, missing);
  }
  return missing;
}

}  // namespace

std::optional<std::int64_t> FindMetric(const StringPairs& metrics, std::string_view spark_name) {
  for (const auto& [name, value] : metrics) {
    std::string joined = name;
    std::erase(joined, '_');
    if (!value || !EqualsIgnoreCase(joined, spark_name)) continue;
    // A streaming write records -1 where it did not count.
    const auto count = ParseInt(*value);
    return count >= 0 ? count : std::nullopt;
  }
  return std::nullopt;
}

CommitRows CountCommitRows(const StringPairs& metrics) {
  CommitRows rows{
      .inserted = FirstMetric(metrics, {"numTargetRowsInserted", "numInsertedRows", "numAddedRows"}),
      .updated = FirstMetric(metrics, {"numTargetRowsUpdated", "numUpdatedRows"}),
      .deleted = FirstMetric(metrics, {"numTargetRowsDeleted", "numDeletedRows"}),
      .copied = FirstMetric(metrics, {"numTargetRowsCopied", "numCopiedRows"})};
  // A write counts only its output, which for REPLACE WHERE includes the rows that it copied.
  const auto output = FindMetric(metrics, "numOutputRows");
  if (!rows.inserted && !rows.updated && output)
    rows.inserted = std::max<std::int64_t>(*output - rows.copied.value_or(0), 0);
  return rows;
}

std::optional<std::string> FindShortfall(const Actions& commit) {
  if (!commit.info || !commit.info->metrics) return std::nullopt;
  const StringPairs& metrics = *commit.info->metrics;
  const LeastActions least = LeastActionsOf(commit, *commit.info, metrics);
  std::vector<std::string> lost;
  const auto compare = [&](const std::vector<DataFile>& held, std::int64_t wanted, std::string_view kind) {
    if (std::ssize(held) < wanted) lost.push_back(Plural(wanted - std::ssize(held), kind));
  };
  compare(commit.removes, least.removes, "remove action");
  compare(commit.adds, least.adds, "add action");
  compare(commit.change_files, least.change_files, "cdc action");
  if (lost.empty()) {
    const std::int64_t rows = MissingWrittenRows(commit, metrics);
    if (rows == 0) return std::nullopt;
    lost.push_back("the files of " + Plural(rows, "row"));
  }
  return Format("it lacks {} that its own metrics count, so it was cut short or edited", Join(lost, " and "));
}

}  // namespace upriver
