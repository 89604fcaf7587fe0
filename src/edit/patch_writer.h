#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parquet/chunk_splicer.h"
#include "write/data_writer.h"
#include "write/file_statistics.h"

namespace upriver {

/// Writes a changed copy of a data file, with the same rows in the same order but for deleted ones. It
/// encodes the column chunks that change, and copies the others as bytes. Not thread-safe.
///
/// First mark what changes, then `Plan`, then `Write` all the rows. Columns are counted as for `DataWriter`.
class PatchWriter {
 public:
  /// Null if the file does not lend itself to this.
  static std::unique_ptr<PatchWriter> Open(const TableHandle& table, const DefinitionPtr& definition,
                                           const DataWriter::Options& options, const DataFile& source);

  int row_groups() const { return static_cast<int>(groups_.size()); }
  int GroupOf(std::int64_t position) const;
  bool IsChanged(int group, int column) const { return groups_[group].encodes[column]; }
  void MarkChanged(int group, int column) { groups_[group].encodes[column] = true; }
  void MarkDeletion(int group);
  /// Saves checking the chunk for damage.
  void MarkDecoded(int group, int column) { groups_[group].was_decoded[column] = true; }

  /// Whether the marks so far leave a chunk to copy, and every row in its partition.
  bool MayCopy() const;
  /// The columns that `Write` needs. Nothing if the file should be written anew after all.
  std::optional<std::vector<int>> Plan();

  /// Takes all columns and then each row's position in the source. Those that are not needed may hold
  /// anything.
  void Write(const Batch& rows);
  DataFile Finish();

 private:
  struct Column {
    int index = 0;  ///< Among all columns.
    Field field;
    int in_source = -1;
  };
  struct Group {
    std::int64_t end = 0;       ///< The position after its last row.
    std::vector<bool> encodes;  ///< For each of all columns, as is the next.
    std::vector<bool> was_decoded;
  };

  PatchWriter(TableHandle table, DefinitionPtr definition, const DataWriter::Options& options,
              DataFile source);
  bool IsEncodedAnywhere(const Column& column) const;
  bool IsCopiedAnywhere(const Column& column) const;
  bool FitsInMemory() const;
  /// An encoder of some of `stored_`, which writes to `encoded_`.
  std::unique_ptr<ParquetOutput> NewEncoder(const std::vector<int>& columns);
  FileLayout TakeEncoded(ParquetOutput& encoder);
  void StartGroup(int group);
  void EndGroup();

  TableHandle table_;
  DefinitionPtr definition_;
  bool parallel_;
  DataFile source_;
  std::unique_ptr<FileLayout> layout_;
  bool has_julian_calendar_ = false;
  std::vector<int> partition_columns_;
  std::vector<int> unpartitioned_;  ///< The table's other columns, as `FileStatistics` takes them.
  std::vector<Column> stored_;      ///< The columns of the new file.
  std::vector<Group> groups_;
  bool loses_rows_ = false;

  FileStatistics statistics_;
  std::string name_;
  std::unique_ptr<Upload> upload_;
  std::unique_ptr<ChunkSplicer> splicer_;
  // Of the row group that is being written.
  int group_ = -1;
  std::vector<int> encoded_columns_;
  std::string encoded_;
  std::unique_ptr<ParquetOutput> encoder_;
};

}  // namespace upriver
