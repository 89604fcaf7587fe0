#include "catalog/warehouse_record.h"

#include <simdjson.h>

#include "base/text.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

constexpr std::int64_t kFormatVersion = 1;

}  // namespace

std::string RecordJson(const WarehouseRecord& record) {
  JsonObject json;
  json.Add("formatVersion", kFormatVersion);
  if (record.is_managed) json.Add("managed", true);
  return json.Raw("location", record.location ? JsonString(*record.location) : "null").str() + "\n";
}

std::optional<WarehouseRecord> ReadRecord(Store& store, const std::string& file) {
  const auto text = store.Get(file);
  if (!text) return std::nullopt;
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::object json = parser.parse(*text);
    if (std::int64_t(json["formatVersion"]) > kFormatVersion) {
      throw Error(ErrorCode::kUnsupported, Format("{} was written by a later upriver", file),
                  "upgrade upriver");
    }
    if (json["location"].is_null()) return WarehouseRecord{};
    return WarehouseRecord{std::string(std::string_view(json["location"])),
                           json["managed"].error() == simdjson::SUCCESS && bool(json["managed"])};
  } catch (const simdjson::simdjson_error& error) {
    throw Error(ErrorCode::kCorrupt, Format("the warehouse entry {} is damaged: {}", file, error.what()),
                "delete that file, and name the table again with CREATE TABLE ... LOCATION");
  }
}

}  // namespace upriver
