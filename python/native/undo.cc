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

template <typename Settings>
Keywords TakeShared(const nb::dict& given, Settings& options) {
  return Keywords(given)
      .Take("dry_run", options.dry_run)
      .Take("key", options.key)
      .Take("keys", options.keys)
      .Take("where", options.where)
      .Take("columns", options.columns);
}

template <typename Self>
Rows RestoreTo(const Self& self, const PyRef& to, const nb::dict& given,
               const std::optional<std::string>& message) {
  RestoreOptions options;
  TakeShared(given, options).End();
  return RowsOf(self.caller,
                [&] { return Target(self).With({.message = message}).Restore(ToRef(to), options); });
}

template <typename Self>
Rows RevertCommits(const Self& self, const std::vector<PyRef>& versions, const std::string& commits,
                   const nb::dict& given, const std::optional<std::string>& message) {
  const RevertOptions options = ToRevertOptions(given);
  return RowsOf(self.caller, [&] {
    return Target(self).With({.message = message}).RevertCommits(ToCommits(versions, commits), options);
  });
}

template <typename Self>
Rows ListConflicts(const Self& self, const std::vector<PyRef>& versions, const std::string& commits,
                   const nb::dict& given) {
  return ConflictsOf(self, ToRevertOptions(given), [&](const auto& target, const RevertOptions& options) {
    target.RevertCommits(ToCommits(versions, commits), options);
  });
}

template <typename Self>
void DefineUndo(nb::class_<Self>& type) {
  type.def("restore", RestoreTo<Self>, "to"_a, "options"_a, "message"_a.none())
      .def("revert", RevertCommits<Self>, "versions"_a, "commits"_a, "options"_a, "message"_a.none())
      .def("conflicts", ListConflicts<Self>, "versions"_a, "commits"_a, "options"_a);
}

}  // namespace

RevertOptions ToRevertOptions(const nb::dict& given) {
  RevertOptions options;
  TakeShared(given, options).Take("on_conflict", options.on_conflict).End();
  return options;
}

Commits ToCommits(const std::vector<PyRef>& versions, const std::string& where) {
  Commits commits{.where = where};
  for (const PyRef& version : versions) commits.versions.push_back(ToRef(version));
  return commits;
}

void BindUndo(nb::module_& module, nb::class_<PyTable>& table, nb::class_<PyTableSet>& set) {
  nb::enum_<OnConflict>(module, "OnConflict")
      .value("fail", OnConflict::kFail)
      .value("skip", OnConflict::kSkip)
      .value("force", OnConflict::kForce);
  DefineUndo(table);
  DefineUndo(set);
}

}  // namespace upriver::python
