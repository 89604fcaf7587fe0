#include "integrity/check_tags.h"

#include <optional>
#include <string>

#include "base/text.h"
#include "retention/availability.h"
#include "table/tags.h"

namespace upriver {

void CheckTags(const TableHandle& table, const LogSurvey& survey, std::vector<Problem>& problems) {
  const std::vector<std::string> names = TagNames(table);
  if (names.empty()) return;
  const std::vector<VersionRange> readable = ReadableRanges(table, survey);
  for (const std::string& name : names) {
    std::optional<Tag> tag;
    std::string text;
    try {
      tag = ReadTag(table, name);
      if (!tag) continue;
      VerifyTag(table, *tag);
      if (FindRange(readable, tag->version) != nullptr) continue;
      text = Format("the tag '{}' names a version that can no longer be read", name);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      text = error.what();
    }
    problems.push_back(
        {"tag", tag ? std::optional(tag->version) : std::nullopt, TagLocation(table, name), text});
  }
}

}  // namespace upriver
