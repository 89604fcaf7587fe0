#include "table/commit_review.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "log/commit_metrics.h"
#include "log/replay.h"
#include "log/version_checksum.h"
#include "protocol/file_key.h"

namespace upriver {
namespace {

/// A commit and its checksum file, each absent if it is missing or damaged.
struct CommitWithChecksum {
  Version version = 0;
  std::optional<Actions> actions;
  std::optional<VersionChecksum> checksum;
  std::optional<std::string> checksum_fault;  ///< One that shows without replaying the log.
};

CommitWithChecksum ReadWithChecksum(const TableHandle& table, const LogFile& listed, bool has_checksum) {
  const Version version = listed.version;
  CommitWithChecksum commit{version};
  try {
    if (has_checksum) commit.checksum = ReadChecksum(table.log(), version);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    commit.checksum_fault = error.what();
  }
  try {
    std::string text = table.log().ReadText(listed.object);
    const auto holds = [&](std::string_view word) {
      return text.find(JsonString(word)) != std::string::npos;
    };
    if (commit.checksum && commit.checksum->txn_id && holds("txnId") && !holds(*commit.checksum->txn_id)) {
      commit.checksum_fault = "it was written for another commit of this version";
      commit.checksum.reset();
    }
    commit.actions = WithoutOverridden(ParseActions(std::move(text), table.log().CommitLocation(version)));
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
  }
  return commit;
}

/// What the commits add up to so far, in the terms of a checksum.
class RunningTable {
 public:
  RunningTable() {
    sum_.transactions.emplace();
    sum_.domains.emplace();
  }

  RunningTable(const Context& context, const TableState& state)
      : sum_{.protocol = state.definition().protocol(),
             .metadata = state.definition().metadata(),
             .transactions = state.Transactions(context),
             .domains = state.Domains(context)} {
    state.Files(context, FileDetail::kIdentity).ForEach([&](const DataFile& file) {
      Count(file, files_.by_key[FileKey(file)]);
    });
  }

  void Apply(const Actions& commit) {
    files_.Apply(
        commit, [&](const DataFile&, const FileTotals& live) { sum_.totals -= live; },
        [&](const DataFile& file, FileTotals& live, bool) { Count(file, live); });
    if (commit.protocol) sum_.protocol = commit.protocol;
    if (commit.metadata) sum_.metadata = commit.metadata;
    sum_.FollowRecords(commit);
  }

  /// Whether the file is also in the table with another deletion vector, or none.
  bool HoldsTwice(const DataFile& file) const {
    // The keys of one path sort together: the path alone, then the path, a NUL and each vector.
    const std::string path = PathKey(file);
    return std::distance(files_.by_key.lower_bound(path), files_.by_key.lower_bound(path + '\1')) > 1;
  }

  std::optional<std::string> Contradiction(const VersionChecksum& checksum) const {
    if (auto text = checksum.Contradiction(sum_.totals)) return text;
    const auto differs = [](std::string_view part) {
      return Format("the log and its checksum file differ in {}", part);
    };
    if (checksum.protocol && checksum.protocol != sum_.protocol) return differs("its protocol");
    if (checksum.metadata && !HasMetadata(*checksum.metadata)) return differs("its schema or properties");
    if (checksum.domains && checksum.domains != sum_.domains) return differs("its metadata domains");
    if (!checksum.transactions) return std::nullopt;
    // The log may remember a batch that had expired for the checksum's writer, but not the other way round.
    for (const auto& [id, app] : *checksum.transactions) {
      const auto logged = sum_.transactions->find(id);
      if (logged == sum_.transactions->end() || logged->second.version != app.version)
        return differs(Format("the last batch of '{}'", id));
    }
    return std::nullopt;
  }

  /// Null if the log lacks a part of it, or we cannot parse it.
  DefinitionPtr Definition() const {
    if (!sum_.protocol || !sum_.metadata) return nullptr;
    try {
      return std::make_shared<TableDefinition>(*sum_.protocol, *sum_.metadata);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      return nullptr;
    }
  }

 private:
  void Count(const DataFile& file, FileTotals& live) {
    sum_.totals -= live;
    live = FileTotals::Of(file);
    sum_.totals += live;
  }

  bool HasMetadata(const Metadata& other) const {
    return sum_.metadata && sum_.metadata->id == other.id &&
           sum_.metadata->schema_json == other.schema_json &&
           sum_.metadata->partition_columns == other.partition_columns &&
           sum_.metadata->properties == other.properties;
  }

