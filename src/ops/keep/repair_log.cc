// Plans the repair of commits, checkpoints, checksum files and `_last_checkpoint`.
//
// Checkpoints and checksum files are derived from the commits, and so can be rewritten or done without. But
// where one of them disagrees with the commits, it may be the only trace of lines that a commit has lost. It
// is then mended only if something shows that the commits are right.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "integrity/check_log.h"
#include "log/managing_catalog.h"
#include "log/version_checksum.h"
#include "ops/keep/repair_plan.h"

namespace upriver {
namespace {

class LogRepairPlanner {
 public:
  LogRepairPlanner(const RepairInquiry& inquiry, RepairPlan& plan)
      : inquiry_(inquiry), table_(inquiry.table), plan_(plan) {
    CheckContinuity(table_, inquiry.listing, inquiry.survey, commits_);
    for (const auto* problems : {&inquiry.review.problems, &inquiry.review.repeated_problems}) {
      for (const Problem& problem : *problems) {
        if (problem.kind == std::string_view("checksum")) {
          checksums_.emplace(problem.version.value_or(0), problem);
        } else {
          commits_.push_back(problem);
        }
      }
    }
  }

  void Plan() {
    PlanTornCommits();
    for (const Checkpoint& checkpoint : std::vector(plan_.listing.checkpoints)) PlanCheckpoint(checkpoint);
    // The advice counts only on the checkpoints that have proved readable.
    for (const Problem& problem : commits_) Add(Remedy::Left(problem, AdviceOnCommit(problem)));
    for (const auto& [version, problem] : checksums_) PlanChecksum(version, problem);
    PlanPointer();
  }

 private:
  void Add(Remedy remedy) { plan_.remedies.push_back(std::move(remedy)); }

  bool CanRebuild(const LogListing& listing, Version version) const {
    if (!FindSegment(listing, version)) return false;
    try {
      table_.At(listing, version)->Files(table_.context(), FileDetail::kIdentity);
      return true;
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      return false;
    }
  }

  /// Whether the version has a checksum file that agrees with the commits.
  bool IsVouchedFor(Version version) const { return inquiry_.review.confirmed_versions.contains(version); }

  /// Whether a checkpoint or a log compaction gives the version without its commit.
  bool OutlivesCommit(Version version) const {
    const auto covers = [&](const LogFile& compaction) { return compaction.last_version >= version; };
    const auto holds = [&](const Checkpoint& checkpoint) {
      if (checkpoint.version != version) return false;
      const auto problems = CheckCheckpoint(table_, checkpoint, std::nullopt, false);
      return problems.empty() || problems[0].flaw != Flaw::kDamaged;
    };
    return std::ranges::any_of(inquiry_.listing.compactions, covers) ||
           std::ranges::any_of(inquiry_.listing.checkpoints, holds);
  }

  /// A crash can tear several commits in a row. They go only if that leaves a version that can be read.
  void PlanTornCommits() {
    // A catalog never gives out a version again.
    if (table_.log().catalog() != nullptr) return;
    LogListing rest = plan_.listing;
    std::vector<TornCommit> torn;
    while (!rest.commits.empty() && rest.commits.back().version == rest.latest()) {
      const Version version = rest.latest();
      auto commit = ReadIfTorn(table_, rest.commits.back());
      if (!commit || IsVouchedFor(version) || OutlivesCommit(version)) break;
      torn.push_back(std::move(*commit));
      rest.commits.pop_back();
      std::erase_if(rest.checkpoints, [&](const Checkpoint& other) { return other.version == version; });
    }
    if (torn.empty() || !CanRebuild(rest, torn.back().file.version - 1)) return;
    plan_.listing = std::move(rest);

    Time written = Time::min();
    for (const TornCommit& commit : torn) written = std::max(written, commit.file.object.modified);
    if (table_.context().now() < written + kTornCommitAge) {
      plan_.blocked = Remedy::Status::kLeft;
    } else if (!inquiry_.accepts_any_loss()) {
      plan_.blocked = Remedy::Status::kNeedsConsent;
    }
    for (const TornCommit& commit : torn) AddTornCommit(commit, written + kTornCommitAge);
    if (!plan_.blocked) plan_.torn_commits = std::move(torn);
  }

