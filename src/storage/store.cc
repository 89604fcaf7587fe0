#include "storage/store.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/fork.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/bucket.h"
#include "storage/lease.h"
#include "storage/local_store.h"
#include "storage/object_store.h"

namespace upriver {
namespace {

/// Makes a store for each bucket when it is first named, so that local work starts no SDK.
class RoutingStore : public Store {
 public:
  explicit RoutingStore(ContextPtr context, LeasePtr lease = nullptr)
      : context_(std::move(context)), settings_(context_->options().storage_options, std::move(lease)) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    return For(location).Stat(location);
  }
  std::optional<std::string> Get(const std::string& location) override { return For(location).Get(location); }
  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    return For(location).GetTagged(location);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    return For(location).Open(location, size_bytes);
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    return For(folder).List(folder, options);
  }
  std::string OriginOf(const std::string& location) override { return For(location).OriginOf(location); }

  std::unique_ptr<Upload> Create(const std::string& location) override {
    return For(location).Create(location);
  }
  void Put(const std::string& location, std::string_view bytes) override {
    For(location).Put(location, bytes);
  }

  bool PutIfAbsent(const std::string& location, std::string_view bytes) override {
    return For(location).PutIfAbsent(location, bytes);
  }

  void Copy(const std::string& from, const std::string& to) override {
    if (!IsRemote(from) || !IsRemote(to) || !BucketOf(to).CopyOnServer(from, to)) Store::Copy(from, to);
  }

  std::vector<DeletedFile> ListDeleted(const std::string& prefix) override {
    return For(prefix).ListDeleted(prefix);
  }
  std::vector<DeletedFile> ListOldVersions(const std::string& prefix) override {
    return For(prefix).ListOldVersions(prefix);
  }
  std::string GetDeleted(const DeletedFile& file) override { return For(file.location).GetDeleted(file); }
  void Undelete(const DeletedFile& file, RevivedTime time) override {
    For(file.location).Undelete(file, time);
  }

  void Delete(const std::vector<std::string>& locations) override {
    std::map<Store*, std::vector<std::string>> by_store;
    for (const std::string& location : locations) by_store[&For(location)].push_back(location);
    for (const auto& [store, its_locations] : by_store) store->Delete(its_locations);
  }

 private:
  struct Buckets {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<BucketStore>> by_root;
  };

  Store& For(std::string_view location) { return IsRemote(location) ? BucketOf(location) : *local_; }

  BucketStore& BucketOf(std::string_view location) {
    const BucketAddress address = AddressOf(location);
    const std::shared_ptr<Buckets> buckets = buckets_.Get();
    const std::lock_guard lock(buckets->mutex);
    std::shared_ptr<BucketStore>& store = buckets->by_root[address.root];
    if (!store) store = MakeObjectStore(context_, address, settings_);
    return *store;
  }

  ContextPtr context_;
  StorageSettings settings_;
  StorePtr local_ = MakeLocalStore(settings_.IsTrue(Setting::kAllowUnsafeRename));
  /// A forked process makes its own, or it would read its parent's replies from their shared connections.
  PerProcess<Buckets> buckets_;
};

}  // namespace

StorePtr MakeStore(const ContextPtr& context) { return std::make_shared<RoutingStore>(context); }

StorePtr MakeLeasedStore(const ContextPtr& context, LeasePtr lease) {
  return std::make_shared<RoutingStore>(context, std::move(lease));
}

int IoThreads(const Context& context, std::string_view location) {
  return IsRemote(location) ? std::max(kRemoteRequests, context.threads()) : context.threads();
}

std::string CanonicalLocation(std::string_view location) {
  if (!IsRemote(location)) {
    std::error_code out_of_reach;
    const std::filesystem::path real = std::filesystem::weakly_canonical(location, out_of_reach);
    return out_of_reach ? std::string(location) : real.string();
  }
  const BucketAddress address = AddressOf(location);
  if (address.cloud == Cloud::kS3 && !address.host.empty())
    return std::string(location);  // R2 has one spelling.
  const char* scheme = address.cloud == Cloud::kS3 ? "s3" : address.cloud == Cloud::kAzure ? "az" : "gs";
  return Format("{}://{}{}", scheme, address.name, location.substr(address.root.size()));
}

std::optional<TaggedBytes> Store::GetTagged(const std::string& location) {
  std::optional<std::string> bytes = Get(location);
  return bytes ? std::optional(TaggedBytes{std::move(*bytes)}) : std::nullopt;
}

std::string Store::OriginOf(const std::string& /*location*/) { return {}; }

std::unique_ptr<Upload> Store::Replace(const std::string& location) {
  // An object store shows no upload before its end.
  return IsRemote(location) ? Create(location) : ReplaceLocalFile(location);
}

void Store::Copy(const std::string& from, const std::string& to) {
  const auto file = Open(from, std::nullopt);
  const auto upload = Replace(to);
  ReadInPieces(*file, from, [&](std::string_view piece) { upload->Append(piece); });
  upload->Finish();
}

void Store::Backdate(const std::string& location, Time modified) {
  if (!IsRemote(location)) BackdateLocalFile(location, modified);
}

std::vector<DeletedFile> Store::ListDeleted(const std::string& /*prefix*/) { return {}; }

std::vector<DeletedFile> Store::ListOldVersions(const std::string& /*prefix*/) { return {}; }

std::string Store::GetDeleted(const DeletedFile& file) {
  throw Error(ErrorCode::kUnsupported, Format("the store keeps no old version of {}", file.location));
}

void Store::Undelete(const DeletedFile& file, RevivedTime /*time*/) { Put(file.location, GetDeleted(file)); }

void ReadInPieces(arrow::io::RandomAccessFile& file, const std::string& location,
                  const std::function<void(std::string_view)>& take) {
  // A disk's pieces stay in the processor's cache, and an object store's are worth a request.
  const std::int64_t piece_bytes = IsRemote(location) ? 16 << 20 : 1 << 20;
  const std::string action = "read " + location;
  const std::int64_t size_bytes = Unwrap(file.GetSize(), action, ErrorCode::kStorage);
  for (std::int64_t offset = 0; offset < size_bytes; offset += piece_bytes) {
    const std::int64_t length = std::min(piece_bytes, size_bytes - offset);
    const auto piece = Unwrap(file.ReadAt(offset, length), action, ErrorCode::kStorage);
    if (piece->size() != length)
      throw Error(ErrorCode::kStorage, Format("cannot {}: it shrank meanwhile", action), "try again");
    take(std::string_view(*piece));
  }
}

bool PublishOnce(Store& store, const std::string& location, std::string_view bytes) {
  constexpr int kAttempts = 3;
  Error failure(ErrorCode::kStorage, Format("{} exists but cannot be read", location));
  bool absent = false;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      if (store.PutIfAbsent(location, bytes)) return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kStorage && attempt == 0) throw;
      failure = error;
    }
    try {
      if (const auto found = store.Get(location)) return *found == bytes;
      absent = true;
    } catch (const Error& error) {
      absent = false;
      failure = error;
    }
  }
  // A request to an object store can still take effect after it timed out; a system call cannot.
  if (absent && !IsRemote(location)) {
    throw Error(ErrorCode::kStorage, failure.what(),
                "nothing was committed" + (failure.hint().empty() ? "" : "; " + failure.hint()));
  }
  throw Error(ErrorCode::kCommitUnknown,
              Format("cannot tell whether {} was written: {}", location, failure.what()),
              "look at the table's history before you run this again");
}

}  // namespace upriver
