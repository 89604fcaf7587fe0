#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.h"
#include "protocol/actions.h"
#include "protocol/schema.h"

namespace upriver {

/// File actions in columns, as a checkpoint holds them: a million files cost no million allocations.
struct FileColumns {
  enum Column {
    kPath,
    kPartitionValues,
    kSize,
    kTime,
    kDataChange,
    kStats,
    kTags,
    kDeletionVector,
    kBaseRowId,
    kDefaultRowCommitVersion,
    kClusteringProvider,
    kOtherMembers,
    kOtherVectorMembers,
    kCount,
  };

  /// The columns as the fields of a checkpoint's `add` or `remove`.
  static Type TypeOf(FileAction action);

  std::string_view path(std::int64_t row) const;
  std::int64_t size_bytes(std::int64_t row) const;
  Time time(std::int64_t row) const;
  std::string_view stats(std::int64_t row) const;
  std::optional<std::string_view> partition_value(std::int64_t row, std::string_view physical_name) const;
  /// Much cheaper than asking for a vector that is not there.
  bool may_have_deletion_vector(std::int64_t row) const;
  std::optional<DeletionVector> deletion_vector(std::int64_t row) const;
  std::int64_t deleted_rows(std::int64_t row) const;
  /// See `FileKey`.
  std::string_view key(std::int64_t row, std::string& scratch) const;
  DataFile Get(std::int64_t row) const;

  /// Null where a column was not read, or holds nothing.
  std::array<ArrayPtr, kCount> arrays;
  /// The rows that belong to the list, in order.
  std::vector<std::int32_t> rows;
};

class FileColumnsBuilder {
 public:
  FileColumnsBuilder();
  ~FileColumnsBuilder();

  void Add(const DataFile& file);
  /// With no row selected yet.
  FileColumns Finish();

 private:
  template <typename Builder>
  Builder& At(FileColumns::Column column);

  std::array<std::unique_ptr<arrow::ArrayBuilder>, FileColumns::kCount> builders_;
  std::int64_t length_ = 0;
};

/// The files of one version, oldest first.
struct FileList {
  std::vector<FileColumns> chunks;

  std::int64_t size() const;
  std::int64_t size_bytes() const;
  /// What the list itself takes.
  std::int64_t MemoryBytes() const;
  /// One file at a time, for work that costs more per file than the copy does.
  void ForEach(const std::function<void(DataFile)>& visit) const;
  std::vector<DataFile> ToVector() const;
  /// The files for which `keep` holds, which is called from several threads.
  FileList Where(int threads, const std::function<bool(const FileColumns&, std::int64_t row)>& keep) const;
  /// The files whose key `other` lacks.
  FileList Without(const FileList& other, int threads) const;
};

}  // namespace upriver
