#include "ops/keep/archive.h"

#include <arrow/type.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "base/result_builder.h"
#include "base/status.h"
#include "base/text.h"
#include "ops/keep/archive_plan.h"
#include "retention/bring_back.h"
#include "storage/places.h"
#include "table/reference.h"
#include "table/sha256.h"

namespace upriver {
namespace {

struct ArchiveOutcome {
  Version first_version = 0;
  Version last_version = 0;
  CopiedCounts copied;
  std::string digest;
};

/// A vacuum of the outer one, by another engine, would delete the inner one's files.
void RequireApart(const std::string& table, const std::string& destination) {
  if (!OneHoldsTheOther(table, destination)) return;
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot archive {} to {}: one lies inside the other", table, destination),
              "choose a place outside the table's folder");
}

/// False if another run got in first.
bool TryToArchive(const TableHandle& table, ArchiveEditor& editor, const ArchiveOptions& options,
                  Cluster* cluster, CopiedCounts& copied) {
  const Context& context = table.context();
  const std::string& destination = editor.archive().root();
  const ArchivePlan plan = PlanArchive(table, destination, editor.ledger(), options);
  if (!Apply(table, plan, editor, cluster, copied)) return false;
  if (!plan.gaps.empty()) {
    context.Warn(
        Format("{} lost versions since the last run, so the archive has a gap: {}; run it more often than "
               "the table is vacuumed",
               table.root(), FormatRanges(plan.gaps)));
  }
  const auto named = options.at ? std::optional(std::get<Version>(options.at->value)) : std::nullopt;
  if (named) RecopyLostFiles(table, editor, *named, copied);
  return !options.keep || ReleaseOldVersions(table, editor, context.now() - *options.keep, named);
}

ArchiveOutcome ArchiveTable(const TableHandle& table, const std::string& destination, ArchiveOptions options,
                            Cluster* cluster, bool& is_new) {
  RequireApart(table.root(), destination);
  if (options.at) options.at = ResolveVersion(table, *options.at);
  const TableHandle archive = table.Sibling(destination).Afresh(Reach::kInPlace);
  CopiedCounts copied;
  for (int losses = 0;;) {
    ArchiveEditor editor(archive);
    is_new = editor.ledger().number == 0;
    try {
      if (!TryToArchive(table, editor, options, cluster, copied)) continue;
    } catch (const Error& error) {
      // A vacuum or a log cleanup may take a file from under the run, and a new plan goes round it.
      constexpr int kMostLosses = 2;
      const bool is_loss =
          error.code() == ErrorCode::kNotFound || error.code() == ErrorCode::kVersionUnavailable;
      if (!is_loss || ++losses > kMostLosses) throw;
      continue;
    }
    RecordArchiveOrWarn(table, destination);
    const Ledger& ledger = editor.ledger();
    return {ledger.versions.begin()->first, ledger.versions.rbegin()->first, copied, ledger.digest};
  }
}

/// As a warehouse lays out its tables: `orders` of the database `silver` is in `silver.db/orders`.
std::string WarehousePath(const std::string& label) {
  const std::vector<std::string> parts = Split(label, '.');
  const std::string& database = parts[parts.size() - 2];
  return database == "default" ? parts.back() : Format("{}.db/{}", database, parts.back());
}

/// The deepest folder that holds all the tables.
std::string CommonFolder(const TableGroup& tables) {
  std::string folder(ParentOf(tables.table(0).root()));
  for (std::size_t i = 1; i < tables.size(); ++i) {
    while (!folder.empty() && !tables.table(i).root().starts_with(JoinLocation(folder, "")))
      folder = std::string(ParentOf(folder));
  }
  return JoinLocation(folder, "");
}

std::set<std::string> RootsOf(const TableGroup& tables) {
  std::set<std::string> roots;
  for (std::size_t i = 0; i < tables.size(); ++i) roots.insert(tables.table(i).root());
  return roots;
}

/// Runs the archiving of a group, once or again and again.
class ArchiveRunner {
 public:
  ArchiveRunner(TableGroup tables, std::string destination, ArchiveOptions options,
                TableGroup::OnError on_error, Cluster* cluster)
      : tables_(std::move(tables)),
        destination_(std::move(destination)),
        options_(std::move(options)),
        on_error_(std::move(on_error)),
        cluster_(cluster) {}

