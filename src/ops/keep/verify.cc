#include "ops/keep/verify.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include <unordered_map>
#include "base/parallel.h"
#include "base/result_builder.h"
#include "base/text.h"
#include "integrity/check_log.h"
#include "integrity/check_pages.h"
#include "protocol/deletion_vector.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"
#include "retention/availability.h"
#include "retention/expiry.h"
#include "scan/table_scan.h"
#include "table/commit_review.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {
namespace {

struct NeededFile {
  DataFile file;
  Version version = 0;  ///< The latest that needs it.
  bool may_be_vacuumed = false;
  bool is_change_file = false;
  /// What to read its rows by. Null if they are not to be read.
  DefinitionPtr definition;
};

class FileChecker {
 public:
  FileChecker(const TableHandle& table, bool deep, const std::vector<NeededFile>& files)
      : table_(table), deep_(deep) {
    std::vector<std::string> locations;
    for (const NeededFile& needed : files)
      std::ranges::move(table.files().NeededBy(needed.file), std::back_inserter(locations));
    const auto sizes = table.files().FindSizes(table.context(), locations);
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes_.emplace(std::move(locations[i]), sizes[i]);
  }

  /// The file's first problem. Thread-safe.
  std::optional<Problem> Check(const NeededFile& needed) const {
    const DataFile& file = needed.file;
    const std::vector<std::string> locations = table_.files().NeededBy(file);
    Problem problem{"file", needed.version, locations[0]};
    try {
      const auto size = sizes_.at(locations[0]);
      if (!size) return Missing(needed, problem);
      const auto rows = CheckData(needed, locations[0], *size);
      problem = {"deletion vector", needed.version, locations.back()};
      if (locations.size() > 1 && !sizes_.at(locations[1])) return Missing(needed, problem);
      const RowSet hidden = table_.files().HiddenRows(file);
      if (!rows || hidden.CountIn(0, *rows) == hidden.size()) return std::nullopt;
      problem.text = Format("it hides rows past the end of {}", file.path);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      problem.text = error.what();
    }
    return problem;
  }

 private:
  static std::optional<Problem> Missing(const NeededFile& needed, Problem problem) {
    if (needed.may_be_vacuumed) return std::nullopt;
    problem.text = "it is missing: vacuumed or deleted";
    return problem;
  }

  /// Gives the number of rows in the Parquet file, if that is known. Throws kCorrupt at its first fault.
  std::optional<std::int64_t> CheckData(const NeededFile& needed, const std::string& location,
                                        std::int64_t size_bytes) const {
    const DataFile& file = needed.file;
    if (size_bytes != file.size_bytes) {
      throw Error(ErrorCode::kCorrupt,
                  Format("its size is {} bytes, but the log says {}", size_bytes, file.size_bytes));
    }
    const auto logged = StoredRows(file.stats);
    if (!deep_) return logged;
    const std::int64_t stored = ParquetFile(table_.store(), location, size_bytes).rows();
    if (logged.value_or(stored) != stored) {
      throw Error(ErrorCode::kCorrupt,
                  Format("it holds {}, but the log says {}", Plural(stored, "row"), *logged));
    }
    if (!needed.definition) return stored;
    const std::int64_t read =
        ReadAllRows(table_, needed.version, needed.definition, file, needed.is_change_file);
    if (read != stored) {
      throw Error(ErrorCode::kCorrupt,
                  Format("its pages hold {}, but its footer says {}", Plural(read, "row"), stored));
    }
    return stored;
  }

