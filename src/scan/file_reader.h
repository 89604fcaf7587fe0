#pragma once

#include <memory>
#include <vector>

#include "scan/table_scan.h"

namespace upriver {

/// One of `count` shares of a file's row groups. It can be named without opening the file, and may be empty.
struct FilePiece {
  int index = 0;
  int count = 1;

  /// A large file comes in several, so that it is read on several threads.
  static std::vector<FilePiece> Of(const DataFile& file);
};

/// The columns of a scan of this shape.
Type ScanSchema(const ScanShape& shape);

/// Turns data files into logical rows, for one choice of columns and one predicate. Thread-safe.
class FileReader : public std::enable_shared_from_this<FileReader> {
 public:
  /// `columns` are indexes into `ScanSchema(shape)`. For `keep_dictionaries`, see `Source::PlanEncoded`.
  FileReader(TableHandle table, Version version, ScanShape shape, const std::vector<int>& columns,
             Predicate predicate, bool keep_dictionaries = false);

  /// The rows of the piece's row groups that may match. `number` is what kFileField holds.
  Stream Read(std::shared_ptr<const FileRead> file, std::int64_t number, FilePiece piece) const;

 private:
  class Cursor;
  enum class Origin { kStored, kPartition, kConstant, kRowId, kRowVersion, kFile, kRow };
  struct Column {
    Origin origin;
    const Field* field;
    int index = -1;  ///< Into `stored_`, or into the file's constants.
  };

  Column Locate(int column) const;

  TableHandle table_;
  Version version_;
  ScanShape shape_;
  Predicate predicate_;
  bool keep_dictionaries_;
  Type schema_;
  std::vector<Column> columns_;
  ArrowSchemaPtr arrow_schema_;
  Type stored_{Type::kStruct};  ///< What is read from Parquet.
};

}  // namespace upriver
