#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "keywords.h"
#include "session.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

MergeOptions ToMergeOptions(const nb::dict& given) {
  MergeOptions options;
  Keywords(given)
      .Take("key", options.key)
      .Take("keys", options.keys)
      .Take("checks", options.checks)
      .Take("on_conflict", options.on_conflict)
      .Take("dry_run", options.dry_run)
      .End();
  return options;
}

template <typename Self>
Rows CreateBranch(const Self& self, const std::string& name, const std::optional<PyRef>& at, bool copy,
                  const std::optional<std::string>& message) {
  return RowsOf(self.caller, [&] {
    return Target(self).With({.message = message}).CreateBranch(name, {ToRef(at), copy});
  });
}

template <typename Self>
Rows DropBranch(const Self& self, const std::string& name, bool force) {
  return RowsOf(self.caller, [&] { return Target(self).DropBranch(name, force); });
}

template <typename Self>
Rows ListBranches(const Self& self) {
  return RowsOf(self.caller, [&] { return Target(self).Branches(); });
}

template <typename Self>
Rows MergeBranch(const Self& self, const std::string& name, const nb::dict& given,
                 const std::optional<std::string>& message) {
  const MergeOptions options = ToMergeOptions(given);
  return RowsOf(self.caller,
                [&] { return Target(self).With({.message = message}).MergeBranch(name, options); });
}

template <typename Self>
Rows MergeConflicts(const Self& self, const std::string& name, const nb::dict& given) {
  return ConflictsOf(self, ToMergeOptions(given), [&](const auto& target, const MergeOptions& options) {
    target.MergeBranch(name, options);
  });
}

template <typename Self>
void DefineBranches(nb::class_<Self>& type) {
  type.def("create_branch", CreateBranch<Self>, "name"_a, "at"_a.none(), "copy"_a, "message"_a.none())
      .def("drop_branch", DropBranch<Self>, "name"_a, "force"_a)
      .def("branches", ListBranches<Self>)
      .def("merge_branch", MergeBranch<Self>, "name"_a, "options"_a, "message"_a.none())
      .def("merge_conflicts", MergeConflicts<Self>, "name"_a, "options"_a);
}

PyTable OpenBranch(const PyTable& self, const std::string& name) {
  return self.caller.relay->Run(
      [&] { return PyTable{self.caller, MakeDetached<Table>(self.table->Branch(name))}; });
}

Rows DiffBranch(const PyTable& self, const std::string& name, const std::vector<std::string>& key,
                bool summary) {
  return RowsOf(self.caller, [&] { return self.table->DiffBranch(name, {.key = key, .summary = summary}); });
}

}  // namespace

void BindBranches(nb::class_<PyTable>& table, nb::class_<PyTableSet>& set) {
  DefineBranches(table);
  DefineBranches(set);
  table.def("branch", OpenBranch, "name"_a).def("diff_branch", DiffBranch, "name"_a, "key"_a, "summary"_a);
}

}  // namespace upriver::python
