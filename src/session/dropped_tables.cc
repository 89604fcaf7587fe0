#include "session/dropped_tables.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "ops/change/drop_table.h"
#include "protocol/json_object.h"
#include "storage/local_folders.h"
#include "table/side_files.h"

namespace upriver {
namespace {

std::string ClaimJson(DroppedTables::Claim claim) {
  const std::string action = claim == DroppedTables::Claim::kUndrop ? "undrop" : "purge";
  return JsonObject().Add("formatVersion", 1).Add("action", action).str() + "\n";
}

}  // namespace

TableHandle DroppedTables::At(const std::string& location) const {
  return {session_.context(), session_.store(), location, session_.engine()};
}

std::vector<DroppedTable> DroppedTables::Read(const std::string& folder) const {
  std::vector<ObjectInfo> files = store_.List(folder, {.names_only = true});
  std::set<std::string> names;
  for (const ObjectInfo& file : files) names.insert(file.name);
  std::erase_if(files, [](const ObjectInfo& file) { return !file.name.ends_with(".json"); });
  std::vector<std::optional<DroppedRecord>> records(files.size());
  ParallelFor(files.size(), IoThreads(*session_.context(), folder), [&](std::size_t i) {
    try {
      records[i] = ReadDroppedRecord(store_, JoinLocation(folder, files[i].name));
    } catch (const Error& error) {
      // One damaged record must not keep the other tables from coming back.
      if (error.code() != ErrorCode::kCorrupt) throw;
      session_.context()->Warn(Format("{}; {}", error.what(), error.hint()));
    }
  });
  std::vector<DroppedTable> tables;
  for (const auto& record : records) {
    if (record) tables.push_back({*record, folder, names.contains(record->id + ".claim")});
  }
  return tables;
}

std::vector<DroppedTable> DroppedTables::RecordsBeside(const DatabaseName& database) const {
  const auto place = session_.catalog().PlaceForDropped(database);
  return place ? Read(place->folder) : std::vector<DroppedTable>();
}

std::vector<DroppedTable> DroppedTables::List(const std::optional<DatabaseName>& database) const {
  Catalog& catalog = session_.catalog();
  std::vector<DroppedTable> tables;
  if (database) {
    tables = RecordsBeside(*database);
  } else {
    std::set<std::string> folders;
    for (const std::string& name : catalog.Databases(catalog.default_catalog())) {
      if (const auto place = catalog.PlaceForDropped({catalog.default_catalog(), name}))
        folders.insert(place->folder);
    }
    for (const std::string& folder : folders) {
      try {
        std::ranges::move(Read(folder), std::back_inserter(tables));
      } catch (const Error& error) {
        // A metastore may hold databases that are others', or on storage that we do not speak.
        const bool is_beyond_us =
            error.code() == ErrorCode::kDenied || error.code() == ErrorCode::kUnsupported;
        if (!is_beyond_us || folders.size() == 1) throw;
        session_.context()->Warn(Format("the dropped tables in {} are left out: {}", folder, error.what()));
      }
    }
  }
  std::erase_if(tables, [&](const DroppedTable& dropped) {
    if (database && dropped.record.name.parent.database != database->database) return true;
    return !Locate(dropped) || (dropped.has_claim && IsClaimed(dropped, Claim::kPurge));
  });
  std::ranges::stable_sort(tables, std::greater(),
                           [](const auto& dropped) { return dropped.record.dropped; });
  return tables;
}

bool DroppedTables::HasName(const DroppedRecord& record) const {
  try {
    const auto entry = session_.catalog().Find(record.name);
    return entry && CanonicalLocation(entry->location) == CanonicalLocation(record.location);
  } catch (const Error& error) {
    // The name has since been given to a view, or to a table in another format.
    if (error.code() != ErrorCode::kUnsupported) throw;
    return false;
  }
}

std::optional<std::string> DroppedTables::Locate(const DroppedTable& dropped) const {
  const DroppedRecord& record = dropped.record;
  if (record.is_managed) {
    const std::string hidden = dropped.HiddenFolder();
    if (!IsRemote(hidden) && (IsLink(hidden) || store_.Stat(hidden))) return hidden;
    const auto marker = ReadDroppedRecord(store_, DropMarkerOf(record.location));
    if (!marker || marker->id != record.id) return std::nullopt;
  }
  return HasName(record) ? std::nullopt : std::optional(record.location);
}

bool DroppedTables::IsClaimed(const DroppedTable& dropped, Claim claim) const {
  return store_.Get(dropped.ClaimFile()) == ClaimJson(claim);
}

std::optional<std::string> DroppedTables::MakeClaim(const DroppedTable& dropped, Claim claim) const {
  const std::string name = dropped.record.name.Text();
  if (!store_.PutIfAbsent(dropped.ClaimFile(), ClaimJson(claim)) && !IsClaimed(dropped, claim)) {
    if (claim == Claim::kUndrop)
      throw Error(ErrorCode::kConflict, Format("cannot undrop {}: it is being purged", name));
    throw Error(ErrorCode::kConflict, Format("cannot purge {}: an UNDROP of it has begun", name),
                "finish that by running UNDROP TABLE again; DROP TABLE ... PURGE then deletes it");
  }
  // The other kind of claim may have come and gone since the record was read.
  if (!store_.Stat(dropped.RecordFile())) return std::nullopt;
  return Locate(dropped);
}

void DroppedTables::Keep(const DroppedTable& dropped) const {
  const DroppedRecord& record = dropped.record;
  const std::string json = DroppedRecordJson(record);
  // What a link leads to may be another's table, so only the link is touched.
  const bool is_link = IsLink(record.location);
  store_.Put(dropped.RecordFile(), json);
  if (record.is_managed && !is_link) store_.Put(DropMarkerOf(record.location), json);
  const auto hide = [&] {
    if (!record.is_managed || MoveFolder(record.location, dropped.HiddenFolder()) || !is_link) return;
    throw Error(ErrorCode::kUnsupported, Format("cannot move the link {} to another disk", record.location),
                "DROP TABLE ... PURGE deletes the link, and leaves the table that it leads to");
  };
  try {
    session_.catalog().Drop(record.name, hide);
  } catch (const Error& error) {
    // A refusal is certain, unlike a lost reply, so the table is known to be staying.
    if (error.code() == ErrorCode::kDenied && !Locate(dropped)) Forget(dropped);
    throw;
  }
}

void DroppedTables::BringBack(DroppedTable dropped, const TableName& name) const {
  Catalog& catalog = session_.catalog();
  DroppedRecord& record = dropped.record;
  const auto location = MakeClaim(dropped, Claim::kUndrop);
  if (!location) {
    store_.Delete({dropped.ClaimFile()});
    throw Error(ErrorCode::kConflict, Format("{} was purged or undropped meanwhile", record.name.Text()),
                "SHOW TABLES and SHOW TABLES DROPPED say which");
  }
  const bool is_hidden = *location == dropped.HiddenFolder();
  record.name = name;
  if (is_hidden) record.location = UnmarkedFolder(store_, catalog.Place(name, {}).location);
  // From here on the record must say under which name, and in which folder, to look for the table.
  store_.Put(dropped.RecordFile(), DroppedRecordJson(record));
  if (is_hidden && !MoveFolder(*location, record.location)) {
    throw Error(ErrorCode::kUnsupported,
                Format("cannot move {} to {}, which is on another disk", *location, record.location),
                "create the database in the location that it had");
  }
  const StatePtr latest = LatestIfReadable(At(record.location));
  catalog.Register(name, {record.location, record.is_managed}, latest ? &latest->definition() : nullptr);
  // A table that never moved may now be in another name's usual folder, which its marker goes on reserving.
  if (is_hidden && !IsLink(record.location)) DeleteSideFile(At(record.location), kDropMarker);
  Forget(dropped);
}

void DroppedTables::Purge(const DroppedTable& dropped,
                          const std::function<void(const TableHandle&)>& before_deleting) const {
  const auto location = MakeClaim(dropped, Claim::kPurge);
  if (location && dropped.record.is_managed) {
    const TableHandle table = At(*location);
    before_deleting(table);
    // The marker goes last, as it is what lets a purge that was cut short go on.
    DeleteTable(table, DropMarkerOf(*location));
  }
  Forget(dropped);
}

void DroppedTables::Forget(const DroppedTable& dropped) const {
  store_.Delete({dropped.RecordFile()});
  store_.Delete({dropped.ClaimFile()});
}

}  // namespace upriver
