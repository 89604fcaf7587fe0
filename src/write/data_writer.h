#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/stream.h"
#include "protocol/table_definition.h"
#include "table/table_handle.h"
#include "write/partitioning.h"

namespace upriver {

/// Writes rows as durable Parquet files with statistics, split by partition and size, in bounded memory. It
/// checks no rule of the table and commits nothing: see write/append.h. Dropping it before `Finish` deletes
/// what it wrote. Not thread-safe.
class DataWriter {
 public:
  struct Options {
    FileAction action = FileAction::kAdd;  ///< Or kChange.
    std::vector<Field> hidden;             ///< Stored after the table's columns, such as `_change_type`.
    bool parallel = true;                  ///< False where the caller already runs a writer on each core.
  };

  DataWriter(TableHandle table, DefinitionPtr definition, Options options);
  ~DataWriter();

  /// Takes the table's columns, then the hidden ones, by position and in the forms of `ToArrow`.
  void Write(const Batch& batch);
  /// The rows that follow come from this file, and keep its spelling of their partition values.
  void SpellPartitionsAs(const DataFile& source);
  std::vector<DataFile> Finish();
  std::int64_t rows() const { return rows_; }

 private:
  class OpenFile;
  void Flush(bool is_last);
  /// Writes one row group, opening and closing files as needed, and adds those closed to `closed`.
  void WriteGroup(std::unique_ptr<OpenFile>& file, const StringPairs& partition,
                  const std::vector<Batch>& batches, bool parallel, std::vector<DataFile>& closed) const;

  TableHandle table_;
  DefinitionPtr definition_;
  Options options_;
  Type stored_;
  /// The columns of `stored_` that come from the rows. The partition columns that follow come from the values
  /// that the log will hold, so that the two agree.
  std::vector<int> stored_columns_;
  PartitionSpellings spellings_;
  std::vector<Batch> pending_;
  std::int64_t pending_bytes_ = 0;
  std::int64_t rows_ = 0;
  std::map<StringPairs, std::unique_ptr<OpenFile>> open_;
  std::vector<DataFile> files_;
};

/// The given rows of a batch, in the given order.
Batch TakeRows(const Batch& batch, const std::vector<std::int64_t>& rows);
/// The memory that the batch's own rows take, whatever larger buffers it is a slice of.
std::int64_t BytesOf(const Batch& batch);

}  // namespace upriver
