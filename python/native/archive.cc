#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include "session.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <typename Self>
Rows ArchiveTo(const Self& self, const std::string& destination, const std::optional<PyRef>& at,
               const std::optional<std::string>& keep, bool follow) {
  ArchiveOptions options{.keep = ToDuration("keep", keep), .follow = follow};
  if (at) options.at = ToRef(at);
  return RowsOf(self.caller, [&] { return Target(self).Archive(destination, options); });
}

template <typename Self>
Rows SummariseRetention(const Self& self, const std::optional<std::string>& retain) {
  const RetentionOptions options{ToDuration("retain", retain)};
  return RowsOf(self.caller, [&] { return Target(self).RetentionSummary(options); });
}

template <typename Self>
void DefineArchives(nb::class_<Self>& type) {
  type.def("archive", ArchiveTo<Self>, "destination"_a, "at"_a.none(), "keep"_a.none(), "follow"_a)
      .def("retention_summary", SummariseRetention<Self>, "retain"_a.none());
}

}  // namespace

void BindArchives(nb::class_<PyTable>& table, nb::class_<PyTableSet>& set) {
  DefineArchives(table);
  DefineArchives(set);
}

}  // namespace upriver::python
