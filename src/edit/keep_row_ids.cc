#include "edit/keep_row_ids.h"

#include <map>

#include "base/text.h"
#include "edit/file_editor.h"
#include "scan/file_reader.h"

namespace upriver {

RowIdCopier::RowIdCopier(const TableHandle& table, const DefinitionPtr& definition, Queries queries,
                         std::string later)
    : queries_(std::move(queries)),
      later_(std::move(later)),
      columns_(ScanSchema({.definition = definition, .row_ids = true})),
      writer_(table, definition, {.hidden = RowIdFields(*definition)}) {}

void RowIdCopier::Copy(const std::string& earlier, const DataFile& origin) {
  const Stream copies =
      Conformed(queries_.Run(Format(
                    "SELECT earlier.* REPLACE (later.{1} AS {1}) FROM {2} AS earlier LEFT JOIN {3} AS later "
                    "ON earlier.{0} = later.{0} AND earlier.{1} = later.{1}",
                    kRowIdField, kRowVersionField, earlier, later_)),
                columns_);
  writer_.SpellPartitionsAs(origin);
  while (const Batch batch = Next(copies)) writer_.Write(batch);
}

std::vector<DataFile> CopyRowsWithIds(const TableHandle& table, const RowCandidates& rows) {
  if (rows.before.reads.empty()) return {};
  const ScanShape shape{.definition = rows.before.definition, .row_ids = true};
  const Queries queries(table);
  RowIdCopier copier(table, shape.definition, queries,
                     queries.Materialize(Format(
                         "SELECT {}, {} FROM {}", kRowIdField, kRowVersionField,
                         queries.Bind(FilesSource(table, rows.after.version, shape, rows.after.reads)))));
  // Each spelling of a partition is written apart, so that it is kept.
  std::map<StringPairs, std::vector<FileRead>> partitions;
  for (const FileRead& read : rows.before.reads) partitions[read.file.partition_values].push_back(read);
  for (const auto& [values, reads] : partitions)
    copier.Copy(queries.Bind(FilesSource(table, rows.before.version, shape, reads)), reads[0].file);
  return copier.Finish();
}

}  // namespace upriver
