#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "protocol/actions.h"
#include "protocol/schema.h"

namespace upriver {

/// From these versions on, a protocol lists its features instead of implying them.
constexpr int kReaderFeaturesVersion = 3;
constexpr int kWriterFeaturesVersion = 7;

/// Every feature that the protocol lists or implies. A supported feature need not be in use.
std::set<std::string> FeaturesOf(const Protocol& protocol);
bool Supports(const Protocol& protocol, const std::string& feature);

/// The features by which a catalog, rather than the log's files, decides a table's commits.
inline constexpr std::array kCatalogFeatures = {"catalogManaged", "catalogOwned-preview"};
/// The property by which such a table's log says which of Unity Catalog's tables it is.
inline const std::string kCatalogTableId = "io.unitycatalog.tableId";
bool IsCatalogManaged(const Protocol& protocol);
Protocol WithoutCatalogFeatures(Protocol protocol);

/// The one gate: these throw kUnsupported, naming what we lack. Writing includes checkpoints and vacuum.
void RequireReadable(const Protocol& protocol, std::string_view location);
void RequireWritable(const Protocol& protocol, std::string_view location);
/// The features for which `RequireWritable` refuses a table that can be read.
std::vector<std::string> UnknownWriterFeatures(const Protocol& protocol);

/// The least upgrade that supports `feature`, named in any letter case. It stays with legacy versions where
/// it can, as more engines write those.
Protocol WithFeature(Protocol protocol, std::string_view feature);
/// The least upgrade that supports all that this schema and these properties use.
Protocol WithFeaturesUsedBy(Protocol protocol, const Type& schema, const Properties& properties);
/// The higher versions and the union of the features.
Protocol MergeProtocols(const Protocol& a, const Protocol& b);

}  // namespace upriver
