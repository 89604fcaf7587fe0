#include "distributed/undo_job.h"

#include "distributed/task_json.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

Json CornersJson(const std::vector<std::string>& corners) {
  Json json = Json::array();
  for (const std::string& corner : corners) json.push_back(BytesJson(corner));
  return json;
}

std::vector<std::string> ParseCorners(const Json& json) {
  std::vector<std::string> corners;
  for (const Json& corner : json) corners.push_back(ParseBytes(corner));
  return corners;
}

}  // namespace

// These are found by their names.

void to_json(Json& json, const StepRole& role) {
  json = {{"is_undone", role.is_undone}, {"reverts", role.reverts}, {"reach", role.reach}};
  if (role.bad) json["bad"] = *role.bad;
}

void from_json(const Json& json, StepRole& role) {
  role = {.is_undone = json.at("is_undone"), .reverts = json.at("reverts"), .reach = json.at("reach")};
  if (json.contains("bad")) role.bad = json.at("bad").get<Version>();
}

void to_json(Json& json, const UndoConflict& conflict) {
  json = Json::array({BytesJson(conflict.key), BytesJson(conflict.fate), BytesJson(conflict.encoded_key)});
}

void from_json(const Json& json, UndoConflict& conflict) {
  conflict = {ParseBytes(json.at(0)), ParseBytes(json.at(1)), ParseBytes(json.at(2))};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UndoScope, key, where, columns, on_conflict, allows_duplicates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConditionSplit, version, old_matching, old_others, new_matching,
                                   new_others, net_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UndoCounts, inserts, updates, deletes, already_undone, conflicts, listed,
                                   is_mirror, misses_new_rows, splits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EditCounts, updated_rows, deleted_rows, inserted_rows, copied_rows,
                                   added_files, added_bytes, removed_files, removed_bytes, change_files,
                                   added_vectors, removed_vectors, updated_vectors)

Json UndoJob::ToJson() const {
  return {{"version", version},
          {"definition", DefinitionJson(*definition)},
          {"scope", scope},
          {"roles", roles},
          {"now", ToMillis(now)},
          {"corners", CornersJson(corners)},
          {"written", written},
          {"origins", FilesJson(origins)},
          {"writers_per_partition", writers_per_partition},
          {"has_change_files", has_change_files}};
}

UndoJob UndoJob::Parse(const Json& json) {
  return {.version = json.at("version"),
          .definition = ParseDefinition(json.at("definition")),
          .scope = json.at("scope"),
          .roles = json.at("roles"),
          .now = FromMillis(json.at("now")),
          .corners = ParseCorners(json.at("corners")),
          .written = json.at("written"),
          .origins = ParseFiles(json.at("origins")),
          .writers_per_partition = json.at("writers_per_partition"),
          .has_change_files = json.at("has_change_files")};
}

KeySelection UndoJob::Keys() const {
  KeySelection keys(Codec(), 0);
  for (const std::string& corner : corners) keys.Add(corner);
  return keys;
}

std::string UndoReport::ToText() const {
  return Json{{"corners", CornersJson(corners)}, {"counts", counts}, {"written", written}}.dump();
}

UndoReport UndoReport::Parse(std::string_view text) {
  const Json json = Json::parse(text);
  return {ParseCorners(json.at("corners")), json.at("counts"), json.at("written")};
}

std::string EditReport::ToText() const {
  return Json{{"counts", counts},
              {"adds", FilesJson(written.adds)},
              {"removes", FilesJson(written.removes)},
              {"change_files", FilesJson(written.change_files)}}
      .dump();
}

EditReport EditReport::Parse(std::string_view text) {
  const Json json = Json::parse(text);
  return {json.at("counts"),
          {.adds = ParseFiles(json.at("adds")),
           .removes = ParseFiles(json.at("removes")),
           .change_files = ParseFiles(json.at("change_files"))}};
}

}  // namespace upriver
