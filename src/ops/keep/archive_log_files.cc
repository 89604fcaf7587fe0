#include "ops/keep/archive_log_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"
#include "protocol/features.h"
#include "table/archive_layout.h"
#include "write/checkpoint_writer.h"

namespace upriver {
namespace {

/// Changes only the paths and the catalog's features, so that whatever else the line says stays.
std::string RewriteLineForArchive(const std::string& root, const std::string& line) {
  if (Trim(line).empty()) return line;
  Actions actions = ParseActions(line, "a commit of " + root);
  if (actions.protocol && IsCatalogManaged(*actions.protocol))
    return std::string(Trim(ActionsJson({.protocol = WithoutCatalogFeatures(*actions.protocol)})));
  for (auto [kind, files] : {std::pair("add", &actions.adds), std::pair("remove", &actions.removes),
                             std::pair("cdc", &actions.change_files)}) {
    if (files->empty() || !PointAtArchive(root, files->front())) continue;
    const DataFile& file = files->front();
    auto json = nlohmann::ordered_json::parse(line, nullptr, false);
    if (!json.is_object())
      throw Error(ErrorCode::kCorrupt, Format("a commit of {} has a line that is not JSON", root));
    json[kind]["path"] = file.path;
    if (file.deletion_vector) {
      json[kind]["deletionVector"]["storageType"] = std::string(1, file.deletion_vector->storage_type);
      json[kind]["deletionVector"]["pathOrInlineDv"] = file.deletion_vector->path_or_inline;
    }
    return json.dump();
  }
  return line;
}

}  // namespace

std::optional<std::string> RewriteCommitForArchive(const std::string& root, const std::string& text,
                                                   const Actions& actions) {
  const auto moves = [&](const DataFile& file) {
    DataFile names{.path = file.path, .deletion_vector = file.deletion_vector};
    return PointAtArchive(root, names);
  };
  const bool names_catalog = actions.protocol && IsCatalogManaged(*actions.protocol);
  if (!names_catalog && std::ranges::none_of(actions.adds, moves) &&
      std::ranges::none_of(actions.removes, moves) && std::ranges::none_of(actions.change_files, moves))
    return std::nullopt;
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) line = RewriteLineForArchive(root, line);
  return Join(lines, "\n");
}

std::string EncodeBareCheckpoint(const TableHandle& table, const TableState& state) {
  return EncodeCheckpoint(table, state, state.definition().protocol(),
                          state.Files(table.context(), FileDetail::kEverything), {})
      .bytes;
}

std::optional<std::string> RewriteCheckpointForArchive(const TableHandle& table, const TableState& state) {
  FileList rewritten;
  bool is_changed = IsCatalogManaged(state.definition().protocol());
  for (const FileColumns& chunk : state.Files(table.context(), FileDetail::kEverything).chunks) {
    if (chunk.rows.empty()) continue;
    FileColumnsBuilder builder;
    for (const std::int32_t row : chunk.rows) {
      DataFile file = chunk.Get(row);
      is_changed = PointAtArchive(table.root(), file) || is_changed;
      builder.Add(file);
    }
    FileColumns& columns = rewritten.chunks.emplace_back(builder.Finish());
    columns.rows.resize(chunk.rows.size());
    std::iota(columns.rows.begin(), columns.rows.end(), 0);
  }
  if (!is_changed) return std::nullopt;
  return EncodeCheckpoint(table, state, WithoutCatalogFeatures(state.definition().protocol()), rewritten, {})
      .bytes;
}

}  // namespace upriver
