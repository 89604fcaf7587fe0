#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "distributed/stage.h"
#include "ops/change/revert.h"
#include "ops/keep/archive.h"
#include "session.h"

// The operations that upriver.spark runs whole on the driver, and whose stages Spark runs for them.

namespace upriver::python {
namespace {

namespace nb = nanobind;

/// Calls the `Cluster` of upriver/spark/_cluster.py, on the thread whose Spark session and job group it is.
class SparkCluster : public Cluster {
 public:
  SparkCluster(Caller caller, nb::handle cluster) : caller_(std::move(caller)), cluster_(cluster) {}

  Data Send(const Stream& entries) override {
    // Spark takes them all at once.
    const Rows rows(caller_, StreamOf(entries->schema(), Drain(entries)));
    return Call([&] { return nb::cast<Data>(cluster_.attr("send")(Rows(rows))); });
  }

  Data Add(const Stage& stage) override {
    return Call([&] {
      return nb::cast<Data>(
          cluster_.attr("add")(stage.text, stage.inputs, stage.partitions, stage.is_reused));
    });
  }

  std::vector<std::string> Reports(Data data) override {
    return Call([&] {
      try {
        return nb::cast<std::vector<std::string>>(cluster_.attr("reports")(data, kReportPart));
      } catch (const nb::python_error& failure) {
        if (const auto error = FindStageError(nb::str(failure.value()).c_str())) throw Error(*error);
        throw;
      }
    });
  }

 private:
  template <typename Errand>
  std::invoke_result_t<Errand> Call(const Errand& errand) const {
    std::invoke_result_t<Errand> result{};
    caller_.relay->OnCallersThread([&] { result = errand(); });
    return result;
  }

  Caller caller_;
  nb::handle cluster_;
};

Rows RevertOnSpark(PySession& session, nb::handle spark, const std::string& name,
                   const std::vector<PyRef>& versions, const std::string& commits, const nb::dict& given) {
  const RevertOptions options = ToRevertOptions(given);
  return session.RowsInside([&](const std::shared_ptr<SqlSession>& state) {
    SparkCluster cluster(session.caller(), spark);
    // Executors would not be stopped by the store that refuses to change a table outside its branch.
    const TableHandle table = options.dry_run ? state->Open(name) : state->ToChange(state->Open(name));
    return RevertOnCluster(cluster, RequireUnpinned(table), ToCommits(versions, commits), options);
  });
}

Rows ArchiveOnSpark(PySession& session, nb::handle spark, const std::string& name,
                    const std::string& destination, const std::optional<PyRef>& at,
                    const std::optional<std::string>& keep) {
  ArchiveOptions options{.keep = ToDuration("keep", keep)};
  if (at) options.at = ToRef(at);
  return session.RowsInside([&](const std::shared_ptr<SqlSession>& state) {
    SparkCluster cluster(session.caller(), spark);
    const TableHandle table = state->Open(name);
    return ArchiveOnCluster(cluster, RequireUnpinned(table), destination, options);
  });
}

Rows StageOutput(PySession& session, const std::string& stage, const nb::capsule& entries) {
  const Stream input = ImportStream(session.first_context(), entries);
  return session.RowsInside([&](const std::shared_ptr<SqlSession>& state) {
    return RunStage(state->context(), session.task_store, state->engine(), stage, input);
  });
}

}  // namespace

void BindStages(nb::module_& module) {
  using namespace nb::literals;
  module.def("revert_on", RevertOnSpark)
      .def("archive_on", ArchiveOnSpark, "session"_a, "cluster"_a, "table"_a, "destination"_a, "at"_a.none(),
           "keep"_a.none())
      .def("run_stage", StageOutput);
}

}  // namespace upriver::python
