#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "catalog/catalog.h"

// The catalogs that are servers, and what they share.

namespace upriver {

/// `url` is thrift://host[:port], or several of them separated by commas, which are tried in order.
std::unique_ptr<Catalog> MakeHiveMetastore(const ContextPtr& context, const std::string& url);
/// `store` reaches whatever the catalog vends no credentials for.
std::unique_ptr<Catalog> MakeUnityCatalog(const ContextPtr& context, const StorePtr& store,
                                          const std::string& url);

constexpr std::chrono::seconds kCatalogConnectTimeout{5};
constexpr std::chrono::seconds kCatalogReplyTimeout{20};
constexpr int kMaxCatalogReplyBytes = 64 << 20;

/// Never repeats the URL, which may hold a secret.
Error BadCatalogUrl();
Error IsAView(const TableName& name);
Error IsNotDelta(const TableName& name, const std::string& format);
Error CannotRename(const Catalog& catalog);

}  // namespace upriver
