#include "ops/keep/verify.h"

#include <arrow/type.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "base/result_builder.h"
#include "base/text.h"
#include "integrity/check_archive.h"
#include "integrity/check_files.h"
#include "integrity/check_log.h"
#include "integrity/check_tags.h"
#include "ops/branch/branches.h"
#include "protocol/file_key.h"
#include "retention/expiry.h"
#include "table/commit_review.h"
#include "table/reference.h"
#include "table/sha256.h"

namespace upriver {

namespace {

/// For an archive, against its manifests. For a table that has one, a deep check holds the table against
/// them.
std::vector<Problem> CheckHashes(const TableHandle& table, const LogListing& listing,
                                 const VerifyOptions& options, const std::vector<NeededFile>& files) {
  std::set<std::string> locations;
  for (const NeededFile& needed : files) {
    if (!options.deep) break;
    for (std::string& location : table.files().NeededBy(needed.file)) locations.insert(std::move(location));
  }
  if (!options.digest.empty() || IsArchive(table, listing)) {
    const bool hashes_all = !options.digest.empty() || (options.all && options.deep);
    return CheckArchive(table, listing, options.digest, hashes_all ? FilesToHash() : FilesToHash(locations));
  }
  if (!options.deep) return {};
  return CheckAgainstArchives(table, listing, {locations.begin(), locations.end()});
}

/// `table` reaches no further than its own folder.
std::vector<Problem> FindProblems(const TableHandle& table, const VerifyOptions& options) {
  const auto only =
      options.all ? std::nullopt : std::optional(ResolveVersion(table.Afresh(Reach::kArchive), options.at));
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
  if (!listing.is_archive && only.value_or(listing.latest()) == listing.latest())
    std::ranges::move(FindLostLastCommits(table, listing.latest()), std::back_inserter(problems));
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
    files[i].may_be_vacuumed =
        !listing.is_archive && survey.SupersededAt(versions.last).value_or(kForever) < cutoff;
    // A file is read once, however many deletion vectors it has had, and with the columns that it came with.
    if (options.deep && to_be_read.insert(PathKey(files[i].file)).second)
      files[i].definition = review.DefinitionAt(versions.first);
  }
  AddChangeFiles(review, survey, options, only.value_or(listing.latest()), cutoff, files);
  // A change file may have been gone before its version was archived. The manifests know which were not.
  for (NeededFile& needed : files) needed.may_be_vacuumed |= listing.is_archive && needed.is_change_file;
  std::set<std::pair<std::string, std::string>> reported;
  for (const auto& problem : CheckFiles(table, files, options.deep)) {
    if (problem && reported.emplace(problem->location, problem->text).second) problems.push_back(*problem);
  }
  CheckTags(table, survey, problems);
  // A table that is itself damaged would make each of its branches a problem too.
  if (problems.empty()) problems = FindBranchProblems(table);
  std::ranges::move(CheckHashes(table, listing, options, files), std::back_inserter(problems));
  if (problems.empty()) {
    table.context().Note(Format("no problems in the log, the tags or the {} of {}",
                                Plural(std::ssize(files), "file"),
                                only ? Format("version {}", *only) : "all versions"));
  } else if (!listing.is_archive) {
    table.context().Note("`upriver repair --dry-run` shows what can be mended, and at what cost");
  }
  return problems;
}

/// The folder may be a table, an archive that has lost its whole log, or a set of archives.
std::vector<Problem> FindProblemsInFolder(const TableHandle& table, const VerifyOptions& options) {
  try {
    return FindProblems(table, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound || table.log().Exists()) throw;
    const LogListing listing = table.log().List(ListDetail::kNames);
    if (IsArchive(table, listing)) return CheckArchive(table, listing, options.digest, {});
    auto set =
        options.digest.empty() ? std::nullopt : ReadArchiveSet(table.store(), table.root(), options.digest);
    if (!set) set = ReadArchiveSet(table.store(), table.root());
    if (!set) throw;
    std::vector<Problem> problems;
    for (const auto& [path, member] : set->members) {
      const TableHandle archive = table.Sibling(JoinLocation(table.root(), path)).Afresh(Reach::kInPlace);
      VerifyOptions own = options;
      if (Sha256Of(ArchiveSetJson(*set)) == options.digest) own.digest = member.digest;
      if (archive.log().Exists()) {
        std::ranges::move(FindProblems(archive, own), std::back_inserter(problems));
      } else {
        problems.push_back(
            {"archive", {}, archive.root(), "this archive of the set is missing", Flaw::kMissing});
      }
    }
    return problems;
  }
}

}  // namespace

Stream Verify(const TableHandle& held, const VerifyOptions& given) {
  VerifyOptions options = given;
  options.digest = Lower(Trim(given.digest));
  constexpr std::size_t kDigestDigits = 64;
  if (!given.digest.empty() && (options.digest.size() != kDigestDigits ||
                                options.digest.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a digest", given.digest),
                "give the 64 hexadecimal digits that `upriver archive` printed");
  }
  // Bytes can rot without the store noticing, so nothing that was read earlier counts.
  const std::vector<Problem> problems = FindProblemsInFolder(held.Afresh(Reach::kInPlace), options);
  ResultBuilder rows({arrow::field("kind", arrow::utf8()), arrow::field("version", arrow::int64()),
                      arrow::field("path", arrow::utf8()), arrow::field("problem", arrow::utf8())});
  for (const Problem& problem : problems)
    rows.Add({problem.kind, problem.version, problem.location, problem.text});
  return rows.Finish();
}

}  // namespace upriver
