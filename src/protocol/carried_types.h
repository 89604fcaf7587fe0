#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "protocol/schema.h"

// Some of Delta's types are ones that upriver stores and compares exactly, but does not compute with. Such a
// `Type` has the kind of its stored values, and keeps its own name in `verbatim.name`.

namespace upriver {

enum class Carried {
  kNothing,
  kMonths,            ///< An interval of years and months, in an int.
  kMicroseconds,      ///< An interval of days and time, in a bigint.
  kNanoseconds,       ///< An instant since 1970, in a bigint.
  kLocalNanoseconds,  ///< The same without a zone.
  kGeometry,          ///< Well-known binary (WKB), as is the next.
  kGeography,
};

/// The kind that carries the type of this name in a schema, if one does.
std::optional<Type::Kind> CarrierOf(std::string_view name);
Carried CarriedBy(const Type& type);

inline bool IsCarried(const Type& type) { return CarriedBy(type) != Carried::kNothing; }
bool IsCarriedInterval(const Type& type);
bool IsNanosecondTime(const Type& type);
bool IsGeospatial(const Type& type);
/// Whether the test holds for the type, or for one at any depth inside it.
bool AnyType(const Type& type, bool (*test)(const Type&));

/// What a user gets and gives for a value of a carried type, as in "a number of months".
std::string_view CarriedForm(const Type& type);

// The partition values of intervals and nanosecond timestamps.
/// `zone` is that of an instant that names none.
std::optional<std::int64_t> ParseCarriedValue(std::string_view text, const Type& type, const Zone& zone);
std::string CarriedValueText(std::int64_t value, const Type& type);

}  // namespace upriver
