#include "protocol/properties.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

enum class Kind { kBoolean, kCount, kPositive, kDuration, kSize, kText, kChoice, kManaged };

struct Known {
  std::string key;
  Kind kind;
  std::vector<std::string> choices = {};
};

const std::vector<Known>& KnownProperties() {
  static const std::vector<Known> kKnown = {
      {kAppendOnly, Kind::kBoolean},
      {kCheckpointInterval, Kind::kPositive},
      {kCheckpointPolicy, Kind::kChoice, {"classic", "v2"}},
      {kCheckpointProtection, Kind::kManaged},
      {kColumnMappingMode, Kind::kChoice, {"none", "name", "id"}},
      {kCompressionCodec,
       Kind::kChoice,
       {"uncompressed", "none", "snappy", "gzip", "lz4", "lz4_raw", "zstd"}},
      {kEnableChangeDataFeed, Kind::kBoolean},
      {kEnableDeletionVectors, Kind::kBoolean},
      {kEnableIcebergCompatV1, Kind::kBoolean},
      {kEnableIcebergCompatV2, Kind::kBoolean},
      {kEnableIcebergCompatV3, Kind::kBoolean},
      {kEnableInCommitTimestamps, Kind::kBoolean},
      {kEnableLogCleanup, Kind::kBoolean},
      {kEnableMaterializing, Kind::kBoolean},
      {kEnableRowTracking, Kind::kBoolean},
      {kEnableTypeWidening, Kind::kBoolean},
      {kFileRetention, Kind::kDuration},
      {kIndexedColumnCount, Kind::kCount},
      {kIndexedColumns, Kind::kText},
      {kInCommitTimestampsSinceTime, Kind::kManaged},
      {kInCommitTimestampsSinceVersion, Kind::kManaged},
      {kIsolationLevel, Kind::kChoice, {"Serializable", "WriteSerializable"}},
      {kLogRetention, Kind::kDuration},
      {kMaxColumnId, Kind::kManaged},
      {kMinReaderVersion, Kind::kChoice, {"1", "2", "3"}},
      {kMinWriterVersion, Kind::kChoice, {"1", "2", "3", "4", "5", "6", "7"}},
      {kRowIdColumn, Kind::kManaged},
      {kRowTrackingSuspended, Kind::kManaged},
      {kRowVersionColumn, Kind::kManaged},
      {kStatsAsJson, Kind::kBoolean},
      {kStatsAsStruct, Kind::kBoolean},
      {kTargetFileSize, Kind::kSize},
      {kUniversalFormats, Kind::kChoice, {"iceberg"}},
      {kWritePartitionColumns, Kind::kBoolean},
      {kKeyProperty, Kind::kText},
      {kRestoreUsers, Kind::kText},
      {"delta.compatibility.symlinkFormatManifest.enabled", Kind::kBoolean},
      {"delta.setTransactionRetentionDuration", Kind::kDuration},
      // Stored for other engines; they ask nothing of us.
      {"delta.autoOptimize.autoCompact", Kind::kText},
      {"delta.autoOptimize.optimizeWrite", Kind::kBoolean},
      {"delta.checkpointRetentionDuration", Kind::kDuration},
      {"delta.dataSkippingStringPrefixLength", Kind::kCount},
      {"delta.randomPrefixLength", Kind::kPositive},
      {"delta.randomizeFilePrefixes", Kind::kBoolean},
      {"delta.tuneFileSizesForRewrites", Kind::kBoolean},
      {"delta.universalFormat.iceberg.atomicConversion.supported", Kind::kBoolean},
  };
  return kKnown;
}

const Known* FindKnown(const std::string& key) {
  const auto& known = KnownProperties();
  const auto found =
      std::ranges::find_if(known, [&](const Known& entry) { return EqualsIgnoreCase(entry.key, key); });
  return found == known.end() ? nullptr : &*found;
}

/// "104857600", "100mb", "1g".
std::optional<std::int64_t> ParseSize(std::string text) {
  text = Lower(text);
  if (text.ends_with('b')) text.pop_back();
  const auto unit = text.empty() ? std::string::npos : std::string_view("kmg").find(text.back());
  if (unit != std::string::npos) text.pop_back();
  const auto count = ParseInt(Trim(text));
  if (!count || *count <= 0 || *count > INT32_MAX * std::int64_t{4}) return std::nullopt;
  return unit == std::string::npos ? *count : std::min<std::int64_t>(*count, INT32_MAX) << (10 * (unit + 1));
}

/// Spark takes only whole counts of spelled-out units, and delta-rs only one of them after "interval".
bool SparkReadsDuration(const std::string& value) {
  const auto words = Split(Lower(Trim(value)), ' ');
  const std::size_t first = words[0] == "interval" ? 1 : 0;
  for (std::size_t i = first; i < words.size(); i += 2) {
    if (!ParseInt(words[i]) || i + 1 == words.size() || words[i + 1].size() < 3 || words[i + 1] == "min")
      return false;
  }
  return true;
}

