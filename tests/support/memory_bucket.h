#pragma once

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <atomic>
#include <functional>
#include <map>
#include <string>

#include "storage/store.h"

namespace upriver {

/// An object store that can only be read, and counts its reads. As on S3, equal bytes have equal tags. Change
/// it only while no call is running, or from `after_listing`.
class MemoryBucket : public Store {
 public:
  struct Object {
    std::string bytes;
    Time modified;
  };

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    return objects.contains(location) ? std::optional(Describe(location, 0)) : std::nullopt;
  }

  std::optional<std::string> Get(const std::string& location) override {
    return objects.contains(location) ? std::optional(Read(location)) : std::nullopt;
  }

  std::optional<TaggedBytes> GetTagged(const std::string& location) override {
    if (!objects.contains(location)) return std::nullopt;
    ++fetches;
    return TaggedBytes{Read(location), Describe(location, 0).tag};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> /*size_bytes*/) override {
    if (!objects.contains(location)) throw Error(ErrorCode::kNotFound, location + " does not exist");
    ++opens;
    return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(Read(location)));
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    std::vector<ObjectInfo> listed;
    for (const auto& [location, object] : objects) {
      if (location.starts_with(folder + "/") && location.substr(folder.size() + 1) > options.start_after)
        listed.push_back(Describe(location, folder.size() + 1));
    }
    if (after_listing && !listed.empty()) std::exchange(after_listing, {})();
    return listed;
  }

  std::string OriginOf(const std::string& /*location*/) override { return origin; }

  std::unique_ptr<Upload> Create(const std::string& /*location*/) override { throw Denial(); }
  void Put(const std::string& /*location*/, std::string_view /*bytes*/) override { throw Denial(); }
  bool PutIfAbsent(const std::string& /*location*/, std::string_view /*bytes*/) override { throw Denial(); }
  void Delete(const std::vector<std::string>& /*locations*/) override { throw Denial(); }

  std::map<std::string, Object> objects;  ///< By location.
  std::string origin = "memory";
  std::string only_tag;  ///< If set, every object has this one.
  bool denies_reads = false;
  std::function<void()> after_listing;  ///< Runs once.
  std::atomic<int> fetches = 0;
  std::atomic<int> opens = 0;

 private:
  static Error Denial() { return {ErrorCode::kDenied, "access denied"}; }

  std::string Read(const std::string& location) const {
    if (denies_reads) throw Denial();
    return objects.at(location).bytes;
  }

  ObjectInfo Describe(const std::string& location, std::size_t name_offset) const {
    const Object& object = objects.at(location);
    const std::string tag = only_tag.empty() ? std::to_string(RevisionOf(object.bytes)) : only_tag;
    return {.name = location.substr(name_offset),
            .size_bytes = std::ssize(object.bytes),
            .modified = object.modified,
            .revision = RevisionOf(tag),
            .tag = tag};
  }
};

}  // namespace upriver
