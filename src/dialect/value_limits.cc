#include "dialect/value_limits.h"

namespace upriver::dialect {
namespace {

Expr WithinLimit(const Expr& argument, const Expr& size, std::int64_t limit, const std::string& message) {
  if (size.literal && ParseInt(*size.literal) <= limit) return argument;
  return Make(argument.type, "CASE WHEN $2 > $3 THEN error($4) ELSE $1 END",
              {argument, size, IntegerLiteral(limit), StringLiteral(message)});
}

}  // namespace

std::string ArrayLimitMessage(std::string_view function) {
  return Format(
      "{} would make an array past the limit of {} elements; FROM range(n) gives any number of rows",
      function, kMaxArrayElements);
}

std::string StringLimitMessage(std::string_view function) {
  return Format("{} would make a value past the limit of {} bytes; make it in smaller parts", function,
                kMaxStringBytes);
}

Expr WithinArrayLimit(std::string_view function, const Expr& argument, const Expr& elements) {
  return WithinLimit(argument, elements, kMaxArrayElements, ArrayLimitMessage(function));
}

Expr WithinStringLimit(std::string_view function, const Expr& argument, const Expr& bytes) {
  return WithinLimit(argument, bytes, kMaxStringBytes, StringLimitMessage(function));
}

}  // namespace upriver::dialect
