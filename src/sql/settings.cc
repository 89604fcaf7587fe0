#include "sql/settings.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "protocol/properties.h"
#include "table/branch_record.h"
#include "upriver/error.h"

namespace upriver {
namespace {

const std::string kMessage = "spark.databricks.delta.commitInfo.userMetadata";
const std::string kBranchSetting = "upriver.branch";
const std::string kRetentionCheck = "spark.databricks.delta.retentionDurationCheck.enabled";
const std::string kMergeSchemas = "spark.databricks.delta.schema.autoMerge.enabled";
const std::string kOverwriteMode = "spark.sql.sources.partitionOverwriteMode";
const std::string kDefaultsPrefix = "spark.databricks.delta.properties.defaults.";

struct Known {
  std::string key;
  /// The values that it takes, in lower case and with the default first. If there are none, it takes any
  /// text. If there is one, that is the only behaviour that upriver has.
  std::vector<std::string> values;
};

const Known* FindKnown(const std::string& key) {
  static const std::vector<Known> kKnown = {
      {kTimeZoneSetting, {}},
      {kMessage, {}},
      {kBranchSetting, {}},
      {kRetentionCheck, {"true", "false"}},
      {kSubstituteSetting, {"true", "false"}},
      {kMergeSchemas, {"false", "true"}},
      {kOverwriteMode, {"static", "dynamic"}},
      {"spark.sql.ansi.enabled", {"true"}},
      {"spark.sql.ansi.doubleQuotedIdentifiers", {"false"}},
      {"spark.sql.caseSensitive", {"false"}},
      {"spark.sql.files.ignoreCorruptFiles", {"false"}},
      {"spark.sql.files.ignoreMissingFiles", {"false"}},
      {"spark.sql.mapKeyDedupPolicy", {"exception"}},
      {"spark.sql.parser.escapedStringLiterals", {"false"}},
      {"spark.sql.storeAssignmentPolicy", {"ansi"}},
      {"spark.sql.timestampType", {"timestamp_ltz"}},
  };
  const auto found =
      std::ranges::find_if(kKnown, [&](const Known& k) { return EqualsIgnoreCase(k.key, key); });
  return found == kKnown.end() ? nullptr : &*found;
}

std::string SpelledKey(const std::string& key) {
  const Known* known = FindKnown(key);
  return known != nullptr ? known->key : key;
}

std::string PropertyOfDefault(const std::string& key) {
  return "delta." + key.substr(kDefaultsPrefix.size());
}

void Check(const Known& known, const std::string& value) {
  if (known.values.empty() || std::ranges::count(known.values, Lower(value)) > 0) return;
  throw Error(known.values.size() == 1 ? ErrorCode::kUnsupported : ErrorCode::kInvalidArgument,
              Format("cannot set {} to '{}'", known.key, value),
              Format("upriver takes only {}", Join(known.values, " or ")));
}

}  // namespace

bool SqlSettings::Set(const std::string& key, const std::string& value,
                      const std::optional<std::string>& written) {
  const Known* known = FindKnown(key);
  const bool is_default = key.starts_with(kDefaultsPrefix);
  if (known != nullptr) Check(*known, value);
  if (SpelledKey(key) == kBranchSetting) RequireBranchName(value);
  if (is_default) ValidateProperty(PropertyOfDefault(key), value);
  if (key.starts_with("spark.sql.legacy.") || key.starts_with("spark.databricks.delta.write.txn")) {
    throw Error(ErrorCode::kUnsupported, Format("upriver does not have the setting {}", key));
  }
  values_[SpelledKey(key)] = value;
  written_[SpelledKey(key)] = written.value_or(value);
  return known != nullptr || is_default;
}

void SqlSettings::Reset(const std::string& key) {
  values_.erase(SpelledKey(key));
  written_.erase(SpelledKey(key));
}

std::optional<std::string> SqlSettings::Variable(const std::string& key) const {
  const auto found = written_.find(SpelledKey(key));
  return found != written_.end() ? found->second : Get(key);
}

std::optional<std::string> SqlSettings::Get(const std::string& key) const {
  if (const auto found = values_.find(SpelledKey(key)); found != values_.end()) return found->second;
  const Known* known = FindKnown(key);
  return known != nullptr && !known->values.empty() ? std::optional(known->values[0]) : std::nullopt;
}

Options SqlSettings::Apply(Options options) const {
  options.timezone = PropertyOr(values_, kTimeZoneSetting, options.timezone);
  options.message = PropertyOr(values_, kMessage, options.message);
  options.branch = PropertyOr(values_, kBranchSetting, options.branch);
  return options;
}

bool SqlSettings::substitutes_variables() const { return IsEnabled(values_, kSubstituteSetting, true); }
bool SqlSettings::checks_retention() const { return IsEnabled(values_, kRetentionCheck, true); }
bool SqlSettings::merges_schemas() const { return IsEnabled(values_, kMergeSchemas); }

bool SqlSettings::overwrites_dynamically() const {
  return Lower(PropertyOr(values_, kOverwriteMode, "")) == "dynamic";
}

Properties SqlSettings::WithTableDefaults(Properties given) const {
  for (const auto& [key, value] : values_) {
    if (!key.starts_with(kDefaultsPrefix)) continue;
    const std::string property = PropertyOfDefault(key);
    const auto is_same = [&](const auto& entry) { return EqualsIgnoreCase(entry.first, property); };
    if (std::ranges::none_of(given, is_same)) given[property] = value;
  }
  return given;
}

}  // namespace upriver
