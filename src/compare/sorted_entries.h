#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>

#include "engine/queries.h"
#include "table/table_handle.h"

namespace upriver {

/// The memory that one step of a comparison may hold: `most_bytes`, or less under a low memory limit.
std::int64_t MemoryShare(const Context& context, int shares, std::int64_t most_bytes);

/// Byte strings in order, however many. Few are sorted in memory, without starting the engine; many are
/// sorted by the engine, which spills. Cheap to copy.
class SortedEntries {
 public:
  /// Adds one entry, made of these pieces.
  using Sink = std::function<void(std::initializer_list<std::string_view>)>;
  /// Gives the next entry, which is valid until the next call, or nothing.
  using Reader = std::function<std::optional<std::string_view>()>;

  /// Calls `produce`, which adds some entries each time, until it gives false.
  SortedEntries(const TableHandle& table, const std::function<bool(const Sink&)>& produce);

  /// Each reader starts from the first entry.
  Reader Read() const { return open_(); }

 private:
  std::function<Reader()> open_;
};

}  // namespace upriver
