#pragma once

#include <arrow/io/file.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "compare/row_diff.h"
#include "engine/spill_folder.h"

namespace upriver::server {

/// Which changes a page of a diff is taken from.
struct ChangeFilter {
  std::string kind;    ///< "insert", "update" or "delete", or empty for all.
  std::string column;  ///< Unless empty, only the updates that changed this.
};

/// A diff in a temporary file, from which any page can be read under any filter. The changes lie in blocks,
/// and memory holds only how many of each block pass each filter. Once finished, it is thread-safe.
class DiffSpool {
 public:
  static constexpr std::int64_t kMostBytes = std::int64_t{4} << 30;

  explicit DiffSpool(RowCodec codec);

  /// Throws once the file would pass `kMostBytes`.
  void Add(const RowChange& change);
  void Finish();

  const RowCodec& codec() const { return codec_; }
  const ChangeCounts& counts() const { return counts_; }
  std::int64_t Count(const ChangeFilter& filter) const;
  std::vector<RowChange> Read(const ChangeFilter& filter, std::int64_t offset, std::int64_t limit) const;

 private:
  struct Block {
    std::int64_t position = 0;
    std::int64_t size_bytes = 0;
    ChangeCounts entries;  ///< A change counts once, however many equal rows it stands for.
  };

  void WriteBlock();
  std::vector<RowChange> ReadBlock(const Block& block) const;
  std::int64_t Passing(const ChangeCounts& entries, const ChangeFilter& filter) const;

  RowCodec codec_;
  ChangeCounts counts_;
  SpillFolder folder_;
  std::shared_ptr<arrow::io::FileOutputStream> out_;
  std::shared_ptr<arrow::io::ReadableFile> in_;
  std::vector<Block> blocks_;
  Block open_;
  std::string open_bytes_;
};

}  // namespace upriver::server
