#include "storage/undeleted_store.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace upriver {
namespace {

class UndeletedStore : public Store {
 public:
  UndeletedStore(StorePtr store, const std::vector<DeletedFile>& files) : store_(std::move(store)) {
    for (const DeletedFile& file : files) files_.emplace(file.location, file);
  }

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    return files_.contains(location) ? Describe(files_.at(location), location) : store_->Stat(location);
  }

  std::optional<std::string> Get(const std::string& location) override {
    return files_.contains(location) ? store_->GetDeleted(files_.at(location)) : store_->Get(location);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    if (!files_.contains(location)) return store_->Open(location, size_bytes);
    return std::make_shared<arrow::io::BufferReader>(
        arrow::Buffer::FromString(store_->GetDeleted(files_.at(location))));
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    std::vector<ObjectInfo> objects = store_->List(folder, options);
    const std::string prefix = JoinLocation(folder, "");
    for (auto at = files_.lower_bound(prefix); at != files_.end() && at->first.starts_with(prefix); ++at) {
      std::string name = at->first.substr(prefix.size());
      if (name > options.start_after && (options.recursive || name.find('/') == std::string::npos))
        objects.push_back(Describe(at->second, std::move(name)));
    }
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  std::unique_ptr<Upload> Create(const std::string& /*location*/) override { throw Refusal(); }
  std::unique_ptr<Upload> Replace(const std::string& /*location*/) override { throw Refusal(); }
  void Put(const std::string& /*location*/, std::string_view /*bytes*/) override { throw Refusal(); }
  bool PutIfAbsent(const std::string& /*location*/, std::string_view /*bytes*/) override { throw Refusal(); }
  void Delete(const std::vector<std::string>& /*locations*/) override { throw Refusal(); }

 private:
  static ObjectInfo Describe(const DeletedFile& file, std::string name) {
    return {.name = std::move(name),
            .size_bytes = file.size_bytes,
            .modified = file.modified,
            .revision = RevisionOf(file.version_id)};
  }
  static Error Refusal() { return {ErrorCode::kInternal, "a view of deleted files cannot be written"}; }

  StorePtr store_;
  std::map<std::string, DeletedFile> files_;
};

}  // namespace

StorePtr MakeUndeletedStore(StorePtr store, const std::vector<DeletedFile>& files) {
  return std::make_shared<UndeletedStore>(std::move(store), files);
}

}  // namespace upriver
