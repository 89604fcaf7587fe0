#include "edit/listed_changes.h"

#include <atomic>
#include <deque>

#include "base/parallel.h"
#include "base/text.h"
#include "edit/file_editor.h"

namespace upriver {
namespace {

std::string ColumnList(const Type& columns) {
  std::vector<std::string> names;
  for (const Field& field : columns.fields) names.push_back(QuoteIdentifier(field.name));
  return Join(names);
}

}  // namespace

ListedChanges::ListedChanges(Queries queries, DefinitionPtr definition, std::string relation,
                             const std::set<std::string>& kept)
    : queries_(std::move(queries)),
      definition_(std::move(definition)),
      relation_(std::move(relation)),
      touched_files_(queries_.Number(Select("count(DISTINCT " + kFileField + ")", "<>", RowAction::kInsert))),
      edits_(Type::Struct(
          {{kActionField, {Type::kInteger}}, {kFileField, {Type::kLong}}, {kRowField, {Type::kLong}}})) {
  const Type given = queries_.Describe("SELECT * FROM " + relation_);
  for (const int column : AllColumns(definition_->schema())) {
    const Field& field = definition_->schema().fields[column];
    const bool is_given = given.Find(field.name) != nullptr;
    has_whole_rows_ &= is_given;
    if (!is_given || kept.contains(field.name)) continue;
    edits_.fields.push_back(field);
    edited_.push_back(column);
  }
}

std::string ListedChanges::Select(const std::string& columns, const char* comparison,
                                  RowAction action) const {
  return Format("SELECT {} FROM {} WHERE {} {} {}", columns, relation_, kActionField, comparison,
                ActionSql(action));
}

EditCounts ListedChanges::EditFiles(const TableHandle& table, Version version, const FileOf& file_of,
                                    Actions& written) const {
  if (touched_files_ == 0) return {};
  if (!edited_.empty()) {
    RequireChecks(RowChecksOf(*definition_), *definition_, queries_,
                  "(" + Select("*", "=", RowAction::kUpdate) + ")");
  }
  EditQueue queue(Conformed(
      queries_.Run(Format("{} ORDER BY {}, {}", Select(ColumnList(edits_), "<>", RowAction::kInsert),
                          kFileField, kRowField)),
      edits_));
  std::deque<FileEditor> editors;
  // One more than the threads, which works while another waits for its file to be durable.
  const int threads = table.context().threads();
  while (std::ssize(editors) < std::min<std::int64_t>(touched_files_, threads > 1 ? threads + 1 : 1)) {
    editors.emplace_back(table, version, definition_, edited_, touched_files_ == 1);
  }
  ProgressMeter progress(table.context(), "changing files", touched_files_);
  std::atomic<bool> failed = false;
  ParallelFor(editors.size(), static_cast<int>(editors.size()), [&](std::size_t i) {
    try {
      while (auto file_edits = failed ? std::nullopt : queue.NextFile()) {
        editors[i].Edit(file_of(file_edits->file()), *file_edits);
        progress.Advance();
      }
      if (!failed) editors[i].Finish();
    } catch (...) {
      failed = true;
      throw;
    }
  });
  EditCounts counts;
  for (FileEditor& editor : editors) counts += editor.AddTo(written);
  return counts;
}

Stream ListedChanges::Inserts() const {
  if (!has_whole_rows_) return nullptr;
  return queries_.Run(Select(ColumnList(definition_->schema()), "=", RowAction::kInsert));
}

EditCounts CountsOf(const Appended& inserted) {
  return {.inserted_rows = inserted.rows,
          .added_files = inserted.files,
          .added_bytes = inserted.bytes,
          .change_files = inserted.change_files};
}

}  // namespace upriver
