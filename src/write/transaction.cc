#include "write/transaction.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "protocol/limits.h"
#include "retention/bring_back.h"
#include "retention/deleters.h"
#include "retention/guards.h"
#include "retention/log_cleanup.h"
#include "table/archived_log.h"
#include "table/branch_record.h"
#include "write/catalog_rules.h"
#include "write/checkpoint_writer.h"
#include "write/checksum_writer.h"
#include "write/commit_stamps.h"
#include "write/conflicts.h"
#include "write/iceberg_rules.h"
#include "write/manifests.h"
#include "write/protocol_warning.h"
#include "write/write_gate.h"

namespace upriver {
namespace {

/// Turning row tracking on promises an id for every row, so files that have none are added again.
void BackfillRowIds(const Context& context, const TableState& read, Actions& actions) {
  std::set<std::string> removed;
  for (const DataFile& file : actions.removes) removed.insert(FileKey(file));
  read.Files(context, FileDetail::kEverything).ForEach([&](DataFile file) {
    if (file.base_row_id || removed.contains(FileKey(file))) return;
    file.data_change = false;
    actions.adds.push_back(std::move(file));
  });
}

/// Refuses a line that would make the log one that we, or other engines, call damaged.
void RequireReadableLine(const TableHandle& table, std::string_view line, std::string_view what) {
  if (std::cmp_greater(line.size(), kMaxActionBytes)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot commit to {}: {} takes {}, and the limit for one action of the log is {}",
                       table.root(), what, FormatBytes(std::ssize(line)), FormatBytes(kMaxActionBytes)),
                "nothing was committed; make it shorter");
  }
  if (!simdjson::validate_utf8(line.data(), line.size())) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot commit to {}: {} is not UTF-8", table.root(), what),
                "nothing was committed; convert it to UTF-8");
  }
}

/// What the user knows a line of a commit by.
std::string_view ContentOfLine(std::string_view line) {
  if (line.starts_with(R"({"commitInfo")"))
    return "the description of the commit, with its message and conditions,";
  if (line.starts_with(R"({"metaData")")) return "the table's schema, with its comments and properties,";
  if (line.starts_with(R"({"txn")")) return "the application id";
  if (line.starts_with(R"({"domainMetadata")")) return "a metadata domain";
  return "the entry of a file, with its partition values and statistics,";
}

void RequireReadableCommit(const TableHandle& table, std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    RequireReadableLine(table, line, ContentOfLine(line));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

void RequireReadableVectors(const TableHandle& table, const std::vector<DataFile>& files) {
  for (const DataFile& file : files) {
    if (!file.deletion_vector || file.deletion_vector->size_bytes <= kMaxDeletionVectorBytes) continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot commit to {}: the deletion vector of {} is larger than the limit of {}",
                       table.root(), file.path, FormatBytes(kMaxDeletionVectorBytes)),
                Format("nothing was committed; set {} to false to rewrite the file", kEnableDeletionVectors));
  }
}

bool AddTheSameFile(const Actions& ours, const Actions& theirs) {
  std::set<std::string> paths;
  for (const DataFile& file : ours.adds) paths.insert(PathKey(file));
  return std::ranges::any_of(theirs.adds,
                             [&](const DataFile& file) { return paths.contains(PathKey(file)); });
}

/// Whoever repairs a table is in the middle of an incident, and may need any old version next. The end of a
/// vacuum counts, because `vacuum --unlock` commits one to clear the way for a repair. So does a merge,
/// because a branch is where a repair is tried.
bool IsRepair(const Operation& operation) {
  return operation.name == "RESTORE" || operation.name == "REVERT" || operation.name == "CLONE" ||
         operation.name == "REPAIR" || operation.name == "FSCK" || operation.name == kVacuumEnd ||
         operation.name == kMergeOperation;
}

}  // namespace

Transaction::Transaction(TableHandle table, StatePtr read)
    : table_(std::move(table)),
      read_(std::move(read)),
      definition_(read_ ? read_->shared_definition() : nullptr) {
  table_.context().RequireWritable("change " + table_.root());
  RequireNotArchive(table_, "change");
  if (read_ && table_.archive().has_found_any() && UsesArchive(read_->segment())) {
    throw Error(
        ErrorCode::kCorrupt,
        Format("cannot change {}: only its archive has the log files of the latest version", table_.root()),
        "`upriver repair` brings them back");
  }
  if (read_) RequireChangeable(table_, definition_->protocol());
  // `Commit` checks all that it writes, but these two can be refused before any work is done.
  RequireReadableLine(table_, JsonString(table_.context().options().message), "the message");
  RequireReadableLine(table_, JsonString(Context::user()), "the user's name");
}

