#include "catalog/remote.h"

#include "base/text.h"

namespace upriver {

Error BadCatalogUrl() {
  return {
      ErrorCode::kInvalidArgument, "the catalog is not a URL that upriver knows",
      "write thrift://host:9083 for a Hive metastore, or https://host for Unity Catalog with its token in "
      "UPRIVER_CATALOG_TOKEN and not in the URL"};
}

Error IsAView(const TableName& name) {
  return {ErrorCode::kUnsupported, Format("{} is a view, not a table", name.Text()),
          "name one of the Delta tables that it reads"};
}

Error IsNotDelta(const TableName& name, const std::string& format) {
  return {ErrorCode::kUnsupported, Format("{} is not a Delta table: its format is {}", name.Text(), format),
          "only a Delta table has a history that upriver can read"};
}

Error CannotRename(const Catalog& catalog) {
  return {ErrorCode::kUnsupported, Format("upriver does not rename tables in {}", catalog.Description()),
          "give the table a second name with CREATE TABLE ... LOCATION, or rename it with Spark"};
}

}  // namespace upriver
