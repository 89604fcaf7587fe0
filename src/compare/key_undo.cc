#include "compare/key_undo.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/translate.h"

// The idea. The bad steps are undone from the newest back, each on the table that undoing the later ones
// would leave, so none of them can get in the way of another. Undoing one is a three-way merge, whose base is
// the table just after it: what it changed is held against what has changed under the same key since. Looking
// at that second difference, not at the latest rows, tells a step's duplicate from the original.
//
// Bad steps between which nothing else touched the key count as one change. So a row that the first inserted
// and the second deleted needs nothing, and a value that someone has set right by hand is no conflict.
//
// An earlier revert made one edit for all of its steps. If it finished the key, those steps are passed over.
// Otherwise they are joined as it joined them, and each takes its share of that edit, from the newest back.

namespace upriver {
namespace {

/// The first rows, as far as they are of one step.
std::span<const StepRow> FirstStep(std::span<const StepRow> rows) {
  const auto is_other = [&](const StepRow& row) { return row.step != rows[0].step; };
  return {rows.begin(), std::ranges::find_if(rows, is_other)};
}

/// `rows` are in order of step, the newest first.
std::span<const StepRow> RowsOfStep(std::span<const StepRow> rows, int step) {
  return std::ranges::equal_range(rows, step, std::greater(), &StepRow::step);
}

}  // namespace

KeyUndoer::KeyUndoer(ContextPtr context, RowCodec codec, std::vector<StepRole> steps, UndoRules rules)
    : context_(std::move(context)),
      codec_(std::move(codec)),
      steps_(std::move(steps)),
      rules_(std::move(rules)) {
  const Type cells = Type::Struct(codec_.fields());
  for (const Field& field : cells.fields) {
    const auto expression = field.Text(kGenerationKey);
    if (!expression) continue;
    std::vector<std::size_t>& inputs = generated_[&field - cells.fields.data()];
    for (const auto& reference : ColumnReferences(*expression))
      inputs.push_back(&cells.Get(reference[0]) - cells.fields.data());
  }
}

void KeyUndoer::Settle(Tally& tally) {
  std::ranges::sort(tally);
  for (std::size_t i = 1; i < tally.size(); ++i) {
    if (tally[i].first == tally[i - 1].first) tally[i].second += std::exchange(tally[i - 1].second, 0);
  }
  std::erase_if(tally, [](const auto& entry) { return entry.second == 0; });
}

void KeyUndoer::Add(Tally& tally, std::span<const StepRow> rows, int sign) {
  for (const StepRow& row : rows) tally.emplace_back(row.row, sign * row.count);
  Settle(tally);
}

std::optional<KeyUndoer::Change> KeyUndoer::AsChange(const Tally& tally) const {
  Change change;
  for (const auto& [row, count] : tally) {
    std::optional<std::string_view>& side = count < 0 ? change.before : change.after;
    change.count = std::abs(count);
    if (side || (codec_.has_key() && change.count > 1)) return std::nullopt;
    side = row;
  }
  return change;
}

const KeyUndo& KeyUndoer::Undo(std::span<StepRow> rows) {
  undo_.edits.clear();
  undo_ = {.edits = std::move(undo_.edits)};
  merged_rows_.clear();
  if (!UndoAtOnce(rows)) UndoInTurn(rows);

  if (const auto edit = AsChange(edits_); edit && edit->before && edit->after) {
    undo_.edits.push_back({std::string(*edit->before), std::string(*edit->after)});
    return undo_;
  }
  for (const auto& [row, count] : edits_) {
    RowChange& edit = undo_.edits.emplace_back(RowChange{.count = std::abs(count)});
    (count < 0 ? edit.before : edit.after) = row;
  }
  return undo_;
}

/// The usual case, in which nothing but bad steps has touched the key.
bool KeyUndoer::UndoAtOnce(std::span<const StepRow> rows) {
  const auto is_plainly_bad = [&](const StepRow& row) {
    return steps_[row.step].bad && !steps_[row.step].is_undone;
  };
  if (!rules_.cells.empty() || !std::ranges::all_of(rows, is_plainly_bad)) return false;
  edits_.clear();
  Add(edits_, rows, -1);
  std::int64_t old_rows = 0;
  for (const auto& [row, count] : edits_) old_rows += std::max<std::int64_t>(count, 0);
  return AsChange(edits_) || (rules_.allows_duplicates && old_rows <= 1);
}

void KeyUndoer::UndoInTurn(std::span<StepRow> rows) {
  std::ranges::sort(rows, std::greater(), &StepRow::step);
  FindEarlierReverts(rows);
  since_.clear();
  edits_.clear();
  for (std::span<const StepRow> left = rows; !left.empty();) {
    const int step = left[0].step;
    const StepRole& role = steps_[step];
    std::size_t taken = FirstStep(left).size();
    if (role.bad) {
      change_.clear();
      Add(change_, left.first(taken));
      const bool was_undone_whole = WasUndoneWhole(step);
      bool is_undone = role.is_undone;
      while (taken < left.size()) {
        const auto earlier = FirstStep(left.subspan(taken));
        if (!JoinEarlier(step, earlier)) break;
        is_undone &= steps_[earlier[0].step].is_undone;
        taken += earlier.size();
      }
      std::optional<Change> change = AsChange(change_);
      if (was_undone_whole && !is_undone) {
        undo_.already_undone = std::max(undo_.already_undone, change ? change->count : 1);
        is_undone = true;
      }
      if (!change && !is_undone) {
        throw Error(ErrorCode::kInvalidArgument,
                    Format("the key is not unique among the changed rows: several have {}",
                           codec_.KeyText(left[0].row, context_->zone())),
                    "add columns to the key, or give none to work with whole rows");
      }
      // An insert or a delete that is left alone ends the row whose cells the earlier steps changed.
      if (!rules_.cells.empty() && change && change->before.has_value() != change->after.has_value()) break;
      std::vector<bool> cells = rules_.cells;
      if (!is_undone && !change_.empty() && LeaveOutReverted(step, *change, cells)) {
        codec_.has_key() ? UndoByKey(*change, cells, *role.bad) : UndoWholeRows(*change, *role.bad);
      }
    }
    Add(since_, left.first(taken));
    left = left.subspan(taken);
  }

  change_ = edits_;
  for (const StepRow& row : rows) {
    if (steps_[row.step].bad) change_.emplace_back(row.row, row.count);
  }
  Settle(change_);
  undo_.is_mirror = change_.empty() && undo_.conflicts == 0;
}

void KeyUndoer::FindEarlierReverts(std::span<const StepRow> rows) {
  reverts_.clear();
  for (const StepRow& done : rows) {
    const RevertReach reach = steps_[done.step].reach;
    if (reach == RevertReach::kNoRevert || reverts_.contains(done.step)) continue;
    Tally left_over;
    for (const StepRow& row : rows) {
      if (row.step == done.step || std::ranges::count(steps_[row.step].reverts, done.step) > 0)
        left_over.emplace_back(row.row, row.count);
    }
    Settle(left_over);
    EarlierRevert& revert = reverts_[done.step];
    revert.left_nothing = reach == RevertReach::kAll || left_over.empty();
    Add(revert.unexplained, RowsOfStep(rows, done.step));
  }
}

std::vector<int> KeyUndoer::RevertsOf(int step) const {
  std::vector<int> reverts = steps_[step].reverts;
  std::erase_if(reverts, [&](int revert) { return !reverts_.contains(revert); });
  return reverts;
}

bool KeyUndoer::WasUndoneWhole(int step) const {
  return std::ranges::any_of(RevertsOf(step), [&](int revert) { return reverts_.at(revert).left_nothing; });
}

/// Makes the step that last touched the key before `change_` a part of it, if the two can count as one.
bool KeyUndoer::JoinEarlier(int later, std::span<const StepRow> step) {
  const std::vector<int> reverts = RevertsOf(later);
  const auto joined_them = [&](int revert) { return steps_[revert].reach != RevertReach::kUnknown; };
  if (!steps_[step[0].step].bad || reverts != RevertsOf(step[0].step) ||
      !std::ranges::all_of(reverts, joined_them))
    return false;
  const bool is_insert_or_delete = step.size() == 1 || change_.size() == 1;
  if (!rules_.cells.empty() && is_insert_or_delete) return false;
  Add(change_, step);
  if (AsChange(change_)) return true;
  Add(change_, step, -1);
  return false;
}

/// Narrows the change to what earlier reverts have left of it, and says whether that is anything.
bool KeyUndoer::LeaveOutReverted(int step, Change& change, std::vector<bool>& cells) {
  for (const int revert : RevertsOf(step)) {
    Tally& unexplained = reverts_.at(revert).unexplained;
    if (unexplained.empty()) continue;
    std::int64_t gained = 0;
    for (const auto& [row, count] : unexplained) gained += count;
    std::int64_t undone = 0;
    if (!change.before || !change.after) {
      undone = std::clamp<std::int64_t>(change.before ? gained : -gained, 0, change.count);
      if (change.before) unexplained.emplace_back(*change.before, -undone);
      if (change.after) unexplained.emplace_back(*change.after, undone);
    } else if (gained != 0 || unexplained.size() != 2) {
      undone = change.count;
    } else {
      LeaveOutRevertedCells(change, unexplained, cells);
      undo_.already_undone = 1;
    }
    Settle(unexplained);
    undo_.already_undone += undone;
    change.count -= undone;
  }
  if (cells.empty() || change.count == 0) return change.count > 0;
  const auto before = codec_.Cells(*change.before);
  const auto after = codec_.Cells(*change.after);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] && before[i] != after[i]) return true;
  }
  return false;
}

