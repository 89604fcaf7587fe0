#include "write/protocol_warning.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace upriver {
namespace {

struct FirstRelease {
  std::string_view feature;
  std::string_view release;
};

/// The first release of Delta Lake for Spark with each feature, where its page on versioning gives one.
constexpr auto kFirstReleases = std::to_array<FirstRelease>({
    {"checkConstraints", "0.8"},
    {"generatedColumns", "1.0"},
    {"columnMapping", "1.2"},
    {"changeDataFeed", "2.0"},
    {"deletionVectors", "2.3"},
    {"timestampNtz", "2.4"},
    {"v2Checkpoint", "3.0"},
    {"domainMetadata", "3.0"},
    {"icebergCompatV1", "3.0"},
    {"clustering", "3.1"},
    {"icebergCompatV2", "3.1"},
    {"rowTracking", "3.2"},
    {"typeWidening-preview", "3.2"},
    {"identityColumns", "3.3"},
    {"typeWidening", "4.0"},
    {"variantType", "4.0"},
    {"variantShredding-preview", "4.0"},
    {"checkpointProtection", "4.0"},
});
constexpr std::string_view kFirstReleaseWithFeatureLists = "2.3";

/// deltalake 1.7 refuses to write to a table that lists one of these.
constexpr auto kUnwritableByDeltalake =
    std::to_array<std::string_view>({"allowColumnDefaults", "clustering", "identityColumns", "rowTracking",
                                     "typeWidening", "variantShredding"});

/// The protocol that the typed properties alone would give.
Protocol ProtocolAskedFor(Protocol protocol, const Properties& typed) {
  Protocol versions{1, 1};
  for (const auto& [key, value] : typed) {
    if (Lower(key).starts_with(kFeaturePrefix))
      protocol = WithFeature(protocol, key.substr(kFeaturePrefix.size()));
    const auto number = static_cast<int>(ParseInt(value).value_or(1));
    if (EqualsIgnoreCase(key, kMinReaderVersion)) versions.reader_version = number;
    if (EqualsIgnoreCase(key, kMinWriterVersion)) versions.writer_version = number;
  }
  const bool is_higher =
      versions.reader_version > protocol.reader_version || versions.writer_version > protocol.writer_version;
  return is_higher ? MergeProtocols(protocol, versions) : protocol;
}

std::vector<std::string> FeaturesAdded(const Protocol& before, const Protocol& after) {
  std::vector<std::string> added;
  std::ranges::set_difference(FeaturesOf(after), FeaturesOf(before), std::back_inserter(added));
  return added;
}

bool ShutsOutReaders(const Protocol& before, const Protocol& after) {
  return after.reader_version > before.reader_version ||
         !std::ranges::includes(before.reader_features, after.reader_features);
}

/// The engines known to lack some of what was added.
std::vector<std::string> EnginesShutOut(const Protocol& before, const Protocol& after,
                                        const std::vector<std::string>& added) {
  std::string_view release;
  if (before.writer_version < kWriterFeaturesVersion && after.writer_version >= kWriterFeaturesVersion)
    release = kFirstReleaseWithFeatureLists;
  for (const FirstRelease& first : kFirstReleases) {
    if (std::ranges::count(added, first.feature) > 0) release = std::max(release, first.release);
  }
  std::vector<std::string> engines;
  if (!release.empty()) engines.push_back(Format("Spark with Delta Lake before {}", release));
  if (std::ranges::find_first_of(added, kUnwritableByDeltalake) != added.end())
    engines.emplace_back("deltalake (delta-rs) 1.7 as a writer");
  return engines;
}

}  // namespace

std::optional<std::string> DescribeProtocolRise(const Protocol& before, const Protocol& after,
                                                const Properties& typed) {
  const Protocol asked = ProtocolAskedFor(before, typed);
  if (FeaturesAdded(asked, after).empty() && after.reader_version <= asked.reader_version &&
      after.writer_version <= asked.writer_version) {
    return std::nullopt;
  }
  const std::vector<std::string> added = FeaturesAdded(before, after);
  std::string text = Format("raised the table's protocol to reader version {} and writer version {}",
                            after.reader_version, after.writer_version);
  if (!added.empty()) text += ", adding " + Join(added);
  text += ShutsOutReaders(before, after)
              ? ". Readers and writers that lack this can no longer use the table"
              : ". Writers that lack this can still read the table, but not change it";
  const std::vector<std::string> engines = EnginesShutOut(before, after, added);
  if (!engines.empty()) text += ", among them " + Join(engines, " and ");
  return text + ". A restore does not lower the protocol again";
}

}  // namespace upriver
