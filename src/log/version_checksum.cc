#include "log/version_checksum.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace upriver {
namespace {

// A checksum file holds actions as a commit does, but without the object around each that names its kind.
// These two functions translate, so that actions are parsed and written in one place.

Actions ParseBareActions(simdjson::dom::element checksum, const std::string& location) {
  std::string lines = "{}\n";
  const auto add = [&](std::string_view kind, simdjson::dom::element action) {
    lines += Format("{{\"{}\":{}}}\n", kind, simdjson::minify(action));
  };
  for (const auto [key, value] : simdjson::dom::object(checksum)) {
    if (value.is_null()) continue;
    if (key == "protocol") add("protocol", value);
    if (key == "metadata") add("metaData", value);
    if (key != "setTransactions" && key != "domainMetadata") continue;
    for (const simdjson::dom::element action : simdjson::dom::array(value))
      add(key == "setTransactions" ? "txn" : "domainMetadata", action);
  }
  return ParseActions(std::move(lines), location);
}

/// The actions, which are all of one kind, as an array.
nlohmann::ordered_json BareActionsJson(const Actions& actions) {
  auto array = nlohmann::ordered_json::array();
  for (const std::string& line : Split(ActionsJson(actions), '\n')) {
    if (!line.empty()) array.push_back(nlohmann::ordered_json::parse(line).front());
  }
  return array;
}

VersionChecksum ParseChecksum(simdjson::dom::element json, const std::string& location) {
  const auto number = [&](const char* key) {
    return json[key].is_int64() ? std::optional(std::int64_t(json[key])) : std::nullopt;
  };
  VersionChecksum checksum;
  if (json["txnId"].is_string()) checksum.txn_id = std::string_view(json["txnId"]);
  const auto vectors = number("numDeletionVectorsOpt");
  const auto deleted_rows = number("numDeletedRecordsOpt");
  checksum.totals = {std::int64_t(json["numFiles"]), std::int64_t(json["tableSizeBytes"]),
                     vectors.value_or(0), deleted_rows.value_or(0)};
  checksum.counts_deletion_vectors = vectors && deleted_rows;
  if (const auto millis = number("inCommitTimestampOpt")) checksum.in_commit_timestamp = FromMillis(*millis);

  const Actions actions = ParseBareActions(json, location);
  checksum.protocol = actions.protocol;
  checksum.metadata = actions.metadata;
  if (json["setTransactions"].is_array()) checksum.transactions.emplace();
  if (json["domainMetadata"].is_array()) checksum.domains.emplace();
  checksum.FollowRecords(actions);
  return checksum;
}

/// Unsigned arithmetic wraps around instead of overflowing, and a damaged log may hold any number.
void AddWrapping(std::int64_t& total, std::uint64_t amount) {
  total = static_cast<std::int64_t>(static_cast<std::uint64_t>(total) + amount);
}
void SubtractWrapping(std::int64_t& total, std::uint64_t amount) { AddWrapping(total, -amount); }

FileTotals TotalsOfOneFile(std::int64_t size_bytes, const std::optional<DeletionVector>& vector) {
  return {1, std::max<std::int64_t>(size_bytes, 0), vector ? 1 : 0, vector ? vector->cardinality : 0};
}

}  // namespace

FileTotals FileTotals::Of(const DataFile& file) {
  return TotalsOfOneFile(file.size_bytes, file.deletion_vector);
}

FileTotals FileTotals::Of(const FileList& list) {
  FileTotals totals;
  for (const FileColumns& chunk : list.chunks) {
    for (const std::int32_t row : chunk.rows)
      totals += TotalsOfOneFile(chunk.size_bytes(row), chunk.deletion_vector(row));
  }
  return totals;
}

FileTotals& FileTotals::operator+=(const FileTotals& other) {
  AddWrapping(files, other.files);
  AddWrapping(size_bytes, other.size_bytes);
  AddWrapping(deletion_vectors, other.deletion_vectors);
  AddWrapping(deleted_rows, other.deleted_rows);
  return *this;
}

