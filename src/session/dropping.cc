#include "session/dropping.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "base/text.h"
#include "ops/change/drop_table.h"
#include "protocol/properties.h"
#include "retention/guards.h"
#include "retention/pins.h"
#include "storage/local_folders.h"
#include "storage/places.h"
#include "table/tags.h"

namespace upriver {
namespace {

using DropClaim = DroppedTables::Claim;

/// The tags that dropped shallow clones hold on this table. They hold back its vacuum, but not its drop.
std::set<std::string> TagsOfDroppedClones(const TableSession& session, const TableHandle& table) {
  std::set<std::string> names;
  if (TagNames(table).empty()) return names;
  const DroppedTables store(session);
  for (const DroppedTable& dropped : store.List()) {
    const auto location = dropped.record.is_managed ? store.Locate(dropped) : std::nullopt;
    if (!location) continue;
    for (const HeldTag& held : HeldTags(store.At(*location))) names.insert(held.name);
  }
  return names;
}

/// The tags of a shallow clone that are not on their sources, which may have been dropped.
std::vector<HeldTag> MissingTags(const TableHandle& clone) {
  std::vector<HeldTag> tags = HeldTags(clone);
  std::erase_if(tags, [&](const HeldTag& held) {
    try {
      return clone.store().Stat(TagLocation(clone.Sibling(held.source), held.name)).has_value();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDenied) throw;
      return true;
    }
  });
  return tags;
}

/// Also from a source that is itself dropped, and so in a hidden folder.
void ReleaseAllTags(const TableSession& session, const TableHandle& clone) {
  const DroppedTables store(session);
  for (const HeldTag& held : MissingTags(clone)) {
    for (const DroppedTable& dropped : store.List()) {
      if (IsSamePlace(dropped.record.location, held.source) &&
          store.Locate(dropped) == dropped.HiddenFolder())
        clone.store().Delete({TagLocation(store.At(dropped.HiddenFolder()), held.name)});
    }
  }
  ReleaseTags(clone, true);
}

Version LastVersionInLog(const TableHandle& table) {
  try {
    return table.log().ListTable(ListDetail::kNames).latest();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt) throw;
    return -1;
  }
}

/// A table whose retention cannot be read gets Delta's default. So does an external one, of which only the
/// name is kept.
Time ExpiryOf(const TableHandle& table, bool is_managed, Time now) {
  constexpr Duration kLongest = std::chrono::years(1000);
  const StatePtr latest = is_managed ? LatestIfReadable(table) : nullptr;
  const auto own = latest ? Retention(latest->definition().properties(), kFileRetention) : std::nullopt;
  return now + std::min(own.value_or(*Retention({}, kFileRetention)), kLongest);
}

void DropAndKeep(const TableSession& session, const DroppedTable& dropped, const TableHandle& table) {
  const DroppedRecord& record = dropped.record;
  const std::string name = record.name.Text();
  const std::string until = FormatTime(record.expires, table.context().zone());
  if (DryRun* dry_run = session.dry_run()) {
    return dry_run->Would(record.is_managed ? Format("drop {}, and keep it until {}", name, until)
                                            : Format("drop the name {}, and leave its files", name));
  }
  if (!record.is_managed) ReleaseTags(table, false);
  DroppedTables(session).Keep(dropped);
  table.context().Note(
      record.is_managed
          ? Format(
                "{} is kept with its history until {}; UNDROP TABLE brings it back, and PURGE TABLE deletes "
                "it now",
                name, until)
          : Format("the files of {} stay at {}; UNDROP TABLE brings the name back", name, record.location));
}

void DropForGood(const TableSession& session, const TableName& name, const TableHandle& table,
                 bool is_managed) {
  if (DryRun* dry_run = session.dry_run()) {
    return dry_run->Would(is_managed ? Format("drop {}, and delete it with its history", name.Text())
                                     : Format("drop the name {}, and leave its files", name.Text()));
  }
  session.catalog().Drop(name, [&] {
    if (!is_managed) return ReleaseTags(table, false);
    ReleaseAllTags(session, table);
    DeleteTable(table);
  });
  if (is_managed) return;
  table.context().Note(Format("the files of {} stay at {}; CREATE TABLE ... LOCATION names them again",
                              name.Text(), table.root()));
}

/// The drop itself is done, so a failure here is only a warning.
void PurgeExpiredAfterDrop(const TableSession& session, const DatabaseName& database) {
  try {
    for (const DroppedTable& dropped : PurgeExpired(session, database, false)) {
      if (!dropped.record.is_managed) continue;
      session.context()->Note(Format("deleted {}, which was dropped at {} and has expired",
                                     dropped.record.name.Text(),
                                     FormatTime(dropped.record.dropped, session.context()->zone())));
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    session.context()->Warn(
        Format("the dropped tables that have expired were not cleared: {}", error.what()));
  }
}

/// A table that is kept in its old folder can still be reached by its path, and someone may be using it.
void RequireUnused(const TableSession& session, const DroppedRecord& record, const TableHandle& table) {
  if (IsLink(table.root())) return;
  RequireNoArchiveAt(table, "purge");
  RequireUntagged(table, "purge", TagsOfDroppedClones(session, table));
  RequireNoTableInside(table, "purge");
  if (LastVersionInLog(table) <= record.last_version) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot purge {}: {} has been written to since it was dropped", record.name.Text(),
                     table.root()),
              "UNDROP it and look at its history; DROP TABLE ... PURGE then deletes it");
}

