#include "log/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <tuple>
#include <vector>

#include "base/location.h"
#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

/// Whatever lies at a file's name, opening it neither waits nor leads out of the folder.
constexpr int kCacheOpenFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
constexpr mode_t kOthersAccess = S_IRWXG | S_IRWXO;
/// A file counts as at least this large, which bounds their number and so the time to measure the folder.
constexpr std::int64_t kLeastFileBytes = 32 << 10;

/// Empty unless the variable holds an absolute path, as the XDG specification demands.
std::string FolderVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value == '/' ? value : "";
}

void MakeOwnFolders(const std::string& path) {
  if (path.empty() || access(path.c_str(), F_OK) == 0) return;
  MakeOwnFolders(std::string(ParentOf(path)));
  mkdir(path.c_str(), S_IRWXU);
}

/// A write past `ulimit -f` would end the process with a signal.
bool IsAllowedFileSize(std::int64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(bytes) <= limit.rlim_cur;
}

/// The last of a disk is left to the user's own files: `spare_bytes`, or a twentieth if that is less.
bool DiskHasRoom(const std::string& folder, std::int64_t bytes, std::int64_t spare_bytes) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return true;  // Some mounts do not say.
  const auto spare = std::min<std::uint64_t>(spare_bytes, disk.f_blocks / 20 * disk.f_frsize);
  return disk.f_bavail * disk.f_frsize >= spare + bytes;
}

}  // namespace

CacheFile::CacheFile(int fd) : fd_(fd) {
  if (fd_ < 0) return;
  struct stat status{};
  if (fstat(fd_, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & kOthersAccess) == 0) {
    size_bytes_ = status.st_size;
    return;
  }
  close(fd_);
  fd_ = -1;
}

CacheFile::~CacheFile() {
  if (fd_ >= 0) close(fd_);
}

std::optional<std::string> CacheFile::Read(std::int64_t offset, std::int64_t length) const {
  if (length > size_bytes_ - offset) return std::nullopt;
  std::string bytes(length, '\0');
  if (pread(fd_, bytes.data(), bytes.size(), offset) != length) return std::nullopt;
  return bytes;
}

void CacheFile::MarkUsed() const {
  if (fd_ >= 0) futimens(fd_, nullptr);
}

std::optional<CacheFolder> CacheFolder::FromEnvironment() {
  std::int64_t mebibytes = 1024;
  if (const char* text = std::getenv("UPRIVER_LOG_CACHE_MB"); text != nullptr && *text != '\0') {
    mebibytes = ParseInt(text).value_or(-1);
    if (mebibytes < 0 || mebibytes > INT32_MAX) {
      throw Error(ErrorCode::kInvalidArgument,
                  Format("UPRIVER_LOG_CACHE_MB is '{}', which is not a number of mebibytes", text),
                  "set it to a size such as 1024, or to 0 to turn the cache of remote logs off");
    }
  }
  std::string caches = FolderVariable("XDG_CACHE_HOME");
  if (const std::string home = FolderVariable("HOME"); caches.empty() && !home.empty())
    caches = JoinLocation(home, ".cache");
  if (mebibytes == 0 || caches.empty()) return std::nullopt;
  return CacheFolder(JoinLocation(caches, "upriver/logs"), mebibytes << 20);
}

CacheFile CacheFolder::Open(const std::string& name) const {
  return CacheFile(open(JoinLocation(path_, name).c_str(), O_RDONLY | kCacheOpenFlags));
}

std::optional<std::int64_t> CacheFolder::Append(const std::string& name, std::string_view bytes) const {
  // Other processes append too, so no one write can know how large its file will be.
  if (std::ssize(bytes) > step_bytes() || !IsAllowedFileSize(2 * most_bytes_) || !MakePrivate())
    return std::nullopt;
  const std::string path = JoinLocation(path_, name);
  const bool is_new = access(path.c_str(), F_OK) != 0;
  MakeRoom(std::max(std::ssize(bytes), is_new ? kLeastFileBytes : 0));
  if (!DiskHasRoom(path_, std::ssize(bytes), step_bytes())) return std::nullopt;
  const CacheFile file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | kCacheOpenFlags, S_IRUSR | S_IWUSR));
  if (file.fd_ < 0) {
    Delete(name);  // It is not as we would have made it.
    return std::nullopt;
  }
  if (write(file.fd_, bytes.data(), bytes.size()) != std::ssize(bytes)) return std::nullopt;
  return lseek(file.fd_, 0, SEEK_CUR) - std::ssize(bytes);
}

void CacheFolder::Delete(const std::string& name) const { unlink(JoinLocation(path_, name).c_str()); }

bool CacheFolder::MakePrivate() const {
  struct stat status{};
  if (lstat(path_.c_str(), &status) != 0) {
    MakeOwnFolders(path_);
    if (lstat(path_.c_str(), &status) != 0) return false;
  }
  // Eviction deletes what it finds, so a link to some other folder will not do.
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return false;
  return (status.st_mode & kOthersAccess) == 0 || chmod(path_.c_str(), S_IRWXU) == 0;
}

void CacheFolder::MakeRoom(std::int64_t bytes) const {
  // For the process and not for each table, so that a look at many tables measures the folder only once.
  static std::atomic<std::int64_t> added_bytes = INT64_MAX / 2;
  if (added_bytes.fetch_add(bytes) + bytes <= step_bytes()) return;
  added_bytes = bytes;
  Evict();
}

void CacheFolder::Evict() const {
  struct Entry {
    std::tuple<std::int64_t, std::int64_t> used;
    std::string name;
    std::int64_t bytes;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path_.c_str()), closedir);
  if (!folder) return;
  std::vector<Entry> entries;
  std::int64_t total_bytes = 0;
  while (const dirent* entry = readdir(folder.get())) {
    struct stat status{};
    if (fstatat(dirfd(folder.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       entry->d_name,
                       std::max<std::int64_t>(status.st_size, kLeastFileBytes)});
    total_bytes += entries.back().bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total_bytes <= most_bytes_ - step_bytes()) break;
    Delete(entry.name);
    total_bytes -= entry.bytes;
  }
}

}  // namespace upriver
