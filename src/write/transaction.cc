#include "write/transaction.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "write/checkpoint_writer.h"
#include "write/commit_stamps.h"
#include "write/conflicts.h"
#include "write/log_cleanup.h"

namespace upriver {
namespace {

/// Turning row tracking on promises an id for every row, so files that have none are added again.
void BackfillRowIds(const TableState& read, Actions& actions) {
  std::set<std::string> removed;
  for (const DataFile& file : actions.removes) removed.insert(FileKey(file));
  read.Files(FileDetail::kEverything).ForEach([&](DataFile file) {
    if (file.base_row_id || removed.contains(FileKey(file))) return;
    file.data_change = false;
    actions.adds.push_back(std::move(file));
  });
}

}  // namespace

Transaction::Transaction(DeltaLog log, StatePtr read)
    : log_(std::move(log)),
      read_(std::move(read)),
      definition_(read_ ? read_->shared_definition() : nullptr) {
  log_.context().RequireWritable("change " + log_.root());
  if (read_) RequireWritable(definition_->protocol(), log_.root());
}

void Transaction::Define(DefinitionPtr definition) {
  RequireWritable(definition->protocol(), log_.root());
  definition_ = std::move(definition);
}

std::vector<DataFile> Transaction::ReadFiles(const Predicate& predicate) {
  if (!read_) return {};
  read_predicates_.push_back(predicate);
  std::vector<DataFile> files = read_->Files(FileDetail::kEverything, predicate).ToVector();
  for (const DataFile& file : files) read_paths_.insert(PathKey(file));
  return files;
}

std::optional<std::int64_t> Transaction::ReadBatch(const std::string& app_id) {
  read_apps_.insert(app_id);
  if (!read_) return std::nullopt;
  const auto transactions = read_->Transactions();
  const auto found = transactions.find(app_id);
  return found != transactions.end() ? std::optional(found->second.version) : std::nullopt;
}

void Transaction::Remove(DataFile file, bool data_change) {
  file.time = log_.context().now();
  file.data_change = data_change;
  actions_.removes.push_back(std::move(file));
}

void Transaction::SetBatch(const std::string& app_id, std::int64_t batch) {
  actions_.transactions.push_back({app_id, batch, log_.context().now()});
}

void Transaction::ReplaceState() {
  ForbidRetry();
  ReadWholeTable();
  replaces_state_ = true;
}

void Transaction::RequireRemovable() const {
  if (read_ && !replaces_state_ && IsEnabled(read_->definition().properties(), kAppendOnly) &&
      IsEnabled(definition_->properties(), kAppendOnly, true)) {
    throw Error(ErrorCode::kConstraint,
                Format("cannot change or remove rows of {}: it is append-only", log_.root()),
                Format("to allow it, set the table property {} to false", kAppendOnly));
  }
}

/// If log cleanup has passed the version read, the next version's name may be free again, and a commit under
/// it would never be seen.
void Transaction::RequireUnbrokenLog() const {
  if (!read_ || log_.store().Stat(log_.CommitLocation(read_->version()))) return;
  const LogListing listing = log_.List(ListDetail::kNames, read_->version());
  if (!listing.empty() && listing.latest() == read_->version()) return;
  throw Error(ErrorCode::kConflict,
              Format("cannot commit to {}: version {}, which this change read, has left the log", log_.root(),
                     read_->version()),
              "nothing was committed; run it again if it is still wanted");
}

bool Transaction::Redefines() const {
  return !read_ || read_->definition().metadata() != definition_->metadata() ||
         read_->definition().protocol() != definition_->protocol();
}

bool Transaction::is_empty() const {
  return actions_.adds.empty() && actions_.removes.empty() && actions_.transactions.empty() &&
         actions_.domains.empty() && !Redefines();
}

bool Transaction::IsBlindAppend() const {
  return actions_.removes.empty() && actions_.change_files.empty() && read_predicates_.empty() &&
         !read_whole_table_;
}

std::string Transaction::Isolation() const {
  const bool only_files = !Redefines() && !(actions_.adds.empty() && actions_.removes.empty());
  if (only_files && std::ranges::none_of(actions_.adds, &DataFile::data_change) &&
      std::ranges::none_of(actions_.removes, &DataFile::data_change)) {
    return "SnapshotIsolation";
  }
  const bool relaxed =
      Lower(PropertyOr(definition_->properties(), kIsolationLevel, "")) == "writeserializable";
  return relaxed ? "WriteSerializable" : "Serializable";
}

std::string Transaction::CommitInfoJson(const Operation& operation,
                                        std::optional<Time> in_commit_timestamp) const {
  const Context& context = log_.context();
  JsonObject metrics;
  for (const auto& [name, value] : operation.metrics) metrics.Add(name, std::to_string(value));
  JsonObject info;
  info.Add("inCommitTimestamp", in_commit_timestamp)
      .Add("timestamp", in_commit_timestamp.value_or(context.now()))
      .Add("userName", Context::user())
      .Add("operation", operation.name)
      .Add("operationParameters", operation.parameters)
      .Add("readVersion", read_ ? std::optional(read_->version()) : std::nullopt)
      .Add("isolationLevel", Isolation())
      .Add("isBlindAppend", IsBlindAppend())
      .Add("operationMetrics", metrics);
  if (!context.options().message.empty()) info.Add("userMetadata", context.options().message);
  if (definition_->preserves_row_ids())
    info.Add("tags", JsonObject().Add("delta.rowTracking.preserved", "true"));
  // The random id makes the commit's bytes unique, by which it is recognised after a lost reply.
  info.Add("engineInfo", Format("upriver/{}", LibraryVersion())).Add("txnId", RandomUuid());
  return JsonObject().Add("commitInfo", info).str() + '\n';
}

Version Transaction::Commit(const Operation& operation) {
  if (std::ranges::any_of(actions_.removes, &DataFile::data_change)) RequireRemovable();
  const TableDefinition* before = read_ ? &read_->definition() : nullptr;
  const bool writes_all = before == nullptr || replaces_state_;
  if (writes_all || before->protocol() != definition_->protocol())
    actions_.protocol = definition_->protocol();
  if (writes_all || before->metadata() != definition_->metadata())
    actions_.metadata = definition_->metadata();
  if (before != nullptr && definition_->preserves_row_ids() && !before->preserves_row_ids()) {
    ReadWholeTable();
    BackfillRowIds(*read_, actions_);
  }

  CommitStamps stamps(log_, read_, definition_);
  RequireUnbrokenLog();
  for (Version version = read_ ? read_->version() + 1 : 0;;) {
    std::optional<Actions> copy;
    Actions& stamped = may_retry_ ? copy.emplace(actions_) : actions_;
    const auto time = stamps.Stamp(version, stamped);
    const std::string text = CommitInfoJson(operation, time) + ActionsJson(stamped, log_.context().threads());
    log_.context().ThrowIfCancelled();
    if (PublishOnce(log_.store(), log_.CommitLocation(version), text)) {
      AfterCommit(version);
      return version;
    }
    do {
      const Actions winner = log_.ReadCommit(version);
      ConflictCheck(*this, version, winner).Run();
      stamps.Follow(version, winner);
    } while (log_.store().Stat(log_.CommitLocation(++version)));
  }
}

void Transaction::AfterCommit(Version version) const {
  constexpr std::int64_t kDefaultInterval = 10;
  const auto interval =
      NumberProperty(definition_->properties(), kCheckpointInterval).value_or(kDefaultInterval);
  if (version == 0 || interval <= 0 || version % interval != 0) return;
  // The commit stands whatever happens here, so its caller must not be told that it failed.
  try {
    const StatePtr state = TableState::Load(log_, version);
    WriteCheckpoint(*state);
    if (!replaces_state_ && state->is_latest()) CleanLog(*state);
  } catch (const std::exception& error) {
    log_.context().Warn(
        Format("version {} is committed, but its checkpoint or log cleanup did not finish: {}", version,
               error.what()));
  }
}

}  // namespace upriver
