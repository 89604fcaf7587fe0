#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// Picks some of a diff's changes, in bounded memory, so that the common ones cannot crowd out a rare one.
///
/// The changes fall into groups: the inserts, the deletes and the updates; and for each column the updates
/// that set it to NULL, that fill a NULL, and that change its value. Each group keeps members that are evenly
/// spread over its keys, and the groups then take turns to give one.
class ChangeSample {
 public:
  ChangeSample(RowCodec codec, std::size_t most);

  void Add(const RowChange& change);
  /// In the order in which they came. More than `most` only if there are more groups than that.
  std::vector<RowChange> Choose() const;

 private:
  struct Member {
    std::int64_t position = 0;
    std::shared_ptr<const RowChange> change;
  };

  /// Holds every `stride`th of its changes: all of them, or else at least `least`.
  struct Group {
    std::size_t least = 0;
    std::int64_t seen = 0;
    std::int64_t stride = 1;
    std::vector<Member> members;
  };

  void Offer(Group& group, const RowChange& change);

  RowCodec codec_;
  std::size_t most_;
  std::vector<Group> groups_;  ///< The three of whole rows, and then three for each column.
  std::int64_t position_ = 0;
  std::shared_ptr<const RowChange> held_;  ///< The latest change, once a group has taken it.
};

}  // namespace upriver
