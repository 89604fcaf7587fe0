#include "ops/change/commit_choice.h"

#include <algorithm>

#include "base/text.h"
#include "ops/look/commit_search.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {
namespace {

void AddVersions(const TableHandle& table, const Ref& ref, std::set<Version>& versions) {
  const std::string* text = std::get_if<std::string>(&ref.value);
  const std::size_t dots = text != nullptr ? text->find("..") : std::string::npos;
  if (dots == std::string::npos || std::ranges::count(TagNames(table), *text) > 0) {
    versions.insert(ResolveVersion(table, ref));
    return;
  }
  const std::string from(Trim(text->substr(0, dots)));
  const std::string to(Trim(text->substr(dots + 2)));
  if (from.empty() || to.empty()) {
    throw Error(ErrorCode::kInvalidArgument, Format("the range '{}' needs both of its ends", *text),
                "write it as 12..15 or 12..latest");
  }
  const Version first = ResolveVersion(table, from, TimeRounding::kAtOrAfter);
  const Version last = ResolveVersion(table, to);
  if (first > last) {
    throw Error(ErrorCode::kInvalidArgument, Format("the range '{}' holds no commit", *text),
                "put its earlier end first");
  }
  table.At(last);  // Says so if there is no such version.
  for (Version version = std::max<Version>(first, 0); version <= last; ++version) versions.insert(version);
}

}  // namespace

std::vector<std::set<Version>> ChooseCommits(const TableGroup& tables, const Commits& commits) {
  if (commits.versions.empty() == commits.where.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "name the commits either by their versions or by a condition");
  }
  if (commits.versions.empty()) return MatchingCommits(tables, commits.where);
  if (tables.is_pattern()) {
    throw Error(ErrorCode::kInvalidArgument, "a version means another commit in each table of a set",
                "name the commits with --commits, as in --commits \"userMetadata = 'nightly'\"");
  }
  std::set<Version> versions;
  for (const Ref& ref : commits.versions) AddVersions(tables.table(0), ref, versions);
  return {versions};
}

}  // namespace upriver
