#include "storage/object_store.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/parallel.h"
#include "base/text.h"
#include "storage/listing.h"
#include "storage/object_file.h"

namespace upriver {
namespace {

bool InEnteredFolders(std::string_view name, const ListOptions& options) {
  for (auto slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/', slash + 1)) {
    if (options.enter && !options.enter(name.substr(0, slash))) return false;
  }
  return true;
}

class ObjectStore : public BucketStore {
 public:
  ObjectStore(ConnectionPtr connection, bool ignores_tiers)
      : connection_(std::move(connection)), bucket_(connection_->bucket()), ignores_tiers_(ignores_tiers) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    const std::string key = connection_->KeyOf(location);
    std::optional<ObjectInfo> info;
    if (!key.empty())
      connection_->Send("examine", location, [&] { info = bucket_.Head(key); }, kHttpNotFound);
    if (info) info->name = location;
    if (info && ignores_tiers_) info->tier = Tier::kOnline;
    return info;
  }

  std::optional<std::string> Get(const std::string& location) override {
    std::optional<TaggedBytes> file = GetTagged(location);
    return file ? std::optional(std::move(file->bytes)) : std::nullopt;
  }

  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    const std::string key = connection_->KeyOf(location);
    std::optional<TaggedBytes> file;
    if (!key.empty())
      connection_->Send("read", location, [&] { file = bucket_.Get(key, {}); }, kHttpNotFound);
    return file;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    if (size_bytes > 0) return MakeObjectFile(connection_, location, *size_bytes);
    const auto info = Stat(location);
    if (!info) throw Error(ErrorCode::kNotFound, Format("{} does not exist", location));
    return MakeObjectFile(connection_, location, info->size_bytes);
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    ListRequest request{.prefix = connection_->KeyOf(JoinLocation(folder, "")),
                        .recursive = options.recursive};
    if (!options.start_after.empty()) request.start_after = request.prefix + options.start_after;
    const auto fetch = [&](const ListRequest& wanted) {
      ListPage page;
      connection_->Send("list", folder, [&] { page = bucket_.List(wanted); });
      return page;
    };
    std::vector<ObjectInfo> out;
    for (ObjectInfo& info :
         ListAllPages(request, !options.recursive && bucket_.lists_from_any_key(), fetch)) {
      if (!info.name.starts_with(request.prefix)) continue;
      info.name.erase(0, request.prefix.size());
      // Hadoop marks a folder with an empty object whose key ends in a slash.
      if (info.name.ends_with('/')) {
        info.name.pop_back();
        info.is_folder = true;
      }
      if (info.name <= options.start_after) continue;
      if (options.recursive && (info.is_folder || !InEnteredFolders(info.name, options))) continue;
      if (ignores_tiers_) info.tier = Tier::kOnline;
      out.push_back(std::move(info));
    }
    // Azure may give a folder twice: as a prefix, and as the blob that stands for it.
    const auto identity = [](const ObjectInfo& info) { return std::tie(info.name, info.is_folder); };
    std::ranges::sort(out, {}, identity);
    out.erase(std::ranges::unique(out, {}, identity).begin(), out.end());
    return out;
  }

  std::string OriginOf(const std::string& location) override {
    // An address may bear a password before its host, and a signature after its path.
    std::string origin = bucket_.origin();
    origin = origin.substr(0, origin.find('?'));
    return Format("{} at {}", AddressOf(location).name, origin.substr(origin.rfind('@') + 1));
  }

  std::unique_ptr<Upload> Create(const std::string& location) override {
    RequireConditionalCreate(location);
    return MakeObjectUpload(connection_, location);
  }

  void Put(const std::string& location, std::string_view bytes) override {
    const auto upload = Create(location);
    upload->Append(bytes);
    upload->Finish();
  }

  bool PutIfAbsent(const std::string& location, std::string_view bytes) override {
    RequireConditionalCreate(location);
    return connection_->SendCreate(location, bytes);
  }

  void Delete(const std::vector<std::string>& locations) override {
    const std::size_t batch = refuses_batches_ ? 1 : bucket_.delete_batch();
    try {
      DeleteInBatches(locations, batch);
    } catch (const Error& error) {
      if (batch == 1 || locations.size() == 1 || !IsRefusal(error)) throw;
      // A batch is addressed to the whole bucket, which OneLake refuses, as does a signature for one folder.
      DeleteInBatches(locations, 1);
      refuses_batches_ = true;
    }
  }

  bool CopyOnServer(const std::string& from, const std::string& to) override {
    const BucketAddress source = AddressOf(from);
    const BucketAddress target = AddressOf(to);
    if (source.cloud != target.cloud || source.host != target.host) return false;
    const CopySource object{.bucket = source.name,
                            .key = from.substr(std::min(from.size(), source.root.size() + 1))};
    return TryCopy(object, to);
  }

  std::vector<DeletedFile> ListDeleted(const std::string& prefix) override {
    const std::vector<ObjectVersion> versions = ListVersions(prefix);
    std::vector<DeletedFile> files;
    for (std::size_t i = 0; i < versions.size(); ++i) {
      const DeletedFile& file = versions[i].file;
      const bool is_newest = i + 1 == versions.size() || versions[i + 1].file.location != file.location;
      if (is_newest && !versions[i].is_current) files.push_back(file);
    }
    return files;
  }