/// For an update, and an earlier revert whose `unexplained` edit is an update too.
void KeyUndoer::LeaveOutRevertedCells(const Change& update, Tally& unexplained, std::vector<bool>& cells) {
  const std::size_t removed = unexplained[0].second < 0 ? 0 : 1;
  auto from = codec_.Cells(unexplained[removed].first);
  const auto to = codec_.Cells(unexplained[1 - removed].first);
  const auto before = codec_.Cells(*update.before);
  const auto after = codec_.Cells(*update.after);
  cells.resize(from.size(), true);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (from[i] == to[i]) continue;
    cells[i] = false;
    if (from[i] == after[i]) from[i] = before[i];
  }
  unexplained[removed].first = RowOf(from);
}

std::string_view KeyUndoer::RowOf(const std::vector<std::string_view>& cells) {
  std::size_t bytes = 0;
  for (const std::string_view cell : cells) bytes += cell.size();
  std::string& row = merged_rows_.emplace_back();
  row.reserve(bytes);
  for (const std::string_view cell : cells) row += cell;
  return row;
}

KeyUndoer::Since KeyUndoer::SinceOf(const Change& change) const {
  Since since;
  for (const auto& [row, count] : since_) {
    if (count < 0) {
      if (row == change.after) since.after_gone = -count;
      continue;
    }
    if (row == change.before) since.before_back = count;
    since.new_rows += count;
    since.new_row = row;
  }
  return since;
}

