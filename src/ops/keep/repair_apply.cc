#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "integrity/check_files.h"
#include "ops/keep/repair_plan.h"
#include "protocol/file_key.h"
#include "retention/guards.h"
#include "table/side_files.h"
#include "write/checkpoint_writer.h"
#include "write/log_keeper.h"
#include "write/transaction.h"

namespace upriver {
namespace {

[[noreturn]] void ThrowOvertaken(const TableHandle& table, const std::string& cause) {
  throw Error(ErrorCode::kConflict, Format("cannot finish the repair of {}: {}", table.root(), cause),
              "the steps made so far stand; run it again");
}

/// The pointer may describe the old checkpoint's size and parts, so it changes too. It goes first, because a
/// checkpoint that is still bad after a failure is what makes the next repair come back here.
void RewriteCheckpoint(const TableHandle& table, const RepairPlan& plan, const Checkpoint& bad,
                       LogKeeper& keeper) {
  const EncodedCheckpoint encoded = EncodeCheckpoint(table, *table.At(plan.listing, bad.version));
  const std::string name = ClassicCheckpointName(bad.version);
  if (table.log().CheckpointHint() == bad.version) keeper.Replace(kPointerName, encoded.pointer);
  keeper.Replace(name, encoded.bytes);
  // Sidecars stay, as other checkpoints may share them.
  for (const ObjectInfo& part : bad.parts) {
    if (part.name != name) keeper.SetAside(part.name);
  }
}

void MendPointer(const TableHandle& table, const RepairPlan& plan, LogKeeper& keeper) {
  if (!plan.newest_checkpoint) return keeper.SetAside(kPointerName);
  const EncodedCheckpoint encoded = EncodeCheckpoint(table, *table.At(plan.listing, *plan.newest_checkpoint));
  const std::string name = ClassicCheckpointName(*plan.newest_checkpoint);
  if (!table.store().Stat(table.log().Locate(name))) keeper.Replace(name, encoded.bytes);
  keeper.Replace(kPointerName, encoded.pointer);
}

/// No store deletes on a condition. Of two repairs that both saw a torn commit, the slower could therefore
/// delete the good commit that has taken its place. So each leaves a marker first, and gives way if it sees
/// another.
class TornCommitClaim {
 public:
  explicit TornCommitClaim(const TableHandle& table)
      : table_(table), marker_(WriteSideFile(table, kKind, {})) {}
  TornCommitClaim(const TornCommitClaim&) = delete;
  TornCommitClaim& operator=(const TornCommitClaim&) = delete;

  ~TornCommitClaim() {
    try {
      DeleteSideFile(table_, marker_);
    } catch (const std::exception&) {
      return;  // The marker lapses.
    }
  }

  void RequireAlone() const {
    for (const SideFile& other : ReadSideFiles(table_, kKind)) {
      if (other.name == marker_ || other.modified + kTornCommitAge <= table_.context().now()) continue;
      throw Error(ErrorCode::kConflict,
                  Format("cannot set aside the torn commit of {}: another repair is doing so", table_.root()),
                  Format("if that one has died, try again after {}",
                         FormatTime(other.modified + kTornCommitAge, table_.context().zone())));
    }
  }

 private:
  static constexpr const char* kKind = "torn";

