#include "table/row_key.h"

#include "base/status.h"
#include "base/text.h"

namespace upriver {

std::vector<std::string> KeyOr(const Context& context, const TableDefinition& latest,
                               std::vector<std::string> given) {
  const std::string remembered = PropertyOr(latest.properties(), kKeyProperty, "");
  if (!given.empty() || Trim(remembered).empty()) return given;
  std::vector<std::string> key = SplitNames(remembered);
  for (const std::string& name : key) {
    if (latest.schema().Find(name) != nullptr) continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("the property {} names the column '{}', which the table lacks", kKeyProperty, name),
                "set the property again with ALTER TABLE, or give --key");
  }
  context.Note(Format("the key is {}, from the property {}", Join(key), kKeyProperty));
  return key;
}

std::vector<std::string> KeyOr(const TableHandle& table, std::vector<std::string> given) {
  if (!given.empty()) return given;
  StatePtr latest;
  try {
    latest = table.Latest();
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return given;
  }
  return KeyOr(table.context(), latest->definition(), {});
}

}  // namespace upriver
