#include "storage/local_store.h"

#include <arrow/io/file.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <array>
#include "base/status.h"
#include "base/text.h"
#include "storage/local_folders.h"

namespace upriver {
namespace {

bool IsAbsent() { return errno == ENOENT || errno == ENOTDIR; }

[[noreturn]] void Fail(std::string_view action, std::string_view path) {
  const int cause = errno;
  const std::string message =
      Format("cannot {} {}: {}", action, path, std::generic_category().message(cause));
  if (cause == EACCES || cause == EPERM || cause == EROFS) {
    throw Error(ErrorCode::kDenied, message, "check the permissions of the file and its folders");
  }
  throw Error(ErrorCode::kStorage, message,
              cause == ENOSPC || cause == EDQUOT ? "free some space and try again" : "");
}

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int fd() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

void SyncFolder(std::string_view folder) {
  const Descriptor handle(std::string(folder), O_RDONLY | O_DIRECTORY);
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (handle.fd() >= 0 && (fsync(handle.fd()) == 0 || errno == EINVAL)) return;
  // Never kDenied, which would say that the change to the folder did not happen.
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::kStorage, Format("cannot sync {}: {}", folder, cause));
}

void MakeFolders(std::string_view folder) {
  const std::string path(folder);
  if (access(path.c_str(), F_OK) == 0) return;
  if (!ParentOf(folder).empty()) MakeFolders(ParentOf(folder));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) Fail("create the folder", path);
  SyncFolder(ParentOf(folder));
}

