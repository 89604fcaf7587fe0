#pragma once

#include <string>
#include <vector>

// Reads the scripts in tests/sql, whose README gives the format.

namespace upriver {

struct Record {
  enum class Kind { kOk, kError, kQuery };

  Kind kind = Kind::kOk;
  int line = 0;
  bool sorts_rows = false;
  std::vector<std::string> skip_if;
  std::string sql;
  std::vector<std::string> expected;  ///< The lines after `----`.
};

/// Throws on a record that it does not understand.
std::vector<Record> ParseScript(const std::string& text);

}  // namespace upriver
