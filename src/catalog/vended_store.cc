#include "catalog/vended_store.h"

#include <algorithm>

namespace upriver {
namespace {

class VendedStore : public Store {
 public:
  VendedStore(const ContextPtr& context, StorePtr others, std::string root, LeasePtr reading,
              LeasePtr writing)
      : others_(std::move(others)),
        root_(std::move(root)),
        prefix_(JoinLocation(CanonicalLocation(root_), "")),
        reading_{reading, IsRemote(root_) ? MakeLeasedStore(context, reading) : others_},
        writing_{writing, IsRemote(root_) ? MakeLeasedStore(context, writing) : others_} {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    return For(location, reading_).Stat(location);
  }
  std::optional<std::string> Get(const std::string& location) override {
    return For(location, reading_).Get(location);
  }
  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    return For(location, reading_).GetTagged(location);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    return For(location, reading_).Open(location, size_bytes);
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    return For(folder, reading_).List(folder, options);
  }
  std::string OriginOf(const std::string& location) override {
    return For(location, reading_).OriginOf(location);
  }

  std::unique_ptr<Upload> Create(const std::string& location) override {
    return For(location, writing_).Create(location);
  }
  void Put(const std::string& location, std::string_view bytes) override {
    For(location, writing_).Put(location, bytes);
  }

  bool PutIfAbsent(const std::string& location, std::string_view bytes) override {
    return For(location, writing_).PutIfAbsent(location, bytes);
  }

  void Delete(const std::vector<std::string>& locations) override {
    std::vector<std::string> inside;
    std::vector<std::string> outside;
    for (const std::string& location : locations) (Holds(location) ? inside : outside).push_back(location);
    if (!inside.empty()) For(root_, writing_).Delete(inside);
    others_->Delete(outside);
  }

 private:
  struct Access {
    LeasePtr lease;
    StorePtr store;
  };

  bool Holds(const std::string& location) const {
    return (CanonicalLocation(location) + "/").starts_with(prefix_);
  }

  Store& For(const std::string& location, const Access& access) const {
    if (!Holds(location)) return *others_;
    access.lease->Renew();
    return *access.store;
  }

  StorePtr others_;
  std::string root_;
  std::string prefix_;
  Access reading_;
  Access writing_;
};

}  // namespace

StorePtr MakeVendedStore(const ContextPtr& context, StorePtr others, std::string root, LeasePtr reading,
                         LeasePtr writing) {
  return std::make_shared<VendedStore>(context, std::move(others), std::move(root), std::move(reading),
                                       std::move(writing));
}

}  // namespace upriver