  std::vector<DeletedFile> ListOldVersions(const std::string& prefix) override {
    std::vector<DeletedFile> files;
    for (ObjectVersion& version : ListVersions(prefix)) {
      if (!version.is_current) files.push_back(std::move(version.file));
    }
    return files;
  }

  std::string GetDeleted(const DeletedFile& file) override {
    std::string bytes;
    connection_->Send("read the old version of", file.location, [&] {
      bytes = bucket_.GetVersion(connection_->KeyOf(file.location), file.version_id);
    });
    return bytes;
  }

  void Undelete(const DeletedFile& file, RevivedTime time) override {
    const std::string key = connection_->KeyOf(file.location);
    if (time == RevivedTime::kAsItWas && !file.delete_markers.empty()) {
      const auto uncover = [&] {
        for (const std::string& marker : file.delete_markers) bucket_.DeleteMarker(key, marker);
      };
      if (connection_->Send("undelete", file.location, uncover, kHttpForbidden)) return;
    }
    if (!TryCopy({AddressOf(file.location).name, key, file.version_id}, file.location))
      Store::Undelete(file, time);
  }

 private:
  /// Whether the store turned the request down, rather than failed at it.
  static bool IsRefusal(const Error& error) {
    return error.code() == ErrorCode::kDenied || error.code() == ErrorCode::kUnsupported ||
           error.code() == ErrorCode::kNotFound;
  }

  /// In order of location, and then from the oldest to the current one.
  std::vector<ObjectVersion> ListVersions(const std::string& prefix) {
    const std::string key = connection_->KeyOf(prefix);
    std::vector<ObjectVersion> versions;
    try {
      connection_->Send("list the old versions of", prefix, [&] { versions = bucket_.ListVersions(key); });
    } catch (const Error& error) {
      if (!IsRefusal(error)) throw;
    }
    const std::string root = AddressOf(prefix).root;
    for (ObjectVersion& version : versions) version.file.location = JoinLocation(root, version.file.location);
    std::ranges::stable_sort(versions, {}, [](const ObjectVersion& version) {
      return std::pair(std::string_view(version.file.location), version.is_current);
    });
    return versions;
  }

  void DeleteInBatches(const std::vector<std::string>& locations, std::size_t batch) {
    // Stores count each key of a batch against their limit on requests, so large batches go few at a time.
    ParallelFor((locations.size() + batch - 1) / batch, batch == 1 ? kRemoteRequests : 3, [&](std::size_t i) {
      std::vector<std::string> keys;
      for (std::size_t at = i * batch; at < std::min((i + 1) * batch, locations.size()); ++at) {
        keys.push_back(connection_->KeyOf(locations[at]));
      }
      std::string subject = locations[i * batch];
      if (keys.size() > 1) subject += " and " + Plural(std::ssize(keys) - 1, "other file");
      connection_->Send("delete", subject, [&] { bucket_.Delete(keys); });
    });
  }

  /// After a refusal the caller copies the bytes itself, which either works or fails with the true cause.
  bool TryCopy(const CopySource& source, const std::string& to) {
    try {
      connection_->Send("write", to, [&] { bucket_.Copy(source, connection_->KeyOf(to)); });
      return true;
    } catch (const Error& error) {
      if (!IsRefusal(error)) throw;
      return false;
    }
  }

  /// A store that ignores the condition would let two writers both win one version, and say nothing. So
  /// before the first write, a file beside `location`, under a name that every engine ignores, is created
  /// twice.
  void RequireConditionalCreate(const std::string& location) {
    if (!bucket_.has_custom_endpoint()) return;
    const std::lock_guard lock(mutex_);
    if (!honours_condition_) {
      const std::string probe = JoinLocation(ParentOf(location), "." + RandomUuid() + ".tmp");
      const std::string key = connection_->KeyOf(probe);
      const auto create = [&] {
        return connection_->Send("write", location, [&] { bucket_.Put(key, "probe", true); }, kHttpExists);
      };
      create();
      honours_condition_ = !create();
      try {
        Delete({probe});
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a writer may lack the right to delete.
      }
    }
    if (*honours_condition_) return;
    throw Error(
        ErrorCode::kUnsupported,
        Format("cannot write {}: the store ignores conditional creates, so two writers could overwrite "
               "each other's commits",
               location),
        "upgrade the store to a version that honours If-None-Match; reading works as it is");
  }

  ConnectionPtr connection_;
  Bucket& bucket_;
  bool ignores_tiers_;
  std::atomic<bool> refuses_batches_ = false;
  std::mutex mutex_;
  std::optional<bool> honours_condition_;
};

}  // namespace

std::shared_ptr<BucketStore> MakeObjectStore(const ContextPtr& context, const BucketAddress& address,
                                             const StorageSettings& settings) {
  return std::make_shared<ObjectStore>(std::make_shared<Connection>(context, address, settings),
                                       settings.IsTrue(Setting::kIgnoreTiers));
}

}  // namespace upriver
