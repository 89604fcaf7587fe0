#include "integrity/check_tags.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/text.h"
#include "retention/availability.h"
#include "retention/offline.h"
#include "table/archive_link.h"
#include "table/tags.h"

namespace upriver {

namespace {

bool IsKeptByArchive(const TableHandle& table, const Tag& tag) {
  const auto holds = [&](const KnownArchive& archive) {
    const auto entry = archive.ledger.versions.find(tag.version);
    return entry != archive.ledger.versions.end() && entry->second.commit_sha256 == tag.commit_sha256;
  };
  // A commit that is in place, and is not the tagged one, is a problem whatever the archive has.
  return CommitSha256(table, tag.version).value_or(tag.commit_sha256) == tag.commit_sha256 &&
         std::ranges::any_of(*table.archive().Find(), holds);
}

}  // namespace

void CheckTags(const TableHandle& table, const LogSurvey& survey, std::vector<Problem>& problems) {
  const std::vector<std::string> names = TagNames(table);
  if (names.empty()) return;
  const std::vector<VersionRange> readable = OnlineRanges(table, survey, ReadableRanges(table, survey));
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
    if (tag && IsKeptByArchive(table, *tag)) continue;
    problems.push_back(
        {"tag", tag ? std::optional(tag->version) : std::nullopt, TagLocation(table, name), text});
  }
}

}  // namespace upriver