  VersionChecksum sum_;
  LiveFiles<FileTotals, std::map> files_;
};

/// Takes the commits in order of version.
class CommitReviewer {
 public:
  CommitReviewer(const TableHandle& table, const LogListing& listing) : table_(table), listing_(listing) {
    for (const Checkpoint& checkpoint : listing.checkpoints) checkpoints_.insert(checkpoint.version);
  }

  void Visit(const CommitWithChecksum& commit) {
    Follow(commit);
    if (commit.checksum_fault)
      review.problems.push_back(BlameChecksum(commit.version, *commit.checksum_fault, Flaw::kWrong));
    if (!commit.actions) return;
    for (const DataFile& file : commit.actions->change_files)
      review.change_files.emplace_back(commit.version, file);
    const std::string location = table_.log().CommitLocation(commit.version);
    if (auto shortfall = FindShortfall(*commit.actions)) {
      review.problems.push_back({"log", commit.version, location, std::move(*shortfall), Flaw::kCutShort});
    } else if (auto text = FindSecondAdd(*commit.actions)) {
      review.problems.push_back({"log", commit.version, location, std::move(*text)});
    }
    if (!running_ || !commit.checksum) return;

    // A lost action puts every later checksum at odds with the log too, so only the first is reported.
    const auto contradiction = running_->Contradiction(*commit.checksum);
    if (contradiction) {
      std::vector<Problem>& problems = is_contradicted_ ? review.repeated_problems : review.problems;
      problems.push_back(BlameChecksum(commit.version, *contradiction, Flaw::kDisputed));
    } else {
      review.confirmed_versions.insert(commit.version);
    }
    is_contradicted_ = contradiction.has_value();
  }

  CommitReview review;

 private:
  /// Brings `running_` to this version: by the commit, or after a break in the log from the next checkpoint.
  void Follow(const CommitWithChecksum& commit) {
    const Version version = commit.version;
    const bool continues = running_ && commit.actions && version == next_;
    next_ = version + 1;
    if (continues) {
      running_->Apply(*commit.actions);
      if (!commit.actions->protocol && !commit.actions->metadata) return;
    } else {
      running_.reset();
      is_contradicted_ = false;
      try {
        if (checkpoints_.contains(version) || checkpoints_.contains(version - 1))
          running_.emplace(table_.context(), *table_.At(listing_, version));
      } catch (const Error& error) {
        if (!IsUnreadable(error)) throw;
      }
    }
    review.definitions[version] = running_ ? running_->Definition() : nullptr;
  }

  std::optional<std::string> FindSecondAdd(const Actions& commit) const {
    if (!running_) return std::nullopt;
    for (const DataFile& file : commit.adds) {
      if (running_->HoldsTwice(file))
        return Format("it adds {} again with another deletion vector, and lacks the remove action",
                      file.path);
    }
    return std::nullopt;
  }

  Problem BlameChecksum(Version version, const std::string& text, Flaw flaw) const {
    return {"checksum", version, ChecksumLocation(table_.log(), version), text, flaw};
  }

  const TableHandle& table_;
  const LogListing& listing_;
  std::set<Version> checkpoints_;
  std::optional<RunningTable> running_ = RunningTable();
  Version next_ = 0;
  bool is_contradicted_ = false;
};

}  // namespace

DefinitionPtr CommitReview::DefinitionAt(Version version) const {
  const auto later = definitions.upper_bound(version);
  return later == definitions.begin() ? nullptr : std::prev(later)->second;
}

CommitReview ReviewCommits(const TableHandle& table, const LogListing& listing) {
  std::set<Version> checksums;
  for (const LogFile& file : listing.others) {
    if (file.object.name.ends_with(".crc")) checksums.insert(file.version);
  }
  constexpr std::size_t kWindow = 256;
  CommitReviewer reviewer(table, listing);
  ProgressMeter progress(table.context(), "checking commits", std::ssize(listing.commits));
  for (std::size_t start = 0; start < listing.commits.size(); start += kWindow) {
    std::vector<CommitWithChecksum> window(std::min(kWindow, listing.commits.size() - start));
    ParallelFor(window.size(), table.io_threads(), [&](std::size_t i) {
      const Version version = listing.commits[start + i].version;
      window[i] = ReadWithChecksum(table, listing.commits[start + i], checksums.contains(version));
      progress.Advance();
    });
    for (const CommitWithChecksum& commit : window) reviewer.Visit(commit);
  }
  return std::move(reviewer.review);
}

}  // namespace upriver
