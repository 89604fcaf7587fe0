#include "edit/changed_chunks.h"

#include <arrow/array/array_base.h>
#include <arrow/compare.h>

#include <algorithm>

#include "edit/file_edits.h"
#include "write/value_rules.h"

namespace upriver {

ChangedChunks::ChangedChunks(PatchWriter& writer, const TableDefinition& definition, const Batch& edits,
                             const std::vector<int>& edited)
    : writer_(writer), edited_(edited) {
  // A single column is there to be changed, so looking would rarely pay.
  const bool compares = edited.size() > 1 ||
                        (edited.size() == 1 && definition.IsPartition(definition.schema().fields[edited[0]]));
  const std::int64_t* positions = Longs(edits, EditQueue::kRow);
  std::vector<std::int64_t> updates;
  int last_deleting = -1;
  int last_updated = -1;
  for (std::int64_t i = 0; i < edits->num_rows(); ++i) {
    const int group = writer.GroupOf(positions[i]);
    if (IsDelete(edits, i)) {
      if (std::exchange(last_deleting, group) != group) writer.MarkDeletion(group);
      continue;
    }
    if (compares) updates.push_back(i);
    if (std::exchange(last_updated, group) == group) continue;
    ++updated_groups_;
    if (!compares && !edited.empty()) writer.MarkChanged(group, edited[0]);
  }
  needs_old_rows_ = !updates.empty();
  if (!needs_old_rows_) return;
  updates_ = EnforceValueRules(definition,
                               std::ssize(updates) == edits->num_rows() ? edits : TakeRows(edits, updates));
}

RowSet ChangedChunks::updated_rows() const {
  return RowSet({Longs(updates_, EditQueue::kRow), static_cast<std::size_t>(updates_->num_rows())});
}

void ChangedChunks::Compare(const Batch& old_rows) {
  const auto same_bits = arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false);
  const std::int64_t* first = Longs(old_rows, old_rows->num_columns() - 1);
  const std::int64_t* end = first + old_rows->num_rows();
  const std::int64_t* wanted = Longs(updates_, EditQueue::kRow);
  const auto is_in_reach = [&] {
    return first != end && next_update_ < updates_->num_rows() && wanted[next_update_] <= end[-1];
  };
  while (is_in_reach()) {
    const std::int64_t start = next_update_;
    const int group = writer_.GroupOf(wanted[start]);
    std::vector<std::int64_t> rows;
    for (; is_in_reach() && writer_.GroupOf(wanted[next_update_]) == group; ++next_update_)
      rows.push_back(std::lower_bound(first, end, wanted[next_update_]) - first);
    const Batch before = TakeRows(old_rows, rows);
    const Batch after = updates_->Slice(start, std::ssize(rows));
    for (int i = 0; i < std::ssize(edited_); ++i) {
      writer_.MarkDecoded(group, edited_[i]);
      if (!writer_.IsChanged(group, edited_[i]) &&
          !before->column(edited_[i])->Equals(after->column(EditQueue::kFirstValue + i), same_bits)) {
        writer_.MarkChanged(group, edited_[i]);
      }
    }
  }
}

}  // namespace upriver
