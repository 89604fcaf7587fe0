#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace upriver {

/// An open file of the cache. One that could not be opened is empty.
class CacheFile {
 public:
  explicit CacheFile(int fd);
  CacheFile(const CacheFile&) = delete;
  CacheFile& operator=(const CacheFile&) = delete;
  ~CacheFile();

  /// As it was when it was opened.
  std::int64_t size_bytes() const { return size_bytes_; }
  /// Nothing unless all of the bytes are there.
  std::optional<std::string> Read(std::int64_t offset, std::int64_t length) const;
  /// Puts the file last in line for eviction.
  void MarkUsed() const;

 private:
  friend class CacheFolder;

  int fd_;
  std::int64_t size_bytes_ = 0;
};

/// A folder of bounded size that only its owner can read, whose files are only ever appended to or deleted
/// whole. Any number of threads and processes share it without locks, so none can be held up by another that
/// has stopped. No failure is reported: a reader must check what it reads, and do without what is missing.
class CacheFolder {
 public:
  /// Nothing if the cache is turned off, or the user has no home. Throws for a size that makes no sense.
  static std::optional<CacheFolder> FromEnvironment();

  CacheFolder(std::string path, std::int64_t most_bytes) : path_(std::move(path)), most_bytes_(most_bytes) {}

  CacheFile Open(const std::string& name) const;
  /// Adds the bytes in one piece and gives their offset, after making room by deleting the files that were
  /// used longest ago.
  std::optional<std::int64_t> Append(const std::string& name, std::string_view bytes) const;
  void Delete(const std::string& name) const;

  /// Each process measures the folder again after adding this much, and leaves that much room.
  std::int64_t step_bytes() const { return most_bytes_ / 16; }

 private:
  bool MakePrivate() const;
  void MakeRoom(std::int64_t bytes) const;
  void Evict() const;

  std::string path_;
  std::int64_t most_bytes_;
};

}  // namespace upriver
