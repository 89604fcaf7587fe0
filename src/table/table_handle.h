#pragma once

#include <memory>
#include <optional>
#include <string>

#include "table/shared_table.h"

namespace upriver {

class Engine;

/// What every operation is given: a table, and the call that is working on it. Cheap to copy. The table never
/// keeps a handle, so a call's cancellation and notices end with the call's own results.
class TableHandle {
 public:
  /// A table of which nothing has been read yet. Only work that runs SQL needs the engine, and only a
  /// catalog-managed table has a catalog.
  TableHandle(ContextPtr context, StorePtr store, const std::string& root,
              std::shared_ptr<Engine> engine = nullptr, ManagingCatalogPtr catalog = nullptr);

  /// The same table, for another call.
  TableHandle For(ContextPtr context) const;
  /// Another table in the same store, for the same call.
  TableHandle Sibling(const std::string& root) const { return Another(store_, root); }
  /// The same table, with nothing remembered, through another store.
  TableHandle Through(StorePtr store) const { return Another(std::move(store), root()); }
  /// The same table with nothing remembered, for a check of what the store really holds.
  TableHandle Afresh() const { return Afresh(table_->reach()); }
  TableHandle Afresh(Reach reach) const;
  /// The same table for a dry run. A change does all its work and makes all its checks, also in read-only
  /// mode, but its files are thrown away and its commit is not made.
  TableHandle Rehearsal() const;
  bool is_rehearsal() const { return is_rehearsal_; }

  const Context& context() const { return *context_; }
  const ContextPtr& shared_context() const { return context_; }
  const std::shared_ptr<Engine>& engine() const { return engine_; }
  const std::string& root() const { return log().root(); }
  const CommitLog& log() const { return *table_->log(); }
  const CommitLogPtr& shared_log() const { return table_->log(); }
  const DataFiles& files() const { return table_->files(); }
  const ArchiveLink& archive() const { return table_->archive(); }
  /// For our own files beside the table, and for whatever lists or deletes its folder.
  Store& store() const { return *store_; }
  /// `CommitLog::Publish`, which a rehearsal must not call: the catalog would forget commits that were not
  /// copied.
  void PublishCommits() const;
  int io_threads() const { return IoThreads(*context_, root()); }

  // Each throws unless upriver can read the version.
  StatePtr Latest() const { return table_->Load(*context_, std::nullopt); }
  /// Null where there is no table.
  StatePtr LatestIfExists() const;
  StatePtr At(Version version) const { return table_->Load(*context_, version); }
  StatePtr At(const LogListing& listing, Version version) const {
    return table_->Load(*context_, listing, version);
  }
  /// As far as the table knows without asking again.
  bool IsLatest(const TableState& state) const { return state.version() >= table_->latest_seen(); }

  /// Set for a table named with a suffix such as `@v3`, which only reads accept.
  std::optional<Ref> pinned;
  /// Its full name, if a catalog found it.
  std::optional<std::string> name;

 private:
  TableHandle Another(StorePtr store, const std::string& root) const;

  ContextPtr context_;
  StorePtr store_;
  std::shared_ptr<Engine> engine_;
  /// A sibling keeps it too, so that a branch can find its way back to its table.
  ManagingCatalogPtr catalog_;
  std::shared_ptr<SharedTable> table_;
  bool is_rehearsal_ = false;
};

/// The version that either the table's `@` suffix or `given` names, or else the latest. Both is an error.
Ref OneRef(const TableHandle& table, const Ref& given);
/// Gives the table back, or throws if it was named with an `@` suffix, where only the table itself makes
/// sense.
const TableHandle& RequireUnpinned(const TableHandle& table);
void RequireUnpinned(TableHandle&& table) = delete;

}  // namespace upriver
