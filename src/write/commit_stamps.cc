#include "write/commit_stamps.h"

#include <simdjson.h>

#include "protocol/json_object.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

constexpr const char* kMarkKey = "rowIdHighWaterMark";

std::int64_t RowIdMark(const std::string& configuration) {
  simdjson::dom::parser parser;
  if (std::int64_t mark = 0; parser.parse(configuration)[kMarkKey].get(mark) == simdjson::SUCCESS)
    return mark;
  throw Error(ErrorCode::kCorrupt, "the table's record of the highest row id is damaged",
              "look in _delta_log for the commit that last set " + kRowTrackingDomain);
}

}  // namespace

CommitStamps::CommitStamps(const TableHandle& table, StatePtr read, DefinitionPtr definition)
    : table_(table), read_(std::move(read)), definition_(std::move(definition)) {
  if (!read_) return;
  if (definition_->has_in_commit_timestamps()) {
    const bool has_commit = table_.log().StatCommit(read_->version()).has_value();
    if (has_commit) previous_time_ = TimeOf(read_->version(), table_.log().ReadCommitInfo(read_->version()));
  }
  if (definition_->assigns_row_ids()) {
    const std::string configuration = PropertyOr(read_->Domains(table_.context()), kRowTrackingDomain, "");
    if (!configuration.empty()) row_id_mark_ = RowIdMark(configuration);
  }
}

Time CommitStamps::TimeOf(Version version, const std::optional<CommitInfo>& info) const {
  if (info && info->in_commit_timestamp && read_->definition().has_in_commit_timestamps()) {
    return *info->in_commit_timestamp;
  }
  return table_.log().StatCommit(version).value_or(ObjectInfo()).modified;
}

void CommitStamps::Follow(Version version, const Actions& winner) {
  if (definition_->has_in_commit_timestamps()) previous_time_ = TimeOf(version, winner.info);
  for (const Domain& domain : winner.domains) {
    if (domain.name == kRowTrackingDomain && !domain.removed) row_id_mark_ = RowIdMark(domain.configuration);
  }
}

std::optional<Time> CommitStamps::Stamp(Version version, Actions& actions) const {
  if (definition_->assigns_row_ids()) AssignRowIds(version, actions);
  std::optional<Time> time;
  if (definition_->has_in_commit_timestamps()) {
    time = std::max(table_.context().now(), previous_time_ + Duration(1));
  }
  if (!actions.metadata) return time;

  // The record of when they were turned on belongs to this table's log, wherever the metadata came from.
  Properties& properties = actions.metadata->properties;
  const bool were_on = read_ && read_->definition().has_in_commit_timestamps();
  for (const std::string& key : {kInCommitTimestampsSinceVersion, kInCommitTimestampsSinceTime}) {
    properties.erase(key);
    if (time && were_on && read_->definition().properties().contains(key)) {
      properties[key] = read_->definition().properties().at(key);
    }
  }
  if (time && read_ && !were_on) {
    properties[kInCommitTimestampsSinceVersion] = std::to_string(version);
    properties[kInCommitTimestampsSinceTime] = std::to_string(ToMillis(*time));
  }
  return time;
}

void CommitStamps::AssignRowIds(Version version, Actions& actions) const {
  // Fresh ids lie above every id that the table has issued, that the commit records, or that it brings back.
  std::int64_t mark = row_id_mark_;
  const auto own = std::ranges::find(actions.domains, kRowTrackingDomain, &Domain::name);
  if (own != actions.domains.end()) {
    mark = std::max(mark, RowIdMark(own->configuration));
    actions.domains.erase(own);
  }
  for (const DataFile& file : actions.adds) {
    if (file.base_row_id) mark = std::max(mark, *file.base_row_id + StoredRows(file.stats).value_or(1) - 1);
  }
  for (DataFile& file : actions.adds) {
    if (!file.default_row_commit_version) file.default_row_commit_version = version;
    if (file.base_row_id) continue;
    const std::int64_t rows = table_.files().CountStoredRows(file);
    if (!StoredRows(file.stats)) file.stats = WithStoredRows(file.stats, rows);
    file.base_row_id = mark + 1;
    mark += rows;
  }
  if (mark != row_id_mark_)
    actions.domains.push_back({kRowTrackingDomain, JsonObject().Add(kMarkKey, mark).str()});
}

}  // namespace upriver
