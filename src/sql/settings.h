#pragma once

#include <optional>
#include <string>

#include "upriver/options.h"

namespace upriver {

inline const std::string kTimeZoneSetting = "spark.sql.session.timeZone";
inline const std::string kSubstituteSetting = "spark.sql.variable.substitute";

/// What SET has set, under Spark's names.
class SqlSettings {
 public:
  /// Refuses a bad value, and a setting that would change Spark's answers but not ours. False if the setting
  /// is kept only to be shown, and as a variable. `written` is the value with its quotes, if it had any.
  bool Set(const std::string& key, const std::string& value, const std::optional<std::string>& written = {});
  void Reset(const std::string& key);
  std::optional<std::string> Get(const std::string& key) const;
  /// What `${key}` stands for. As in Spark, that includes the quotes that the value was written with.
  std::optional<std::string> Variable(const std::string& key) const;
  const Properties& all() const { return values_; }

  /// `options` with the time zone, commit message and branch that were set.
  Options Apply(Options options) const;
  bool substitutes_variables() const;
  bool checks_retention() const;
  bool merges_schemas() const;
  bool overwrites_dynamically() const;
  /// `given`, over the properties set as defaults for new tables.
  Properties WithTableDefaults(Properties given) const;

 private:
  Properties values_;
  Properties written_;
};

}  // namespace upriver
