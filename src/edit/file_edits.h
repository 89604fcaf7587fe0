#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "base/stream.h"
#include "protocol/schema.h"

namespace upriver {

/// Deals out edits, sorted by file and row, to workers that each take a file at a time. Thread-safe.
/// The columns are `kActionField` as an integer, `kFileField`, `kRowField`, and then new values.
class EditQueue {
 public:
  static constexpr int kAction = 0;
  static constexpr int kFile = 1;
  static constexpr int kRow = 2;
  static constexpr int kFirstValue = 3;

  /// One file's edits. While it has more than fit in memory, it holds up the other workers.
  class FileEdits {
   public:
    std::int64_t file() const { return file_; }
    /// The next run of edits, in order of row, or null at the end.
    Batch Next();
    /// All the edits, which `Next` will still give. Null if they take more than about `most_bytes`.
    Batch PeekAll(std::int64_t most_bytes);

   private:
    friend class EditQueue;
    FileEdits(EditQueue& queue, std::unique_lock<std::mutex> lock, std::int64_t file);
    Batch Pull();

    EditQueue* queue_;
    std::unique_lock<std::mutex> lock_;
    std::int64_t file_;
    Batch ready_;
  };

  explicit EditQueue(Stream edits) : edits_(std::move(edits)) {}

  std::optional<FileEdits> NextFile();

 private:
  /// False at the end.
  bool Refill();

  std::mutex mutex_;
  Stream edits_;
  Batch rest_;
};

/// A query's rows as exactly these columns, by name.
Stream Conformed(const Stream& rows, const Type& type);
bool IsDelete(const Batch& edits, std::int64_t i);
/// The values of a column of longs that has no NULL.
const std::int64_t* Longs(const Batch& batch, int column);

}  // namespace upriver
