#include "ops/change/undo_results.h"

#include <arrow/type.h>

#include "base/result_builder.h"
#include "base/text.h"

namespace upriver {

Stream UndoResult(const char* total, const UndoCounts& counts, std::optional<Version> committed) {
  arrow::FieldVector fields;
  for (const char* name : {total, "num_conflicting_rows", "num_inserted_rows", "num_updated_rows",
                           "num_deleted_rows", "version"})
    fields.push_back(arrow::field(name, arrow::int64()));
  ResultBuilder result(fields);
  result.Add({counts.changed(), counts.conflicts, counts.inserts, counts.updates, counts.deletes, committed});
  return result.Finish();
}

std::string ListConflicts(const UndoCounts& counts) {
  const bool is_cut =
      counts.listed.size() == UndoCounts::kMostListed && counts.conflicts > std::ssize(counts.listed);
  std::string text = is_cut ? ", among them:" : ":";
  for (const UndoConflict& conflict : counts.listed)
    text += Format("\n  {}: {}", conflict.key, conflict.fate);
  return is_cut ? text + "\n  (--conflicts FILE writes them all)" : text;
}

const char* VerbOf(OnConflict choice) {
  if (choice == OnConflict::kFail) return "would fail";
  return choice == OnConflict::kSkip ? "skips conflicts" : "overrides conflicts";
}

}  // namespace upriver
