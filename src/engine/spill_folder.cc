#include "engine/spill_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSpillPrefix = "upriver-";
constexpr std::string_view kSpillLockName = "upriver-spill.lock";

void RemoveIfAbandoned(const fs::path& folder) {
  struct stat about{};
  if (lstat(folder.c_str(), &about) != 0 || !S_ISDIR(about.st_mode) || about.st_uid != geteuid()) return;
  const int lock = open((folder / kSpillLockName).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (lock < 0) return;
  std::error_code ignored;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) fs::remove_all(folder, ignored);
  close(lock);
}

/// Failures are ignored, since the next run tries again.
void RemoveAbandonedFolders(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kSpillPrefix)) RemoveIfAbandoned(entry->path());
  }
}

}  // namespace

SpillFolder::SpillFolder() {
  const char* variable = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(variable != nullptr && *variable != '\0' ? variable : "/tmp");
  RemoveAbandonedFolders(parent);
  path_ = parent / Format("{}XXXXXX", kSpillPrefix);
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error(ErrorCode::kStorage,
                Format("cannot make a temporary folder in {}: {}", parent.string(), std::strerror(errno)),
                "set TMPDIR to a folder that you can write to and that has room");
  }
  // On a file system without locks the file never gets its name, and only this process removes the folder.
  const fs::path draft = fs::path(path_) / "unlocked";
  lock_ = open(draft.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  std::error_code ignored;
  if (lock_ >= 0 && flock(lock_, LOCK_EX | LOCK_NB) == 0)
    fs::rename(draft, fs::path(path_) / kSpillLockName, ignored);
}

SpillFolder::~SpillFolder() {
  // NFS keeps a deleted file, and so its folder, for as long as the file is open.
  if (lock_ >= 0) close(lock_);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace upriver
