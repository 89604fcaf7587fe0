#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/row_set.h"
#include "scan/source.h"
#include "table/table_handle.h"

namespace upriver {

// Long columns that a scan can add to the table's own.
inline const std::string kFileField = "_upriver_file";  ///< An index into the files given to the scan.
inline const std::string kRowField = "_upriver_row";    ///< The row's position in its Parquet file.
inline const std::string kRowIdField = "_upriver_row_id";
inline const std::string kRowVersionField = "_upriver_row_version";

/// One file of a scan.
struct FileRead {
  DataFile file;
  /// If set, just these rows are read, whatever the file's deletion vector says.
  std::optional<RowSet> only_rows;
  /// One for each of `ScanShape::constants`.
  std::vector<std::optional<Value>> constants;
};

/// The columns of a scan: the table's, then those asked for here, in this order.
struct ScanShape {
  /// Gives the files their meaning. It may be of a later version than they are.
  DefinitionPtr definition;
  std::vector<Field> stored;     ///< Found in the files by name, like a change file's `_change_type`.
  std::vector<Field> constants;  ///< The same throughout a file.
  bool row_ids = false;          ///< kRowIdField and kRowVersionField, the stable ones of row tracking.
  bool positions = false;        ///< kFileField and kRowField.
};

/// The rows of one version. Unless it is the latest, planning checks that the files it needs still exist.
SourcePtr TableSource(const TableHandle& table, StatePtr state);
/// The rows of some files, in their order. It skips by the predicate too, but does not check ahead that the
/// files exist: see `RequireFiles`. `version` is for the error if one does not.
SourcePtr FilesSource(TableHandle table, Version version, ScanShape shape, std::vector<FileRead> files);

/// The files that `TableSource` would read, checked as it checks them, without their statistics.
std::vector<DataFile> FilesToRead(const TableHandle& table, const TableState& state,
                                  const Predicate& predicate);

}  // namespace upriver