  /// One remedy stands for the commit, its checksum file and its checkpoints.
  void AddTornCommit(const TornCommit& commit, Time old_enough) {
    const Version version = commit.file.version;
    const auto is_its = [&](const Problem& problem) { return problem.version == version; };
    Problem problem{"log", version, table_.log().CommitLocation(version), "it is torn"};
    if (const auto found = std::ranges::find_if(commits_, is_its); found != commits_.end()) problem = *found;
    std::erase_if(commits_, is_its);
    checksums_.erase(version);
    if (plan_.blocked == Remedy::Status::kLeft) {
      Add(Remedy::Left(problem, Format("it may still be being written; try again after {}",
                                       FormatTime(old_enough, table_.context().zone()))));
    } else {
      Add(Remedy::Lossy(problem, Format("set aside the torn commit of version {}", version),
                        commit.changed_rows, !plan_.blocked));
    }
  }

  std::string AdviceOnCommit(const Problem& problem) const {
    const Version version = problem.version.value_or(0);
    if (problem.flaw == Flaw::kCutShort && IsVouchedFor(version))
      return "its checksum file agrees with it, so no row is lost; its metrics or its change feed are wrong";
    if (table_.log().catalog() != nullptr)
      return Format("put it back from a backup, or from its staged copy in _delta_log/{}", kStagedFolder);
    const auto is_later = [&](const Checkpoint& checkpoint) { return checkpoint.version >= version; };
    const auto later = std::ranges::find_if(plan_.listing.checkpoints, is_later);
    if (later != plan_.listing.checkpoints.end())
      return Format("put it back from a backup; versions from {} on are read from a checkpoint",
                    later->version);
    if (FindRange(inquiry_.survey.rebuildable, version - 1) == nullptr) return "put it back from a backup";
    return Format("put it back from a backup, or start a new table from version {} with `upriver clone`",
                  version - 1);
  }

  /// Whether a checksum file contradicts the commits only because its writer read a wrong checkpoint.
  bool InheritsFault(Version version) const {
    const auto is_earlier = [&](Version wrong) { return wrong < version; };
    if (std::ranges::none_of(wrong_checkpoints_, is_earlier)) return false;
    try {
      const auto checksum = ReadSoundChecksum(table_.log(), version);
      const FileList seen =
          table_.At(inquiry_.listing, version)->Files(table_.context(), FileDetail::kIdentity);
      return checksum && !checksum->Contradiction(FileTotals::Of(seen));
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      return false;
    }
  }

  /// The first commit of a replay that may have lost lines.
  std::optional<Version> FirstDoubt(const LogSegment& replay) const {
    for (const LogFile& commit : replay.commits) {
      const auto is_its = [&](const Problem& problem) { return problem.version == commit.version; };
      if (std::ranges::any_of(commits_, is_its) && !IsVouchedFor(commit.version)) return commit.version;
      const auto checksum = checksums_.find(commit.version);
      if (checksum != checksums_.end() && checksum->second.flaw == Flaw::kDisputed &&
          !InheritsFault(commit.version))
        return commit.version;
    }
    return std::nullopt;
  }

  /// Why a bad checkpoint must stay as it is, if it must. `others` is the log without it.
  std::optional<std::string> ReasonToLeave(Version version, Flaw flaw, const LogListing& others) const {
    if (flaw == Flaw::kOther) return "it may be sound, but upriver cannot read it";
    const auto replay = FindSegment(others, version);
    if (!replay || !CanRebuild(others, version))
      return "the log before it is gone or damaged, so it cannot be rebuilt; put it back from a backup";
    if (const auto doubt = FirstDoubt(*replay))
      return Format("it would be rebuilt from the commit of version {}, which is in doubt; settle that first",
                    *doubt);
    return std::nullopt;
  }

