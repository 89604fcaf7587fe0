#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "protocol/json_object.h"
#include "table/table_handle.h"

namespace upriver {

/// How long a table remembers an application's last batch. Without it, for ever.
inline const std::string kBatchRetention = "delta.setTransactionRetentionDuration";

using Metrics = std::vector<std::pair<std::string, std::int64_t>>;

struct LandedCommit;

/// What history shows of a commit, in Spark's words. Lists and maps among the parameters go as JSON inside a
/// string: `parameters.Add("partitionBy", ListJson(names))`.
struct Operation {
  std::string name;
  JsonObject parameters;
  Metrics metrics;
};

/// The one way to change a table: collects actions and what was read to make them, then commits atomically.
/// New data files must be durable before `Commit`. Not thread-safe.
class Transaction {
 public:
  /// A change to `read`, which should be the latest version; or, if that is null, the table's creation.
  /// Refuses in read-only mode, and tables with features that we cannot write.
  Transaction(TableHandle table, StatePtr read);

  const TableHandle& table() const { return table_; }
  const StatePtr& read() const { return read_; }
  /// As the commit will leave it.
  const DefinitionPtr& definition() const { return definition_; }
  /// The commit will hold whichever of the protocol and metadata differ from those read. What the table's
  /// catalog requires is added.
  void Define(DefinitionPtr definition);
  /// The properties as the user typed them. A protocol that they ask for by name is not warned of.
  void NoteTypedProperties(Properties typed);

  /// Records that the change depends on the rows matching `predicate`, and gives the files that may hold one.
  std::vector<DataFile> ReadFiles(const Predicate& predicate = {});
  /// Records that the change depends on all of the table.
  void ReadWholeTable() { read_whole_table_ = true; }
  /// The last batch that an application committed, unless that has expired. A commit by the application
  /// meanwhile becomes a conflict.
  std::optional<std::int64_t> ReadBatch(const std::string& app_id);

  void Add(DataFile file) { actions_.adds.push_back(std::move(file)); }
  /// Takes the file as its add describes it, with `FileDetail::kEverything`.
  void Remove(DataFile file, bool data_change = true);
  /// Throws on an append-only table. `Commit` checks too; this lets UPDATE and DELETE fail before any work.
  void RequireRemovable() const;
  void AddChangeFile(DataFile file) { actions_.change_files.push_back(std::move(file)); }
  void SetDomain(Domain domain) { actions_.domains.push_back(std::move(domain)); }
  void SetBatch(const std::string& app_id, std::int64_t batch);
  const Actions& actions() const { return actions_; }
  /// Whether a commit would change nothing. Spark makes no version for such DML.
  bool is_empty() const;

  /// For a commit that brings back old files: any other commit is a conflict, so that no vacuum can start
  /// between the check that the files exist and the commit.
  void ForbidRetry() { may_retry_ = false; }
  /// For RESTORE and CLONE, as in Spark: no retry, protocol and metadata always written, and
  /// `delta.appendOnly` not enforced.
  void ReplaceState();

  /// Throws kConflict if a commit that has landed since the version read stands in the way. For a caller that
  /// wants to know before it commits another table.
  void RequireCommittable() const;
  /// Commits, retrying past commits that do not conflict. Throws kConflict naming the winner if nothing was
  /// committed, and kCommitUnknown if it cannot tell. The checksum file, the manifests and at the table's
  /// interval a checkpoint follow; if one of them fails, the commit stands with a warning.
  Version Commit(const Operation& operation);

 private:
  friend class ConflictCheck;

  void RequireUnbrokenLog() const;
  bool Redefines() const;
  bool IsBlindAppend() const;
  std::string Isolation() const;
  void CompleteActions();
  std::string CommitInfoJson(const Operation& operation, const std::string& txn_id,
                             std::optional<Time> in_commit_timestamp) const;
  bool IsCheckpointDue(Version version) const;
  void AfterCommit(const Operation& operation, const LandedCommit& commit) const;
  void KeepManifests() const;

  TableHandle table_;
  StatePtr read_;
  DefinitionPtr definition_;
  Properties typed_properties_;
  Actions actions_;
  std::vector<Predicate> read_predicates_;
  std::set<std::string> read_paths_;
  std::set<std::string> read_apps_;
  bool read_whole_table_ = false;
  bool may_retry_ = true;
  bool replaces_state_ = false;
};

}  // namespace upriver
