#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include "finding.h"
#include "session.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// A Python method from a function of a `TableSet` that gives a stream.
template <typename... Arguments>
auto SetMethod(Stream (*function)(const TableSet&, Arguments...)) {
  return [function](const PyTableSet& self, Arguments... arguments) {
    return RowsOf(self.caller, [&] { return function(*self.tables, arguments...); });
  };
}

Stream SetDetail(const TableSet& tables) { return tables.Detail(); }
Stream SetRetention(const TableSet& tables) { return tables.Retention(); }
Stream SetTags(const TableSet& tables) { return tables.Tags(); }
Stream DropSetTag(const TableSet& tables, const std::string& name) { return tables.DropTag(name); }

Stream AddSetTag(const TableSet& tables, const std::string& name, const std::optional<PyRef>& at,
                 const std::optional<std::string>& message) {
  return tables.With({.message = message}).AddTag(name, ToRef(at));
}

Stream VerifySet(const TableSet& tables, const std::optional<PyRef>& at, bool all, bool deep,
                 const std::optional<std::string>& digest) {
  return tables.Verify({.at = ToRef(at), .all = all, .deep = deep, .digest = digest.value_or("")});
}

}  // namespace

nb::class_<PyTableSet> BindTableSet(nb::module_& module) {
  nb::class_<PyTableSet> set(module, "TableSet");
  BindFinding(set);
  set.def("detail", SetMethod(SetDetail))
      .def("retention", SetMethod(SetRetention))
      .def("verify", SetMethod(VerifySet), "at"_a.none(), "every_version"_a, "deep"_a, "digest"_a.none())
      .def("tags", SetMethod(SetTags))
      .def("add_tag", SetMethod(AddSetTag), "name"_a, "at"_a.none(), "message"_a.none())
      .def("drop_tag", SetMethod(DropSetTag), "name"_a);
  return set;
}

}  // namespace upriver::python