void Transaction::NoteTypedProperties(Properties typed) {
  RequireCatalogAccepts(table_, typed);
  typed_properties_ = std::move(typed);
}

void Transaction::Define(DefinitionPtr definition) {
  definition = WithCatalogRequirements(table_, read_ ? &read_->definition() : nullptr, std::move(definition));
  RequireChangeable(table_, definition->protocol());
  if (read_) RequireIcebergPartitioning(read_->definition(), *definition, "keep its partition columns");
  definition_ = std::move(definition);
}

std::vector<DataFile> Transaction::ReadFiles(const Predicate& predicate) {
  if (!read_) return {};
  read_predicates_.push_back(predicate);
  std::vector<DataFile> files = read_->Files(table_.context(), FileDetail::kEverything, predicate).ToVector();
  for (const DataFile& file : files) read_paths_.insert(PathKey(file));
  return files;
}

std::optional<std::int64_t> Transaction::ReadBatch(const std::string& app_id) {
  read_apps_.insert(app_id);
  if (!read_) return std::nullopt;
  const auto transactions = read_->Transactions(table_.context());
  const auto found = transactions.find(app_id);
  if (found == transactions.end()) return std::nullopt;
  const AppTransaction& last = found->second;
  // As in Spark, a batch with no time expires as soon as the table has a retention.
  const auto retention = ParseInterval(PropertyOr(read_->definition().properties(), kBatchRetention, ""));
  if (!retention || last.last_updated > table_.context().now() - *retention) return last.version;
  table_.context().Note(Format("batch {} of '{}' is older than {}, so it holds back no batch", last.version,
                               app_id, kBatchRetention));
  return std::nullopt;
}

void Transaction::Remove(DataFile file, bool data_change) {
  file.time = table_.context().now();
  file.data_change = data_change;
  actions_.removes.push_back(std::move(file));
}

void Transaction::SetBatch(const std::string& app_id, std::int64_t batch) {
  actions_.transactions.push_back({app_id, batch, table_.context().now()});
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
                Format("cannot change or remove rows of {}: it is append-only", table_.root()),
                Format("to allow it, set the table property {} to false", kAppendOnly));
  }
}