void KeyUndoer::UndoWholeRows(const Change& change, Version version) {
  const Since since = SinceOf(change);
  const std::int64_t conflicts = std::min(change.count, change.after ? since.after_gone : since.before_back);
  if (rules_.is_merge) {
    (change.after ? undo_.shared_removals : undo_.shared_additions) += conflicts;
    const bool is_conflict = conflicts > 0 && change.after && rules_.shared_removals_conflict;
    if (is_conflict) Conflict(conflicts, version, "was changed or deleted on both sides");
    if (!is_conflict) undo_.already_undone += conflicts;
    return Edit({change.after, change.before, change.count - conflicts});
  }
  if (conflicts > 0) {
    Conflict(conflicts, version, change.after ? "was changed or deleted since" : "was inserted again since");
    undo_.misses_new_row |= change.after.has_value();
  }
  // Force can insert a row once more, but cannot delete one that is gone.
  const bool overrides = rules_.on_conflict == OnConflict::kForce && change.before;
  Edit({change.after, change.before, change.count - (overrides ? 0 : conflicts)});
}

std::string KeyUndoer::FateOfRow(const Change& change, std::int64_t new_rows) const {
  if (new_rows > 1) return Format("now has {}", Plural(new_rows, "row"));
  if (rules_.is_merge) {
    if (new_rows == 0) return "was changed on the branch, and deleted from the table";
    return change.after ? "was deleted on the branch, and changed in the table"
                        : "was inserted on both sides, with different values";
  }
  if (new_rows == 0) return "was deleted since";
  return change.after ? "was changed since" : "was inserted again since, with other values";
}

