#include "catalog/catalog.h"

#include "catalog/warehouse.h"

namespace upriver {

std::unique_ptr<Catalog> MakeCatalog(const ContextPtr& context, const StorePtr& store) {
  return MakeWarehouse(context, store);
}

}  // namespace upriver
