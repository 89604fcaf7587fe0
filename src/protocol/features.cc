#include "protocol/features.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/carried_types.h"
#include "protocol/properties.h"
#include "upriver/error.h"

namespace upriver {
namespace {

/// A feature that upriver honours, with the lowest versions that can support it.
struct Feature {
  std::string_view name;
  int reader_version;
  int writer_version;
  std::string_view needs = {};
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"appendOnly", 1, 2},
    {"invariants", 1, 2},
    {"checkConstraints", 1, 3},
    {"changeDataFeed", 1, 4},
    {"generatedColumns", 1, 4},
    {"columnMapping", 2, 5},
    {"identityColumns", 1, 6},
    {"allowColumnDefaults", 1, 7},
    {"checkpointProtection", 1, 7},
    {"clustering", 1, 7, "domainMetadata"},
    {"collations", 1, 7, "domainMetadata"},
    {"collations-preview", 1, 7, "domainMetadata"},
    {"domainMetadata", 1, 7},
    {"icebergCompatV1", 1, 7, "columnMapping"},
    {"icebergCompatV2", 1, 7, "columnMapping"},
    {"icebergCompatV3", 1, 7, "columnMapping"},
    {"inCommitTimestamp", 1, 7},
    {"liquid", 1, 7, "domainMetadata"},
    {"materializePartitionColumns", 1, 7},
    {"rowTracking", 1, 7, "domainMetadata"},
    {"catalogManaged", 3, 7, "inCommitTimestamp"},
    {"catalogOwned-preview", 3, 7, "inCommitTimestamp"},
    {"deletionVectors", 3, 7},
    {"geospatial", 3, 7},
    {"geospatial-dev", 3, 7},
    {"timestampNanos", 3, 7, "timestampNtz"},
    {"timestampNtz", 3, 7},
    {"timestampWithoutTimezone", 3, 7},
    {"typeWidening", 3, 7},
    {"typeWidening-preview", 3, 7},
    {"v2Checkpoint", 3, 7},
    {"vacuumProtocolCheck", 3, 7},
    {"variantType", 3, 7},
    {"variantType-preview", 3, 7},
    {"variantShredding", 3, 7, "variantType"},
    {"variantShredding-preview", 3, 7, "variantType"},
});

/// Names that tables have and that Spark does not give out, each with the feature that took its place.
struct FormerName {
  std::string_view name;
  std::string_view successor;
  bool means_the_same;
};
constexpr auto kFormerNames = std::to_array<FormerName>({
    {"geospatial-dev", "geospatial", true},
    {"liquid", "clustering", false},
    {"timestampWithoutTimezone", "timestampNtz", true},
});

void RequireKnown(const std::set<std::string>& names, std::string_view role, std::string_view verb,
                  std::string_view location, int version, int highest) {
  std::vector<std::string> needs;
  if (version > highest) needs.push_back(Format("{} version {}", role, version));
  for (const std::string& name : names) {
    if (std::ranges::find(kFeatures, name, &Feature::name) == kFeatures.end()) {
      needs.push_back(Format("the {} feature {}", role, name));
    }
  }
  if (needs.empty()) return;
  throw Error(ErrorCode::kUnsupported,
              Format("cannot {} {}: it needs {}, which upriver does not support", verb, location,
                     Join(needs, " and ")),
              Format("{} it with an engine that does", verb));
}

/// The protocol of at least these versions that supports `features`.
Protocol Build(int reader_version, int writer_version, const std::set<std::string>& features,
               OtherMembers other_members) {
  Protocol protocol{.reader_version = reader_version,
                    .writer_version = writer_version,
                    .other_members = std::move(other_members)};
  for (const Feature& feature : kFeatures) {
    if (!features.contains(std::string(feature.name))) continue;
    protocol.reader_version = std::max(protocol.reader_version, feature.reader_version);
    protocol.writer_version = std::max(protocol.writer_version, feature.writer_version);
    if (feature.reader_version > 1) protocol.reader_features.emplace(feature.name);
  }
  if (protocol.reader_version < kReaderFeaturesVersion) protocol.reader_features.clear();
  if (protocol.reader_version >= kReaderFeaturesVersion) protocol.writer_version = kWriterFeaturesVersion;
  if (protocol.writer_version >= kWriterFeaturesVersion) protocol.writer_features = features;
  return protocol;
}

}  // namespace

std::set<std::string> FeaturesOf(const Protocol& protocol) {
  std::set<std::string> names = protocol.writer_features;
  names.insert(protocol.reader_features.begin(), protocol.reader_features.end());
  if (protocol.writer_version >= kWriterFeaturesVersion) return names;
  for (const Feature& feature : kFeatures) {
    if (feature.writer_version <= protocol.writer_version &&
        feature.reader_version <= protocol.reader_version) {
      names.emplace(feature.name);
    }
  }
  return names;
}