ObjectInfo InfoOf(std::string name, const struct stat& status) {
  // No program can set the time of the last change, as it can that of the last modification.
  const std::array<std::int64_t, 4> identity = {static_cast<std::int64_t>(status.st_ino), status.st_size,
                                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  return {.name = std::move(name),
          .size_bytes = status.st_size,
          .modified = FromMillis(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000),
          .is_folder = S_ISDIR(status.st_mode),
          .revision = RevisionOf({reinterpret_cast<const char*>(identity.data()), sizeof identity})};
}

class LocalUpload : public Upload {
 public:
  explicit LocalUpload(std::string path) : path_(std::move(path)) {
    // A vacuum may remove the folder, still empty, between these two steps.
    for (int attempt = 0; !file_ || (file_->fd() < 0 && errno == ENOENT && attempt < 3); ++attempt) {
      MakeFolders(ParentOf(path_));
      file_.emplace(path_, O_WRONLY | O_CREAT | O_EXCL);
    }
    if (file_->fd() < 0) Fail("create", path_);
  }

  ~LocalUpload() override {
    if (!finished_) unlink(path_.c_str());
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = write(file_->fd(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) Fail("write", path_);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }

  void SyncContent() {
    if (fsync(file_->fd()) != 0 || close(file_->Release()) != 0) Fail("write", path_);
  }

  void Finish() override {
    SyncContent();
    SyncFolder(ParentOf(path_));
    finished_ = true;
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::optional<Descriptor> file_;
  bool finished_ = false;
};

/// A name beside `location` that every engine ignores.
std::string StagingPath(const std::string& location) {
  return JoinLocation(ParentOf(location), "." + RandomUuid() + ".tmp");
}

/// A synced file at a staging path. It is unlinked when dropped.
std::unique_ptr<LocalUpload> Stage(const std::string& location, std::string_view bytes) {
  auto staged = std::make_unique<LocalUpload>(StagingPath(location));
  staged->Append(bytes);
  staged->SyncContent();
  return staged;
}

/// Hadoop keeps a hidden checksum beside each local file, and refuses a file that no longer matches it.
void DropHadoopChecksum(const std::string& location) {
  const std::string name = location.substr(location.rfind('/') + 1);
  unlink(JoinLocation(ParentOf(location), "." + name + ".crc").c_str());
}

class LocalReplacement : public Upload {
 public:
  explicit LocalReplacement(std::string path) : path_(std::move(path)), staged_(StagingPath(path_)) {}

  void Append(std::string_view bytes) override { staged_.Append(bytes); }

  void Finish() override {
    staged_.SyncContent();
    DropHadoopChecksum(path_);
    if (std::rename(staged_.path().c_str(), path_.c_str()) != 0) Fail("write", path_);
    SyncFolder(ParentOf(path_));
  }

 private:
  std::string path_;
  LocalUpload staged_;
};

void ListInto(const std::string& folder, const std::string& prefix, const ListOptions& options,
              std::vector<ObjectInfo>& out) {
  const std::unique_ptr<DIR, int (*)(DIR*)> handle(opendir(folder.c_str()), closedir);
  if (!handle && IsAbsent()) return;
  if (!handle) Fail("list", folder);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(handle.get());
    if (entry == nullptr && errno != 0) Fail("list", folder);
    if (entry == nullptr) return;
    const std::string_view leaf = entry->d_name;
    if (leaf == "." || leaf == "..") continue;
    ObjectInfo info{.name = prefix + entry->d_name, .is_folder = entry->d_type == DT_DIR};
    const bool wanted = info.name > options.start_after;
    if (!wanted && !options.recursive) continue;
    if (!options.names_only || (entry->d_type != DT_REG && entry->d_type != DT_DIR)) {
      struct stat status{};
      if (fstatat(dirfd(handle.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (IsAbsent()) continue;
        Fail("examine", JoinLocation(folder, leaf));
      }
      const bool is_link = S_ISLNK(status.st_mode);
      if (is_link && fstatat(dirfd(handle.get()), entry->d_name, &status, 0) != 0) continue;
      info = InfoOf(std::move(info.name), status);
      info.is_link = is_link;
    }
    if (!info.is_folder || !options.recursive) {
      if (wanted) out.push_back(std::move(info));
    } else if (!info.is_link && (!options.enter || options.enter(info.name))) {
      ListInto(JoinLocation(folder, leaf), info.name + "/", options, out);
    }
  }
}

bool IsOnFuse(const std::string& path) {
  constexpr int kFuseMagic = 0x65735546;  // Older kernels' headers lack its name.
  struct statfs mount{};
  if (statfs(path.c_str(), &mount) != 0) Fail("examine", path);
  return mount.f_type == kFuseMagic;
}

class LocalStore : public Store {
 public:
  explicit LocalStore(bool allows_unsafe_rename) : allows_unsafe_rename_(allows_unsafe_rename) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    struct stat status{};
    if (stat(location.c_str(), &status) == 0) return InfoOf(location, status);
    if (IsAbsent()) return std::nullopt;
    Fail("examine", location);
  }

  std::optional<std::string> Get(const std::string& location) override {
    const Descriptor file(location, O_RDONLY);
    if (file.fd() < 0 && IsAbsent()) return std::nullopt;
    struct stat status{};
    if (file.fd() < 0 || fstat(file.fd(), &status) != 0) Fail("read", location);
    constexpr std::size_t kParserPadding = 64;  // Lets the JSON parser take the text without copying it.
    std::string bytes;
    bytes.reserve(status.st_size + kParserPadding);
    bytes.resize(status.st_size);
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = read(file.fd(), bytes.data() + done, bytes.size() - done);
      if (count < 0 && errno != EINTR) Fail("read", location);
      if (count == 0) bytes.resize(done);
      done += std::max<ssize_t>(count, 0);
    }
    return bytes;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> /*size_bytes*/) override {
    Descriptor file(location, O_RDONLY);
    if (file.fd() < 0 && IsAbsent()) throw Error(ErrorCode::kNotFound, Format("{} does not exist", location));
    if (file.fd() < 0) Fail("read", location);
    return Unwrap(arrow::io::ReadableFile::Open(file.Release()), "read " + location, ErrorCode::kStorage);
  }

  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    std::vector<ObjectInfo> out;
    ListInto(folder, "", options, out);
    std::ranges::sort(out, {}, &ObjectInfo::name);
    return out;
  }

  std::unique_ptr<Upload> Create(const std::string& location) override {
    return std::make_unique<LocalUpload>(location);
  }

  void Put(const std::string& location, std::string_view bytes) override {
    LocalReplacement file(location);
    file.Append(bytes);
    file.Finish();
  }

  bool PutIfAbsent(const std::string& location, std::string_view bytes) override {
    const auto staged = Stage(location, bytes);
    int result = link(staged->path().c_str(), location.c_str());
    if (result != 0 && (errno == EPERM || errno == ENOTSUP || errno == ENOSYS))
      result = RenameIfAbsent(staged->path(), location);
    if (result != 0 && errno == EEXIST) return false;
    if (result != 0) Fail("atomically create", location);
    DropHadoopChecksum(location);
    SyncFolder(ParentOf(location));
    return true;
  }

  void Delete(const std::vector<std::string>& locations) override {
    for (const std::string& location : locations) {
      if (std::remove(location.c_str()) != 0 && !IsAbsent() && errno != ENOTEMPTY) Fail("delete", location);
      DropHadoopChecksum(location);
    }
  }

 private:
  /// For a file system without hard links. It returns as a system call does.
  int RenameIfAbsent(const std::string& from, const std::string& to) const {
    if (!IsOnFuse(from)) return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
    // A bucket's driver either refuses that flag, or looks and then renames, blind to other machines.
    if (!allows_unsafe_rename_) {
      throw Error(ErrorCode::kUnsupported,
                  Format("cannot create {} safely: on a FUSE mount without hard links, two writers could "
                         "overwrite each other's commits",
                         to),
                  "name the table by its s3://, abfss:// or gs:// URI; if nothing else writes to it, set "
                  "MOUNT_ALLOW_UNSAFE_RENAME=true");
    }
    if (access(to.c_str(), F_OK) == 0) {
      errno = EEXIST;
      return -1;
    }
    return errno == ENOENT ? std::rename(from.c_str(), to.c_str()) : -1;
  }

  bool allows_unsafe_rename_;
};

}  // namespace

bool IsLink(const std::string& location) {
  struct stat status{};
  return !IsRemote(location) && lstat(location.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

bool MoveFolder(const std::string& from, const std::string& to) {
  if (IsRemote(from) || IsRemote(to)) return false;
  MakeFolders(ParentOf(to));
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    // A folder that is a mount point is busy.
    if (errno == EXDEV || errno == EBUSY) return false;
    Fail("move", from + " to " + to);
  }
  SyncFolder(ParentOf(to));
  SyncFolder(ParentOf(from));
  return true;
}

std::unique_ptr<Upload> ReplaceLocalFile(const std::string& path) {
  return std::make_unique<LocalReplacement>(path);
}

void BackdateLocalFile(const std::string& path, Time modified) {
  const std::int64_t seconds = FloorDivide(ToMillis(modified), 1000);
  const timespec time{.tv_sec = seconds, .tv_nsec = (ToMillis(modified) - seconds * 1000) * 1'000'000};
  const std::array times = {time, time};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0) return;
  // Some mounts keep their own times, as an object store does.
  if (errno != EPERM && errno != ENOTSUP && errno != ENOSYS) Fail("set the time of", path);
}

StorePtr MakeLocalStore(bool allows_unsafe_rename) {
  return std::make_shared<LocalStore>(allows_unsafe_rename);
}

}  // namespace upriver
