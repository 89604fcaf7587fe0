#include "retention/expiry.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/file_key.h"
#include "retention/deleters.h"

namespace upriver {

Duration RequireRetention(const TableState& latest, const std::string& key) {
  const Properties& properties = latest.definition().properties();
  if (const auto retention = Retention(properties, key)) return *retention;
  throw Error(ErrorCode::kDenied,
              Format("the property {} of {} is '{}', which is not a duration", key, latest.root(),
                     properties.at(key)),
              "set it to one such as 'interval 30 days'");
}

std::unordered_map<std::string, Time> LastUses(const TableHandle& table, const TableState& latest,
                                               const LogSurvey& survey, const std::vector<Version>& pinned) {
  std::unordered_map<std::string, Time> uses(survey.spans.size());
  const auto use = [&](const std::string& location, Time time) {
    Time& last = uses[location];
    last = std::max(last, time);
  };
  for (const FileSpan& span : survey.spans) {
    const auto pin = std::ranges::lower_bound(pinned, span.versions.first);
    const bool is_pinned = pin != pinned.end() && *pin <= span.versions.last;
    use(span.location, is_pinned ? kForever : survey.SupersededAt(span.versions.last).value_or(kForever));
  }
  for (const RetiredFile& file : survey.retired) {
    use(file.location, std::max(file.deleted, survey.SupersededAt(file.version - 1).value_or(kForever)));
  }
  // Readers start from the newest checkpoint, so what it says counts even where the commits disagree.
  latest.Files(table.context(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
    for (const std::string& location : table.files().NeededBy(file)) use(location, kForever);
  });
  latest.Tombstones(table.context()).ForEach([&](const DataFile& file) {
    for (const std::string& location : table.files().NeededBy(file)) use(location, file.time);
  });
  return uses;
}

Time CommitExpiry(Time time, Duration log_retention) {
  return std::chrono::ceil<std::chrono::days>(time) + std::max(log_retention, kAnnouncementLife);
}

bool MayStartLogAt(Version checkpoint, const TableState& latest, const std::vector<Version>& pinned) {
  const Properties& properties = latest.definition().properties();
  return IsEnabled(properties, kEnableLogCleanup, true) && checkpoint <= latest.version() &&
         checkpoint >= NumberProperty(properties, kCheckpointProtection).value_or(0) &&
         (pinned.empty() || checkpoint <= pinned.front());
}

}  // namespace upriver
