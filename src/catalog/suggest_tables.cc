#include <algorithm>
#include <string>
#include <vector>

#include "base/near_names.h"
#include "catalog/catalog.h"

namespace upriver {

std::string SuggestTables(Catalog& catalog, const TableName& unknown, const std::string& hint) {
  try {
    const std::vector<std::string> databases = catalog.Databases(unknown.parent.catalog);
    if (std::ranges::count(databases, unknown.parent.database) == 0) {
      return SuggestNames(unknown.parent.database, databases, hint);
    }
    return SuggestNames(unknown.table, catalog.Tables(unknown.parent), hint);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return hint;  // A caller who may not list the names still learns that this one is unknown.
  }
}

}  // namespace upriver
