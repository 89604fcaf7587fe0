#pragma once

#include <string_view>

#include "upriver/error.h"

namespace upriver {

/// The line of `whole`, counted from 1, on which `part` of it starts.
std::ptrdiff_t LineOf(std::string_view whole, std::string_view part);

/// An error that points into `part`, with its line counted from the start of `whole` instead.
Error WithLineIn(std::string_view whole, std::string_view part, const Error& error);

/// Calls `read`, which reads `part` on its own.
template <typename Read>
auto ReadPart(std::string_view whole, std::string_view part, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw WithLineIn(whole, part, error);
  }
}

}  // namespace upriver
