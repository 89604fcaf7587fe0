#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "catalog/catalog.h"
#include "catalog/unity_client.h"

// The tables whose commits Unity Catalog decides, which it serves through its Delta API. The caller has
// checked that each name can be part of a URL.

namespace upriver {

/// `table` is what the catalog's own API says of it. Null unless it is catalog-managed.
ManagingCatalogPtr FindUnityCommitter(const std::shared_ptr<const UnityClient>& client, const TableName& name,
                                      const nlohmann::json& table, const std::string& root);

struct ReservedTable {
  std::string id;
  ManagingCatalogPtr committer;
};

/// Has the catalog choose an id and a folder for a new table. The name is taken only by the first commit.
ReservedTable ReserveUnityTable(const std::shared_ptr<const UnityClient>& client, const TableName& name);

}  // namespace upriver
