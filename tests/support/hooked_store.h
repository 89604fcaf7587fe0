#pragma once

#include <functional>
#include <string>

#include "storage/store.h"

namespace upriver {

struct StoreCall {
  /// The method's name. An upload is "Create", then "Append" for each piece, then "Finish". A `Delete` of
  /// several files comes as one call for each.
  std::string method;
  std::string location;
};

/// Passes every call on, between two hooks that may count it, fail it, or do something else meanwhile.
/// Set the hooks only while no call is running; they are called from any thread.
class HookedStore : public Store {
 public:
  explicit HookedStore(StorePtr inner) : inner_(std::move(inner)) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override;
  std::optional<std::string> Get(const std::string& location) override;
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override;
  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override;
  std::unique_ptr<Upload> Create(const std::string& location) override;
  /// Comes as a "Create".
  std::unique_ptr<Upload> Replace(const std::string& location) override;
  void Put(const std::string& location, std::string_view bytes) override;
  bool PutIfAbsent(const std::string& location, std::string_view bytes) override;
  void Delete(const std::vector<std::string>& locations) override;

  std::function<void(const StoreCall&)> before;
  std::function<void(const StoreCall&)> after;  ///< The call has taken effect.
  /// If set, each file written gets this as its modification time.
  std::function<Time()> clock;

 private:
  class HookedUpload;
  void Around(const StoreCall& call, const std::function<void()>& body) const;
  void Stamp(const std::string& location) const;

  StorePtr inner_;
};

/// Sets a local file's modification time.
void SetModified(const std::string& path, Time time);

}  // namespace upriver
