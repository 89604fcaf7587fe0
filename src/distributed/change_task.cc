#include "distributed/change_task.h"

#include "distributed/task_json.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

Json SideJson(const VersionRows& rows, const Alignment& alignment) {
  return {{"version", rows.version},
          {"definition", DefinitionJson(*rows.definition)},
          {"reads", ReadsJson(rows.reads)},
          {"source", SchemaJson(alignment.source)},
          {"target", SchemaJson(alignment.target)},
          {"clashes", alignment.clashes}};
}

std::pair<VersionRows, Alignment> ParseSide(const Json& json) {
  VersionRows rows{json.at("version"), ParseDefinition(json.at("definition")), ParseReads(json.at("reads"))};
  Alignment alignment(*rows.definition, *rows.definition);
  alignment.source = ParseSchema(json.at("source").get<std::string>());
  alignment.target = ParseSchema(json.at("target").get<std::string>());
  json.at("clashes").get_to(alignment.clashes);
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