  /// Null if the digest is the one that the run before gave.
  Stream Run() {
    outcomes_.clear();
    const std::string digest =
        tables_.is_pattern() ? RunSet() : RunOne(tables_.table(0), destination_).digest;
    if (std::exchange(has_made_one_, false)) {
      tables_.context().Warn(
          Format("upriver refuses to change or vacuum an archive, but other engines will not; give "
                 "them only the right to read {}",
                 destination_));
      tables_.context().Note(
          "keep the digest somewhere else; `upriver verify --digest` then proves the archive unchanged");
    }
    if (std::exchange(last_digest_, digest) == digest) return nullptr;
    std::vector<Stream> results(tables_.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto found = outcomes_.find(tables_.table(i).root());
      if (found == outcomes_.end()) continue;
      const ArchiveOutcome& outcome = found->second;
      ResultBuilder row(
          {arrow::field("first_version", arrow::int64()), arrow::field("last_version", arrow::int64()),
           arrow::field("files_copied", arrow::int64()), arrow::field("bytes_copied", arrow::int64()),
           arrow::field("digest", arrow::utf8())});
      row.Add(
          {outcome.first_version, outcome.last_version, outcome.copied.files, outcome.copied.bytes, digest});
      results[i] = row.Finish();
    }
    return tables_.Join(results);
  }

  /// Waits for a run that changes the archive. A store that is down for a while does not end the wait.
  Stream Follow() {
    constexpr auto kTick = std::chrono::milliseconds(25);
    const int ticks = IsRemote(destination_) || IsRemote(tables_.table(0).root()) ? 200 : 10;
    while (true) {
      for (int tick = 0; tick < ticks; ++tick) {
        tables_.context().ThrowIfCancelled();
        std::this_thread::sleep_for(kTick);
      }
      try {
        // Asking a catalog for its tables costs more than looking at each of them.
        constexpr int kLooksPerMatch = 4;
        if (++looks_ % kLooksPerMatch == 0) MatchAgain();
        if (Stream rows = Run()) return rows;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kStorage && error.code() != ErrorCode::kCommitUnknown) throw;
        tables_.context().Warn(Format("{}; still trying", error.what()));
      }
    }
  }

 private:
  /// Takes up the tables that have come to match the pattern. If none matches any more, the old ones stay, so
  /// that the next run says what became of them.
  void MatchAgain() {
    try {
      // A new group would repeat its notices, so the look that finds no change is silent.
      const TableGroup seen = tables_.For({.on_notice = [](Severity, const std::string&) {}}).MatchedAgain();
      if (seen.size() > 0 && RootsOf(seen) != RootsOf(tables_)) tables_ = tables_.MatchedAgain();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
    }
  }

  ArchiveOutcome RunOne(const TableHandle& table, const std::string& destination) {
    bool is_new = false;
    ArchiveOutcome outcome = ArchiveTable(table, destination, options_, cluster_, is_new);
    const std::lock_guard lock(mutex_);
    has_made_one_ = has_made_one_ || is_new;
    outcomes_[table.root()] = outcome;
    return outcome;
  }

