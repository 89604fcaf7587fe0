#include "integrity/check_files.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/parallel.h"
#include "base/text.h"
#include "integrity/check_pages.h"
#include "protocol/deletion_vector.h"
#include "protocol/properties.h"
#include "protocol/statistics.h"
#include "retention/expiry.h"
#include "retention/offline.h"
#include "scan/lost_column.h"

namespace upriver {
namespace {

class FileChecker {
 public:
  FileChecker(const TableHandle& table, bool opens, const std::vector<NeededFile>& files)
      : table_(table), opens_(opens) {
    std::vector<std::string> locations;
    for (const NeededFile& needed : files)
      std::ranges::move(table.files().NeededBy(needed.file), std::back_inserter(locations));
    const auto sizes = table.files().FindSizes(table.context(), locations);
    const std::vector<Tier> tiers = table.files().FindTiers(table.context(), locations);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (tiers[i] == Tier::kOffline) offline_.insert(locations[i]);
      sizes_.emplace(std::move(locations[i]), sizes[i]);
    }
  }

  /// The file's first problem. Thread-safe.
  std::optional<Problem> Check(const NeededFile& needed) const {
    const DataFile& file = needed.file;
    const std::vector<std::string> locations = table_.files().NeededBy(file);
    Problem problem{"file", needed.version, locations[0]};
    try {
      const auto size = sizes_.at(locations[0]);
      if (!size) return Missing(needed, problem);
      if (offline_.contains(locations[0])) return Offline(needed, problem);
      if (*size != file.size_bytes) return Resized(file, *size, problem);
      std::optional<std::int64_t> rows = StoredRows(file.stats);
      if (opens_) {
        const ParquetFile stored = table_.files().Open(file);
        if (auto text = FindDispute(needed, stored)) {
          problem.text = std::move(*text);
          problem.flaw = Flaw::kDisputed;
          return problem;
        }
        rows = stored.rows();
        if (needed.definition) CheckRows(needed, *rows);
      }
      problem = {"deletion vector", needed.version, locations.back()};
      if (locations.size() > 1 && !sizes_.at(locations[1])) return Missing(needed, problem);
      if (offline_.contains(locations.back())) return Offline(needed, problem);
      const RowSet hidden = table_.files().HiddenRows(file);
      if (!rows || hidden.CountIn(0, *rows) == hidden.size()) return std::nullopt;
      problem.text = Format("it hides rows past the end of {}", file.path);
      problem.flaw = Flaw::kDamaged;
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      problem.text = error.what();
      problem.flaw = FlawOf(error);
    }
    return problem;
  }

 private:
  static std::optional<Problem> Missing(const NeededFile& needed, Problem problem) {
    if (needed.may_be_vacuumed) return std::nullopt;
    problem.text = "it is missing: vacuumed or deleted";
    problem.flaw = Flaw::kMissing;
    return problem;
  }

  /// Its flaw is `kOther`, so that no repair takes it for lost.
  static std::optional<Problem> Offline(const NeededFile& needed, Problem problem) {
    if (needed.may_be_vacuumed) return std::nullopt;
    problem.text = Format("it is {}, and cannot be read until it is moved back", kOfflineText);
    return problem;
  }

  /// Some writers log a wrong size for a sound file, so only its footer tells whether it was cut short.
  Problem Resized(const DataFile& file, std::int64_t size_bytes, Problem problem) const {
    problem.text = Format("its size is {} bytes, but the log says {}", size_bytes, file.size_bytes);
    problem.flaw = Flaw::kDisputed;
    try {
      ParquetFile(table_.store(), problem.location, size_bytes).rows();
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      problem.flaw = FlawOf(error);
    }
    return problem;
  }

  /// Where the file's footer and its statistics in the log disagree.
  static std::optional<std::string> FindDispute(const NeededFile& needed, const ParquetFile& stored) {
    if (const auto logged = StoredRows(needed.file.stats); logged && *logged != stored.rows())
      return Format("it holds {}, but the log says {}", Plural(stored.rows(), "row"), *logged);
    if (!needed.definition) return std::nullopt;
    return FindLostColumn(stored, needed.file, needed.definition->schema(), *needed.definition);
  }

  /// Throws kCorrupt at the first fault in the file's pages.
  void CheckRows(const NeededFile& needed, std::int64_t stored) const {
    const std::int64_t read =
        ReadAllRows(table_, needed.version, needed.definition, needed.file, needed.is_change_file);
    if (read != stored) {
      throw Error(ErrorCode::kCorrupt,
                  Format("its pages hold {}, but its footer says {}", Plural(read, "row"), stored));
    }
  }

  const TableHandle& table_;
  bool opens_;
  std::unordered_map<std::string, std::optional<std::int64_t>> sizes_;
  std::unordered_set<std::string> offline_;
};

}  // namespace

std::vector<std::optional<Problem>> CheckFiles(const TableHandle& table, const std::vector<NeededFile>& files,
                                               bool opens) {
  const FileChecker checker(table, opens, files);
  std::vector<std::optional<Problem>> found(files.size());
  ProgressMeter progress(table.context(), "checking files", std::ssize(files));
  // Each file being read holds a row group in memory.
  const auto has_definition = [](const NeededFile& needed) { return needed.definition != nullptr; };
  const bool reads_rows = opens && std::ranges::any_of(files, has_definition);
  ParallelFor(files.size(), reads_rows ? table.context().threads() : table.io_threads(), [&](std::size_t i) {
    found[i] = checker.Check(files[i]);
    progress.Advance();
  });
  return found;
}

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

}  // namespace upriver
