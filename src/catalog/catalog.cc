#include "catalog/catalog.h"

#include <cstdlib>

#include "base/text.h"
#include "catalog/remote.h"
#include "catalog/warehouse.h"

namespace upriver {

std::unique_ptr<Catalog> MakeCatalog(const ContextPtr& context, const StorePtr& store) {
  std::string url = context->options().catalog;
  if (const char* inherited = std::getenv("UPRIVER_CATALOG"); url.empty() && inherited != nullptr)
    url = inherited;
  if (url.empty()) return MakeWarehouse(context, store);
  const std::string scheme = Lower(SchemeOf(url));
  if (scheme == "thrift") return MakeHiveMetastore(context, url);
  if (scheme == "glue") return MakeGlueCatalog(context, url);
  if (scheme == "http" || scheme == "https" || scheme == "databricks")
    return MakeUnityCatalog(context, store, url);
  throw BadCatalogUrl();
}

}  // namespace upriver