  /// Checkpoints come oldest first, and a bad one leaves the listing. So each is held against sound ones
  /// only, and a fault that it inherited shows.
  void PlanCheckpoint(const Checkpoint& checkpoint) {
    table_.context().ThrowIfCancelled();
    const std::string& name = checkpoint.parts[0].name;
    // Another checkpoint of this version that has not had its turn is no witness.
    std::set<std::string> unchecked;
    for (const Checkpoint& other : plan_.listing.checkpoints) {
      if (other.version == checkpoint.version && !checked_.contains(other.parts[0].name))
        unchecked.insert(other.parts[0].name);
    }
    checked_.insert(name);
    const auto problems =
        CheckCheckpoint(table_, checkpoint, FindSegment(plan_.listing, checkpoint.version, unchecked), true);
    if (problems.empty()) {
      plan_.newest_checkpoint = checkpoint.version;
      return;
    }
    Problem problem = problems[0];
    for (std::size_t i = 1; i < problems.size(); ++i) problem.text += "; " + problems[i].text;
    LogListing others = plan_.listing;
    std::erase_if(others.checkpoints, [&](const Checkpoint& other) { return other.parts[0].name == name; });

    if (auto reason = ReasonToLeave(checkpoint.version, problem.flaw, others)) {
      Add(Remedy::Left(problem, std::move(*reason)));
    } else if (problem.flaw == Flaw::kDisputed && !IsVouchedFor(checkpoint.version)) {
      Add(Remedy::Lossy(problem, "rewrite it from the commits, though it may hold what one of them has lost",
                        std::nullopt, inquiry_.accepts_any_loss()));
    } else {
      Add(Remedy::Lossless(problem, "rewrite it from the commits"));
    }
    if (plan_.remedies.back().status != Remedy::Status::kPlanned) {
      last_left_checkpoint_ = checkpoint.version;
      // Readers go on using one that they can read.
      if (problem.flaw == Flaw::kDamaged) plan_.listing = std::move(others);
      return;
    }
    plan_.bad_checkpoints.push_back(checkpoint);
    plan_.newest_checkpoint = checkpoint.version;
    plan_.listing = std::move(others);
    if (problem.flaw == Flaw::kDamaged) return;
    if (wrong_checkpoints_.empty() && checkpoint.version < plan_.listing.latest()) {
      plan_.warnings.push_back(
          Format("the commits after version {} may have been made by writers that read its wrong checkpoint",
                 checkpoint.version));
    }
    wrong_checkpoints_.push_back(checkpoint.version);
  }

  void PlanChecksum(Version version, const Problem& problem) {
    const auto is_cause = [&](const Problem& commit) { return commit.version <= version; };
    if (problem.flaw != Flaw::kDisputed || InheritsFault(version)) {
      Add(Remedy::Lossless(problem, "set it aside; a table is whole without it"));
    } else if (std::ranges::any_of(commits_, is_cause) || last_left_checkpoint_ >= version) {
      Add(Remedy::Left(
          problem, "it may show what a commit has lost; if the commits are whole, move it out of the log"));
    } else {
      Add(Remedy::Lossy(problem, "set it aside and trust the commits, though one of them may have lost lines",
                        std::nullopt, inquiry_.accepts_any_loss()));
    }
    if (plan_.remedies.back().status == Remedy::Status::kPlanned) plan_.bad_checksums.push_back(version);
  }

  void PlanPointer() {
    const auto problem = CheckPointer(table_);
    const auto hint = table_.log().CheckpointHint();
    if (!problem) {
      // The checkpoint that it names may go with a torn commit.
      plan_.mends_pointer = !plan_.torn_commits.empty() && hint > plan_.listing.latest();
      return;
    }
    if (!plan_.newest_checkpoint && !CanRebuild(plan_.listing, plan_.listing.latest())) {
      Add(Remedy::Left(*problem,
                       "the log has no sound checkpoint, and needs one; put it back from a backup"));
      return;
    }
    plan_.mends_pointer = true;
    Add(Remedy::Lossless(*problem,
                         plan_.newest_checkpoint
                             ? Format("point it at the checkpoint of version {}", *plan_.newest_checkpoint)
                             : "set it aside; the log has no checkpoint to point at"));
    if (hint && *hint > inquiry_.listing.latest()) {
      plan_.warnings.push_back(
          Format("{} names version {}, but the log ends at {}; later commits may have been lost",
                 kPointerName, *hint, inquiry_.listing.latest()));
    }
  }

  const RepairInquiry& inquiry_;
  const TableHandle& table_;
  RepairPlan& plan_;
  std::vector<Problem> commits_;
  std::map<Version, Problem> checksums_;
  std::set<std::string> checked_;           ///< The first parts of the checkpoints that have had their turn.
  std::vector<Version> wrong_checkpoints_;  ///< Those to be rewritten that a writer could have read.
  std::optional<Version> last_left_checkpoint_;
};

}  // namespace

void PlanLogRepair(const RepairInquiry& inquiry, RepairPlan& plan) { LogRepairPlanner(inquiry, plan).Plan(); }

}  // namespace upriver
