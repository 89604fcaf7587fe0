#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/cursor.h"
#include "ops/change/alter_columns.h"
#include "protocol/column_path.h"
#include "upriver/options.h"

// Pieces that several statements share.

namespace upriver {

/// Throws kUnsupported for the construct that starts at the next token.
[[noreturn]] void Unsupported(const Cursor& cursor, std::string_view what, std::string_view instead);
/// False, with nothing consumed, unless a parenthesis opens here.
bool SkipParentheses(Cursor& cursor);

/// Calls `take` once for each item of a list separated by commas.
template <typename Take>
void TakeList(Cursor& cursor, const Take& take) {
  do {
    take();
  } while (cursor.Accept(","));
}

/// Like `TakeList`, for a list that may be in parentheses.
template <typename Take>
void TakeWrappedList(Cursor& cursor, const Take& take) {
  const bool is_wrapped = cursor.Accept("(");
  TakeList(cursor, take);
  if (is_wrapped) cursor.Expect(")");
}

/// A number, or any reference in quotes.
Ref TakeVersion(Cursor& cursor);
/// The name of a tag or a branch, which may be a string.
std::string TakeLabel(Cursor& cursor);
/// False unless ON CONFLICT comes next.
bool TakeOnConflict(Cursor& cursor, OnConflict& choice);
std::vector<ColumnPath> TakeColumnPaths(Cursor& cursor);
/// `'a.b'` or `a.b`
std::string TakePropertyKey(Cursor& cursor);
/// `(key = value, ...)`
Properties TakeProperties(Cursor& cursor);

/// Whatever follows a column's name: its type, then NOT NULL, DEFAULT, GENERATED and COMMENT in any order.
Field TakeColumn(Cursor& cursor, std::string name);
/// FIRST or AFTER a column.
std::optional<ColumnPosition> TakePosition(Cursor& cursor);

}  // namespace upriver
