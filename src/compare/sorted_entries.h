#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/context.h"

namespace upriver {

/// The memory that one step of a comparison may hold: `most_bytes`, or less under a low memory limit.
std::int64_t MemoryShare(const Context& context, int shares, std::int64_t most_bytes);

/// Byte strings in order, however many. They are sorted once, and those that do not fit in memory wait in a
/// temporary file. Cheap to copy.
class SortedEntries {
 public:
  /// Adds one entry, made of these pieces.
  using Sink = std::function<void(std::initializer_list<std::string_view>)>;
  /// Adds some entries each time, until it gives false.
  using Producer = std::function<bool(const Sink&)>;
  /// Gives the next entry, which is valid until the next call, or nothing.
  using Reader = std::function<std::optional<std::string_view>()>;

  SortedEntries(const ContextPtr& context, const Producer& produce);

  /// Each reader starts from the first entry.
  Reader Read() const { return open_(); }

 private:
  std::function<Reader()> open_;
};

}  // namespace upriver