  const TableHandle& table_;
  bool deep_;
  std::unordered_map<std::string, std::optional<std::int64_t>> sizes_;
};

void CheckFiles(const TableHandle& table, const std::vector<NeededFile>& files, bool deep,
                std::vector<Problem>& problems) {
  const FileChecker checker(table, deep, files);
  std::vector<std::optional<Problem>> found(files.size());
  ProgressMeter progress(table.context(), "checking files", std::ssize(files));
  // Each file being read holds a row group in memory.
  const int threads = deep ? table.context().threads() : table.io_threads();
  ParallelFor(files.size(), threads, [&](std::size_t i) {
    found[i] = checker.Check(files[i]);
    progress.Advance();
  });
  std::set<std::pair<std::string, std::string>> reported;
  for (const auto& problem : found) {
    if (problem && reported.emplace(problem->location, problem->text).second) problems.push_back(*problem);
  }
}

void CheckTags(const TableHandle& table, const LogSurvey& survey, std::vector<Problem>& problems) {
  const std::vector<std::string> names = TagNames(table);
  if (names.empty()) return;
  const std::vector<VersionRange> readable = ReadableRanges(table, survey);
  for (const std::string& name : names) {
    std::optional<Tag> tag;
    std::string text;
    try {
      tag = ReadTag(table, name);
      if (!tag) continue;
      VerifyTag(table, *tag);
      if (FindRange(readable, tag->version) != nullptr) continue;
      text = Format("the tag '{}' names a version that can no longer be read", name);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      text = error.what();
    }
    problems.push_back(
        {"tag", tag ? std::optional(tag->version) : std::nullopt, TagLocation(table, name), text});
  }
}

/// Before this, a version that was superseded is past the table's retention.
Time VacuumCutoff(const TableHandle& table, const LogListing& listing, const LogSurvey& survey) {
  if (FindRange(survey.rebuildable, listing.latest()) == nullptr) return Time::min();
  try {
    const StatePtr latest = table.At(listing, listing.latest());
    const auto retention = Retention(latest->definition().properties(), kFileRetention);
    return retention ? table.context().now() - *retention : Time::min();
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return Time::min();  // The log file that is at fault has a row of its own.
  }
}

/// The change files of the versions up to `last`. A check of one version only asks that its own exist, but if
/// it is deep it reads the earlier ones that are still there, since the change feed up to that version needs
/// them.
void AddChangeFiles(const CommitReview& review, const LogSurvey& survey, const VerifyOptions& options,
                    Version last, Time cutoff, std::vector<NeededFile>& files) {
  for (const auto& [version, file] : review.change_files) {
    const bool is_asked_for = options.all || version == last;
    if (version > last || (!is_asked_for && !options.deep)) continue;
    const bool has_expired = survey.SupersededAt(version - 1).value_or(kForever) < cutoff;
    files.push_back({.file = file,
                     .version = version,
                     .may_be_vacuumed = !is_asked_for || has_expired,
                     .is_change_file = true,
                     .definition = review.DefinitionAt(version)});
  }
}

}  // namespace

Stream Verify(const TableHandle& held, const VerifyOptions& options) {
  // Bytes can rot without the store noticing, so nothing that was read earlier counts.
  const TableHandle table = held.Afresh();
  const auto only = options.all ? std::nullopt : std::optional(ResolveVersion(table, options.at));
  const LogListing listing = table.log().ListTable(ListDetail::kTimes);
  if (only && (*only < 0 || *only > listing.latest())) ThrowNoSegment(table.log(), listing, *only);

  std::vector<NeededFile> files;
  std::vector<std::size_t> spans;
  const AddVisitor collect = [&](const DataFile& file, std::size_t span) {
    files.push_back({file});
    spans.push_back(span);
  };
  const LogSurvey survey = SurveyLog(table, listing, only ? AddVisitor() : collect);
  std::vector<Problem> problems = VerifyLog(table, listing, survey, only, options.deep);
  const CommitReview review = ReviewCommits(table, listing);
  if (only) {
    try {
      const StatePtr state = table.At(listing, *only);
      state->Files(table.context(), FileDetail::kStatistics).ForEach([&](DataFile file) {
        files.push_back(
            {.file = std::move(file), .version = *only, .definition = state->shared_definition()});
      });
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      const auto is_cause = [&](const Problem& p) {
        return p.text == error.what() || p.kind == std::string("log");
      };
      if (std::ranges::none_of(problems, is_cause)) {
        problems.push_back({"log", only, table.log().CommitLocation(*only), error.what()});
      }
    }
  }
  problems.insert(problems.end(), review.problems.begin(), review.problems.end());
  const Time cutoff =
      only && review.change_files.empty() ? Time::min() : VacuumCutoff(table, listing, survey);
  std::set<std::string> to_be_read;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const VersionRange versions = survey.spans[spans[i]].versions;
    files[i].version = versions.last;
    files[i].may_be_vacuumed = survey.SupersededAt(versions.last).value_or(kForever) < cutoff;
    // A file is read once, however many deletion vectors it has had, and with the columns that it came with.
    if (options.deep && to_be_read.insert(PathKey(files[i].file)).second)
      files[i].definition = review.DefinitionAt(versions.first);
  }
  AddChangeFiles(review, survey, options, only.value_or(listing.latest()), cutoff, files);
  CheckFiles(table, files, options.deep, problems);
  CheckTags(table, survey, problems);
  if (problems.empty()) {
    table.context().Note(Format("no problems in the log, the tags or the {} of {}",
                                Plural(std::ssize(files), "file"),
                                only ? Format("version {}", *only) : "all versions"));
  }

  ResultBuilder rows({arrow::field("kind", arrow::utf8()), arrow::field("version", arrow::int64()),
                      arrow::field("path", arrow::utf8()), arrow::field("problem", arrow::utf8())});
  for (const Problem& problem : problems)
    rows.Add({problem.kind, problem.version, problem.location, problem.text});
  return rows.Finish();
}

}  // namespace upriver
