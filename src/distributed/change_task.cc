#include "distributed/change_task.h"

#include <arrow/util/base64.h>

#include <nlohmann/json.hpp>

namespace upriver {
namespace {

using Json = nlohmann::json;

Json SideJson(const VersionRows& rows, const Alignment& alignment) {
  Actions actions{.protocol = rows.definition->protocol(), .metadata = rows.definition->metadata()};
  Json only_rows = Json::array();
  for (const FileRead& read : rows.reads) {
    actions.adds.push_back(read.file);
    only_rows.push_back(read.only_rows ? Json(arrow::util::base64_encode(read.only_rows->Serialize()))
                                       : Json());
  }
  return {{"version", rows.version},
          {"actions", ActionsJson(actions)},
          {"only_rows", only_rows},
          {"source", SchemaJson(alignment.source)},
          {"target", SchemaJson(alignment.target)}};
}

std::pair<VersionRows, Alignment> ParseSide(const Json& json) {
  Actions actions = ParseActions(json.at("actions"), "a task");
  VersionRows rows{json.at("version"),
                   std::make_shared<TableDefinition>(actions.protocol.value(), actions.metadata.value())};
  for (DataFile& file : actions.adds) {
    const Json& only = json.at("only_rows").at(rows.reads.size());
    FileRead& read = rows.reads.emplace_back(std::move(file));
    if (only.is_null()) continue;
    read.only_rows = RowSet::Deserialize(arrow::util::base64_decode(only.get<std::string>())).value();
  }
  Alignment alignment(*rows.definition, *rows.definition);
  alignment.source = ParseSchema(json.at("source").get<std::string>());
  alignment.target = ParseSchema(json.at("target").get<std::string>());
  return {std::move(rows), std::move(alignment)};
}

}  // namespace

std::string ChangeTaskText(const std::string& root, const ChangedRows& changes) {
  const Comparison& comparison = changes.comparison;
  return Json{{"root", root},
              {"version", changes.version},
              {"timestamp", ToMillis(changes.timestamp)},
              {"kind", changes.kind},
              {"before", SideJson(comparison.rows.before, comparison.before)},
              {"after", SideJson(comparison.rows.after, comparison.after)}}
      .dump();
}

ChangeTask ChangeTask::Parse(std::string_view text) {
  const Json json = Json::parse(text);
  auto [earlier, before] = ParseSide(json.at("before"));
  auto [later, after] = ParseSide(json.at("after"));
  return {json.at("root"),
          {json.at("version"),
           FromMillis(json.at("timestamp")),
           json.at("kind"),
           {{std::move(earlier), std::move(later)}, std::move(before), std::move(after)}}};
}

}  // namespace upriver
