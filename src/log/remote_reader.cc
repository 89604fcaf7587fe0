#include "log/remote_reader.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <mutex>

#include "base/status.h"
#include "log/disk_cache.h"
#include "storage/bucket.h"

namespace upriver {

/// What holds locks, which a fork could leave held.
struct RemoteReader::State {
  explicit State(const std::optional<CacheFolder>& folder) {
    if (folder) disk.emplace(*folder);
  }

  std::mutex asking;
  std::optional<DiskCache> disk;
};

RemoteReader::RemoteReader(StorePtr store, std::optional<CacheFolder> folder)
    : store_(std::move(store)), folder_(std::move(folder)) {}

RemoteReader::~RemoteReader() = default;

bool RemoteReader::MayRead(const std::string& location, const ObjectInfo& listed) {
  const std::int64_t listings = listings_;
  if (listed.tag.empty() || listings_proved_ >= listings) return true;
  const std::shared_ptr<State> state = state_.Get(folder_);
  const std::lock_guard lock(state->asking);
  if (listings_proved_ >= listings) return true;
  try {
    // Asking only for the file's size would not need the key that it is encrypted with.
    Unwrap(store_->Open(location, listed.size_bytes)->ReadAt(0, 1), "read " + location, ErrorCode::kStorage);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return false;
  }
  listings_proved_ = listings;
  return true;
}

std::optional<RemoteReader::Found> RemoteReader::Read(const std::string& location, const ObjectInfo& listed) {
  const std::shared_ptr<State> state = state_.Get(folder_);
  const std::string origin = state->disk && !listed.tag.empty() ? store_->OriginOf(location) : "";
  if (!origin.empty()) {
    auto text = state->disk->Find(origin, location, listed);
    if (text && MayRead(location, listed)) return Found{{std::move(*text), listed.tag}, true};
  }
  const std::int64_t listings = listings_;
  std::optional<TaggedBytes> file = store_->GetTagged(location);
  if (!file) return std::nullopt;
  if (listed.archived_at.empty()) listings_proved_ = listings;
  if (!origin.empty() && file->tag == listed.tag) state->disk->Keep(origin, location, listed, file->bytes);
  return Found{std::move(*file)};
}

int CommitThreads(const Context& context, std::string_view root) {
  return std::max(IoThreads(context, root), IsRemote(root) ? kSmallRemoteRequests : 1);
}

}  // namespace upriver
