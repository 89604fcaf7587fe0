#pragma once

#include <vector>

#include "log/delta_log.h"
#include "log/file_list.h"
#include "parquet/parquet_file.h"
#include "protocol/table_definition.h"

namespace upriver {

/// How much of each file to read from a checkpoint. Each level includes those before it.
enum class FileDetail {
  kIdentity,    ///< Path, size, partition values and deletion vector: enough to read it.
  kStatistics,  ///< Enough to skip it.
  kEverything,  ///< Enough to write it into another commit.
};

/// The columns of a checkpoint that hold its actions other than files.
const Type& CheckpointActionsType();

/// Reads a checkpoint of any kind: classic, multi-part, or V2 in JSON or Parquet with its sidecars.
class CheckpointReader {
 public:
  CheckpointReader(DeltaLog log, const Checkpoint& checkpoint);

  /// Only the named kinds of action, such as "protocol" and "txn", are sure to be filled in.
  Actions ReadActions(const std::vector<std::string>& kinds) const;
  FileList ReadFiles(FileAction action, FileDetail detail, const TableDefinition& table) const;
  std::vector<std::string> SidecarLocations() const;

 private:
  DeltaLog log_;
  std::string name_;
  std::vector<ParquetFile> parts_;
  Actions json_;  ///< The content of a JSON checkpoint, which has no parts.
};

}  // namespace upriver
