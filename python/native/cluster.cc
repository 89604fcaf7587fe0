#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "compare/change_result.h"
#include "distributed/read_plan.h"
#include "distributed/scan_task.h"
#include "distributed/write_plan.h"
#include "protocol/arrow_types.h"
#include "session.h"
#include "table/ref_spelling.h"
#include "table/reference.h"

// What upriver.spark runs on the driver and on executors. A schema is JSON, which Spark and Delta share.

namespace upriver::python {
namespace {

namespace nb = nanobind;
using Names = std::vector<std::string>;
using String = const std::string&;
using State = const std::shared_ptr<SqlSession>&;

/// A Python function of a session, from one of its state.
template <typename Result, typename... Arguments>
auto Function(Result (*function)(SqlSession&, Arguments...)) {
  return [function](PySession& session, Arguments... arguments) {
    return session.RunInside([&](State state) { return function(*state, arguments...); });
  };
}

TableHandle OpenWhole(const SqlSession& session, String name) {
  TableHandle table = session.Open(name);
  RequireUnpinned(table);
  return table;
}

/// Without the metadata and NOT NULL that only the table's writers heed.
std::string PlainSchemaJson(const arrow::Schema& schema) { return SchemaJson(FromArrowSchema(schema)); }

std::string TableId(SqlSession& session, String name) {
  return session.Open(name).Latest()->definition().metadata().id;
}

Version FirstChange(SqlSession& session, String name, const PyRef& from) {
  return ResolveVersion(OpenWhole(session, name), ToRef(from), TimeRounding::kAtOrAfter);
}

ReadPlan ReadTasks(SqlSession& session, String name, Version version, const Names& columns, String where) {
  const TableHandle table = session.Open(name);
  return PlanRead(table, table.At(version), {columns, where});
}

ReadPlan ChangesTasks(SqlSession& session, String name, const PyRef& from, const PyRef& to) {
  return PlanChanges(OpenWhole(session, name), {ToRef(from), ToRef(to)});
}

ReadPlan AppendsTasks(SqlSession& session, String name, Version from, Version to, bool skip_others) {
  return PlanAppends(OpenWhole(session, name), {from, to}, skip_others);
}

ReadPlan InsertsTasks(SqlSession& session, String name, Version version) {
  const TableHandle table = OpenWhole(session, name);
  return PlanInserts(table, table.At(version));
}

ReadPlan DiffTasks(SqlSession& session, String name, const PyRef& from, const PyRef& to, const Names& key) {
  return PlanDiff(OpenWhole(session, name), {ToRef(from), ToRef(to), key});
}

/// The parts of the table's full name, if its catalog vends the credentials for it. Otherwise none.
Names VendedName(SqlSession& session, String table) {
  std::optional<TableName> name = session.Qualify(session.ParseArgument(table), session.database());
  if (!name) return {};
  TakeRefSuffix(name->table, session.context()->zone());
  const std::optional<CatalogEntry> entry = session.Find(*name);
  if (!entry || !entry->store || !IsRemote(entry->location)) return {};
  return {name->parent.catalog, name->parent.database, name->table};
}

std::string ZoneName(SqlSession& session) { return session.context()->zone().name(); }

std::string DiffSchema(SqlSession& session, String compared) {
  return PlainSchemaJson(*ChangeResult(*session.context(), ParseSchema(compared)).schema());
}

std::string LatestSchema(SqlSession& session, String name, bool of_changes) {
  const Type columns = OpenWhole(session, name).Latest()->definition().schema();
  if (!of_changes) return PlainSchemaJson(*ToArrowSchema(columns));
  return PlainSchemaJson(
      *ChangeResult(*session.context(), columns, {kCommitVersion, kCommitTimestamp}).schema());
}

/// What executors call. None of it opens the table.
void BindTasks(nb::module_& module) {
  module.def("use_vended_store", [](PySession& session, const Names& name) {
    session.task_store = session.RunInside(
        [&](State state) { return state->Require({{name.at(0), name.at(1)}, name.at(2)}).store; });
  });
  module.def("read_scan_task", [](PySession& session, String task) {
    return session.RowsInside(
        [&](State state) { return ReadScanTask(state->context(), session.task_store, task); });
  });
  module.def("read_change_task", [](PySession& session, String task) {
    return session.RowsInside([&](State state) {
      return ReadChangeTask(state->context(), session.task_store, state->engine(), task);
    });
  });
  module.def("read_diff_task", [](PySession& session, String task, const Names& key) {
    return session.RowsInside(
        [&](State state) { return ReadDiffTask(state->context(), session.task_store, task, key); });
  });
  module.def(
      "finish_diff", [](PySession& session, String compared, const Names& key, const nb::capsule& entries) {
        const Stream sorted = ImportStream(session.first_context(), entries);
        return session.RowsInside(
            [&](State state) { return FinishDiff(state->context(), ParseSchema(compared), key, sorted); });
      });
  module.def("run_write_task", [](PySession& session, String plan, const nb::capsule& data) {
    const Stream rows = ImportStream(session.first_context(), data);
    return session.RunInside([&](State state) {
      return RunWriteTask(state->context(), session.task_store, state->engine(), plan, rows);
    });
  });
}

void BindWrites(nb::module_& module) {
  module.def("plan_write", [](PySession& session, String name, String schema, const nb::dict& given) {
    const WriteOptions options = ToWriteOptions(given);
    return session.RunInside([&](State state) {
      const Destination to = state->Place(state->ParseArgument(name));
      RequireUnpinned(to.table);
      return PlanWrite(to.table, to.state, ParseSchema(schema), options);
    });
  });
  module.def("commit_write",
             [](PySession& session, String name, String plan, const Names& reports, const nb::dict& given) {
               const WriteOptions options = ToWriteOptions(given);
               session.RunInside([&](State state) {
                 return state->WriteTo(name, [&](const Destination& to) {
                   return CommitWrite(to.table, plan, reports, options);
                 });
               });
             });
}

}  // namespace

void BindCluster(nb::module_& module) {
  nb::class_<ReadPlan>(module, "ReadPlan")
      .def_ro("needs_shuffle", &ReadPlan::needs_shuffle)
      .def("schema", [](const ReadPlan& plan) { return PlainSchemaJson(*ToArrowSchema(plan.schema)); })
      .def("tasks", [](const ReadPlan& plan) {
        nb::list tasks;
        for (const ReadPlan::Task& task : plan.tasks)
          tasks.append(nb::make_tuple(task.text, task.size_bytes));
        return tasks;
      });
  module.def("table_id", Function(TableId))
      .def("first_change", Function(FirstChange))
      .def("plan_read", Function(ReadTasks))
      .def("plan_changes", Function(ChangesTasks))
      .def("plan_appends", Function(AppendsTasks))
      .def("plan_inserts", Function(InsertsTasks))
      .def("plan_diff", Function(DiffTasks))
      .def("vended_name", Function(VendedName))
      .def("zone_name", Function(ZoneName))
      .def("diff_schema", Function(DiffSchema))
      .def("latest_schema", Function(LatestSchema));
  BindTasks(module);
  BindWrites(module);
}

}  // namespace upriver::python
