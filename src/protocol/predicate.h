#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "protocol/value.h"

namespace upriver {

/// What is known of one column within a file or a row group. The default knows nothing.
struct Bounds {
  std::optional<Value> min;
  std::optional<Value> max;
  bool may_have_null = true;
  bool may_have_value = true;
  bool may_have_nan = false;  ///< Above `max`: some writers leave NaN out of their statistics.

  static Bounds Exactly(const std::optional<Value>& value);
};

/// A condition that holds for every row that a query wants, and perhaps for others. It only skips work, so a
/// loose one is harmless and a tight one loses rows. The default is TRUE.
struct Predicate {
  enum Op {
    kAnd,
    kOr,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kIsNull,
    kIsNotNull
  };

  Op op = kAnd;
  std::vector<Predicate> children;  ///< Of kAnd, where none is TRUE, and kOr, where none is FALSE.
  std::vector<std::string> column;  ///< Logical names, down through structs.
  Value value;                      ///< Of the column's own type.

  static Predicate And(std::vector<Predicate> children);
  static Predicate Or(std::vector<Predicate> children);
  bool is_true() const { return op == kAnd && children.empty(); }

  /// False only if no row within these bounds can match.
  bool MayMatch(const std::function<Bounds(const std::vector<std::string>& column)>& bounds_of) const;
  /// Every column that it mentions, once.
  std::vector<std::vector<std::string>> Columns() const;
};

/// The fields along a path through structs; empty if there is no such path.
std::vector<const Field*> FindStructPath(const Type& schema, const std::vector<std::string>& column);

}  // namespace upriver
