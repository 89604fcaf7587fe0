#include "compare/undo_steps.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/translate.h"

namespace upriver {

UndoSteps::UndoSteps(const ContextPtr& context, const RowDiff& commit, const RowDiff& since,
                     OnConflict on_conflict)
    : context_(context),
      commit_(context, commit),
      since_(since.Read()),
      forces_(on_conflict == OnConflict::kForce) {
  const Type cells = Type::Struct(codec().fields());
  for (const Field& field : cells.fields) {
    const auto expression = field.Text(kGenerationKey);
    if (!expression) continue;
    std::vector<std::size_t>& inputs = generated_[&field - cells.fields.data()];
    for (const auto& reference : ColumnReferences(*expression))
      inputs.push_back(&cells.Get(reference[0]) - cells.fields.data());
  }
}

std::optional<UndoStep> UndoSteps::Next() {
  const std::optional<RowChange> change = commit_.Next();
  if (!change) return std::nullopt;
  UndoStep step{.row = change->after ? *change->after : *change->before};
  const Since since = TakeSince(*change, codec().Key(step.row));
  codec().has_key() ? UndoByKey(*change, since, step) : UndoWholeRows(*change, since, step);
  return step;
}

UndoSteps::Since UndoSteps::TakeSince(const RowChange& change, std::string_view key) {
  while (since_.Peek() != nullptr && since_.Peek()->row < key) since_.Take();
  Since since;
  while (since_.NextHasKey(key)) {
    NetRow net = since_.Take();
    since.is_untouched = false;
    if (net.count < 0) {
      if (net.row == change.after) since.after_gone = -net.count;
      continue;
    }
    if (net.row == change.before) since.before_back = net.count;
    since.new_rows += net.count;
    since.new_row = std::move(net.row);
  }
  return since;
}

void UndoSteps::UndoWholeRows(const RowChange& change, const Since& since, UndoStep& step) const {
  step.conflicts = std::min(change.count, change.after ? since.after_gone : since.before_back);
  if (step.conflicts > 0)
    step.fate = change.after ? "was changed or deleted since" : "was inserted again since";
  // Force can insert a row once more, but cannot delete one that is gone.
  step.edit = {change.after, change.before, change.count - (forces_ && change.before ? 0 : step.conflicts)};
}

void UndoSteps::UndoByKey(const RowChange& change, const Since& since, UndoStep& step) const {
  if (change.after ? since.after_gone == 0 : since.is_untouched) {
    step.edit = {change.after, change.before};
    return;
  }
  if (change.before ? since.before_back > 0 : since.new_rows == 0) {
    step.already_undone = 1;
    return;
  }
  if (change.before && change.after && since.new_rows == 1) return UndoCells(change, *since.new_row, step);
  step.conflicts = 1;
  if (since.new_rows > 1) {
    step.fate = Format("now has {}", Plural(since.new_rows, "row"));
    if (!forces_) return;
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the key is not unique: {} {}", codec().KeyText(step.row, context_->zone()), step.fate),
        "add columns to the key, or skip the conflicts");
  }
  if (since.new_rows == 0) {
    step.fate = "was deleted since";
  } else {
    step.fate = change.after ? "was changed since" : "was inserted again since, with other values";
  }
  if (forces_) step.edit = {since.new_row, change.before};
}

void UndoSteps::UndoCells(const RowChange& change, const std::string& current, UndoStep& step) const {
  const auto before = codec().Cells(*change.before);
  const auto after = codec().Cells(*change.after);
  const auto now = codec().Cells(current);
  std::vector<std::string_view> cells = now;
  std::vector<std::string> clashes;
  for (std::size_t i = 0; i < now.size(); ++i) {
    const Field& field = codec().fields()[i];
    // A generated column follows from the others, below.
    const bool needs_undoing =
        before[i] != after[i] && now[i] != before[i] && !field.metadata.contains(kGenerationKey);
    const bool is_clash = needs_undoing && now[i] != after[i];
    if (needs_undoing && (!is_clash || forces_)) cells[i] = before[i];
    if (!is_clash) continue;
    const auto text = [&](std::string_view cell) { return codec().CellText(i, cell, context_->zone()); };
    clashes.push_back(Format("{} went from {} to {}, and is now {}", field.name, text(before[i]),
                             text(after[i]), text(now[i])));
  }
  // Its expression may depend on the writer's time zone, so it is computed only for inputs that no version
  // had.
  for (const auto& [column, inputs] : generated_) {
    const auto has_inputs_of = [&](const auto& row) {
      return std::ranges::all_of(inputs, [&](std::size_t input) { return cells[input] == row[input]; });
    };
    if (!has_inputs_of(now)) cells[column] = has_inputs_of(before) ? before[column] : RowCodec::NullCell();
  }
  std::string merged;
  for (const std::string_view cell : cells) merged += cell;
  step.conflicts = clashes.empty() ? 0 : 1;
  step.fate = Join(clashes, "; ");
  step.already_undone = merged == current && clashes.empty() ? 1 : 0;
  if (merged != current) step.edit = {current, std::move(merged)};
}

}  // namespace upriver
