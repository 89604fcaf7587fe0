#include "distributed/scan_task.h"

#include <nlohmann/json.hpp>

#include "scan/file_reader.h"

namespace upriver {
namespace {

constexpr int kTaskFormat = 1;

}  // namespace

std::vector<std::string> PlanScanTasks(const TableHandle& table, const StatePtr& state,
                                       const std::vector<int>& columns, const Predicate& predicate) {
  const TableDefinition& definition = state->definition();
  const std::string defining_lines =
      ActionsJson({.protocol = definition.protocol(), .metadata = definition.metadata()});
  nlohmann::json task = {
      {"format", kTaskFormat}, {"root", state->root()}, {"version", state->version()}, {"columns", columns}};
  std::vector<std::string> tasks;
  for (const DataFile& file : FilesToRead(table, *state, predicate)) {
    task["actions"] = defining_lines + ActionsJson({.adds = {file}});
    for (const FilePiece piece : FilePiece::Of(file)) {
      task["piece"] = piece.index;
      task["pieces"] = piece.count;
      tasks.push_back(task.dump());
    }
  }
  return tasks;
}

Stream ReadScanTask(const ContextPtr& context, const StorePtr& store, std::string_view task) {
  const auto foreign = [] {
    return Error(ErrorCode::kInvalidArgument, "this is not a scan task that this version of upriver planned",
                 "install the same version of upriver on every machine");
  };
  try {
    const auto json = nlohmann::json::parse(task);
    if (json.at("format") != kTaskFormat) throw foreign();
    const Actions actions = ParseActions(json.at("actions"), "a scan task");
    if (!actions.protocol || !actions.metadata) throw foreign();
    const auto reader = std::make_shared<FileReader>(
        TableHandle(context, store, json.at("root")), json.at("version"),
        ScanShape{std::make_shared<TableDefinition>(*actions.protocol, *actions.metadata)},
        json.at("columns").get<std::vector<int>>(), Predicate());
    return reader->Read(std::make_shared<FileRead>(actions.adds.at(0)), 0,
                        {json.at("piece"), json.at("pieces")});
  } catch (const nlohmann::json::exception&) {
    throw foreign();
  } catch (const std::out_of_range&) {
    throw foreign();
  }
}

}  // namespace upriver
