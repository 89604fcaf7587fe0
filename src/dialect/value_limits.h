#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dialect/expression.h"

// How large a value a function may make from small arguments. DuckDB's memory limit does not cover one value.

namespace upriver::dialect {

constexpr std::int64_t kMaxArrayElements = 50'000'000;
constexpr std::int64_t kMaxStringBytes = 250'000'000;

std::string ArrayLimitMessage(std::string_view function);
std::string StringLimitMessage(std::string_view function);

// These give `argument`, but fail if the size of the function's result is past the limit. The check belongs
// in an argument: DuckDB works out a constant call ahead of time, even in a branch of CASE that is never
// taken.

Expr WithinArrayLimit(std::string_view function, const Expr& argument, const Expr& elements);
Expr WithinStringLimit(std::string_view function, const Expr& argument, const Expr& bytes);

}  // namespace upriver::dialect
