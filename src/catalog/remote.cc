#include "catalog/remote.h"

#include <set>

#include "base/text.h"

namespace upriver {

Error BadCatalogUrl() {
  return {ErrorCode::kInvalidArgument, "the catalog is not a URL that upriver knows",
          "write thrift://host:9083 for a Hive metastore, glue:// or glue://ACCOUNT for AWS Glue, "
          "databricks://PROFILE, "
          "or https://host for Unity Catalog with its token in UPRIVER_CATALOG_TOKEN and not in the URL"};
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

std::vector<std::string> NamesOnPages(const Catalog& catalog, const std::string& action,
                                      const std::function<NamePage(const std::string& token)>& get_page) {
  std::set<std::string> names;
  std::set<std::string> tokens;
  std::string token;
  do {
    if (!tokens.insert(token).second) {
      throw Error(ErrorCode::kStorage,
                  Format("cannot {}: {} keeps sending the same page", action, catalog.Description()));
    }
    const NamePage page = get_page(token);
    names.insert(page.names.begin(), page.names.end());
    token = page.next_token;
  } while (!token.empty());
  return {names.begin(), names.end()};
}

std::string WithoutSecret(std::string text, const std::string& secret) {
  constexpr std::string_view kMask = "***";
  if (secret.empty()) return text;
  for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + kMask.size())) {
    text.replace(at, secret.size(), kMask);
  }
  return text;
}

}  // namespace upriver
