#include "integrity/check_pages.h"

#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/status.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "scan/file_reader.h"

namespace upriver {

void ReadPagesOfFile(const TableHandle& table, const std::string& location) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  const std::string action = "read the Parquet file " + location;
  try {
    const auto file =
        parquet::ParquetFileReader::Open(table.store().Open(location, std::nullopt), properties);
    for (int group = 0; group < file->metadata()->num_row_groups(); ++group) {
      for (int column = 0; column < file->metadata()->num_columns(); ++column) {
        const auto pages = file->RowGroup(group)->GetColumnPageReader(column);
        while (pages->NextPage()) table.context().ThrowIfCancelled();
      }
    }
  } catch (const parquet::ParquetStatusException& error) {
    Check(error.status(), action, ErrorCode::kCorrupt);
  } catch (const parquet::ParquetException& error) {
    throw Error(ErrorCode::kCorrupt, Format("cannot {}: {}", action, error.what()));
  }
}

std::int64_t ReadAllRows(const TableHandle& table, Version version, DefinitionPtr definition, DataFile file,
                         bool is_change_file) {
  ScanShape shape{.definition = std::move(definition)};
  if (is_change_file) shape.stored = {kChangeType};
  shape.row_ids = !is_change_file && shape.definition->preserves_row_ids();
  const std::vector<int> columns = AllColumns(ScanSchema(shape));
  file.deletion_vector.reset();
  file.stats.clear();  // They may describe only the rows that the vector leaves.
  const auto reader = std::make_shared<FileReader>(table, version, std::move(shape), columns, Predicate());
  const Stream batches = reader->Read(std::make_shared<FileRead>(FileRead{std::move(file)}), 0, FilePiece());
  std::int64_t rows = 0;
  while (const Batch batch = Next(batches)) rows += batch->num_rows();
  return rows;
}

void ReadAllPages(const TableHandle& table, const Checkpoint& checkpoint) {
  for (const ObjectInfo& part : checkpoint.parts) {
    if (part.name.ends_with(".parquet")) ReadPagesOfFile(table, table.log().LocateListed(part));
  }
  for (const std::string& sidecar :
       CheckpointReader(table.shared_log(), checkpoint).SidecarLocations(table.context()))
    ReadPagesOfFile(table, sidecar);
}

}  // namespace upriver
