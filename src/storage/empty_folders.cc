#include "storage/empty_folders.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <vector>

#include "base/parallel.h"
#include "storage/address.h"
#include "storage/bucket.h"

namespace upriver {

void DeleteEmptyAzureFolders(Store& store, const std::string& folder) {
  if (!IsRemote(folder) || AddressOf(folder).cloud != Cloud::kAzure) return;
  if (!store.Stat(folder).value_or(ObjectInfo()).is_folder) return;
  std::vector<std::vector<std::string>> levels = {{folder}};
  while (!levels.back().empty()) {
    const std::vector<std::string>& parents = levels.back();
    std::vector<std::vector<std::string>> children(parents.size());
    ParallelFor(parents.size(), kRemoteRequests, [&](std::size_t i) {
      for (const ObjectInfo& object : store.List(parents[i], {.names_only = true})) {
        if (object.is_folder) children[i].push_back(JoinLocation(parents[i], object.name));
      }
    });
    std::vector<std::string> level;
    for (std::vector<std::string>& some : children) std::ranges::move(some, std::back_inserter(level));
    levels.push_back(std::move(level));
  }
  // Azure itself leaves a folder that is not empty.
  for (const std::vector<std::string>& level : levels | std::views::reverse) store.Delete(level);
}

void DeleteEmptiedFolders(Store& store, const std::string& root, const std::vector<std::string>& deleted) {
  if (IsRemote(root)) return;
  std::set<std::string> folders;
  for (const std::string& file : deleted) {
    for (auto folder = ParentOf(file); folder.size() > root.size(); folder = ParentOf(folder))
      folders.emplace(folder);
  }
  // Only the empty ones go, innermost first.
  store.Delete({folders.rbegin(), folders.rend()});
}

}  // namespace upriver
