#include "sql/as_of.h"

#include <variant>

#include "table/reference.h"

namespace upriver {

AsOf::AsOf(const Ref& ref, const Context& context) : ref_(ref) {
  const ParsedRef parsed = ParseRef(ref, context);
  if (const auto* time = std::get_if<Time>(&parsed)) ref_ = *time;
}

std::string AsOf::Text(const Zone& zone) const {
  if (const auto* time = std::get_if<Time>(&ref_.value)) return FormatTime(*time, zone);
  if (const auto* version = std::get_if<Version>(&ref_.value)) return std::to_string(*version);
  return std::get<std::string>(ref_.value);
}

Version AsOf::VersionOf(const TableHandle& table) {
  const std::string location = CanonicalLocation(table.root());
  // Loading the version is what checks a number against the table.
  if (!versions_.contains(location)) versions_.emplace(location, ResolveState(table, ref_)->version());
  return versions_.at(location);
}

}  // namespace upriver
