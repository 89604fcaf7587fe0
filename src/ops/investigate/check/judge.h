#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ops/investigate/check/wording.h"

namespace upriver::anomaly {

struct Verdict {
  std::vector<Finding> findings;
  bool lacks_history = false;  ///< It changed rows, and too few earlier commits are of its kind.
};

/// A version, and the sentence of a finding on it.
using FindingId = std::pair<Version, std::string>;

/// Learns a table's habits from its commits, oldest first, and holds each against those before it.
class CommitJudge {
 public:
  explicit CommitJudge(Zone zone) : zone_(std::move(zone)) {}

  /// From here on a new writer is no finding, as on a branch, where others are expected to work.
  void WelcomeWriters() { welcomes_writers_ = true; }
  Verdict Judge(const Profile& commit);
  /// Whether rows have stopped coming, after the commits so far.
  std::optional<Finding> JudgeSilence(Time now) const;
  /// A table's first morning looks like a flood. These are the findings on counts of the first week that the
  /// commits since have shown to be the table's rhythm.
  std::set<FindingId> Withdrawn();

 private:
  using Series = std::deque<Observation>;
  struct Kind {
    std::size_t commits = 0;
    std::map<Subject, Series> series;
    std::set<Subject> last_reported;
  };
  struct Reach {
    double widest = 0;  ///< The largest share of the table that a commit touched without being reported.
    int reported = 0;
  };
  struct EarlyCount {
    FindingId finding;
    Observation count;
    const Series* series = nullptr;
  };
  using Deviations = std::vector<std::pair<Subject, Deviation>>;

  Observation Observe(const Profile& commit, const Measure& measure) const;
  std::optional<Deviation> Learn(const Subject& subject, Observation now, Series& series) const;
  bool MayRepair(const Profile& commit, const Kind& kind, const Subject& subject) const;
  Deviations JudgeAgainstOtherKinds(const Profile& commit) const;
  std::optional<Finding> JudgeReach(const Profile& commit);
  void JudgeDefinition(const Profile& commit, std::vector<Finding>& findings);
  std::optional<Finding> JudgeWriter(const Profile& commit) const;
  void NoteIfEarly(const Profile& commit, const Subject& subject, const Deviation& deviation);
  void Reconsider(double until_day);

  Zone zone_;
  std::map<std::string, Kind> kinds_;
  double commits_ = 0;
  std::size_t data_commits_ = 0;
  double rows_so_far_ = 0;
  std::deque<double> days_;          ///< When the last commits that changed rows were made.
  std::set<Subject> last_reported_;  ///< By the last commit that changed rows.
  std::optional<double> last_finding_;
  std::map<std::string, Reach> reaches_;  ///< By kind.
  std::set<std::string> writers_;
  bool welcomes_writers_ = false;
  DefinitionPtr before_last_change_;
  std::map<std::string, int> setting_changes_;
  std::deque<EarlyCount> early_counts_;
  std::set<FindingId> withdrawn_;
};

}  // namespace upriver::anomaly
