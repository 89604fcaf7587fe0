#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/queries.h"

namespace upriver {

/// The value of a constant DuckDB expression, such as an argument. NULL is refused.
class Constant {
 public:
  Constant(const Queries& queries, const std::string& expression);

  bool is_integer() const { return type_.is_integer(); }
  bool is_string() const { return type_.kind == Type::kString; }

  std::string AsText() const;
  /// An array of names, or a string of them separated by commas.
  std::vector<std::string> AsNames() const;
  /// A timestamp, a date or a string, as Spark reads them; or a relative time such as '2 hours ago'.
  Time AsTime(const Context& context) const;
  /// A number is a version, a string is any reference, and the rest are times.
  Ref AsRef(const Context& context) const;

 private:
  Type type_;
  ArrayPtr value_;
};

}  // namespace upriver