void KeyUndoer::UndoByKey(const Change& change, const std::vector<bool>& cells, Version version) {
  const Since since = SinceOf(change);
  std::vector<std::string> clashes;
  const auto old_row = [&] {
    return cells.empty() ? change.before : UndoCells(change, *change.after, cells, clashes);
  };
  if (change.after ? since.after_gone == 0 : since_.empty()) return Edit({change.after, old_row()});
  if (change.before ? since.before_back > 0 : since.new_rows == 0) {
    undo_.already_undone = 1;
    return;
  }
  if (change.before && change.after && since.new_rows == 1) {
    const std::string_view merged = UndoCells(change, *since.new_row, cells, clashes);
    if (!clashes.empty()) Conflict(1, version, Join(clashes, "; "));
    if (clashes.empty() && merged == since.new_row) undo_.already_undone = 1;
    return Edit({since.new_row, merged});
  }

  const std::string fate = FateOfRow(change, since.new_rows);
  Conflict(1, version, fate);
  if (rules_.on_conflict != OnConflict::kForce) return;
  if (since.new_rows > 1) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the key is not unique: {} {}", codec_.KeyText(*since.new_row, context_->zone()), fate),
        "add columns to the key, or skip the conflicts");
  }
  Edit({since.new_row, old_row()});
}

std::string_view KeyUndoer::UndoCells(const Change& change, std::string_view current,
                                      const std::vector<bool>& cells, std::vector<std::string>& clashes) {
  const auto before = codec_.Cells(*change.before);
  const auto after = codec_.Cells(*change.after);
  const auto now = codec_.Cells(current);
  std::vector<std::string_view> merged = now;
  for (std::size_t i = 0; i < now.size(); ++i) {
    // A generated column follows from the others, below.
    const bool is_chosen = (cells.empty() || cells[i]) && !generated_.contains(i);
    if (!is_chosen || before[i] == after[i] || now[i] == before[i]) continue;
    const bool is_clash = now[i] != after[i];
    if (!is_clash || rules_.on_conflict == OnConflict::kForce) merged[i] = before[i];
    if (!is_clash) continue;
    const auto text = [&](std::string_view cell) { return codec_.CellText(i, cell, context_->zone()); };
    const std::string& name = codec_.fields()[i].name;
    clashes.push_back(rules_.is_merge ? Format("{} was {}, and is {} on the branch and {} in the table", name,
                                               text(after[i]), text(before[i]), text(now[i]))
                                      : Format("{} went from {} to {}, and is now {}", name, text(before[i]),
                                               text(after[i]), text(now[i])));
  }
  // Its expression may depend on the writer's time zone, so it is computed only for inputs that no version
  // had.
  for (const auto& [column, inputs] : generated_) {
    const auto has_inputs_of = [&](const auto& row) {
      return std::ranges::all_of(inputs, [&](std::size_t input) { return merged[input] == row[input]; });
    };
    if (!has_inputs_of(now)) merged[column] = has_inputs_of(before) ? before[column] : RowCodec::NullCell();
  }
  return RowOf(merged);
}

void KeyUndoer::Edit(const Change& edit) {
  for (Tally* tally : {&since_, &edits_}) {
    if (edit.before) tally->emplace_back(*edit.before, -edit.count);
    if (edit.after) tally->emplace_back(*edit.after, edit.count);
    Settle(*tally);
  }
}

/// A row counts once, and is described by the newest bad step that it conflicts with.
void KeyUndoer::Conflict(std::int64_t rows, Version version, std::string fate) {
  if (undo_.conflicts == 0) {
    undo_.version = version;
    undo_.fate = std::move(fate);
  }
  undo_.conflicts = std::max(undo_.conflicts, rows);
}

}  // namespace upriver
