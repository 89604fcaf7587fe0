#include <simdjson.h>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/actions.h"
#include "protocol/limits.h"
#include "protocol/loose_json.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using simdjson::dom::element;
using Result = simdjson::simdjson_result<element>;

/// What is wrong with a line. The caller adds where.
struct BadAction : std::runtime_error {
  using runtime_error::runtime_error;
};

template <typename T>
std::optional<T> Lenient(Result value) {
  T out{};
  return value.get(out) == simdjson::SUCCESS ? std::optional(out) : std::nullopt;
}

/// Absent or null gives nothing, but a value of another type is a fault: skipping it could change the rows.
template <typename T>
std::optional<T> Optional(Result value, std::string_view name) {
  const auto out = Lenient<T>(value);
  if (out || value.error() == simdjson::NO_SUCH_FIELD || value.is_null()) return out;
  throw BadAction(Format("its field '{}' has the wrong type", name));
}

template <typename T>
T Required(element object, std::string_view name) {
  if (const auto value = Optional<T>(object[name], name)) return *value;
  throw BadAction(Format("it lacks the field '{}'", name));
}

std::optional<std::string> Text(Result value) {
  const auto text = Lenient<std::string_view>(value);
  return text ? std::optional<std::string>(*text) : std::nullopt;
}

std::optional<Time> Millis(Result value) {
  constexpr std::int64_t kLast = INT64_MAX / 2000;  // Keeps arithmetic on times from overflowing.
  const auto millis = Lenient<std::int64_t>(value);
  return millis ? std::optional(FromMillis(std::clamp(*millis, -kLast, kLast))) : std::nullopt;
}

/// Assigns in place, so that the strings of a reused file keep their capacity.
void ReadPairs(simdjson::dom::object object, StringPairs& pairs) {
  std::size_t count = 0;
  for (const auto [key, value] : object) {
    if (count == pairs.size()) pairs.emplace_back();
    auto& pair = pairs[count++];
    pair.first = key;
    if (value.is_string()) {
      pair.second = value.get_string().value_unsafe();
    } else {
      pair.second = value.is_null() ? std::nullopt : std::optional(simdjson::minify(value));
    }
  }
  pairs.resize(count);
}

std::optional<StringPairs> Pairs(Result value) {
  const auto object = Lenient<simdjson::dom::object>(value);
  if (!object) return std::nullopt;
  StringPairs pairs;
  ReadPairs(*object, pairs);
  return pairs;
}

Properties ReadProperties(Result value) {
  Properties properties;
  for (const auto& [key, text] : Pairs(value).value_or(StringPairs())) {
    if (text) properties[key] = *text;
  }
  return properties;
}

std::vector<std::string> Strings(element object, std::string_view name) {
  std::vector<std::string> items;
  if (const auto array = Optional<simdjson::dom::array>(object[name], name)) {
    for (const element item : *array) items.emplace_back(item.get_string().value());
  }
  return items;
}

void AddMember(OtherMembers& members, std::string_view key, element value) {
  if (!members.empty()) members += ',';
  if (key == kOtherMembersField && value.is_string()) {
    members += std::string_view(value);
  } else {
    members += JsonString(key) + ':' + simdjson::minify(value);
  }
}

OtherMembers MembersExcept(Result json, std::initializer_list<std::string_view> known) {
  OtherMembers members;
  if (const auto object = Lenient<simdjson::dom::object>(json)) {
    for (const auto [key, value] : *object) {
      if (!value.is_null() && std::ranges::find(known, key) == known.end()) AddMember(members, key, value);
    }
  }
  return members;
}

DeletionVector ReadDeletionVector(element json) {
  const auto type = Required<std::string_view>(json, "storageType");
  if (type.size() != 1) throw BadAction("its deletion vector has an unknown storage type");
  return {.storage_type = type[0],
          .path_or_inline = std::string(Required<std::string_view>(json, "pathOrInlineDv")),
          .offset = Optional<std::int64_t>(json["offset"], "offset"),
          .size_bytes = Required<std::int64_t>(json, "sizeInBytes"),
          .cardinality = Required<std::int64_t>(json, "cardinality"),
          .other_members = MembersExcept(
              element(json), {"storageType", "pathOrInlineDv", "offset", "sizeInBytes", "cardinality"})};
}

