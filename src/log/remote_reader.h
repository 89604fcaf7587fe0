#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/fork.h"
#include "log/cache_folder.h"
#include "storage/store.h"

namespace upriver {

/// Reads the listed files of one log in an object store, from local disk where it can.
///
/// A listing proves that a kept copy is still true, but not that the caller may still have it: the rights to
/// list and to read are separate. So after each listing, no copy is given out until the store itself has
/// served one of the log's files. Thread-safe.
class RemoteReader {
 public:
  struct Found {
    TaggedBytes file;  ///< Its tag differs from the listed one if it was replaced meanwhile.
    bool is_from_disk = false;
  };

  /// Without a folder, nothing is kept.
  RemoteReader(StorePtr store, std::optional<CacheFolder> folder);
  ~RemoteReader();

  void NoteListing() { ++listings_; }
  /// Whether a copy of the file may be given out. Throws if the store refuses it.
  bool MayRead(const std::string& location, const ObjectInfo& listed);
  /// Nothing if the file is gone.
  std::optional<Found> Read(const std::string& location, const ObjectInfo& listed);

 private:
  struct State;

  StorePtr store_;
  std::optional<CacheFolder> folder_;
  std::atomic<std::int64_t> listings_ = 0;
  /// How many listings had begun before the last read that the store served.
  std::atomic<std::int64_t> listings_proved_ = -1;
  PerProcess<State> state_;
};

/// How many of a log's JSON files to read at once.
int CommitThreads(const Context& context, std::string_view root);

}  // namespace upriver
