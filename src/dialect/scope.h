#pragma once

#include "dialect/syntax.h"

namespace upriver::dialect {

struct Column {
  Expr value;
  /// Any tail of it may stand before the column's name.
  Names qualifier;
  /// Reached only with its qualifier, like either side of a join's USING column.
  bool hidden = false;
  /// `_metadata` or one of its fields. `*` leaves it out, and any other column of that name hides it.
  bool is_file_metadata = false;
};
using Columns = std::vector<Column>;

/// The names that an expression may use. Those it lacks are looked for in `outer`.
struct Scope {
  Columns columns;
  const Scope* outer = nullptr;
  /// The query whose WINDOW clause applies.
  const Query* query = nullptr;
  /// Whether these are the aliases of a select list, which the arguments of an aggregate see last.
  bool aliases = false;
  /// In a PIVOT, the rows that each aggregate takes.
  std::string pivot_filter;

  /// A column or a field inside one. Throws if the name is ambiguous.
  std::optional<Expr> Find(const Names& name) const;
  /// The columns of `*` or of `qualifier.*`.
  Exprs Expand(const Names& qualifier) const;
  [[noreturn]] void Missing(const Names& name) const;
};

Columns Qualify(const Exprs& values, const Names& qualifier = {});
/// A field of a struct, the value of a map, or that field of each struct in an array.
Expr Member(const Expr& value, const std::string& name);

}  // namespace upriver::dialect