bool Supports(const Protocol& protocol, const std::string& feature) {
  const auto names = FeaturesOf(protocol);
  const auto is_listed_as = [&](const FormerName& former) {
    return former.means_the_same && former.successor == feature && names.contains(std::string(former.name));
  };
  return names.contains(feature) || names.contains(feature + "-preview") ||
         std::ranges::any_of(kFormerNames, is_listed_as);
}

bool IsCatalogManaged(const Protocol& protocol) {
  return std::ranges::any_of(kCatalogFeatures, [&](const char* name) {
    return protocol.reader_features.contains(name) || protocol.writer_features.contains(name);
  });
}

Protocol WithoutCatalogFeatures(Protocol protocol) {
  for (const char* name : kCatalogFeatures) {
    protocol.reader_features.erase(name);
    protocol.writer_features.erase(name);
  }
  return protocol;
}

void RequireReadable(const Protocol& protocol, std::string_view location) {
  RequireKnown(protocol.reader_features, "reader", "read", location, protocol.reader_version,
               kReaderFeaturesVersion);
}

void RequireWritable(const Protocol& protocol, std::string_view location) {
  RequireReadable(protocol, location);
  RequireKnown(protocol.writer_features, "writer", "change", location, protocol.writer_version,
               kWriterFeaturesVersion);
}

std::vector<std::string> UnknownWriterFeatures(const Protocol& protocol) {
  std::vector<std::string> unknown;
  for (const std::string& name : protocol.writer_features) {
    if (std::ranges::count(kFeatures, name, &Feature::name) == 0) unknown.push_back(name);
  }
  return unknown;
}

Protocol WithFeature(Protocol protocol, std::string_view feature) {
  const auto* known =
      std::ranges::find_if(kFeatures, [&](const Feature& f) { return EqualsIgnoreCase(f.name, feature); });
  if (known == kFeatures.end()) {
    throw Error(ErrorCode::kUnsupported, Format("upriver does not support the table feature {}", feature));
  }
  if (!Supports(protocol, std::string(known->name))) {
    const auto* former = std::ranges::find(kFormerNames, known->name, &FormerName::name);
    if (former != kFormerNames.end()) {
      throw Error(ErrorCode::kUnsupported, Format("upriver adds the table feature {} to no table", feature),
                  Format("use {}, which took its place", former->successor));
    }
    auto names = FeaturesOf(protocol);
    names.emplace(known->name);
    protocol = Build(protocol.reader_version, protocol.writer_version, names, protocol.other_members);
  }
  return known->needs.empty() ? protocol : WithFeature(protocol, known->needs);
}

Protocol WithFeaturesUsedBy(Protocol protocol, const Type& schema, const Properties& properties) {
  const auto has_key = [&](const std::string& key) {
    return AnyField(schema, [&](const Field& field) { return field.metadata.contains(key); });
  };
  const auto has_kind = [&](Type::Kind kind) {
    return AnyField(schema, [&](const Field& field) { return field.type.kind == kind; });
  };
  // Features that must be listed come first: a legacy version reached before them would list all it implies.
  const auto used = std::to_array<std::pair<std::string_view, bool>>({
      {"deletionVectors", IsEnabled(properties, kEnableDeletionVectors)},
      {"timestampNtz", has_kind(Type::kTimestampNtz)},
      {"timestampNanos", AnyType(schema, IsNanosecondTime)},
      {"geospatial", AnyType(schema, IsGeospatial)},
      {"materializePartitionColumns", IsEnabled(properties, kEnableMaterializing)},
      {"variantType", has_kind(Type::kVariant)},
      {"typeWidening", IsEnabled(properties, kEnableTypeWidening) || has_key(kTypeChangesKey)},
      {"v2Checkpoint", Lower(PropertyOr(properties, kCheckpointPolicy, "")) == "v2"},
      {"inCommitTimestamp", IsEnabled(properties, kEnableInCommitTimestamps)},
      {"rowTracking", IsEnabled(properties, kEnableRowTracking)},
      {"allowColumnDefaults", has_key(kDefaultKey)},
      {"appendOnly", IsEnabled(properties, kAppendOnly)},
      {"invariants", HasNotNullField(schema) || has_key(kInvariantKey)},
      {"checkConstraints", !Constraints(properties).empty()},
      {"changeDataFeed", RecordsChanges(properties)},
      {"generatedColumns", has_key(kGenerationKey)},
      {"columnMapping", ColumnMappingOf(properties) != ColumnMapping::kNone},
      {"identityColumns", has_key(kIdentityStartKey)},
  });
  for (const auto& [feature, is_used] : used) {
    if (is_used) protocol = WithFeature(protocol, feature);
  }
  return protocol;
}

Protocol MergeProtocols(const Protocol& a, const Protocol& b) {
  auto names = FeaturesOf(a);
  names.merge(FeaturesOf(b));
  return Build(std::max(a.reader_version, b.reader_version), std::max(a.writer_version, b.writer_version),
               names, a.other_members.empty() ? b.other_members : a.other_members);
}

}  // namespace upriver
