#pragma once

#include "protocol/schema.h"

namespace upriver {

/// Whether `from` is the kind of timestamp, with a zone or without, that the nanosecond column `to` holds.
bool IsTimestampFor(const Type& from, const Type& to);

/// Throws if a value of `from` would reach a carried type inside `to` by a cast, which would take a timestamp
/// for its seconds or a string for its bytes. See protocol/carried_types.h.
void RequireCarriedForm(const Type& from, const Field& to);

}  // namespace upriver