void RequireUndroppable(const TableSession& session, const DroppedTable& dropped, const TableName& name,
                        bool has_database) {
  const DroppedTables store(session);
  if (session.Find(name)) {
    throw Error(ErrorCode::kAlreadyExists,
                Format("cannot undrop {}: another table has that name", name.Text()),
                "bring it back under a free name, with UNDROP TABLE ... AS name");
  }
  const std::string location = store.Locate(dropped).value_or(dropped.record.location);
  const TableHandle table = session.ToChange(store.At(location));
  table.context().RequireWritable("undrop a table");
  session.catalog().RequireValidName(name.table);
  if (!dropped.record.is_managed) {
    table.log().ListTable(ListDetail::kNames);
  } else if (const StatePtr latest = LatestIfReadable(table)) {
    RequireListedUser(*latest, "undrop");
  }
  if (location != dropped.HiddenFolder()) return;
  const std::string folder =
      has_database ? UnmarkedFolder(table.store(), session.catalog().Place(name, {}).location) : "";
  if (DryRun* dry_run = session.dry_run()) {
    const std::string& target = has_database ? folder : dropped.record.location;
    dry_run->UsesFiles(target);
    dry_run->ChangesTable(target);
  }
  if (!has_database || table.store().List(folder, {.names_only = true}).empty()) return;
  throw Error(ErrorCode::kAlreadyExists,
              Format("cannot undrop {}: {} holds other files", name.Text(), folder),
              "move them, or choose another name with UNDROP TABLE ... AS name");
}

void WarnOfLostSources(const TableHandle& clone) {
  for (const HeldTag& held : MissingTags(clone)) {
    clone.context().Warn(
        Format("{} is a shallow clone of {}, which no longer holds its tag, so it may lack files; if that "
               "table was dropped, undrop it too",
               clone.root(), held.source));
  }
}

}  // namespace

void RequireNameReleasable(const TableSession& session, const TableName& name, const CatalogEntry& entry,
                           std::string_view action) {
  const TableHandle table = session.ToChange(session.AtEntry(name, entry));
  if (DryRun* dry_run = session.dry_run()) {
    dry_run->UsesTags(table.root());
    dry_run->ChangesName(name);
    for (const HeldTag& held : HeldTags(table)) dry_run->ChangesTags(held.source);
  }
  table.context().RequireWritable(Format("{} a table", action));
  // An external table only loses its name, which an archive may too, whatever its tags.
  if (entry.is_managed) {
    RequireNoArchiveAt(table, action);
  } else if (HoldsArchive(table)) {
    return;
  }
  RequireNoBranches(table, action);
  RequireUntagged(table, action, TagsOfDroppedClones(session, table));
  if (!entry.is_managed) return;
  RequireNoTableInside(table, action);
  if (const StatePtr latest = LatestIfUndamaged(table)) RequireListedUser(*latest, action);
}

void DropTables(const TableSession& session, const std::vector<TableName>& names,
                const DropOptions& options) {
  if (names.empty()) return;
  std::vector<CatalogEntry> entries;
  for (const TableName& name : names) {
    entries.push_back(session.Require(name));
    // First, so that nobody drops tags for a drop that is refused anyway.
    session.catalog().RequireDroppable(name);
    RequireNameReleasable(session, name, entries.back(), "drop");
  }
  const DatabaseName& database = names.front().parent;
  const auto is_kept = [&](const CatalogEntry& entry) {
    return !options.purge && (entry.is_managed || session.catalog().keeps_external_names());
  };
  const auto place =
      std::ranges::any_of(entries, is_kept) ? session.catalog().PlaceForDropped(database) : std::nullopt;
  if (const auto kept = std::ranges::find_if(entries, is_kept); !place && kept != entries.end()) {
    throw Error(ErrorCode::kDenied,
                Format("cannot drop {}: its database has no location in which to keep it",
                       names[kept - entries.begin()].Text()),
                "give the database a location, or add PURGE to delete the table with its history");
  }
  const auto database_drop_id = options.with_database ? std::optional(RandomUuid()) : std::nullopt;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const TableHandle table = session.AtEntry(names[i], entries[i]);
    const bool is_managed = entries[i].is_managed;
    if (!is_kept(entries[i])) {
      DropForGood(session, names[i], table, is_managed);
      continue;
    }
    const Time now = table.context().now();
    const DroppedRecord record{.id = RandomUuid(),
                               .name = names[i],
                               .location = table.root(),
                               .is_managed = is_managed,
                               .dropped = now,
                               .expires = ExpiryOf(table, is_managed, now),
                               .user = Context::user(),
                               .last_version = is_managed ? LastVersionInLog(table) : -1,
                               .database_location = place->database_location,
                               .database_drop_id = database_drop_id};
    DropAndKeep(session, {record, place->folder}, table);
  }
  if (session.dry_run() == nullptr && std::ranges::any_of(entries, &CatalogEntry::is_managed))
    PurgeExpiredAfterDrop(session, database);
}

