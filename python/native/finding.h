#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "session.h"

namespace upriver::python {

inline std::optional<Ref> ToMaybeRef(const std::optional<PyRef>& ref) {
  return ref ? std::optional(ToRef(ref)) : std::nullopt;
}

/// Adds `history` and `check` to a table or a set.
template <typename Self>
void BindFinding(nanobind::class_<Self>& type) {
  using nanobind::arg;
  const auto history = [](const Self& self, std::optional<std::int64_t> limit,
                          const std::optional<PyRef>& since, const std::optional<PyRef>& until,
                          const std::string& where, bool stats) {
    const HistoryOptions options{ToMaybeRef(since), ToMaybeRef(until), where, stats, limit};
    return RowsOf(self.caller, [&] { return Target(self).SearchHistory(options); });
  };
  const auto check = [](const Self& self, const std::optional<PyRef>& since, bool deep,
                        const std::vector<std::string>& key, const TableKeys& keys) {
    return RowsOf(self.caller, [&] { return Target(self).Check({ToMaybeRef(since), deep, key, keys}); });
  };
  type.def("history", history, arg("limit").none(), arg("since").none(), arg("until").none(), arg("where"),
           arg("stats"))
      .def("check", check, arg("since").none(), arg("deep"), arg("key"), arg("keys"));
}

}  // namespace upriver::python
