#include "ops/keep/verify.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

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
  FileChecker(const DeltaLog& log, bool deep, std::size_t files)
      : log_(log), deep_(deep), prefix_(JoinLocation(log.root(), "")) {
    if (files <= kMostFilesToAskFor || !IsRemote(log.root())) return;
    const auto enter = [](std::string_view folder) { return folder != "_delta_log"; };
    listed_ = log.store().List(log.root(), {.recursive = true, .enter = enter});
  }

  /// The file's first problem. Thread-safe.
  std::optional<Problem> Check(const NeededFile& needed) const {
    const DataFile& file = needed.file;
    const std::vector<std::string> locations = NeededLocations(log_.root(), file);
    Problem problem{"file", needed.version, locations[0]};
    try {
      const auto size = SizeOf(locations[0]);
      if (!size) return Missing(needed, problem);
      const auto rows = CheckData(needed, locations[0], *size);
      problem = {"deletion vector", needed.version, locations.back()};
      if (locations.size() > 1 && !SizeOf(locations[1])) return Missing(needed, problem);
      const RowSet hidden = HiddenRows(log_, file);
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
    const std::int64_t stored = ParquetFile(log_.store(), location, size_bytes).rows();
    if (logged.value_or(stored) != stored) {
      throw Error(ErrorCode::kCorrupt,
                  Format("it holds {}, but the log says {}", Plural(stored, "row"), *logged));
    }
    if (!needed.definition) return stored;
    const std::int64_t read =
        ReadAllRows(log_, needed.version, needed.definition, file, needed.is_change_file);
    if (read != stored) {
      throw Error(ErrorCode::kCorrupt,
                  Format("its pages hold {}, but its footer says {}", Plural(read, "row"), stored));
    }
    return stored;
  }

  std::optional<std::int64_t> SizeOf(const std::string& location) const {
    if (listed_.empty() || !location.starts_with(prefix_)) {
      const auto info = log_.store().Stat(location);
      return info ? std::optional(info->size_bytes) : std::nullopt;
    }
    const std::string name = location.substr(prefix_.size());
    const auto found = std::ranges::lower_bound(listed_, name, {}, &ObjectInfo::name);
    return found != listed_.end() && found->name == name ? std::optional(found->size_bytes) : std::nullopt;
  }

  const DeltaLog& log_;
  bool deep_;
  std::string prefix_;
  std::vector<ObjectInfo> listed_;
};

void CheckFiles(const DeltaLog& log, const std::vector<NeededFile>& files, bool deep,
                std::vector<Problem>& problems) {
  const FileChecker checker(log, deep, files.size());
  std::vector<std::optional<Problem>> found(files.size());
  ProgressMeter progress(log.shared_context(), "checking files", std::ssize(files));
  // Each file being read holds a row group in memory.
  const int threads = deep ? log.context().threads() : log.io_threads();
  ParallelFor(files.size(), threads, [&](std::size_t i) {
    found[i] = checker.Check(files[i]);
    progress.Advance();
  });
  std::set<std::pair<std::string, std::string>> reported;
  for (const auto& problem : found) {
    if (problem && reported.emplace(problem->location, problem->text).second) problems.push_back(*problem);
  }
}

void CheckTags(const DeltaLog& log, const LogSurvey& survey, std::vector<Problem>& problems) {
  const std::vector<std::string> names = TagNames(log);
  if (names.empty()) return;
  const std::vector<VersionRange> readable = ReadableRanges(log, survey);
  for (const std::string& name : names) {
    std::optional<Tag> tag;
    std::string text;
    try {
      tag = ReadTag(log, name);
      if (!tag) continue;
      VerifyTag(log, *tag);
      if (FindRange(readable, tag->version) != nullptr) continue;
      text = Format("the tag '{}' names a version that can no longer be read", name);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      text = error.what();
    }
    problems.push_back(
        {"tag", tag ? std::optional(tag->version) : std::nullopt, TagLocation(log, name), text});
  }
}

/// Before this, a version that was superseded is past the table's retention.
Time VacuumCutoff(const DeltaLog& log, const LogListing& listing, const LogSurvey& survey) {
  if (FindRange(survey.rebuildable, listing.latest()) == nullptr) return Time::min();
  try {
    const StatePtr latest = TableState::Load(log, listing, listing.latest());
    const auto retention = Retention(latest->definition().properties(), kFileRetention);
    return retention ? log.context().now() - *retention : Time::min();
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

Stream Verify(const DeltaLog& log, const VerifyOptions& options) {
  const auto only = options.all ? std::nullopt : std::optional(ResolveVersion(log, options.at));
  const LogListing listing = log.ListTable(ListDetail::kTimes);
  if (only && (*only < 0 || *only > listing.latest())) ThrowNoSegment(log, listing, *only);

  std::vector<NeededFile> files;
  std::vector<std::size_t> spans;
  const AddVisitor collect = [&](const DataFile& file, std::size_t span) {
    files.push_back({file});
    spans.push_back(span);
  };
  const LogSurvey survey = SurveyLog(log, listing, only ? AddVisitor() : collect);
  std::vector<Problem> problems = VerifyLog(log, listing, survey, only, options.deep);
  const CommitReview review = ReviewCommits(log, listing);
  if (only) {
    try {
      const StatePtr state = TableState::Load(log, listing, *only);
      state->Files(FileDetail::kStatistics).ForEach([&](DataFile file) {
        files.push_back(
            {.file = std::move(file), .version = *only, .definition = state->shared_definition()});
      });
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      const auto is_cause = [&](const Problem& p) {
        return p.text == error.what() || p.kind == std::string("log");
      };
      if (std::ranges::none_of(problems, is_cause)) {
        problems.push_back({"log", only, log.CommitLocation(*only), error.what()});
      }
    }
  }
  problems.insert(problems.end(), review.problems.begin(), review.problems.end());
  const Time cutoff = only && review.change_files.empty() ? Time::min() : VacuumCutoff(log, listing, survey);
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
  CheckFiles(log, files, options.deep, problems);
  CheckTags(log, survey, problems);
  if (problems.empty()) {
    log.context().Note(Format("no problems in the log, the tags or the {} of {}",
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
