#include "distributed/write_plan.h"

#include "base/text.h"
#include "distributed/stage.h"
#include "distributed/task_json.h"
#include "edit/fit_rows.h"
#include "edit/write_rows.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "write/append.h"
#include "write/data_writer.h"
#include "write/definition_change.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

}  // namespace

std::string PlanWrite(const TableHandle& table, const StatePtr& state, const Type& incoming,
                      const WriteOptions& options) {
  const Context& context = table.context();
  // The catalog would give the commit another folder than the one that it gave the tasks.
  if (!state && table.log().catalog() != nullptr) {
    throw Error(ErrorCode::kUnsupported,
                Format("a cluster cannot create the managed table {}", table.name.value_or(table.root())),
                "create it with CREATE TABLE, and append to it");
  }
  const ArrowSchemaPtr columns = ToArrowSchema(incoming);
  Transaction trial(table, state);
  trial.Define(DefinitionForWrite(state ? &state->definition() : nullptr, FromArrowSchema(*columns), options,
                                  context.now()));
  const TableDefinition& definition = *trial.definition();
  FitToTable(StreamOf(columns, {}), definition, context.zone());
  return Json{{"root", table.root()},
              {"read_version", state ? Json(state->version()) : Json()},
              {"incoming", SchemaJson(incoming)},
              {"definition", DefinitionJson(definition)}}
      .dump();
}

std::string RunWriteTask(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                         std::string_view plan, const Stream& rows) {
  const Json json = Json::parse(plan);
  const DefinitionPtr definition = ParseDefinition(json.at("definition"));
  // Arrow's own types do not tell a variant from a struct.
  const Type incoming = ParseSchema(json.at("incoming").get<std::string>());
  const ArrowSchemaPtr schema = ToArrowSchema(incoming);
  const Stream given = MakeStream(schema, [&]() -> Batch {
    const Batch batch = Next(rows);
    return batch ? Conform(batch, incoming, schema) : nullptr;
  });
  DataWriter writer(TableHandle(context, store, json.at("root")), definition, {});
  const Stream complete =
      CompleteRows(definition, {engine, context}, FitToTable(given, *definition, context->zone()), nullptr);
  while (const Batch batch = Next(complete)) writer.Write(batch);
  return Json{{"files", ActionsJson({.adds = writer.Finish()})}, {"rows", writer.rows()}}.dump();
}

Stream CommitWrite(const TableHandle& table, std::string_view plan, const std::vector<std::string>& reports,
                   const WriteOptions& options) {
  const Json json = Json::parse(plan);
  const Json& version = json.at("read_version");
  const StatePtr state = version.is_null() ? nullptr : table.At(version.get<Version>());
  const DefinitionPtr definition = ParseDefinition(json.at("definition"));
  if (json.at("root") != table.root() ||
      (state && state->definition().metadata().id != definition->metadata().id)) {
    throw Error(ErrorCode::kConflict,
                Format("{} was replaced while its rows were being written", table.root()),
                "run the write again");
  }
  std::optional<EditPlan> write =
      PlanWriteOf(table, state, options, [&] { return DefinitionPtr(definition); });
  for (const std::string& text : reports) {
    const Json report = Json::parse(text);
    if (!write || report.at("rows") == 0) continue;
    Appended& appended = write->so_far.appended;
    appended.rows += report.at("rows").get<std::int64_t>();
    for (DataFile& file : ParseActions(report.at("files"), "the report of a task").adds) {
      RequireVisible(table, table.files().Locate(file));
      ++appended.files;
      appended.bytes += file.size_bytes;
      write->transaction->Add(std::move(file));
    }
  }
  return ApplyWrite(state, std::move(write));
}

}  // namespace upriver
