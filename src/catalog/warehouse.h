#pragma once

#include "catalog/catalog.h"

namespace upriver {

/// A folder laid out like Spark's: `orders`, and `sales_db.db/sales`. A Delta table in such a place is a
/// managed table with no other record. What the layout cannot say, such as where an external table is, is
/// kept in `_catalog/<database>.json` and `_catalog/<database>/<table>.json`.
std::unique_ptr<Catalog> MakeWarehouse(const ContextPtr& context, const StorePtr& store);

}  // namespace upriver