/// If log cleanup has passed the version read, the next version's name may be free again, and a commit under
/// it would never be seen.
void Transaction::RequireUnbrokenLog() const {
  if (!read_ || table_.log().StatCommit(read_->version())) return;
  const LogListing listing = table_.log().ListInPlace(ListDetail::kNames, read_->version());
  if (!listing.empty() && listing.latest() == read_->version()) return;
  throw Error(ErrorCode::kConflict,
              Format("cannot commit to {}: version {}, which this change read, has left the log",
                     table_.root(), read_->version()),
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

std::string Transaction::CommitInfoJson(const Operation& operation, const std::string& txn_id,
                                        std::optional<Time> in_commit_timestamp) const {
  const Context& context = table_.context();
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
  info.Add("engineInfo", Format("upriver/{}", LibraryVersion())).Add("txnId", txn_id);
  return JsonObject().Add("commitInfo", info).str() + '\n';
}

/// Adds the actions that follow from the new definition.
void Transaction::CompleteActions() {
  const TableDefinition* before = read_ ? &read_->definition() : nullptr;
  const bool writes_all = before == nullptr || replaces_state_;
  if (writes_all || before->protocol() != definition_->protocol())
    actions_.protocol = definition_->protocol();
  if (writes_all || before->metadata() != definition_->metadata())
    actions_.metadata = definition_->metadata();
  if (before != nullptr && definition_->preserves_row_ids() && !before->preserves_row_ids()) {
    ReadWholeTable();
    BackfillRowIds(table_.context(), *read_, actions_);
  }
  CompleteIcebergFiles(table_, *definition_, actions_.adds);
  if (!is_empty()) WarnOfStaleFormats(table_, before, *definition_);
}

void Transaction::RequireCommittable() const {
  for (Version version = read_ ? read_->version() + 1 : 0; table_.log().StatCommit(version); ++version) {
    const Actions winner = table_.log().ReadCommit(version);
    ConflictCheck(*this, version, winner).Run();
  }
}

Version Transaction::Commit(const Operation& operation) {
  if (std::ranges::any_of(actions_.removes, &DataFile::data_change)) RequireRemovable();
  CompleteActions();
  RequireReadableVectors(table_, actions_.adds);
  // A restore brings back the properties of its version, so no change of them could lift a refusal.
  if (!replaces_state_ || operation.name != "RESTORE")
    RequireManifestsPossible(table_, read_.get(), *definition_, actions_);

  // The random id makes the commit's bytes unique, by which it is recognised after a lost reply.
  const std::string txn_id = RandomUuid();
  bool adds_only_new_files = IsBlindAppend();
  CommitStamps stamps(table_, read_, definition_);
  RequireUnbrokenLog();
  // No commit may name a file that only the archive has. A rehearsal has thrown its new files away.
  if (!table_.is_rehearsal()) BringBack(table_, actions_.adds);
  for (Version version = read_ ? read_->version() + 1 : 0;;) {
    std::optional<Actions> copy;
    Actions& stamped = may_retry_ ? copy.emplace(actions_) : actions_;
    const auto time = stamps.Stamp(version, stamped);
    const std::string text =
        CommitInfoJson(operation, txn_id, time) + ActionsJson(stamped, table_.context().threads());
    RequireReadableCommit(table_, text);
    table_.context().ThrowIfCancelled();
    if (table_.is_rehearsal()) return version;
    const NewCommit commit{version, text, stamped, time, read_ ? &read_->definition() : nullptr};
    if (table_.log().Commit(commit) == CommitOutcome::kLanded) {
      AfterCommit(operation, {.version = version,
                              .txn_id = txn_id,
                              .in_commit_timestamp = time,
                              .actions = stamped,
                              .definition = *definition_,
                              .before = read_ && read_->version() == version - 1 ? read_ : nullptr,
                              .may_carry_totals = adds_only_new_files && !IsCheckpointDue(version)});
      return version;
    }
    do {
      const Actions winner = table_.log().ReadCommit(version);
      ConflictCheck(*this, version, winner).Run();
      stamps.Follow(version, winner);
      // A cluster may commit the same tasks' files twice.
      if (adds_only_new_files && AddTheSameFile(actions_, winner)) adds_only_new_files = false;
    } while (table_.log().StatCommit(++version));
  }
}

bool Transaction::IsCheckpointDue(Version version) const {
  constexpr std::int64_t kDefaultInterval = 10;
  const auto interval =
      NumberProperty(definition_->properties(), kCheckpointInterval).value_or(kDefaultInterval);
  return version > 0 && interval > 0 && version % interval == 0;
}

void Transaction::AfterCommit(const Operation& operation, const LandedCommit& commit) const {
  const Context& context = table_.context();
  // The commit stands whatever happens here, so its caller must not be told that it failed.
  const auto attempt = [&](std::string_view failure, const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      context.Warn(Format("version {} is committed, but {}: {}", commit.version, failure, error.what()));
    }
  };
  if (read_) {
    const auto rise =
        DescribeProtocolRise(read_->definition().protocol(), definition_->protocol(), typed_properties_);
    if (rise) context.Warn(Format("version {} of {} {}", commit.version, table_.root(), *rise));
  }
  attempt("only its catalog knows it until the next commit publishes it", [&] { table_.PublishCommits(); });
  attempt("its checksum file was not written", [&] { WriteChecksum(table_, commit); });
  attempt("its symlink manifests are out of date until `upriver checkpoint` writes them",
          [&] { KeepManifests(); });
  if (!IsCheckpointDue(commit.version)) return;
  attempt("its checkpoint or log cleanup did not finish", [&] {
    const StatePtr state = table_.At(commit.version);
    WriteCheckpoint(table_, *state);
    if (!IsRepair(operation) && table_.IsLatest(*state)) CleanLog(table_, *state);
  });
}

void Transaction::KeepManifests() const {
  const bool kept_them = read_ && KeepsManifests(read_->definition());
  const bool keeps_them = KeepsManifests(*definition_);
  if (!kept_them && !keeps_them) return;
  const bool changes_files = !actions_.adds.empty() || !actions_.removes.empty();
  if (!keeps_them) {
    // A restore to before they were turned on must not leave their readers with the rows that it undid.
    if (!changes_files) return;
    WriteAllManifests(table_);
    table_.context().Warn(Format("{} is no longer set on {}, so later commits will not update its manifests",
                                 kEnableManifests, table_.root()));
  } else if (!kept_them || replaces_state_ ||
             read_->definition().metadata().partition_columns != definition_->metadata().partition_columns) {
    WriteAllManifests(table_);
  } else if (changes_files) {
    WriteManifestsAfter(table_, *definition_, actions_);
  }
}

}  // namespace upriver
