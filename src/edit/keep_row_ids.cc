#include "edit/keep_row_ids.h"

#include <map>

#include "base/text.h"
#include "edit/file_editor.h"

namespace upriver {

std::vector<DataFile> CopyRowsWithIds(const TableHandle& table, const RowCandidates& rows) {
  if (rows.before.reads.empty()) return {};
  const DefinitionPtr& definition = rows.before.definition;
  const Queries queries(table);
  const std::string later = queries.Materialize(
      Format("SELECT {}, {} FROM {}", kRowIdField, kRowVersionField,
             queries.Bind(FilesSource(table, rows.after.version, {.definition = definition, .row_ids = true},
                                      rows.after.reads))));
  // Each spelling of a partition is written apart, so that it is kept.
  std::map<StringPairs, std::vector<FileRead>> partitions;
  for (const FileRead& read : rows.before.reads) partitions[read.file.partition_values].push_back(read);
  DataWriter writer(table, definition, {.hidden = RowIdFields(*definition)});
  for (const auto& [values, reads] : partitions) {
    const SourcePtr earlier =
        FilesSource(table, rows.before.version, {.definition = definition, .row_ids = true}, reads);
    const Stream copies = Conformed(
        queries.Run(
            Format("SELECT earlier.* REPLACE (later.{1} AS {1}) FROM {2} AS earlier LEFT JOIN {3} AS later "
                   "ON earlier.{0} = later.{0} AND earlier.{1} = later.{1}",
                   kRowIdField, kRowVersionField, queries.Bind(earlier), later)),
        earlier->schema());
    writer.SpellPartitionsAs(reads[0].file);
    while (const Batch batch = Next(copies)) writer.Write(batch);
  }
  return writer.Finish();
}

}  // namespace upriver