FileTotals& FileTotals::operator-=(const FileTotals& other) {
  SubtractWrapping(files, other.files);
  SubtractWrapping(size_bytes, other.size_bytes);
  SubtractWrapping(deletion_vectors, other.deletion_vectors);
  SubtractWrapping(deleted_rows, other.deleted_rows);
  return *this;
}

void VersionChecksum::FollowRecords(const Actions& commit) {
  if (transactions) {
    for (const AppTransaction& app : commit.transactions) (*transactions)[app.app_id] = app;
  }
  if (!domains) return;
  for (const Domain& domain : commit.domains) {
    if (domain.removed) {
      domains->erase(domain.name);
    } else {
      (*domains)[domain.name] = domain.configuration;
    }
  }
}

std::optional<std::string> VersionChecksum::Contradiction(const FileTotals& logged) const {
  if (logged.files != totals.files || logged.size_bytes != totals.size_bytes) {
    return Format("the log gives it {} of {} bytes, but its checksum file says {} of {} bytes",
                  Plural(logged.files, "file"), logged.size_bytes, Plural(totals.files, "file"),
                  totals.size_bytes);
  }
  if (counts_deletion_vectors &&
      (logged.deletion_vectors != totals.deletion_vectors || logged.deleted_rows != totals.deleted_rows)) {
    return Format("the log gives it {} hiding {}, but its checksum file says {} hiding {}",
                  Plural(logged.deletion_vectors, "deletion vector"), Plural(logged.deleted_rows, "row"),
                  totals.deletion_vectors, totals.deleted_rows);
  }
  return std::nullopt;
}

std::string ChecksumLocation(const CommitLog& log, Version version) {
  return log.Locate(VersionPrefix(version) + ".crc");
}

std::optional<VersionChecksum> ReadChecksum(const CommitLog& log, Version version) {
  const std::string location = ChecksumLocation(log, version);
  const auto text = log.store().Get(location);
  if (!text) return std::nullopt;
  try {
    simdjson::dom::parser parser;
    return ParseChecksum(parser.parse(*text), location);
  } catch (const simdjson::simdjson_error&) {
    throw Error(ErrorCode::kCorrupt,
                Format("the checksum file {} is damaged: it is cut short, or lacks its totals", location),
                "delete it; a table is whole without it");
  }
}

std::optional<VersionChecksum> ReadSoundChecksum(const CommitLog& log, Version version) {
  try {
    return ReadChecksum(log, version);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return std::nullopt;
  }
}

std::string ChecksumJson(const VersionChecksum& checksum) {
  nlohmann::ordered_json json;
  if (checksum.txn_id) json["txnId"] = *checksum.txn_id;
  json["tableSizeBytes"] = checksum.totals.size_bytes;
  json["numFiles"] = checksum.totals.files;
  if (checksum.counts_deletion_vectors) {
    json["numDeletedRecordsOpt"] = checksum.totals.deleted_rows;
    json["numDeletionVectorsOpt"] = checksum.totals.deletion_vectors;
  }
  json["numMetadata"] = 1;
  json["numProtocol"] = 1;
  if (checksum.in_commit_timestamp) json["inCommitTimestampOpt"] = ToMillis(*checksum.in_commit_timestamp);
  if (checksum.transactions) {
    Actions actions;
    for (const auto& [id, app] : *checksum.transactions) actions.transactions.push_back(app);
    json["setTransactions"] = BareActionsJson(actions);
  }
  if (checksum.domains) {
    Actions actions;
    for (const auto& [name, configuration] : *checksum.domains)
      actions.domains.push_back({name, configuration});
    json["domainMetadata"] = BareActionsJson(actions);
  }
  json["metadata"] = BareActionsJson({.metadata = checksum.metadata}).at(0);
  json["protocol"] = BareActionsJson({.protocol = checksum.protocol}).at(0);
  return json.dump() + '\n';
}

std::optional<std::string> FindContradiction(const CommitLog& log, Version version, const FileList& files) {
  const auto checksum = ReadSoundChecksum(log, version);
  const auto contradiction = checksum ? checksum->Contradiction(FileTotals::Of(files)) : std::nullopt;
  if (!contradiction) return std::nullopt;
  return Format("version {} of {} may have the wrong rows: {}; `upriver verify` says more", version,
                log.root(), *contradiction);
}

}  // namespace upriver
