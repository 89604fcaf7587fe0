#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "log/cache_folder.h"
#include "storage/store.h"

// The files of a thousand versions share one pack, so that a long log costs few files, a look at its end
// reads little, and versions that nobody asks for any more are evicted. A pack is a series of records:
//
//   the sizes of the key, the stamp and the text, and a CRC-32 of those three, as four 32-bit numbers
//   the key, which says where the file lies: its bucket's origin, and its location
//   the stamp, which says what a listing showed of it: its tag, size and time
//   the text
//
// The last record of a key counts. Each is checked whenever it is read, so a pack may be torn, damaged,
// deleted or made anew at any moment, and needs no sync. The format's version ends a pack's name, so releases
// with different formats share the folder and its bound without reading each other's packs.

namespace upriver {

/// The JSON files of remote logs, kept on local disk. A text answers only for a listing that shows the file
/// just as it was when the text was kept. Thread-safe, and never fails.
class DiskCache {
 public:
  explicit DiskCache(CacheFolder folder) : folder_(std::move(folder)) {}

  std::optional<std::string> Find(const std::string& origin, const std::string& location,
                                  const ObjectInfo& listed);
  void Keep(const std::string& origin, const std::string& location, const ObjectInfo& listed,
            std::string_view text);

 private:
  struct Extent {
    std::int64_t offset = 0;
    std::int64_t size_bytes = 0;
  };
  /// By key.
  using Index = std::unordered_map<std::string, Extent>;

  /// Call it with the mutex held.
  Index& IndexOf(const std::string& pack);

  CacheFolder folder_;
  std::mutex mutex_;
  std::map<std::string, Index> indexes_;  ///< By the name of the pack.
};

}  // namespace upriver
