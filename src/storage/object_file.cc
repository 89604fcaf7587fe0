#include "storage/object_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "base/status.h"

namespace upriver {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

class ObjectFile : public arrow::io::RandomAccessFile {
 public:
  ObjectFile(ConnectionPtr connection, std::string location, std::int64_t size_bytes)
      : connection_(std::move(connection)), location_(std::move(location)), size_bytes_(size_bytes) {}

  arrow::Result<BufferPtr> ReadAt(std::int64_t offset, std::int64_t length) override {
    if (offset < 0 || length < 0) return arrow::Status::Invalid("a negative range of ", location_);
    try {
      // Up to this size, a second round trip costs more than the bytes that it would save.
      constexpr std::int64_t kFetchedWhole = 1 << 20;
      if (size_bytes_ > kFetchedWhole) return Fetch(offset, std::min(length, size_bytes_ - offset));
      const std::lock_guard lock(mutex_);
      if (!whole_) whole_ = Fetch(0, size_bytes_);
      offset = std::min(offset, whole_->size());
      return arrow::SliceBuffer(whole_, offset, std::min(length, whole_->size() - offset));
    } catch (...) {
      return CurrentExceptionAsStatus();
    }
  }

  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t length, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, ReadAt(offset, length));
    std::copy_n(bytes->data(), bytes->size(), static_cast<std::uint8_t*>(out));
    return bytes->size();
  }

  arrow::Result<BufferPtr> Read(std::int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, ReadAt(position_, length));
    position_ += bytes->size();
    return bytes;
  }

  arrow::Result<std::int64_t> Read(std::int64_t length, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, ReadAt(position_, length, out));
    position_ += count;
    return count;
  }

  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }

  arrow::Result<std::int64_t> GetSize() override { return size_bytes_; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  bool closed() const override { return closed_; }

 private:
  /// Short if the object is smaller than it was said to be.
  BufferPtr Fetch(std::int64_t offset, std::int64_t length) const {
    std::string bytes;
    const auto request = [&] {
      bytes = connection_->bucket().Get(connection_->KeyOf(location_), ObjectRange{offset, length}).bytes;
      if (std::ssize(bytes) > length) throw RequestFailure(kNotRepeatable, "the store ignores byte ranges");
    };
    if (length > 0) connection_->Send("read", location_, request, kHttpPastTheEnd);
    return arrow::Buffer::FromString(std::move(bytes));
  }

  ConnectionPtr connection_;
  std::string location_;
  std::int64_t size_bytes_;
  std::int64_t position_ = 0;
  bool closed_ = false;
  std::mutex mutex_;
  BufferPtr whole_;
};

/// One part travels while the caller fills the next.
class ObjectUpload : public Upload {
 public:
  ObjectUpload(ConnectionPtr connection, std::string location)
      : connection_(std::move(connection)),
        location_(std::move(location)),
        key_(connection_->KeyOf(location_)) {}

  ~ObjectUpload() override {
    if (in_flight_.valid()) in_flight_.wait();
    try {
      if (multipart_) multipart_->Abort();
    } catch (const RequestFailure&) {  // NOLINT(bugprone-empty-catch): nobody sees stray parts.
    }
  }

  void Append(std::string_view bytes) override {
    // All parts but the last have one size, as some S3 stores demand. 10,000 of them make 156 GiB.
    constexpr std::size_t kPartBytes = 16 << 20;
    while (!bytes.empty()) {
      if (pending_.size() == kPartBytes) SendPart();
      const std::string_view taken = bytes.substr(0, kPartBytes - pending_.size());
      pending_ += taken;
      bytes.remove_prefix(taken.size());
    }
    size_bytes_ = parts_ * kPartBytes + pending_.size();
  }

  void Finish() override {
    if (parts_ == 0) {
      Send([&] { connection_->bucket().Put(key_, pending_, /*if_absent=*/false); });
      return;
    }
    SendPart();
    in_flight_.get();
    // If the reply to a first attempt was lost, the second finds the upload gone and the object there.
    if (!connection_->Send("write", location_, [&] { multipart_->Complete(); }, kHttpNotFound)) {
      Send([&] {
        if (connection_->bucket().Head(key_).size_bytes == size_bytes_) return;
        throw RequestFailure(kNotRepeatable, "the store dropped the upload");
      });
    }
    multipart_.reset();
  }

 private:
  void Send(const std::function<void()>& request) const { connection_->Send("write", location_, request); }

  void SendPart() {
    // A shared future throws each time, so an upload that lost a part can never be finished.
    if (in_flight_.valid()) in_flight_.get();
    if (!multipart_) Send([&] { multipart_ = connection_->bucket().StartMultipart(key_); });
    in_flight_ =
        std::async(std::launch::async, [this, number = ++parts_, part = std::exchange(pending_, {})] {
          Send([&] { multipart_->PutPart(number, part); });
        });
  }

  ConnectionPtr connection_;
  std::string location_;
  std::string key_;
  std::string pending_;
  int parts_ = 0;
  std::int64_t size_bytes_ = 0;
  std::unique_ptr<Multipart> multipart_;
  std::shared_future<void> in_flight_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> MakeObjectFile(ConnectionPtr connection, std::string location,
                                                            std::int64_t size_bytes) {
  // Parquet fetches its ranges on Arrow's I/O threads, of which there are only 8 by default.
  if (arrow::io::GetIOThreadPoolCapacity() < kRemoteRequests) {
    Check(arrow::io::SetIOThreadPoolCapacity(kRemoteRequests));
  }
  return std::make_shared<ObjectFile>(std::move(connection), std::move(location), size_bytes);
}

std::unique_ptr<Upload> MakeObjectUpload(ConnectionPtr connection, std::string location) {
  return std::make_unique<ObjectUpload>(std::move(connection), std::move(location));
}

}  // namespace upriver
