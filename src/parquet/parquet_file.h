#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/stream.h"
#include "protocol/predicate.h"
#include "protocol/properties.h"
#include "storage/store.h"

namespace parquet {
class FileMetaData;
namespace arrow {
struct SchemaField;
struct SchemaManifest;
}  // namespace arrow
}  // namespace parquet

namespace upriver {

class FileLayout;

Error DamagedParquetFile(const std::string& location, std::string_view cause);

/// What becomes of a timestamp that is finer than Delta's microseconds. A table's own files are cut, as
/// delta-rs cuts them; a file that is being loaded is refused, since that would change it.
enum class Nanoseconds { kRefuse, kCut };

/// A Parquet file as any engine wrote it, read as Delta types. Thread-safe. Damage throws kCorrupt, naming
/// it.
class ParquetFile {
 public:
  /// `size_bytes` saves a request. It may be wrong, as some writers log a wrong size for a sound file.
  ParquetFile(Store& store, std::string location, std::optional<std::int64_t> size_bytes);

  const std::string& location() const { return location_; }
  int row_groups() const;
  std::int64_t rows() const;
  std::int64_t RowsIn(int row_group) const;
  /// The file's own columns, INT96 as `timestamp`.
  Type Schema() const;

  /// One row group as `ToArrowSchema(wanted)`, reading only the leaves that `wanted` has. Batches hold
  /// `batch_rows` rows, or by default a few megabytes.
  /// With `keep_dictionaries`, a string column of few values may instead be a dictionary with int32 indices.
  Stream Read(int row_group, const Type& wanted, ColumnMapping mapping, std::int64_t batch_rows = 0,
              bool keep_dictionaries = false, Nanoseconds nanoseconds = Nanoseconds::kRefuse) const;

  /// What the footer says of a primitive column, given as the fields along its path.
  Bounds BoundsOf(int row_group, const std::vector<const Field*>& path, ColumnMapping mapping) const;
  /// How many values at most, NULLs aside, the row group has under this path of names. Zero if it is absent.
  std::int64_t ValuesUnder(int row_group, const std::vector<std::string>& path) const;

  /// The fields of `wanted`, and of its structs, that `Read` would fill with NULL because the file lacks
  /// them. Each comes as the fields along its path. A struct that is absent stands for all that it holds.
  std::vector<std::vector<const Field*>> AbsentFields(const Type& wanted, ColumnMapping mapping) const;

  /// Null if its chunks cannot be copied or compared as bytes.
  std::unique_ptr<FileLayout> Layout() const;
  /// For each field of `wanted`, the file's column that holds it in just the table's name, id and type, with
  /// no nested field more or less. Otherwise -1.
  std::vector<int> ExactColumns(const Type& wanted, ColumnMapping mapping) const;
  bool has_julian_calendar() const;

 private:
  void ReadFooter();
  const parquet::arrow::SchemaField* Find(const std::vector<const Field*>& path, ColumnMapping mapping) const;

  std::string location_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<parquet::arrow::SchemaManifest> manifest_;
};

}  // namespace upriver