std::string ValidateValue(const Known& known, const std::string& value) {
  const auto require = [&](bool valid, const std::string& expected) {
    if (valid) return;
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a valid value for {}", value, known.key),
                "it must be " + expected);
  };
  switch (known.kind) {
    case Kind::kBoolean:
      require(Lower(value) == "true" || Lower(value) == "false", "true or false");
      return Lower(value);
    case Kind::kCount:
    case Kind::kPositive: {
      const std::int64_t least = known.kind == Kind::kCount ? -1 : 1;
      const auto number = ParseInt(value);
      require(number && *number >= least && *number <= INT32_MAX,
              Format("a whole number, at least {}", least));
      return value;
    }
    case Kind::kDuration: {
      const auto duration = ParseInterval(value);
      require(duration.has_value(), "a duration in weeks, days or hours, such as 'interval 30 days'");
      return SparkReadsDuration(value) ? value : "interval " + FormatDuration(*duration);
    }
    case Kind::kSize:
      require(ParseSize(value).has_value(), "a size such as 134217728 or 128mb");
      return value;
    case Kind::kChoice: {
      const auto choice =
          std::ranges::find_if(known.choices, [&](const auto& c) { return EqualsIgnoreCase(c, value); });
      require(choice != known.choices.end(), "one of " + Join(known.choices));
      return *choice;
    }
    case Kind::kManaged:
      throw Error(ErrorCode::kInvalidArgument,
                  Format("the property {} is kept by the table itself", known.key), "leave it out");
    default:
      return value;
  }
}

}  // namespace

std::string PropertyOr(const Properties& properties, const std::string& key, std::string_view fallback) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string(fallback) : found->second;
}

bool IsEnabled(const Properties& properties, const std::string& key, bool fallback) {
  return Lower(PropertyOr(properties, key, fallback ? "true" : "false")) == "true";
}

std::optional<std::int64_t> NumberProperty(const Properties& properties, const std::string& key) {
  return ParseInt(PropertyOr(properties, key, ""));
}

std::optional<Duration> Retention(const Properties& properties, const std::string& key) {
  return ParseInterval(PropertyOr(properties, key, key == kLogRetention ? "30 days" : "1 week"));
}

ColumnMapping ColumnMappingOf(const Properties& properties) {
  const std::string mode = Lower(PropertyOr(properties, kColumnMappingMode, "none"));
  if (mode == "none") return ColumnMapping::kNone;
  if (mode == "name") return ColumnMapping::kName;
  if (mode == "id") return ColumnMapping::kId;
  throw Error(ErrorCode::kUnsupported, Format("upriver does not support the column mapping mode '{}'", mode));
}

bool RecordsChanges(const Properties& properties) {
  return IsEnabled(properties, kEnableChangeDataFeed, IsEnabled(properties, "delta.enableChangeDataCapture"));
}

Properties Constraints(const Properties& properties) {
  Properties constraints;
  for (const auto& [key, value] : properties) {
    if (Lower(key).starts_with(kConstraintPrefix)) constraints[key.substr(kConstraintPrefix.size())] = value;
  }
  return constraints;
}

std::int64_t TargetFileBytes(const Properties& properties) {
  return ParseSize(PropertyOr(properties, kTargetFileSize, "")).value_or(std::int64_t{256} << 20);
}

bool IsManagedProperty(const std::string& key) {
  const Known* known = FindKnown(key);
  return known != nullptr && known->kind == Kind::kManaged;
}

bool IsUnknownDeltaProperty(const std::string& key) {
  const std::string lowered = Lower(key);
  return lowered.starts_with("delta.") && !lowered.starts_with(kConstraintPrefix) &&
         FindKnown(key) == nullptr;
}

std::string CanonicalKey(const std::string& key) {
  const Known* known = FindKnown(key);
  return known != nullptr ? known->key : key;
}

std::pair<std::string, std::string> ValidateProperty(const std::string& key, const std::string& value) {
  if (const Known* known = FindKnown(key)) return {known->key, ValidateValue(*known, value)};
  const std::string lowered = Lower(key);
  if (lowered.starts_with(kFeaturePrefix)) {
    const Known feature{
        kFeaturePrefix + key.substr(kFeaturePrefix.size()), Kind::kChoice, {"supported", "enabled"}};
    return {feature.key, ValidateValue(feature, value)};
  }
  if (lowered.starts_with(kConstraintPrefix)) {
    throw Error(ErrorCode::kInvalidArgument, Format("{} cannot be set as a property", key),
                "use ALTER TABLE ... ADD CONSTRAINT, which checks the rows");
  }
  if (key.empty() || lowered.starts_with("delta.") || lowered.starts_with("upriver.")) {
    throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a table property that upriver knows", key),
                "check its spelling; a property of your own needs another prefix");
  }
  return {key, value};
}

}  // namespace upriver
