#include "cli/sink.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "cli/interrupt.h"
#include "retention/guards.h"
#include "storage/local_store.h"

namespace upriver::cli {

Sink::Sink(std::string path, Console& console)
    : path_(path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" ? "" : std::move(path)),
      console_(console),
      descriptor_(STDOUT_FILENO) {
  if (!is_standard_output()) OpenFile();
  is_terminal_ = screen().is_terminal();
}

Sink::~Sink() {
  if (!is_standard_output()) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void Sink::OpenFile() {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // A device or a pipe cannot be replaced, and /dev/fd/3 may stand for a file that is open already.
  if (exists && (!S_ISREG(old.st_mode) || path_.starts_with("/dev/fd/"))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) Fail();
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) Fail();
  const std::filesystem::path target = exists ? std::filesystem::canonical(path_).string() : path_;
  RequireOutsideArchives(*MakeLocalStore(false), std::filesystem::absolute(target).lexically_normal(),
                         "write");
  const std::string temporary = target.parent_path() / Format(".upriver-{}.tmp", RandomUuid());
  descriptor_ = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail();
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
  target_ = target;
  temporary_ = temporary;
  DeleteIfEnded(temporary_);
}

void Sink::Write(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = 1 << 16;
  if (discarding_ || reader_left_) return;
  buffer_ += bytes;
  if (buffer_.size() >= kBufferBytes) Flush();
}

void Sink::Flush() {
  constexpr int kPatienceMillis = 200;
  const auto no_progress = is_terminal_ ? console_.HideProgress() : std::unique_lock<std::mutex>();
  for (std::string_view rest = buffer_; !rest.empty() && !reader_left_;) {
    // An interrupt that came before this write could not break into it, so now it must not block.
    const bool must_not_block = PendingInterrupt() != 0;
    pollfd ready{.fd = descriptor_, .events = POLLOUT};
    if (must_not_block && poll(&ready, 1, kPatienceMillis) <= 0) ThrowIfInterrupted();
    const ssize_t written =
        write(descriptor_, rest.data(),
              must_not_block ? std::min<std::size_t>(rest.size(), PIPE_BUF) : rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EPIPE) {
      reader_left_ = true;
    } else if (errno == EAGAIN) {
      poll(&ready, 1, kPatienceMillis);
    } else if (errno != EINTR) {
      Fail();
    }
  }
  buffer_.clear();
}

void Sink::Publish() {
  Flush();
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) Fail();
  temporary_.clear();
}

void Sink::set_discarding(bool discarding) {
  discarding_ = discarding;
  if (discarding) buffer_.clear();
}

void Sink::Fail() const {
  const int cause = errno;
  const char* hint = "check the path and its permissions";
  if (cause == ENOENT) hint = "-o writes a local file, in a folder that exists";
  if (cause == EISDIR) hint = "give -o the name of a file";
  if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG) hint = "free some space, or write somewhere else";
  throw Error(ErrorCode::kStorage,
              Format("cannot write {}: {}", is_standard_output() ? "to standard output" : path_,
                     std::strerror(cause)),
              hint);
}

}  // namespace upriver::cli
