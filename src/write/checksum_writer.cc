#include "write/checksum_writer.h"

#include <unordered_map>

#include "base/text.h"
#include "log/version_checksum.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "write/transaction.h"

namespace upriver {
namespace {

/// Up to this many files, counting them costs about as much as finding out whether it could be avoided.
constexpr std::int64_t kFewFilesToCount = 1000;
/// Spark's bounds on the optional lists, which keep the file small.
constexpr std::size_t kMostListedTransactions = 100;
constexpr std::size_t kMostListedDomains = 10;

/// The version's checksum, if its totals are worth carrying on and it belongs to the commit that is there
/// now.
std::optional<VersionChecksum> ChecksumToCarry(const TableHandle& table, Version version) {
  auto checksum = ReadSoundChecksum(table.log(), version);
  if (!checksum || checksum->totals.files <= kFewFilesToCount || !checksum->txn_id) return std::nullopt;
  const auto commit = table.log().FetchCommit(version);
  if (!commit || commit->find(JsonString(*checksum->txn_id)) == std::string::npos) return std::nullopt;
  return checksum;
}

/// The checksum of a state, less the files on which the commit after it has the last word.
VersionChecksum ChecksumOfUntouched(const TableHandle& table, const TableState& state,
                                    const Actions& commit) {
  KeySet touched(commit.adds.size() + commit.removes.size());
  for (const auto* files : {&commit.adds, &commit.removes}) {
    for (const DataFile& file : *files) touched.Insert(FileKey(file), true);
  }
  const auto is_untouched = [&](const FileColumns& chunk, std::int64_t row) {
    std::string scratch;
    return !touched.Contains(chunk.key(row, scratch));
  };
  const FileList files = state.Files(table.context(), FileDetail::kIdentity);
  return {.totals = FileTotals::Of(files.Where(table.context().threads(), is_untouched)),
          .counts_deletion_vectors = true,
          .transactions = state.Transactions(table.context()),
          .domains = state.Domains(table.context())};
}

/// What the commit's own adds, transactions and domains are to be added to.
VersionChecksum BaseChecksum(const TableHandle& table, const LandedCommit& commit) {
  if (commit.version == 0) {
    VersionChecksum empty{.counts_deletion_vectors = true};
    empty.transactions.emplace();
    empty.domains.emplace();
    return empty;
  }
  if (commit.may_carry_totals) {
    if (auto previous = ChecksumToCarry(table, commit.version - 1)) return std::move(*previous);
  }
  const StatePtr before = commit.before ? commit.before : table.At(commit.version - 1);
  return ChecksumOfUntouched(table, *before, commit.actions);
}

VersionChecksum ChecksumAfter(const TableHandle& table, const LandedCommit& commit) {
  VersionChecksum checksum = BaseChecksum(table, commit);
  std::unordered_map<std::string, FileTotals> added;
  for (const DataFile& file : commit.actions.adds) added[FileKey(file)] = FileTotals::Of(file);
  for (const auto& [key, totals] : added) checksum.totals += totals;
  checksum.FollowRecords(commit.actions);
  checksum.txn_id = commit.txn_id;
  checksum.in_commit_timestamp = commit.in_commit_timestamp;
  checksum.protocol = commit.actions.protocol.value_or(commit.definition.protocol());
  checksum.metadata = commit.actions.metadata.value_or(commit.definition.metadata());

  if (!Supports(*checksum.protocol, "deletionVectors")) checksum.counts_deletion_vectors = false;
  // Where transactions expire, which of them are live depends on when one asks.
  if (checksum.metadata->properties.contains(kBatchRetention) ||
      (checksum.transactions && checksum.transactions->size() > kMostListedTransactions)) {
    checksum.transactions.reset();
  }
  if (checksum.domains && checksum.domains->size() > kMostListedDomains) checksum.domains.reset();
  return checksum;
}

}  // namespace

void WriteChecksum(const TableHandle& table, const LandedCommit& commit) {
  const std::string location = ChecksumLocation(table.log(), commit.version);
  const VersionChecksum checksum = ChecksumAfter(table, commit);
  if (table.store().PutIfAbsent(location, ChecksumJson(checksum))) return;

  // Whoever deletes the last commit by hand leaves its checksum, from which Spark would now read this
  // version. The protocol forbids replacing the file, but a table is whole without it.
  const auto found = ReadSoundChecksum(table.log(), commit.version);
  if (!found) return;
  if (found->txn_id.value_or(commit.txn_id) == commit.txn_id && !found->Contradiction(checksum.totals))
    return;
  table.store().Delete({location});
  table.context().Warn(Format("deleted {}, which described an earlier commit of that version", location));
}

}  // namespace upriver
