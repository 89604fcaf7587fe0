#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// Picks some of a diff's changes, in bounded memory, so that the common ones cannot crowd out a rare one.
///
/// The changes fall into groups: the inserts, the deletes and the updates; and for each column the updates
/// that set it to NULL, that fill a NULL, and that change its value. Each change gets a rank that scatters
/// it among its neighbours. A group keeps its changes of lowest rank, which are thus spread over its keys,
/// and the groups then take turns to give one.
class ChangeSample {
 public:
  ChangeSample(RowCodec codec, std::size_t most);

  void Add(RowChange change);
  /// In the order in which they came. More than `most` only if there are more groups than that.
  std::vector<RowChange> Choose() const;

 private:
  struct Member {
    std::uint64_t position = 0;
    RowChange change;
  };
  using MemberPtr = std::shared_ptr<const Member>;
  /// By rank.
  using Group = std::map<std::uint64_t, MemberPtr>;

  static void Offer(Group& group, std::size_t capacity, const MemberPtr& member);

  RowCodec codec_;
  std::size_t most_;
  std::vector<Group> groups_;  ///< The three of whole rows, and then three for each column.
  std::uint64_t added_ = 0;
};

}  // namespace upriver
