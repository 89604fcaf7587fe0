#pragma once

#include <optional>
#include <string>

#include "storage/store.h"

namespace upriver {

/// What a warehouse stores about a database or a table.
struct WarehouseRecord {
  /// For a database, nothing means the usual folder. For a table, nothing means that the usual folder holds
  /// an external table that was dropped, which must not pass for a managed one.
  std::optional<std::string> location;
  /// For a table that was created without a location, in a database that has one.
  bool is_managed = false;
};

std::string RecordJson(const WarehouseRecord& record);
/// Nothing if the file is absent. Throws kCorrupt if it is damaged, and kUnsupported for a later format.
std::optional<WarehouseRecord> ReadRecord(Store& store, const std::string& file);

}  // namespace upriver