  const TableHandle& table_;
  std::string marker_;
};

/// Gives the files of its version and later.
LogListing RequireStillTorn(const TableHandle& table, const TornCommit& torn) {
  const Version version = torn.file.version;
  LogListing listing = table.log().List(ListDetail::kTimes, version);
  const LogFile* commit = listing.FindCommit(version);
  if (commit == nullptr || commit->object.modified != torn.file.object.modified ||
      table.log().FetchCommit(version) != torn.text) {
    ThrowOvertaken(table, Format("the commit of version {} has changed meanwhile", version));
  }
  if (listing.latest() != version) ThrowOvertaken(table, Format("a commit has followed version {}", version));
  return listing;
}

/// The commit goes last. From then on its version is free, and the other files could be a new writer's.
void SetAsideTornCommit(const TableHandle& table, const TornCommit& torn, LogKeeper& keeper) {
  const TornCommitClaim claim(table);
  claim.RequireAlone();
  const LogListing listing = RequireStillTorn(table, torn);
  keeper.Keep(torn.file.object.name);
  for (const LogFile& other : listing.others) {
    if (other.version == torn.file.version) keeper.SetAside(other.object.name);
  }
  for (const Checkpoint& checkpoint : listing.checkpoints) {
    for (const ObjectInfo& part : checkpoint.parts) keeper.SetAside(part.name);
  }
  RequireStillTorn(table, torn);
  keeper.SetAside(torn.file.object.name);
  table.context().Note(Format(
      "set aside version {0}; the next commit will be version {0} again, so restart any job that has read "
      "the torn one, and run its writer's change again",
      torn.file.version));
}

/// Planning takes long, so the table may have moved on. That matters only if it touched these files.
StatePtr LatestAsPlanned(const TableHandle& table, const RepairPlan& plan,
                         const std::vector<DataFile>& leaving, const std::vector<DataFile>& joining) {
  StatePtr latest = table.Latest();
  if (latest->definition().metadata() != plan.latest->definition().metadata() ||
      latest->definition().protocol() != plan.latest->definition().protocol()) {
    ThrowOvertaken(table, "its schema, properties or protocol have changed meanwhile");
  }
  std::map<std::string, std::string> live;
  latest->Files(table.context(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
    live.emplace(PathKey(file), FileKey(file));
  });
  for (const DataFile& file : leaving) {
    const auto entry = live.extract(PathKey(file));
    if (!entry || entry.mapped() != FileKey(file))
      ThrowOvertaken(table, Format("another commit has changed {} meanwhile", file.path));
  }
  for (const DataFile& file : joining) {
    if (live.contains(PathKey(file)))
      ThrowOvertaken(table, Format("another commit has added {} meanwhile", file.path));
  }
  return latest;
}

std::vector<std::optional<Problem>> CheckAgain(const TableHandle& table, const std::vector<DataFile>& files,
                                               const StatePtr& reading_rows_of) {
  std::vector<NeededFile> needed(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    needed[i].file = files[i];
    if (!reading_rows_of) continue;
    needed[i].version = reading_rows_of->version();
    needed[i].definition = reading_rows_of->shared_definition();
  }
  return CheckFiles(table, needed, reading_rows_of != nullptr);
}

/// Checks that the old files are there, and that no vacuum can take them before the transaction commits.
void RequireRevivable(Transaction& transaction, const std::vector<DataFile>& files) {
  const TableHandle& table = transaction.table();
  RequireNoVacuum(table, *transaction.read(), "undo the compaction");
  for (const auto& problem : CheckAgain(table, files, nullptr)) {
    if (problem) ThrowOvertaken(table, Format("{} has been lost meanwhile", problem->location));
  }
  transaction.ForbidRetry();
  transaction.ReadWholeTable();
}

/// The rows stay the same, so this changes no data: streams and the change feed pass over it.
void CommitCompactionUndo(const TableHandle& table, const RepairPlan& plan) {
  const CompactionUndo& undo = plan.undo;
  const StatePtr latest = LatestAsPlanned(table, plan, undo.removed, undo.revived);
  Transaction transaction(table, latest);
  RequireRevivable(transaction, undo.revived);
  for (const DataFile& file : undo.removed) transaction.Remove(file, false);
  for (DataFile file : undo.revived) {
    file.data_change = false;
    transaction.Add(std::move(file));
  }
  std::vector<std::string> versions;
  versions.reserve(undo.versions.size());
  for (const Version version : undo.versions) versions.push_back(std::to_string(version));
  Operation operation{"REPAIR"};
  operation.parameters.Add("undoneCompactions", "[" + Join(versions, ",") + "]");
  operation.metrics = {{"numRemovedFiles", std::ssize(undo.removed)},
                       {"numRestoredFiles", std::ssize(undo.revived)}};
  const Version version = transaction.Commit(operation);
  table.context().Note(Format("version {} puts back {} in place of {}, and loses no row", version,
                              Plural(std::ssize(undo.revived), "older file"),
                              Plural(std::ssize(undo.removed), "compacted file")));
}

/// To Parquet's reader, a disk that fails in the middle of a file looks like damage. Here it throws kStorage.
void RequireFetchable(const TableHandle& table, const std::string& location) {
  constexpr std::int64_t kPieceBytes = 8 << 20;
  const auto file = table.store().Open(location, std::nullopt);
  const std::int64_t size_bytes = Unwrap(file->GetSize(), "read " + location, ErrorCode::kStorage);
  for (std::int64_t offset = 0; offset < size_bytes; offset += kPieceBytes) {
    table.context().ThrowIfCancelled();
    Check(file->ReadAt(offset, std::min(kPieceBytes, size_bytes - offset)).status(), "read " + location,
          ErrorCode::kStorage);
  }
}

void CommitFsck(const TableHandle& table, const RepairPlan& plan) {
  const StatePtr latest = LatestAsPlanned(table, plan, plan.lost_files, plan.remains);
  const auto problems = CheckAgain(table, plan.lost_files, latest);
  Transaction transaction(table, latest);
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const std::optional<Problem>& problem = problems[i];
    if (!problem || (problem->flaw != Flaw::kMissing && problem->flaw != Flaw::kDamaged))
      ThrowOvertaken(table, Format("{} has been put back meanwhile", plan.lost_files[i].path));
    if (problem->flaw == Flaw::kDamaged && problem->kind == std::string_view("file"))
      RequireFetchable(table, problem->location);
    transaction.Remove(plan.lost_files[i]);
  }
  if (!plan.remains.empty()) RequireRevivable(transaction, plan.remains);
  for (DataFile file : plan.remains) {
    file.data_change = true;
    transaction.Add(std::move(file));
  }
  const Version version =
      transaction.Commit({.name = "FSCK", .metrics = {{"numRemovedFiles", std::ssize(plan.lost_files)}}});
  table.context().Note(
      Format("version {} takes {} out of the log; if the loss is made good, restore version {}", version,
             Plural(std::ssize(plan.lost_files), "file"), version - 1));
}

}  // namespace

void Apply(const TableHandle& table, const RepairPlan& plan) {
  table.context().RequireWritable("repair " + table.root());
  LogKeeper keeper(table);
  // A checksum file is known to have inherited a fault only while the wrong checkpoint is there, so it goes
  // first.
  for (const Version version : plan.bad_checksums) keeper.SetAside(VersionPrefix(version) + ".crc");
  for (const Checkpoint& checkpoint : plan.bad_checkpoints)
    RewriteCheckpoint(table, plan, checkpoint, keeper);
  if (plan.mends_pointer) MendPointer(table, plan, keeper);
  for (const TornCommit& torn : plan.torn_commits) SetAsideTornCommit(table, torn, keeper);
  if (!keeper.folder().empty()) table.context().Note("the old log files are kept in " + keeper.folder());
  if (!plan.undo.removed.empty()) CommitCompactionUndo(table, plan);
  if (!plan.lost_files.empty()) CommitFsck(table, plan);
}

}  // namespace upriver
