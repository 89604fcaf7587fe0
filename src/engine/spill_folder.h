#pragma once

#include <string>

namespace upriver {

/// A folder under $TMPDIR for the rows that do not fit in memory. Only its owner can read it.
///
/// A process that is killed cannot remove its folder, so making one removes those of dead runs. Each folder
/// holds a file on which its process keeps a lock, and the kernel releases that lock however the process
/// ends. The file gets its name only once it is locked, so a folder whose file can be locked is no longer in
/// use. A folder without the file is never touched.
class SpillFolder {
 public:
  SpillFolder();
  SpillFolder(const SpillFolder&) = delete;
  ~SpillFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int lock_ = -1;  ///< A file descriptor.
};

}  // namespace upriver
