#include "support/hooked_store.h"

#include <filesystem>

namespace upriver {

class HookedStore::HookedUpload : public Upload {
 public:
  HookedUpload(const HookedStore& store, std::string location, std::unique_ptr<Upload> inner)
      : store_(store), location_(std::move(location)), inner_(std::move(inner)) {}

  void Append(std::string_view bytes) override {
    store_.Around({"Append", location_}, [&] { inner_->Append(bytes); });
  }
  void Finish() override {
    store_.Around({"Finish", location_}, [&] {
      inner_->Finish();
      store_.Stamp(location_);
    });
  }

 private:
  const HookedStore& store_;
  std::string location_;
  std::unique_ptr<Upload> inner_;
};

void SetModified(const std::string& path, Time time) {
  std::filesystem::last_write_time(path, std::chrono::file_clock::from_sys(time));
}

void HookedStore::Around(const StoreCall& call, const std::function<void()>& body) const {
  if (before) before(call);
  body();
  if (after) after(call);
}

void HookedStore::Stamp(const std::string& location) const {
  if (clock) SetModified(location, clock());
}

std::optional<ObjectInfo> HookedStore::Stat(const std::string& location) {
  std::optional<ObjectInfo> info;
  Around({"Stat", location}, [&] { info = inner_->Stat(location); });
  return info;
}

std::optional<std::string> HookedStore::Get(const std::string& location) {
  std::optional<std::string> bytes;
  Around({"Get", location}, [&] { bytes = inner_->Get(location); });
  return bytes;
}

std::shared_ptr<arrow::io::RandomAccessFile> HookedStore::Open(const std::string& location,
                                                               std::optional<std::int64_t> size_bytes) {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  Around({"Open", location}, [&] { file = inner_->Open(location, size_bytes); });
  return file;
}

std::vector<ObjectInfo> HookedStore::List(const std::string& folder, const ListOptions& options) {
  std::vector<ObjectInfo> objects;
  Around({"List", folder}, [&] { objects = inner_->List(folder, options); });
  return objects;
}

std::unique_ptr<Upload> HookedStore::Create(const std::string& location) {
  std::unique_ptr<Upload> upload;
  Around({"Create", location}, [&] { upload = inner_->Create(location); });
  return std::make_unique<HookedUpload>(*this, location, std::move(upload));
}

std::unique_ptr<Upload> HookedStore::Replace(const std::string& location) {
  std::unique_ptr<Upload> upload;
  Around({"Create", location}, [&] { upload = inner_->Replace(location); });
  return std::make_unique<HookedUpload>(*this, location, std::move(upload));
}

void HookedStore::Put(const std::string& location, std::string_view bytes) {
  Around({"Put", location}, [&] {
    inner_->Put(location, bytes);
    Stamp(location);
  });
}

bool HookedStore::PutIfAbsent(const std::string& location, std::string_view bytes) {
  bool created = false;
  Around({"PutIfAbsent", location}, [&] {
    created = inner_->PutIfAbsent(location, bytes);
    if (created) Stamp(location);
  });
  return created;
}

void HookedStore::Delete(const std::vector<std::string>& locations) {
  for (const std::string& location : locations) {
    Around({"Delete", location}, [&] { inner_->Delete({location}); });
  }
}

}  // namespace upriver
