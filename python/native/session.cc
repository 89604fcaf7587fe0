#include "session.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "keywords.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;
using Message = std::optional<std::string>;
using namespace nb::literals;

void Construct(PySession* self, const nb::dict& given) {
  Options options;
  bool quiet = false;
  Keywords(given)
      .Take("timezone", options.timezone)
      .Take("clock", options.clock)
      .Take("warehouse", options.warehouse)
      .Take("catalog", options.catalog)
      .Take("storage_options", options.storage_options)
      .Take("threads", options.threads)
      .Take("memory_limit_bytes", options.memory_limit_bytes)
      .Take("read_only", options.read_only)
      .Take("message", options.message)
      .Take("archive", options.archive)
      .Take("branch", options.branch)
      .Take("quiet", quiet)
      .End();
  new (self) PySession(std::move(options), quiet);
}

InputOptions ToInputOptions(const nb::dict& given) {
  InputOptions input;
  Keywords(given)
      .Take("format", input.format)
      .Take("delimiter", input.delimiter)
      .Take("encoding", input.encoding)
      .Take("decimal", input.decimal)
      .Take("date_format", input.date_format)
      .Take("skip", input.skip)
      .End();
  return input;
}

template <typename Work>
Rows Call(PySession& self, const Message& message, const Work& work) {
  return self.Run(message, [&](const Session& session) {
    Stream result = work(session);
    return Rows(self.caller(), std::move(result));
  });
}

PyTable Open(PySession& self, const std::string& table) {
  return self.Run({}, [&](const Session& session) {
    return PyTable{self.caller(), MakeDetached<Table>(session.Open(table))};
  });
}

PyTableSet OpenSet(PySession& self, const std::string& tables, bool warns) {
  return self.Run({}, [&](const Session& session) {
    TableSet set = session.OpenSet(tables);
    if (warns) {
      set = set.OnError([context = self.first_context()](const Error& error) {
        context->options().on_notice(Severity::kWarning, error.what());
      });
    }
    return PyTableSet{self.caller(), MakeDetached<TableSet>(set)};
  });
}

Rows Sql(PySession& self, const std::string& script, const std::map<std::string, nb::capsule>& tables,
         const std::optional<nb::capsule>& parameters, const Message& message, bool dry_run,
         const std::optional<PyRef>& at) {
  SqlOptions bindings{.dry_run = dry_run};
  if (at) bindings.at = ToRef(at);
  for (const auto& [name, rows] : tables) bindings.tables[name] = ImportStream(self.first_context(), rows);
  if (parameters) bindings.parameters = Collect(ImportStream(self.first_context(), *parameters));
  return Call(self, message, [&](const Session& session) { return session.SqlWith(script, bindings); });
}

Rows Write(PySession& self, const std::string& table, const nb::capsule& data, const nb::dict& given,
           const Message& message) {
  const WriteOptions options = ToWriteOptions(given);
  const Stream rows = ImportStream(self.first_context(), data);
  return Call(self, message, [&](const Session& session) { return session.Write(table, rows, options); });
}

Rows WriteFiles(PySession& self, const std::string& table, const std::vector<std::string>& files,
                const nb::dict& given, const nb::dict& given_input, const Message& message) {
  const WriteOptions options = ToWriteOptions(given);
  const InputOptions input = ToInputOptions(given_input);
  return Call(self, message,
              [&](const Session& session) { return session.WriteFiles(table, files, options, input); });
}

Rows Clone(PySession& self, const std::string& source, const std::string& target,
           const std::optional<PyRef>& at, bool deep, const Properties& properties, const Message& message) {
  return Call(self, message, [&](const Session& session) {
    return session.Clone(source, target, {.at = ToRef(at), .deep = deep, .properties = properties});
  });
}

}  // namespace

Ref ToRef(const std::optional<PyRef>& ref) {
  if (!ref) return {};
  return std::visit([](const auto& value) { return Ref(value); }, *ref);
}

std::optional<Duration> ToDuration(const std::string& name, const std::optional<std::string>& text) {
  const auto duration = ParseDuration(text.value_or(""));
  if (duration || !text) return duration;
  throw Error(ErrorCode::kInvalidArgument, Format("{} cannot be '{}'", name, *text),
              "give a timedelta, or a duration with its unit such as '30 days'");
}

WriteOptions ToWriteOptions(const nb::dict& given) {
  WriteOptions options;
  Keywords(given)
      .Take("mode", options.mode)
      .Take("partition_by", options.partition_by)
      .Take("properties", options.properties)
      .Take("merge_schema", options.merge_schema)
      .Take("overwrite_schema", options.overwrite_schema)
      .Take("app_id", options.app_id)
      .Take("batch", options.batch)
      .End();
  return options;
}

PySession::PySession(Options options, bool quiet)
    : relay_(std::make_shared<Relay>(quiet)),
      context_(std::make_shared<Context>(Relay::Attach(relay_, std::move(options)))),
      state_(MakeDetached<SqlSession>(context_, MakeStore(context_))) {
  task_store = state_->store();
}

void BindSession(nb::module_& module) {
  nb::enum_<Clock>(module, "Clock")
      .value("auto", Clock::kAuto)
      .value("file", Clock::kFile)
      .value("recorded", Clock::kRecorded);
  nb::enum_<WriteMode>(module, "WriteMode")
      .value("append", WriteMode::kAppend)
      .value("overwrite", WriteMode::kOverwrite);
  const auto message = "message"_a = nb::none();
  nb::class_<PySession>(module, "Session")
      .def("__init__", Construct, "options"_a)
      .def("open", Open, "table"_a)
      .def("open_set", OpenSet, "tables"_a, "warns"_a)
      .def("sql", Sql, "script"_a, "tables"_a, "parameters"_a = nb::none(), message, "dry_run"_a = false,
           "at"_a = nb::none())
      .def("write", Write, "table"_a, "data"_a, "options"_a, message)
      .def("write_files", WriteFiles, "table"_a, "files"_a, "options"_a, "input"_a, message)
      .def("clone", Clone, "source"_a, "target"_a, "at"_a.none(), "deep"_a, "properties"_a, message);
}

}  // namespace upriver::python