void ReadFile(element json, DataFile& file) {
  bool has_partition_values = false;
  bool has_tags = false;
  file.path.clear();
  file.stats.clear();
  file.clustering_provider.clear();
  file.other_members.clear();
  file.size_bytes = -1;
  file.time = {};
  file.data_change = true;
  file.deletion_vector.reset();
  file.base_row_id = file.default_row_commit_version = std::nullopt;
  for (const auto [key, value] : simdjson::dom::object(json)) {
    if (value.is_null()) continue;
    if (key == "path") {
      file.path = std::string_view(value);
    } else if (key == "partitionValues") {
      ReadPairs(value, file.partition_values);
      has_partition_values = true;
    } else if (key == "size") {
      file.size_bytes = std::int64_t(value);
    } else if (key == "modificationTime" || key == "deletionTimestamp") {
      file.time = Millis(element(value)).value_or(Time());
    } else if (key == "dataChange") {
      file.data_change = bool(value);
    } else if (key == "stats" && value.is_string()) {
      file.stats = std::string_view(value);
    } else if (key == "tags" && value.is_object()) {
      ReadPairs(value, file.tags);
      has_tags = true;
    } else if (key == "deletionVector") {
      file.deletion_vector = ReadDeletionVector(value);
    } else if (key == "baseRowId") {
      file.base_row_id = std::int64_t(value);
    } else if (key == "defaultRowCommitVersion") {
      file.default_row_commit_version = std::int64_t(value);
    } else if (key == "clusteringProvider") {
      file.clustering_provider = std::string_view(value);
    } else if (key != "stats" && key != "tags" && key != "extendedFileMetadata") {
      AddMember(file.other_members, key, value);
    }
  }
  if (!has_partition_values) file.partition_values.clear();
  if (!has_tags) file.tags.clear();
  if (file.path.empty()) throw BadAction("it names no file");
}

Protocol ReadProtocol(element json) {
  const auto readers = Strings(json, "readerFeatures");
  const auto writers = Strings(json, "writerFeatures");
  const auto version = [&](const char* name) {
    return static_cast<int>(std::clamp<std::int64_t>(Required<std::int64_t>(json, name), 0, INT32_MAX));
  };
  return {version("minReaderVersion"),
          version("minWriterVersion"),
          {readers.begin(), readers.end()},
          {writers.begin(), writers.end()},
          MembersExcept(element(json),
                        {"minReaderVersion", "minWriterVersion", "readerFeatures", "writerFeatures"})};
}

Metadata ReadMetadata(element json) {
  std::set<std::string> null_properties;
  for (const auto& [key, text] : Pairs(json["configuration"]).value_or(StringPairs())) {
    if (!text) null_properties.insert(key);
  }
  return {
      .id = Text(json["id"]).value_or(""),
      .name = Text(json["name"]),
      .description = Text(json["description"]),
      .format = Text(json["format"]["provider"]).value_or("parquet"),
      .format_options = ReadProperties(json["format"]["options"]),
      .schema_json = Text(json["schemaString"]).value_or(""),
      .partition_columns = Strings(json, "partitionColumns"),
      .properties = ReadProperties(json["configuration"]),
      .created = Millis(json["createdTime"]),
      .null_properties = std::move(null_properties),
      .other_format_members = MembersExcept(json["format"], {"provider", "options"}),
      .other_members = MembersExcept(element(json), {"id", "name", "description", "format", "schemaString",
                                                     "partitionColumns", "configuration", "createdTime"})};
}

CommitInfo ReadInfo(element json) {
  return {.timestamp = Millis(json["timestamp"]),
          .in_commit_timestamp = Millis(json["inCommitTimestamp"]),
          .user_id = Text(json["userId"]),
          .user_name = Text(json["userName"]),
          .operation = Text(json["operation"]),
          .parameters = Pairs(json["operationParameters"]),
          .job = Pairs(json["job"]),
          .notebook = Pairs(json["notebook"]),
          .cluster_id = Text(json["clusterId"]),
          .read_version = Lenient<std::int64_t>(json["readVersion"]),
          .isolation_level = Text(json["isolationLevel"]),
          .is_blind_append = Lenient<bool>(json["isBlindAppend"]),
          .metrics = Pairs(json["operationMetrics"]),
          .user_metadata = Text(json["userMetadata"]),
          .engine_info = Text(json["engineInfo"])};
}

