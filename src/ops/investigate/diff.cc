#include "ops/investigate/diff.h"

#include <arrow/type.h>

#include "base/result_builder.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "compare/definition_diff.h"
#include "table/reference.h"

namespace upriver {
namespace {

Stream Summary(const RowCodec& codec, const ChangeCounts& counts) {
  ResultBuilder result({arrow::field("change", arrow::utf8()), arrow::field("column", arrow::utf8()),
                        arrow::field("rows", arrow::int64())});
  result.Add({"insert", {}, counts.inserts});
  result.Add({"delete", {}, counts.deletes});
  if (codec.has_key()) result.Add({"update", {}, counts.updates});
  for (std::size_t i = 0; i < counts.by_field.size(); ++i) {
    if (counts.by_field[i] > 0) result.Add({"update", codec.fields()[i].name, counts.by_field[i]});
  }
  return result.Finish();
}

std::int64_t CountRows(const TableHandle& table, const VersionRows& rows) {
  std::int64_t count = 0;
  const Stream batches = ReadSource(table.shared_context(), rows.Source(table), {});
  while (const Batch batch = Next(batches)) count += batch->num_rows();
  return count;
}

}  // namespace

Stream Diff(const TableHandle& table, const DiffOptions& options) {
  const Context& context = table.context();
  const StatePtr from = ResolveState(table, options.from);
  const StatePtr to = ResolveState(table, options.to);
  const Comparison comparison = Comparison::OfVersions(table, *from, *to);
  const RowCodec codec(comparison.schema(), options.key);
  for (const std::string& change : DefinitionChanges(from->definition(), to->definition())) {
    context.Note(Format("from version {} to {}, {}", from->version(), to->version(), change));
  }

  const bool needs_comparing = codec.has_key() || !comparison.rows.is_one_sided();
  const auto changes = [&] { return RowChanges(table.shared_context(), RowDiff(table, comparison, codec)); };
  if (!options.summary) {
    const ChangeResult result(context, comparison.schema());
    return Primed(needs_comparing ? result.Of(changes())
                                  : result.Read(table, result.PartsOf(table, comparison)));
  }
  ChangeCounts counts(codec);
  if (needs_comparing) {
    for (RowChanges rows = changes(); const auto change = rows.Next();) counts.Add(codec, *change);
  } else {
    counts.deletes = CountRows(table, comparison.rows.before);
    counts.inserts = CountRows(table, comparison.rows.after);
  }
  if (!codec.has_key() && counts.inserts > 0 && counts.deletes > 0) {
    context.Note("an update counts as a delete and an insert; give a key to count updates, by column");
  }
  return Summary(codec, counts);
}

}  // namespace upriver
