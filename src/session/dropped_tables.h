#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/dropped_record.h"
#include "session/table_session.h"

// How a dropped table is kept. A drop takes three steps:
//
//  1. It writes a record, `<id>.json`, among the catalog's records of dropped tables.
//  2. It writes the marker into a managed table's folder.
//  3. It takes the name away. On a disk it also renames the folder to a hidden one, `<id>`. An object store
//     has no rename, and a copy would lose the commits' times, so there the files stay where they are.
//
// A record counts only while the hidden folder exists, or else while the old folder holds this drop's marker
// and the name does not lead to it. So wherever a drop or an undrop is cut short, the table either has its
// name or is listed as dropped, and a record that was left behind never lets a purge delete another table.
//
// An undrop and a purge each start by creating `<id>.claim`, which says which of the two it is. Only one can,
// so a purge never deletes a table that is coming back, and a table that is half deleted never comes back.

namespace upriver {

struct DroppedTable {
  DroppedRecord record;
  std::string folder;      ///< The one that holds the record.
  bool has_claim = false;  ///< When the record was read.

  std::string RecordFile() const { return JoinLocation(folder, record.id + ".json"); }
  std::string ClaimFile() const { return JoinLocation(folder, record.id + ".claim"); }
  /// A database with a location of its own may be on another disk, so it hides its tables there.
  std::string HiddenFolder() const {
    const auto& database = record.database_location;
    return JoinLocation(database ? JoinLocation(*database, kDroppedFolder) : folder, record.id);
  }
};

/// The dropped tables of a session's catalog, as they are stored. It checks no permission.
class DroppedTables {
 public:
  enum class Claim { kUndrop, kPurge };

  explicit DroppedTables(const TableSession& session) : session_(session), store_(*session.store()) {}

  /// Those that can be undropped, last dropped first: of one database, which need not exist, or of them all.
  std::vector<DroppedTable> List(const std::optional<DatabaseName>& database = {}) const;
  /// Every record that is stored with this database's, whether it counts or not.
  std::vector<DroppedTable> RecordsBeside(const DatabaseName& database) const;
  /// Where the table's files are now. Nothing if its record does not count.
  std::optional<std::string> Locate(const DroppedTable& dropped) const;
  bool IsClaimed(const DroppedTable& dropped, Claim claim) const;

  /// Takes the three steps above.
  void Keep(const DroppedTable& dropped) const;
  /// Gives the table a free name in its database.
  void BringBack(DroppedTable dropped, const TableName& name) const;
  /// Deletes a managed table's files, and then the record. It calls `before_deleting` once that is certain.
  void Purge(const DroppedTable& dropped,
             const std::function<void(const TableHandle&)>& before_deleting) const;
  /// Deletes only the record.
  void Forget(const DroppedTable& dropped) const;

  TableHandle At(const std::string& location) const;

 private:
  std::vector<DroppedTable> Read(const std::string& folder) const;
  bool HasName(const DroppedRecord& record) const;
  /// Makes the claim, or takes over one of the same kind. Gives what `Locate` gives from then on.
  std::optional<std::string> MakeClaim(const DroppedTable& dropped, Claim claim) const;

  const TableSession& session_;
  Store& store_;
};

}  // namespace upriver
