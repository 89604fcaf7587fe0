#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "integrity/compaction_undo.h"
#include "integrity/torn_commit.h"
#include "ops/keep/repair.h"
#include "retention/survey.h"
#include "table/commit_review.h"
#include "table/problem.h"

namespace upriver {

/// A problem, and what a repair does about it.
struct Remedy {
  enum class Status {
    kPlanned,
    kNeedsConsent,  ///< It would be planned if its loss, or that of a step before it, were accepted.
    kLeft,
  };

  static Remedy Lossless(Problem problem, std::string action);
  static Remedy Lossy(Problem problem, std::string action, std::optional<std::int64_t> rows_lost,
                      bool is_accepted);
  /// `advice` says why, and what the user can do.
  static Remedy Left(Problem problem, std::string advice);

  Problem problem;
  Status status = Status::kLeft;
  std::string action;
  std::optional<std::int64_t> rows_lost;  ///< Nothing if it cannot be known.
};

/// What a repair will do. Each step is planned on the table as the steps before it will leave it.
struct RepairPlan {
  std::vector<Remedy> remedies;
  /// The log without its torn commits and bad checkpoints. Every version is rebuilt from this.
  LogListing listing;
  /// The last version of `listing`, or null if that cannot be read.
  StatePtr latest;
  /// Set if a torn commit stays, under which no repair can be committed.
  std::optional<Remedy::Status> blocked;

  // The steps, in their order.
  std::vector<Version> bad_checksums;
  std::vector<Checkpoint> bad_checkpoints;
  bool mends_pointer = false;
  std::optional<Version> newest_checkpoint;  ///< For the pointer. Without one, the pointer is set aside.
  std::vector<TornCommit> torn_commits;      ///< Newest first.
  CompactionUndo undo;
  std::vector<DataFile> lost_files;
  std::vector<DataFile> remains;  ///< Older files that hold some of their rows, and come back.

  /// For the user, whether or not the plan is applied.
  std::vector<std::string> warnings;
};

/// What the planning of a repair starts from.
struct RepairInquiry {
  const TableHandle& table;
  const RepairOptions& options;
  RepairScope scope;
  const LogListing& listing;  ///< As it is in the store.
  const LogSurvey& survey;
  const CommitReview& review;

  bool accepts_any_loss() const { return options.accept_loss && scope == RepairScope::kEverything; }
};

/// Writes nothing. Throws if there is something to mend, and the table's features or its list of users forbid
/// it.
RepairPlan PlanRepair(const TableHandle& table, const RepairOptions& options, RepairScope scope);
/// The two halves of `PlanRepair`, in their order.
void PlanLogRepair(const RepairInquiry& inquiry, RepairPlan& plan);
void PlanFileRepair(const RepairInquiry& inquiry, const TableState& checked, RepairPlan& plan);

/// Every step leaves a table that is no worse, so after a failure a new plan finishes the work.
void Apply(const TableHandle& table, const RepairPlan& plan);

}  // namespace upriver
