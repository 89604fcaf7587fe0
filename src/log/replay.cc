#include "log/replay.h"

#include <algorithm>
#include <ranges>

namespace upriver {

Actions WithoutOverridden(Actions commit) {
  if (commit.file_order.size() < 2) return commit;
  StandingActions standing(commit.file_order.size());
  std::vector<DataFile> adds;
  std::vector<DataFile> removes;
  for (const FileAction action : commit.file_order | std::views::reverse) {
    std::vector<DataFile>& unseen = action == FileAction::kAdd ? commit.adds : commit.removes;
    std::vector<DataFile>& kept = action == FileAction::kAdd ? adds : removes;
    if (standing.Stands(FileKey(unseen.back()), true)) kept.push_back(std::move(unseen.back()));
    unseen.pop_back();
  }
  std::ranges::reverse(adds);
  std::ranges::reverse(removes);
  commit.adds = std::move(adds);
  commit.removes = std::move(removes);
  commit.file_order.clear();
  return commit;
}

}  // namespace upriver
