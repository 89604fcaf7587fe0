#pragma once

#include <optional>
#include <vector>

#include "compare/change_result.h"
#include "table/timeline.h"

namespace upriver {

/// What to do about commits for which the table recorded no change data feed.
enum class MissingFeed {
  kDerive,  ///< Compare each one's files, and say so.
  kRefuse,  ///< As Spark's `table_changes` does.
};

/// Where the changed rows of one commit are.
struct CommitChanges {
  enum class Kind {
    kChangeFiles,  ///< `rows.after` holds change files, whose rows name their own type.
    kAsTheyStand,  ///< The earlier side's rows are deletes, and the later side's inserts.
    kToCompare,    ///< Both sides may hold rows that were merely copied.
  };

  Version version = 0;
  Time timestamp;
  Kind kind = Kind::kAsTheyStand;
  RowCandidates rows;

  /// Made when needed, as it holds several copies of the schema and a plan may hold many commits.
  Comparison InColumnsOf(const TableDefinition& columns) const {
    return {rows, {*rows.before.definition, columns}, {*rows.after.definition, columns}};
  }
};

/// The rows of a commit that needs no comparing.
std::vector<Source::Part> PartsOf(const TableHandle& table, const ChangeResult& result,
                                  CommitChanges::Kind kind, Comparison comparison,
                                  const ChangeResult::Stamp& stamp);

/// Decides, from the log and deletion vectors alone, what a read of the change feed consists of. All that can
/// be known to fail about a commit fails when it is planned.
class ChangesPlan {
 public:
  ChangesPlan(TableHandle table, const ChangesOptions& options, MissingFeed missing_feed);

  /// It gives the columns of the result.
  const TableDefinition& definition() const { return *definition_; }
  /// Whether every commit of the range has been planned. A followed range without an end never is.
  bool is_complete() const { return next_ > last_ && first_.empty(); }
  /// The commits of the range that exist by now and were not given before, less those that changed no row.
  std::vector<CommitChanges> Next();

 private:
  void ResolveRange(const ChangesOptions& options);
  void ChooseDefinition();
  std::vector<CommitChanges> Advance();
  void WidenFor(const std::vector<Commit>& commits);
  void CheckFeed(const std::vector<Commit>& commits);
  void CheckColumns(const Commit& commit);
  void RequireFilesOf(const std::vector<Commit>& commits) const;
  CommitChanges Plan(Commit commit);

  TableHandle table_;
  MissingFeed missing_feed_;
  bool has_key_;
  bool follows_;
  std::optional<Timeline> timeline_;  ///< Set while it is fresh.
  Version next_ = 0;
  Version last_ = 0;
  DefinitionPtr definition_;
  Version definition_version_ = 0;
  DefinitionPtr checked_;  ///< The last one that `CheckColumns` saw.
  std::optional<CommitWalk> walk_;
  /// The commits that existed at the start, which are planned at once, as they settle the columns.
  std::vector<CommitChanges> first_;
  bool has_begun_ = false;
  /// Of the commit before `next_`, which tells a followed table from a new one in its place.
  std::optional<std::string> last_digest_;
  bool has_said_derived_ = false;
};

}  // namespace upriver
