#pragma once

#include <optional>
#include <string>

#include "upriver/options.h"

namespace upriver {

inline const std::string kTimeZoneSetting = "spark.sql.session.timeZone";

/// What SET has set, under Spark's names.
class SqlSettings {
 public:
  /// Refuses a bad value, and a setting that would change Spark's answers but not ours. False if the setting
  /// is kept only to be shown.
  bool Set(const std::string& key, const std::string& value);
  void Reset(const std::string& key);
  std::optional<std::string> Get(const std::string& key) const;
  const Properties& all() const { return values_; }

  /// `options` with the time zone and commit message that were set.
  Options Apply(Options options) const;
  bool checks_retention() const;
  bool merges_schemas() const;
  bool overwrites_dynamically() const;
  /// `given`, over the properties set as defaults for new tables.
  Properties WithTableDefaults(Properties given) const;

 private:
  Properties values_;
};

}  // namespace upriver
