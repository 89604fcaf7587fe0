#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace upriver {

/// What is stored about one drop of a table.
struct DroppedRecord {
  std::string id;  ///< Of the drop, and so different each time that a table is dropped.
  TableName name;
  std::string location;  ///< Where the table was.
  bool is_managed = false;
  Time dropped;
  Time expires;
  std::string user;
  Version last_version = -1;  ///< The newest in its log, if it has one.
  std::optional<std::string> database_location;
  /// Shared by the tables that one DROP DATABASE dropped.
  std::optional<std::string> database_drop_id;
};

std::string DroppedRecordJson(const DroppedRecord& record);
/// Nothing if the file is absent. Throws kCorrupt if it is damaged, and kUnsupported for a later format.
std::optional<DroppedRecord> ReadDroppedRecord(Store& store, const std::string& file);

/// A managed table gets a copy of its record in its own folder: the marker. It tells the table from any that
/// is later made in the same place, and keeps new tables out of the folder.
inline constexpr std::string_view kDropMarker = "dropped.json";
std::string DropMarkerOf(const std::string& table_folder);
bool HasDropMarker(Store& store, const std::string& table_folder);

/// The folder for a managed table: `usual`, or else the first of `usual-2`, `usual-3` and so on that has no
/// marker. Two who create one name at once thus choose one folder, where only one of them can commit.
std::string UnmarkedFolder(Store& store, const std::string& usual);

}  // namespace upriver
