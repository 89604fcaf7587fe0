#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>

#include "dialect/expression.h"

// What a function takes, and how Spark converts arguments to it.

namespace upriver::dialect {

/// A string or a NULL may also stand for a boolean, a number or a time, and is then cast.
enum class Arg {
  kAny,
  kBoolean,
  kInt,
  kBigint,
  kDouble,
  kNumber,       ///< Of any type, which it keeps.
  kWholeNumber,  ///< Of any integer type, which it keeps. A string will not do.
  kString,       ///< Any single value, as its text.
  kBinary,
  kBytes,  ///< Binary data, or a string as its bytes.
  kDate,
  kTimestamp,
  kLocalTime,  ///< A timestamp, as the clock shows it in the session's zone.
  kInterval,
  kArray,
  kMap,
  kVariant,
  kCommon,   ///< All the arguments of this kind are cast to their common type.
  kElement,  ///< This and the elements of the first argument, an array, are cast to their common type.
};

struct Parameter {
  /// Not explicit, so that a list of parameters can name a plain `Arg`.
  constexpr Parameter(Arg its_kind = Arg::kAny) : kind(its_kind) {}

  Arg kind;
  bool is_optional = false;  ///< Then so are those after it.
  bool repeats = false;      ///< Only the last may.
};

constexpr Parameter Optional(Parameter parameter) {
  parameter.is_optional = true;
  return parameter;
}

constexpr Parameter OneOrMore(Parameter parameter) {
  parameter.repeats = true;
  return parameter;
}

constexpr Parameter ZeroOrMore(Parameter parameter) { return Optional(OneOrMore(parameter)); }

/// A list with its room inside it, so that the tables of functions are constants.
class Parameters {
 public:
  constexpr Parameters(std::initializer_list<Parameter> parameters) {
    for (const Parameter& parameter : parameters) parameters_.at(count_++) = parameter;
  }

  /// The arguments, converted, if their number and their types fit.
  std::optional<Exprs> Convert(const Exprs& arguments, const Zone& zone) const;

 private:
  bool TakesCount(std::size_t arguments) const;
  Arg KindOf(std::size_t argument) const { return parameters_[std::min(argument, count_ - 1)].kind; }

  std::array<Parameter, 7> parameters_{};
  std::size_t count_ = 0;
};

}  // namespace upriver::dialect
