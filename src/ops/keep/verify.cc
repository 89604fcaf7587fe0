#include "ops/keep/verify.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/result_builder.h"
#include "base/text.h"
#include "integrity/check_files.h"
#include "integrity/check_log.h"
#include "integrity/check_tags.h"
#include "protocol/file_key.h"
#include "retention/expiry.h"
#include "table/commit_review.h"
#include "table/reference.h"

namespace upriver {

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
  std::set<std::pair<std::string, std::string>> reported;
  for (const auto& problem : CheckFiles(table, files, options.deep)) {
    if (problem && reported.emplace(problem->location, problem->text).second) problems.push_back(*problem);
  }
  CheckTags(table, survey, problems);
  if (problems.empty()) {
    table.context().Note(Format("no problems in the log, the tags or the {} of {}",
                                Plural(std::ssize(files), "file"),
                                only ? Format("version {}", *only) : "all versions"));
  } else {
    table.context().Note("`upriver repair --dry-run` shows what can be mended, and at what cost");
  }

  ResultBuilder rows({arrow::field("kind", arrow::utf8()), arrow::field("version", arrow::int64()),
                      arrow::field("path", arrow::utf8()), arrow::field("problem", arrow::utf8())});
  for (const Problem& problem : problems)
    rows.Add({problem.kind, problem.version, problem.location, problem.text});
  return rows.Finish();
}

}  // namespace upriver
