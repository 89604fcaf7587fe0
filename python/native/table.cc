#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "errors.h"
#include "finding.h"
#include "session.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Names = std::vector<std::string>;
using Count = std::optional<std::int64_t>;
using MaybeRef = std::optional<PyRef>;
using String = const std::string&;

struct PySnapshot {
  Caller caller;
  std::shared_ptr<const Snapshot> snapshot;
};

/// A Python method from a function of a `Table` that gives a stream.
template <typename... Arguments>
auto Method(Stream (*function)(const Table&, Arguments...)) {
  return [function](const PyTable& self, Arguments... arguments) {
    return RowsOf(self.caller, [&] { return function(*self.table, arguments...); });
  };
}

Stream Detail(const Table& table) { return table.Detail(); }
Stream Tags(const Table& table) { return table.Tags(); }
Stream AddTag(const Table& table, String name, const MaybeRef& at) { return table.AddTag(name, ToRef(at)); }
Stream DropTag(const Table& table, String name) { return table.DropTag(name); }
Stream Retention(const Table& table) { return table.Retention(); }
Stream Checkpoint(const Table& table) { return table.Checkpoint(); }

Stream Changes(const Table& table, const PyRef& from, const MaybeRef& to, const Names& key, bool follow) {
  return table.Changes({.from = ToRef(from), .to = ToMaybeRef(to), .key = key, .follow = follow});
}

Stream Diff(const Table& table, const PyTable* other, const MaybeRef& from, const MaybeRef& to,
            const Names& key, bool summary, String where, const Names& columns, const Names& ignore,
            Count limit) {
  const DiffOptions options{ToRef(from), ToRef(to), key, summary, where, columns, ignore, limit};
  return other != nullptr ? table.Diff(*other->table, options) : table.Diff(options);
}

Stream Show(const Table& table, const MaybeRef& commit, const Names& key, std::int64_t limit) {
  return table.Show(ToRef(commit), {.key = key, .limit = limit});
}

Stream Trend(const Table& table, String aggregates, String where, const MaybeRef& from, const PyRef& to,
             const std::optional<std::string>& every) {
  return table.Trend(aggregates, {where, ToMaybeRef(from), ToRef(to), ToDuration("every", every)});
}

Stream TableHistory(const Table& table, const MaybeRef& from, const PyRef& to, const Names& key) {
  return table.TableHistory({.from = ToMaybeRef(from), .to = ToRef(to), .key = key});
}

Stream Blame(const Table& table, const Names& key, String where, bool messages) {
  return table.Blame({.key = key, .where = where, .messages = messages});
}

Stream Bisect(const Table& table, String bad, String check, const MaybeRef& from, const PyRef& to) {
  return table.Bisect({.bad = bad, .check = check, .from = ToMaybeRef(from), .to = ToRef(to)});
}

Stream Vacuum(const Table& table, const std::optional<std::string>& retain, bool dry_run, bool force,
              bool unlock) {
  return table.Vacuum(
      {.retain = ToDuration("retain", retain), .dry_run = dry_run, .force = force, .unlock = unlock});
}

Stream Verify(const Table& table, const MaybeRef& at, bool all, bool deep,
              const std::optional<std::string>& digest) {
  return table.Verify({.at = ToRef(at), .all = all, .deep = deep, .digest = digest.value_or("")});
}

Stream Repair(const Table& table, const MaybeRef& at, bool dry_run, bool accept_loss, bool deep) {
  return table.Repair({.at = ToRef(at), .dry_run = dry_run, .accept_loss = accept_loss, .deep = deep});
}

Stream Optimize(const Table& table, String where, const Names& zorder_by) {
  return table.Optimize({.where = where, .zorder_by = zorder_by});
}

nb::str Report(const PyTable& self, const MaybeRef& from, const PyRef& to, const Names& key) {
  return Text(self.caller.relay->Run(
      [&] { return self.table->Report({.from = ToMaybeRef(from), .to = ToRef(to), .key = key}); }));
}

PyTable WithMessage(const PyTable& self, String message) {
  return {self.caller, MakeDetached<Table>(self.table->With({.message = message}))};
}

PySnapshot At(const PyTable& self, const MaybeRef& ref) {
  return self.caller.relay->Run(
      [&] { return PySnapshot{self.caller, MakeDetached<Snapshot>(self.table->At(ToRef(ref)))}; });
}

void BindSnapshot(nb::module_& module) {
  nb::class_<PySnapshot>(module, "Snapshot")
      .def("version", [](const PySnapshot& self) { return self.snapshot->version(); })
      .def("timestamp_millis",
           [](const PySnapshot& self) {
             return self.caller.relay->Run([&] { return ToMillis(self.snapshot->timestamp()); });
           })
      .def("no_rows",
           [](const PySnapshot& self) { return Rows(self.caller, StreamOf(self.snapshot->schema(), {})); })
      .def(
          "scan",
          [](const PySnapshot& self, const Names& columns, String where, Count limit) {
            return RowsOf(self.caller, [&] { return self.snapshot->Scan({columns, where, limit}); });
          },
          "columns"_a, "where"_a, "limit"_a.none())
      .def(
          "files",
          [](const PySnapshot& self, String where) {
            return RowsOf(self.caller, [&] { return self.snapshot->Files(where); });
          },
          "where"_a);
}

}  // namespace

void BindTable(nb::module_& module) {
  BindSnapshot(module);
  nb::class_<PyTable> table(module, "Table");
  nb::class_<PyTableSet> set = BindTableSet(module);
  BindFinding(table);
  BindUndo(module, table, set);
  BindBranches(table, set);
  BindArchives(table, set);
  table.def("location", [](const PyTable& self) { return Text(self.table->location()); })
      .def("key",
           [](const PyTable& self) { return self.caller.relay->Run([&] { return self.table->Key(); }); })
      .def("with_message", WithMessage, "message"_a)
      .def("at", At, "ref"_a.none())
      .def("detail", Method(Detail))
      .def("changes", Method(Changes), "start"_a, "end"_a.none(), "key"_a, "follow"_a)
      .def("diff", Method(Diff), "other"_a.none(), "start"_a.none(), "end"_a.none(), "key"_a, "summary"_a,
           "where"_a, "columns"_a, "ignore"_a, "limit"_a.none())
      .def("show", Method(Show), "commit"_a.none(), "key"_a, "limit"_a)
      .def("trend", Method(Trend), "aggregates"_a, "where"_a, "start"_a.none(), "end"_a, "every"_a.none())
      .def("table_history", Method(TableHistory), "start"_a.none(), "end"_a, "key"_a)
      .def("blame", Method(Blame), "key"_a, "where"_a, "messages"_a)
      .def("bisect", Method(Bisect), "bad"_a, "check"_a, "start"_a.none(), "end"_a)
      .def("report", Report, "start"_a.none(), "end"_a, "key"_a)
      .def("add_tag", Method(AddTag), "name"_a, "at"_a.none())
      .def("drop_tag", Method(DropTag), "name"_a)
      .def("tags", Method(Tags))
      .def("retention", Method(Retention))
      .def("vacuum", Method(Vacuum), "retain"_a.none(), "dry_run"_a, "force"_a, "unlock"_a)
      .def("verify", Method(Verify), "at"_a.none(), "every_version"_a, "deep"_a, "digest"_a.none())
      .def("repair", Method(Repair), "at"_a.none(), "dry_run"_a, "accept_loss"_a, "deep"_a)
      .def("optimize", Method(Optimize), "where"_a, "zorder_by"_a)
      .def("checkpoint", Method(Checkpoint));
}

}  // namespace upriver::python