void UndropTables(const TableSession& session, const std::vector<DroppedTable>& tables,
                  const std::optional<std::string>& new_name) {
  const DroppedRecord& first = tables.at(0).record;
  const DatabaseName& database = first.name.parent;
  const auto name_of = [&](const DroppedTable& dropped) {
    return TableName{database, new_name.value_or(dropped.record.name.table)};
  };
  const bool has_database = session.HasDatabase(database);
  for (const DroppedTable& dropped : tables)
    RequireUndroppable(session, dropped, name_of(dropped), has_database);

  if (DryRun* dry_run = session.dry_run()) {
    if (!has_database) {
      dry_run->ChangesDatabase(database);
      dry_run->Would("create the database " + database.Text());
    }
    for (const DroppedTable& dropped : tables) {
      dry_run->ChangesName(dropped.record.name);
      dry_run->ChangesName(name_of(dropped));
      dry_run->Would("bring back " + name_of(dropped).Text());
    }
    return;
  }
  const Context& context = *session.context();
  if (!has_database) {
    session.catalog().CreateDatabase(database, first.database_location);
    context.Note(Format("created the database {} again", database.database));
  }
  for (const DroppedTable& dropped : tables) {
    DroppedTables(session).BringBack(dropped, name_of(dropped));
    context.Note(Format("{} is back, as it was when {} dropped it at {}", name_of(dropped).Text(),
                        dropped.record.user, FormatTime(dropped.record.dropped, context.zone())));
  }
  for (const DroppedTable& dropped : tables) {
    if (dropped.record.is_managed)
      WarnOfLostSources(session.AtEntry(name_of(dropped), session.Require(name_of(dropped))));
  }
}

void RequireNotDropped(const TableSession& session, const TableHandle& table) {
  const auto marker = ReadDroppedRecord(table.store(), DropMarkerOf(table.root()));
  if (!marker) return;
  for (const DroppedTable& dropped : DroppedTables(session).List()) {
    if (dropped.record.id != marker->id) continue;
    throw Error(ErrorCode::kAlreadyExists,
                Format("{} holds the dropped table {}", table.root(), dropped.record.name.Text()),
                Format("bring it back with UNDROP TABLE WITH ID '{}'", marker->id));
  }
}

void PurgeDropped(const TableSession& session, const DroppedTable& dropped) {
  const DroppedTables store(session);
  const DroppedRecord& record = dropped.record;
  const auto location = store.Locate(dropped);
  const TableHandle table = session.ToChange(store.At(location.value_or(record.location)));
  table.context().RequireWritable("purge a table");
  if (record.is_managed && location) {
    RequireUnused(session, record, table);
    if (const StatePtr latest = LatestIfReadable(table)) RequireListedUser(*latest, "purge");
  }
  if (DryRun* dry_run = session.dry_run()) {
    dry_run->ChangesName(record.name);
    for (const HeldTag& held : HeldTags(table)) dry_run->ChangesTags(held.source);
    return dry_run->Would(record.is_managed
                              ? Format("delete the dropped table {} with its history", record.name.Text())
                              : Format("forget the dropped name {}", record.name.Text()));
  }
  store.Purge(dropped, [&](const TableHandle& doomed) { ReleaseAllTags(session, doomed); });
}

std::vector<DroppedTable> PurgeExpired(const TableSession& session, const DatabaseName& database,
                                       bool dry_run) {
  // A record that does not count may be that of a drop which is under way.
  constexpr Duration kLongestDrop = std::chrono::hours(1);
  const Context& context = *session.context();
  if (!dry_run) context.RequireWritable("purge a table");
  const DroppedTables store(session);
  std::vector<DroppedTable> purged;
  for (const DroppedTable& dropped : store.RecordsBeside(database)) {
    const DroppedRecord& record = dropped.record;
    const bool is_begun = dropped.has_claim && store.IsClaimed(dropped, DropClaim::kPurge);
    if (!is_begun && context.now() <= record.expires) continue;
    try {
      const auto location = store.Locate(dropped);
      if (!location) {
        if (!dry_run && (is_begun || context.now() > record.dropped + kLongestDrop)) store.Forget(dropped);
        continue;
      }
      if (record.is_managed) RequireUnused(session, record, store.At(*location));
      if (!dry_run) store.Purge(dropped, [&](const TableHandle& doomed) { ReleaseAllTags(session, doomed); });
      purged.push_back(dropped);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDenied && error.code() != ErrorCode::kConflict) throw;
      context.Warn(Format("{}; {}", error.what(), error.hint()));
    }
  }
  return purged;
}

}  // namespace upriver
