#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "protocol/actions.h"
#include "storage/store.h"

namespace upriver {

/// Never null. The optional is empty for a commit that has no commitInfo.
using CommitInfoPtr = std::shared_ptr<const std::optional<CommitInfo>>;

/// What has been read of a log's JSON files. An entry answers only for the revision of the file that it was
/// read from, so a commit that was repaired, or a table that was replaced, is never hidden. Thread-safe.
class CommitCache {
 public:
  /// Half of `most_bytes` is for texts and half for commitInfos. When either is full, its oldest versions go.
  explicit CommitCache(std::int64_t most_bytes) : texts_{most_bytes / 2}, infos_{most_bytes / 2} {}

  std::optional<std::string> FindText(const ObjectInfo& file);
  void KeepText(const ObjectInfo& file, const std::string& text);
  /// Null if it is not known.
  CommitInfoPtr FindInfo(const ObjectInfo& file);
  void KeepInfo(const ObjectInfo& file, CommitInfoPtr info);

 private:
  template <typename T>
  struct Shelf {
    struct Entry {
      std::uint64_t revision = 0;
      std::int64_t bytes = 0;
      std::shared_ptr<const T> value;
    };

    std::shared_ptr<const T> Find(const ObjectInfo& file);
    void Keep(const ObjectInfo& file, std::shared_ptr<const T> value, std::int64_t bytes);

    std::int64_t free_bytes = 0;
    std::mutex mutex;
    std::map<std::string, Entry> entries;  ///< By name, which is in order of version.
  };

  Shelf<std::string> texts_;
  Shelf<std::optional<CommitInfo>> infos_;
};

}  // namespace upriver
