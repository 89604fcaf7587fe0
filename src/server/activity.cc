#include "server/activity.h"

#include <map>

#include "compare/commit_effect.h"
#include "compare/row_codec.h"

namespace upriver::server {
namespace {

PageJson CountOrNull(std::optional<std::int64_t> count) { return count ? PageJson(*count) : PageJson(); }

/// Gives each distinct text a number, since a long history repeats a few users and operations.
class TextNumbers {
 public:
  std::size_t Of(const std::string& text) {
    constexpr std::size_t kLongestBytes = 200;
    const auto [entry, is_new] = numbers_.emplace(text, numbers_.size());
    if (is_new) texts_.push_back(PageText(Abbreviate(text, kLongestBytes)));
    return entry->second;
  }
  const PageJson& texts() const { return texts_; }

 private:
  std::map<std::string, std::size_t> numbers_;
  PageJson texts_ = PageJson::array();
};

}  // namespace

PageJson ActivityJson(const TableHandle& table, Timeline& timeline, VersionRange versions) {
  std::vector<CommitRows> rows(std::max<Version>(versions.last - versions.first + 1, 0));
  PageJson::array_t times;
  PageJson::array_t users;
  PageJson::array_t operations;
  TextNumbers names;
  const CommitInfo none;
  timeline.Prefetch(versions.first, versions.last);
  for (Version version = versions.first; version <= versions.last; ++version) {
    const std::optional<Time> time = timeline.TimeOf(version);
    const CommitInfo& info = time && timeline.InfoOf(version) ? *timeline.InfoOf(version) : none;
    times.push_back(time ? PageJson(ToMillis(*time)) : PageJson());
    users.emplace_back(names.Of(info.user_name.value_or(info.user_id.value_or(""))));
    operations.emplace_back(names.Of(info.operation.value_or("")));
    // Where the files cannot be followed, the writer's own word stands.
    if (info.metrics) rows[version - versions.first] = CountCommitRows(*info.metrics);
  }
  if (!rows.empty()) {
    ForEachCommit(table, timeline.listing(), versions, [&](const Commit& commit) {
      rows[commit.version() - versions.first] = RowsChangedBy(commit);
    });
  }
  PageJson::array_t added;
  PageJson::array_t changed;
  PageJson::array_t removed;
  for (const CommitRows& counts : rows) {
    added.push_back(CountOrNull(counts.inserted));
    changed.push_back(CountOrNull(counts.updated));
    removed.push_back(CountOrNull(counts.deleted));
  }
  return {{"first", versions.first},
          {"added", std::move(added)},
          {"changed", std::move(changed)},
          {"removed", std::move(removed)},
          {"times", std::move(times)},
          {"users", std::move(users)},
          {"operations", std::move(operations)},
          {"names", names.texts()}};
}

}  // namespace upriver::server
