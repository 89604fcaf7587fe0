#include "ops/investigate/change_sample.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace upriver {
namespace {

enum RowSampleKind : std::size_t { kInsertedRows, kDeletedRows, kUpdatedRows, kRowSampleKinds };
enum CellSampleKind : std::size_t { kEmptiedCells, kFilledCells, kAlteredCells, kCellSampleKinds };
constexpr std::size_t kMostOfCellKind = 10;

CellSampleKind KindOfCellChange(std::string_view before, std::string_view after) {
  if (RowCodec::IsNull(after)) return kEmptiedCells;
  return RowCodec::IsNull(before) ? kFilledCells : kAlteredCells;
}

/// Multiples of the golden ratio leave even gaps, yet follow no period that a table's rows might have.
std::uint64_t SampleRank(std::uint64_t position) {
  constexpr std::uint64_t kGoldenFraction = 0x9E3779B97F4A7C15;
  return position * kGoldenFraction;
}

}  // namespace

ChangeSample::ChangeSample(RowCodec codec, std::size_t most)
    : codec_(std::move(codec)),
      most_(std::max<std::size_t>(most, 1)),
      groups_(kRowSampleKinds + kCellSampleKinds * codec_.fields().size()) {}

void ChangeSample::Offer(Group& group, std::size_t capacity, const MemberPtr& member) {
  const std::uint64_t rank = SampleRank(member->position);
  if (group.size() == capacity) {
    const auto highest = std::prev(group.end());
    if (rank > highest->first) return;
    group.erase(highest);
  }
  group.emplace(rank, member);
}

void ChangeSample::Add(RowChange change) {
  const MemberPtr member = std::make_shared<Member>(Member{added_++, std::move(change)});
  const RowChange& held = member->change;
  if (!held.before) return Offer(groups_[kInsertedRows], most_, member);
  if (!held.after) return Offer(groups_[kDeletedRows], most_, member);
  Offer(groups_[kUpdatedRows], most_, member);
  const auto before = codec_.Cells(*held.before);
  const auto after = codec_.Cells(*held.after);
  for (std::size_t column = 0; column < before.size(); ++column) {
    if (before[column] == after[column]) continue;
    const std::size_t first_group = kRowSampleKinds + kCellSampleKinds * column;
    Offer(groups_[first_group + KindOfCellChange(before[column], after[column])], kMostOfCellKind, member);
  }
}

std::vector<RowChange> ChangeSample::Choose() const {
  std::vector<std::vector<MemberPtr>> turns;
  for (const Group& group : groups_) {
    turns.resize(std::max(turns.size(), group.size()));
    std::size_t turn = 0;
    for (const auto& [rank, member] : group) turns[turn++].push_back(member);
  }
  std::map<std::uint64_t, const RowChange*> by_position;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    for (const MemberPtr& member : turns[turn]) {
      if (turn == 0 || by_position.size() < most_) by_position.emplace(member->position, &member->change);
    }
  }
  std::vector<RowChange> changes;
  for (const auto& [position, change] : by_position) changes.push_back(*change);
  return changes;
}

}  // namespace upriver
