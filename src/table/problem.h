#pragma once

#include <optional>
#include <string>

#include "upriver/error.h"
#include "upriver/types.h"

namespace upriver {

/// What a repair needs to know of a problem.
enum class Flaw {
  kOther,  ///< Such as a file that may be sound, but is beyond upriver.
  kMissing,
  kDamaged,   ///< It is there, but cannot be read.
  kCutShort,  ///< A commit that parses, but lacks actions that its own metrics count.
  kWrong,     ///< It can be read, and the commits prove it wrong.
  kDisputed,  ///< It and the commits disagree, and either may be right.
};

/// `error` is one for which `IsUnreadable` holds.
inline Flaw FlawOf(const Error& error) {
  if (error.code() == ErrorCode::kUnsupported) return Flaw::kOther;
  return error.code() == ErrorCode::kCorrupt ? Flaw::kDamaged : Flaw::kMissing;
}

/// Something that is wrong with a table's own files.
struct Problem {
  const char* kind;
  std::optional<Version> version;
  std::string location;
  std::string text;
  Flaw flaw = Flaw::kOther;
};

}  // namespace upriver
