#include "catalog/dropped_record.h"

#include <simdjson.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "protocol/json_object.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr std::int64_t kDroppedFormatVersion = 1;

Error DamagedDroppedRecord(const std::string& file, std::string_view cause) {
  return {ErrorCode::kCorrupt, Format("the record {} of a dropped table is damaged: {}", file, cause),
          "the table's files are untouched, and CREATE TABLE ... LOCATION can name them"};
}

DroppedRecord DroppedRecordOf(const simdjson::dom::object& json) {
  const auto text = [&](const char* key) { return std::string(std::string_view(json[key])); };
  const auto optional_text = [&](const char* key) {
    return json[key].error() == simdjson::SUCCESS ? std::optional(text(key)) : std::nullopt;
  };
  return {.id = text("id"),
          .name = {{text("catalog"), text("database")}, text("table")},
          .location = text("location"),
          .is_managed = bool(json["managed"]),
          .dropped = FromMillis(std::int64_t(json["dropped"])),
          .expires = FromMillis(std::int64_t(json["expires"])),
          .user = text("user"),
          .last_version = std::int64_t(json["lastVersion"]),
          .database_location = optional_text("databaseLocation"),
          .database_drop_id = optional_text("databaseDropId")};
}

}  // namespace

std::string DroppedRecordJson(const DroppedRecord& record) {
  std::string text = JsonObject()
                         .Add("formatVersion", kDroppedFormatVersion)
                         .Add("id", record.id)
                         .Add("catalog", record.name.parent.catalog)
                         .Add("database", record.name.parent.database)
                         .Add("table", record.name.table)
                         .Add("location", record.location)
                         .Add("managed", record.is_managed)
                         .Add("dropped", record.dropped)
                         .Add("expires", record.expires)
                         .Add("user", record.user)
                         .Add("lastVersion", record.last_version)
                         .Add("databaseLocation", record.database_location)
                         .Add("databaseDropId", record.database_drop_id)
                         .str();
  if (!simdjson::validate_utf8(text)) {
    throw Error(ErrorCode::kInvalidArgument, "cannot record a location or a user's name that is not UTF-8",
                "rename it, or delete the table for good with DROP TABLE ... PURGE");
  }
  return text + "\n";
}

std::optional<DroppedRecord> ReadDroppedRecord(Store& store, const std::string& file) {
  const auto text = store.Get(file);
  if (!text) return std::nullopt;
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::object json = parser.parse(*text);
    if (std::int64_t(json["formatVersion"]) > kDroppedFormatVersion) {
      throw Error(ErrorCode::kUnsupported, Format("{} was written by a later upriver", file),
                  "upgrade upriver");
    }
    DroppedRecord record = DroppedRecordOf(json);
    // The id names a folder that a purge deletes.
    const auto is_allowed = [](unsigned char c) { return std::isxdigit(c) != 0 || c == '-'; };
    if (record.id.empty() || !std::ranges::all_of(record.id, is_allowed))
      throw DamagedDroppedRecord(file, "its id is not a UUID");
    return record;
  } catch (const simdjson::simdjson_error& error) {
    throw DamagedDroppedRecord(file, error.what());
  }
}

std::string DropMarkerOf(const std::string& table_folder) {
  return SideFileLocation(table_folder, kDropMarker);
}

bool HasDropMarker(Store& store, const std::string& table_folder) {
  return store.Stat(DropMarkerOf(table_folder)).has_value();
}

std::string UnmarkedFolder(Store& store, const std::string& usual) {
  std::string folder = usual;
  for (int number = 2; HasDropMarker(store, folder); ++number) folder = Format("{}-{}", usual, number);
  return folder;
}

}  // namespace upriver
