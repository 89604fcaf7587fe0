#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "catalog/catalog.h"

// The catalogs that are servers, and what they share.

namespace upriver {

/// `url` is thrift://host[:port], or several of them separated by commas, which are tried in order.
std::unique_ptr<Catalog> MakeHiveMetastore(const ContextPtr& context, const std::string& url);
/// `url` is glue://, or glue://ACCOUNT for the catalog of another account than the caller's.
std::unique_ptr<Catalog> MakeGlueCatalog(const ContextPtr& context, const std::string& url);
/// `url` is an http(s) URL or databricks://[PROFILE]. `store` reaches whatever the catalog vends no
/// credentials for.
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

struct NamePage {
  std::vector<std::string> names;
  std::string next_token;  ///< Empty after the last page. A page with no names may not be the last.
};

/// The names on all pages, in order and each once. The first page's token is empty.
std::vector<std::string> NamesOnPages(const Catalog& catalog, const std::string& action,
                                      const std::function<NamePage(const std::string& token)>& get_page);

/// For a message from a server, which may repeat what it was sent.
std::string WithoutSecret(std::string text, const std::string& secret);

}  // namespace upriver
