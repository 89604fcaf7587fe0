#include "log/disk_cache.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace upriver {
namespace {

constexpr int kPackFormat = 1;

struct RecordHeader {
  std::uint32_t key_bytes = 0;
  std::uint32_t stamp_bytes = 0;
  std::uint32_t text_bytes = 0;
  std::uint32_t crc = 0;

  /// `record` holds at least a header.
  static RecordHeader Of(std::string_view record) {
    RecordHeader header;
    std::memcpy(&header, record.data(), sizeof header);
    return header;
  }

  std::int64_t text_offset() const { return std::int64_t{sizeof(RecordHeader)} + key_bytes + stamp_bytes; }
  std::int64_t record_bytes() const { return text_offset() + text_bytes; }
};

constexpr std::int64_t kHeaderBytes = sizeof(RecordHeader);
/// Far more than any store allows in a key. It keeps damage from asking for much memory.
constexpr std::uint32_t kMostKeyBytes = 1 << 16;

std::uint32_t CrcOf(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string RecordKey(const std::string& origin, const std::string& location) {
  return origin + "\n" + CanonicalLocation(location);
}

/// The tag should be enough, but some gateways give every object the same one.
std::string StampOf(const ObjectInfo& listed) {
  return Format("{} {} {}", listed.tag, listed.size_bytes, ToMillis(listed.modified));
}

/// Tables whose names collide here only share a pack.
std::string PackOf(std::string_view key) {
  constexpr std::size_t kDigitsOfThousands = 17;
  const std::size_t name = key.rfind('/') + 1;
  return Format("{:08x}-{:08x}.v{}", CrcOf(key.substr(0, name)), CrcOf(key.substr(name, kDigitsOfThousands)),
                kPackFormat);
}

}  // namespace

std::optional<std::string> DiskCache::Find(const std::string& origin, const std::string& location,
                                           const ObjectInfo& listed) {
  const std::string key = RecordKey(origin, location);
  const std::string pack = PackOf(key);
  Extent extent;
  {
    const std::lock_guard lock(mutex_);
    const Index& index = IndexOf(pack);
    const auto found = index.find(key);
    if (found == index.end()) return std::nullopt;
    extent = found->second;
  }
  const std::string label = key + StampOf(listed);
  if (extent.size_bytes != kHeaderBytes + std::ssize(label) + listed.size_bytes) return std::nullopt;
  std::optional<std::string> record = folder_.Open(pack).Read(extent.offset, extent.size_bytes);
  if (!record) return std::nullopt;
  const std::string_view body = std::string_view(*record).substr(kHeaderBytes);
  if (!body.starts_with(label) || RecordHeader::Of(*record).crc != CrcOf(body)) return std::nullopt;
  record->erase(0, kHeaderBytes + label.size());
  return record;
}

void DiskCache::Keep(const std::string& origin, const std::string& location, const ObjectInfo& listed,
                     std::string_view text) {
  constexpr std::int64_t kMostTextBytes = 1 << 30;  // One system call must write it.
  if (std::ssize(text) != listed.size_bytes ||
      listed.size_bytes > std::min(folder_.step_bytes(), kMostTextBytes)) {
    return;
  }
  const std::string key = RecordKey(origin, location);
  const std::string stamp = StampOf(listed);
  std::string record = std::string(kHeaderBytes, '\0') + key + stamp;
  record += text;
  const RecordHeader header{.key_bytes = static_cast<std::uint32_t>(key.size()),
                            .stamp_bytes = static_cast<std::uint32_t>(stamp.size()),
                            .text_bytes = static_cast<std::uint32_t>(text.size()),
                            .crc = CrcOf(std::string_view(record).substr(kHeaderBytes))};
  std::memcpy(record.data(), &header, sizeof header);
  const std::string pack = PackOf(key);
  // Holding the lock keeps this process from measuring the folder, or reading the pack, in the midst of a
  // write.
  const std::lock_guard lock(mutex_);
  Index& index = IndexOf(pack);
  if (const auto offset = folder_.Append(pack, record)) index[key] = {*offset, std::ssize(record)};
}

DiskCache::Index& DiskCache::IndexOf(const std::string& pack) {
  const auto [entry, is_new] = indexes_.try_emplace(pack);
  Index& index = entry->second;
  if (!is_new) return index;
  const CacheFile file = folder_.Open(pack);
  std::int64_t offset = 0;
  std::size_t records = 0;
  while (const auto bytes = file.Read(offset, kHeaderBytes)) {
    const RecordHeader header = RecordHeader::Of(*bytes);
    if (header.key_bytes == 0 || header.key_bytes > kMostKeyBytes) break;
    auto key = file.Read(offset + kHeaderBytes, header.key_bytes);
    if (!key) break;
    index[std::move(*key)] = {offset, header.record_bytes()};
    offset += header.record_bytes();
    ++records;
  }
  // Nothing that is appended after a torn record could be found, and a pack never shrinks otherwise.
  constexpr std::size_t kMostRecordsPerKey = 16;
  if (offset != file.size_bytes() || records > kMostRecordsPerKey * index.size()) {
    folder_.Delete(pack);
    index.clear();
  }
  file.MarkUsed();
  return index;
}

}  // namespace upriver
