#include "ops/investigate/change_sample.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace upriver {
namespace {

enum RowGroupKind : std::size_t { kInsertedRows, kDeletedRows, kUpdatedRows, kRowGroupKinds };
enum CellGroupKind : std::size_t { kEmptiedCells, kFilledCells, kAlteredCells, kCellGroupKinds };
constexpr std::size_t kLeastOfCellGroup = 8;

CellGroupKind KindOfCellChange(std::string_view before, std::string_view after) {
  if (RowCodec::IsNull(after)) return kEmptiedCells;
  return RowCodec::IsNull(before) ? kFilledCells : kAlteredCells;
}

/// The numbers below `size`, in an order of which every beginning is spread out: 0, 4, 2, 6, 1, 3, 5, 7.
std::vector<std::size_t> SpreadOrder(std::size_t size) {
  std::vector<std::size_t> order;
  if (size > 0) order.push_back(0);
  for (std::size_t step = std::bit_ceil(size) / 2; step > 0; step /= 2) {
    for (std::size_t at = step; at < size; at += 2 * step) order.push_back(at);
  }
  return order;
}

}  // namespace

ChangeSample::ChangeSample(RowCodec codec, std::size_t most)
    : codec_(std::move(codec)),
      most_(std::max<std::size_t>(most, 1)),
      groups_(kRowGroupKinds, Group{.least = most_}) {
  groups_.resize(kRowGroupKinds + kCellGroupKinds * codec_.fields().size(), {.least = kLeastOfCellGroup});
}

void ChangeSample::Offer(Group& group, const RowChange& change) {
  if (group.seen++ % group.stride != 0) return;
  if (!held_) held_ = std::make_shared<RowChange>(change);
  group.members.push_back({position_, held_});
  if (group.members.size() < 2 * group.least) return;
  for (std::size_t i = 1; i < group.least; ++i) group.members[i] = std::move(group.members[2 * i]);
  group.members.resize(group.least);
  group.stride *= 2;
}

void ChangeSample::Add(const RowChange& change) {
  ++position_;
  held_.reset();
  if (!change.before) return Offer(groups_[kInsertedRows], change);
  if (!change.after) return Offer(groups_[kDeletedRows], change);
  Offer(groups_[kUpdatedRows], change);
  const auto before = codec_.Cells(*change.before);
  const auto after = codec_.Cells(*change.after);
  for (std::size_t column = 0; column < before.size(); ++column) {
    if (before[column] == after[column]) continue;
    const std::size_t first_group = kRowGroupKinds + kCellGroupKinds * column;
    Offer(groups_[first_group + KindOfCellChange(before[column], after[column])], change);
  }
}

std::vector<RowChange> ChangeSample::Choose() const {
  std::vector<std::vector<const Member*>> turns;
  for (const Group& group : groups_) {
    turns.resize(std::max(turns.size(), group.members.size()));
    std::size_t turn = 0;
    for (const std::size_t at : SpreadOrder(group.members.size()))
      turns[turn++].push_back(&group.members[at]);
  }
  std::map<std::int64_t, const RowChange*> chosen;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    for (const Member* member : turns[turn]) {
      if (turn == 0 || chosen.size() < most_) chosen.emplace(member->position, member->change.get());
    }
  }
  std::vector<RowChange> changes;
  for (const auto& [position, change] : chosen) changes.push_back(*change);
  return changes;
}

}  // namespace upriver
