#pragma once

#include <string>
#include <vector>

#include "compare/file_diff.h"
#include "engine/queries.h"
#include "table/table_handle.h"
#include "write/data_writer.h"

namespace upriver {

/// Writes the rows of the earlier side to new files, for a table with row tracking. Each keeps its id. One
/// that the later side holds unchanged keeps its commit version too, and the others take that of the coming
/// commit.
std::vector<DataFile> CopyRowsWithIds(const TableHandle& table, const RowCandidates& rows);

/// Does that for any share of the row ids. Not thread-safe.
class RowIdCopier {
 public:
  /// `later` is a relation with kRowIdField and kRowVersionField.
  RowIdCopier(const TableHandle& table, const DefinitionPtr& definition, Queries queries, std::string later);

  /// `earlier` is a relation of the table's columns and those two. Its rows come from files that spell their
  /// partition as `origin` does.
  void Copy(const std::string& earlier, const DataFile& origin);
  std::vector<DataFile> Finish() { return writer_.Finish(); }

 private:
  Queries queries_;
  std::string later_;
  Type columns_;
  DataWriter writer_;
};

}  // namespace upriver