void ReadAction(std::string_view kind, element json, Actions& actions, const FileSink& sink) {
  const auto file_action = [&](FileAction action, std::vector<DataFile>& list) {
    thread_local DataFile file;
    ReadFile(json, file);
    if (sink) {
      sink(action, file);
    } else {
      list.push_back(file);
      if (action != FileAction::kChange) actions.file_order.push_back(action);
    }
  };
  if (kind == "add") {
    file_action(FileAction::kAdd, actions.adds);
  } else if (kind == "remove") {
    file_action(FileAction::kRemove, actions.removes);
  } else if (kind == "cdc") {
    file_action(FileAction::kChange, actions.change_files);
  } else if (kind == "commitInfo") {
    if (!sink) actions.info = ReadInfo(json);
  } else if (kind == "protocol") {
    actions.protocol = ReadProtocol(json);
  } else if (kind == "metaData") {
    if (!json.is_object()) throw BadAction("its metaData is not an object");
    actions.metadata = ReadMetadata(json);
  } else if (kind == "txn") {
    actions.transactions.push_back({std::string(Required<std::string_view>(json, "appId")),
                                    Required<std::int64_t>(json, "version"), Millis(json["lastUpdated"])});
  } else if (kind == "domainMetadata") {
    actions.domains.push_back({std::string(Required<std::string_view>(json, "domain")),
                               Text(json["configuration"]).value_or(""),
                               Optional<bool>(json["removed"], "removed").value_or(false)});
  } else if (kind == "sidecar") {
    actions.sidecars.emplace_back(Required<std::string_view>(json, "path"));
  }
}

[[noreturn]] void ThrowDamaged(std::string_view source, const std::string& cause) {
  throw Error(ErrorCode::kCorrupt, Format("the log file {} is damaged: {}", source, cause),
              "earlier versions can still be read; to go past it, put back the file from a backup, or see "
              "`upriver repair --dry-run`");
}

/// Calls `visit` with the actions on each line that holds `needle`.
template <typename Visit>
void ForEachAction(std::string& text, std::string_view source, std::string_view needle, const Visit& visit) {
  thread_local simdjson::dom::parser parser = [] {
    simdjson::dom::parser fresh;
    if (fresh.allocate(4096, kMaxJsonDepth) != simdjson::SUCCESS) throw std::bad_alloc();
    return fresh;
  }();
  if (Trim(text).empty()) ThrowDamaged(source, "it is empty");
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  std::string_view rest = text;
  for (std::int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const bool last = rest.empty();  // Always parsed, to notice a file that was cut short.
    if (!last && !needle.empty() && memmem(line.data(), line.size(), needle.data(), needle.size()) == nullptr)
      continue;
    if (!line.starts_with('{') && Trim(line).empty()) continue;
    // A commitInfo says nothing about the rows, so one that is too long is no reason to refuse them.
    if (std::cmp_greater(line.size(), kMaxActionBytes) && !line.starts_with(R"({"commitInfo":)")) {
      ThrowDamaged(source,
                   Format("line {} is longer than the limit of {}", number, FormatBytes(kMaxActionBytes)));
    }
    simdjson::dom::object object;
    auto error = parser.parse(line.data(), line.size(), false).get(object);
    if (error) error = parser.parse(ToStrictJson(line)).get(object);
    if (error) {
      ThrowDamaged(source,
                   error == simdjson::DEPTH_ERROR
                       ? Format("line {} nests deeper than the limit of {} levels", number, kMaxJsonDepth)
                       : Format("line {} is cut short or is not a JSON object", number));
    }
    try {
      for (const auto [kind, json] : object) {
        if (!json.is_null()) visit(kind, json);
      }
    } catch (const BadAction& error) {
      ThrowDamaged(source, Format("line {} is not a valid action: {}", number, error.what()));
    } catch (const simdjson::simdjson_error&) {
      ThrowDamaged(source, Format("line {} is not a valid action: a field has the wrong type", number));
    }
  }
}

}  // namespace

std::optional<std::string_view> FindValue(const StringPairs& pairs, std::string_view key) {
  for (const auto& [name, value] : pairs) {
    if (value && EqualsIgnoreCase(name, key)) return *value;
  }
  return std::nullopt;
}

Actions ParseActions(std::string text, std::string_view source, const FileSink& sink) {
  Actions actions;
  ForEachAction(text, source, "",
                [&](std::string_view kind, element json) { ReadAction(kind, json, actions, sink); });
  return actions;
}

std::optional<CommitInfo> ParseCommitInfo(std::string text, std::string_view source) {
  std::optional<CommitInfo> info;
  ForEachAction(text, source, "\"commitInfo\"", [&](std::string_view kind, element json) {
    if (kind == "commitInfo") info = ReadInfo(json);
  });
  return info;
}

StringPairs ParseCommitInfoMembers(std::string text, std::string_view source) {
  StringPairs members;
  ForEachAction(text, source, "\"commitInfo\"", [&](std::string_view kind, element json) {
    if (kind == "commitInfo" && json.is_object()) ReadPairs(json.get_object().value_unsafe(), members);
  });
  return members;
}

}  // namespace upriver
