#include "storage/discarding_store.h"

namespace upriver {
namespace {

class DiscardedUpload : public Upload {
 public:
  void Append(std::string_view /*bytes*/) override {}
  void Finish() override {}
};

class DiscardingStore : public Store {
 public:
  explicit DiscardingStore(StorePtr store) : store_(std::move(store)) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override { return store_->Stat(location); }
  std::optional<std::string> Get(const std::string& location) override { return store_->Get(location); }
  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    return store_->GetTagged(location);
  }
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    return store_->Open(location, size_bytes);
  }
  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    return store_->List(folder, options);
  }
  std::string OriginOf(const std::string& location) override { return store_->OriginOf(location); }

  std::unique_ptr<Upload> Create(const std::string& /*location*/) override {
    return std::make_unique<DiscardedUpload>();
  }
  std::unique_ptr<Upload> Replace(const std::string& location) override { return Create(location); }
  void Copy(const std::string& /*from*/, const std::string& /*to*/) override {}
  void Backdate(const std::string& /*location*/, Time /*modified*/) override {}
  void Put(const std::string& /*location*/, std::string_view /*bytes*/) override {}
  bool PutIfAbsent(const std::string& /*location*/, std::string_view /*bytes*/) override { throw Refusal(); }
  void Delete(const std::vector<std::string>& /*locations*/) override { throw Refusal(); }

  std::vector<DeletedFile> ListDeleted(const std::string& prefix) override {
    return store_->ListDeleted(prefix);
  }
  std::vector<DeletedFile> ListOldVersions(const std::string& prefix) override {
    return store_->ListOldVersions(prefix);
  }
  std::string GetDeleted(const DeletedFile& file) override { return store_->GetDeleted(file); }

 private:
  static Error Refusal() {
    return {ErrorCode::kUnsupported, "this change has no dry run", "nothing was changed"};
  }

  StorePtr store_;
};

}  // namespace

StorePtr MakeDiscardingStore(StorePtr store) { return std::make_shared<DiscardingStore>(std::move(store)); }

}  // namespace upriver