  /// By each table's location. One that is in the set already stays where it is.
  std::map<std::string, std::string> MemberPaths(const ArchiveSet& set) const {
    std::map<std::string, std::string> paths;
    for (const auto& [path, member] : set.members) paths.emplace(member.source, path);
    const std::string common = CommonFolder(tables_);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const TableHandle& table = tables_.table(i);
      paths.emplace(table.root(),
                    table.name ? WarehousePath(tables_.label(i)) : table.root().substr(common.size()));
    }
    std::map<std::string, std::size_t> takers;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const auto [first, is_free] = takers.emplace(paths.at(tables_.table(i).root()), i);
      if (is_free || IsSamePlace(tables_.table(first->second).root(), tables_.table(i).root())) continue;
      throw Error(
          ErrorCode::kInvalidArgument,
          Format("cannot archive both {} and {} to {}: a warehouse has one catalog, so both would be {}",
                 tables_.label(first->second), tables_.label(i), destination_, first->first),
          "archive each catalog to a folder of its own");
    }
    return paths;
  }

  /// Gives the digest of the set, which also covers the tables that earlier runs put in the folder.
  std::string RunSet() {
    std::vector<Error> failures;
    const auto note_failure = [&](const Error& error) { failures.push_back(error); };
    if (tables_.size() == 0) tables_.Read({}, note_failure);
    if (!failures.empty()) throw Error(failures[0]);
    Store& store = tables_.table(0).store();
    if (tables_.table(0).Sibling(destination_).Afresh(Reach::kInPlace).log().Exists()) {
      throw Error(ErrorCode::kAlreadyExists,
                  Format("cannot archive a set of tables to {}: it is a table", destination_),
                  "choose a folder that is to hold one archive for each table");
    }
    const auto paths = MemberPaths(ReadArchiveSet(store, destination_).value_or(ArchiveSet()));
    tables_.Read(
        [&](const TableHandle& table) {
          RunOne(table, JoinLocation(destination_, paths.at(table.root())));
          return NoResult();
        },
        note_failure);

    const ArchiveSet before = ReadArchiveSet(store, destination_).value_or(ArchiveSet());
    ArchiveSet set = before;
    for (const auto& [source, outcome] : outcomes_) set.members[paths.at(source)] = {source, outcome.digest};
    const std::string text = ArchiveSetJson(set);
    std::string digest = Sha256Of(text);
    if (text != ArchiveSetJson(before)) {
      store.Put(ArchiveSetLocation(destination_, digest), text);
      store.Put(ArchiveSetLocation(destination_), text);
    }
    Report(failures);
    return digest;
  }

  /// A table that goes on failing while the set is followed is reported once.
  void Report(const std::vector<Error>& failures) {
    if (failures.empty()) return;
    std::vector<std::string> lines;
    for (const Error& error : failures) {
      lines.emplace_back(error.what());
      if (on_error_ && !outcomes_.empty() && reported_.insert(error.what()).second) on_error_(error);
    }
    if (!on_error_ || outcomes_.empty())
      throw Error(failures[0].code(), Join(lines, "\n"), failures[0].hint());
  }

  TableGroup tables_;
  std::string destination_;
  ArchiveOptions options_;
  TableGroup::OnError on_error_;
  Cluster* cluster_;  ///< Null where this process copies the files.
  std::int64_t looks_ = 0;
  std::string last_digest_;
  std::set<std::string> reported_;

  std::mutex mutex_;
  std::map<std::string, ArchiveOutcome> outcomes_;  ///< Of this run, by the table's location.
  bool has_made_one_ = false;
};

Stream ArchiveGroup(const TableGroup& tables, const std::string& destination, const ArchiveOptions& options,
                    const TableGroup::OnError& on_error, Cluster* cluster) {
  tables.context().RequireWritable("archive a table");
  if (options.keep && *options.keep < Duration::zero())
    throw Error(ErrorCode::kInvalidArgument, "the time to keep versions cannot be negative");
  if (options.at && options.follow) {
    throw Error(ErrorCode::kInvalidArgument, "an archive of one version has nothing to follow",
                "leave out either the version or the following");
  }
  ArchiveOptions fixed = options;
  if (options.at) fixed.at = tables.OneInstant(*options.at);
  const auto runner =
      std::make_shared<ArchiveRunner>(tables, NormalizeLocation(destination), fixed, on_error, cluster);
  Stream first = runner->Run();
  if (!options.follow) return first;
  const ArrowSchemaPtr schema = first->schema();
  return Concatenate(
      schema, [runner, first]() mutable { return first ? std::exchange(first, nullptr) : runner->Follow(); });
}

}  // namespace

Stream Archive(const TableGroup& tables, const std::string& destination, const ArchiveOptions& options,
               const TableGroup::OnError& on_error) {
  return ArchiveGroup(tables, destination, options, on_error, nullptr);
}

Stream ArchiveOnCluster(Cluster& cluster, const TableHandle& table, const std::string& destination,
                        const ArchiveOptions& options) {
  return ArchiveGroup(TableGroup(table), destination, {.at = options.at, .keep = options.keep}, {}, &cluster);
}

}  // namespace upriver
