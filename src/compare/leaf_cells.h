#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/row_diff.h"

namespace upriver {

/// Splits encoded rows into their leaves: the columns, with each struct replaced by its fields at any depth.
class LeafCells {
 public:
  struct Leaf {
    std::string name;  ///< Such as "address.city".
    Type type;
    std::size_t column = 0;  ///< Among the codec's `fields()`.
  };

  explicit LeafCells(const RowCodec& codec);

  const std::vector<Leaf>& leaves() const { return leaves_; }
  /// A cell for each leaf. The fields of a NULL struct are NULL.
  std::vector<std::string_view> Of(std::string_view row) const;

 private:
  RowCodec codec_;
  std::vector<std::optional<std::size_t>> struct_of_;  ///< For each column, its place in `structs_`.
  std::vector<LeafCells> structs_;
  std::vector<Leaf> leaves_;
};

/// `ChangeCounts`, which also names the nested fields that updates changed.
class NestedChangeCounts {
 public:
  explicit NestedChangeCounts(const RowCodec& codec);

  void Add(const RowChange& change);
  const ChangeCounts& totals() const { return totals_; }
  /// How many updates changed each column, with a struct's fields after it. None is zero.
  std::vector<std::pair<std::string, std::int64_t>> ByColumn() const;

 private:
  RowCodec codec_;
  LeafCells cells_;
  ChangeCounts totals_;
  std::vector<std::int64_t> by_leaf_;
  bool has_structs_;
};

}  // namespace upriver
