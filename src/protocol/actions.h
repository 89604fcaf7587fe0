#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace upriver {

/// A JSON object of nullable strings, in its written order.
using StringPairs = std::vector<std::pair<std::string, std::optional<std::string>>>;
std::optional<std::string_view> FindValue(const StringPairs& pairs, std::string_view key);

/// The members of a JSON object that we do not interpret, as in `"a":1,"b":[]`. Whoever writes the object
/// again writes them too.
using OtherMembers = std::string;
/// A checkpoint has fixed columns, so ours holds them as text in a field of this name, where there are any.
inline const std::string kOtherMembersField = "upriverOtherMembers";

struct Protocol {
  int reader_version = 1;
  int writer_version = 2;
  std::set<std::string> reader_features;
  std::set<std::string> writer_features;
  OtherMembers other_members;

  bool operator==(const Protocol&) const = default;
};

struct Metadata {
  std::string id;
  std::optional<std::string> name;
  std::optional<std::string> description;
  std::string format = "parquet";
  Properties format_options;
  /// Kept as text, so that a version whose schema we cannot parse hinders no other version.
  std::string schema_json;
  std::vector<std::string> partition_columns;
  Properties properties;
  std::optional<Time> created;
  /// The keys whose value is null, which count as unset.
  std::set<std::string> null_properties;
  OtherMembers other_format_members;
  OtherMembers other_members;

  /// `properties` and `null_properties` together, as the log holds them.
  StringPairs Configuration() const;

  bool operator==(const Metadata&) const = default;
};

struct DeletionVector {
  char storage_type = 'u';  ///< 'u': a UUID under the table; 'p': an absolute path; 'i': inline.
  std::string path_or_inline;
  std::optional<std::int64_t> offset;
  std::int64_t size_bytes = 0;
  std::int64_t cardinality = 0;
  OtherMembers other_members;

  bool operator==(const DeletionVector&) const = default;
};

enum class FileAction : std::uint8_t { kAdd, kRemove, kChange };

/// The file of an add, remove or cdc action.
struct DataFile {
  std::string path;              ///< A URI, exactly as the log spells it.
  StringPairs partition_values;  ///< By physical column name. Old removes have none.
  std::int64_t size_bytes = -1;  ///< Old removes have none.
  Time time;                     ///< When it was modified, or for a remove when it was deleted.
  bool data_change = true;
  std::string stats;
  StringPairs tags;
  std::optional<DeletionVector> deletion_vector;
  std::optional<std::int64_t> base_row_id;
  std::optional<std::int64_t> default_row_commit_version;
  std::string clustering_provider;
  OtherMembers other_members;

  std::int64_t deleted_rows() const { return deletion_vector ? deletion_vector->cardinality : 0; }
};

/// The last batch that an application wrote.
struct AppTransaction {
  std::string app_id;
  std::int64_t version = 0;
  std::optional<Time> last_updated;
};

struct Domain {
  std::string name;
  std::string configuration;
  bool removed = false;
};

inline const std::string kRowTrackingDomain = "delta.rowTracking";
inline const std::string kClusteringDomain = "delta.clustering";

/// The spec makes commitInfo free-form, so a field of an unexpected type reads as absent.
struct CommitInfo {
  std::optional<Time> timestamp;
  std::optional<Time> in_commit_timestamp;
  std::optional<std::string> user_id;
  std::optional<std::string> user_name;
  std::optional<std::string> operation;
  std::optional<StringPairs> parameters;
  std::optional<StringPairs> job;
  std::optional<StringPairs> notebook;
  std::optional<std::string> cluster_id;
  std::optional<Version> read_version;
  std::optional<std::string> isolation_level;
  std::optional<bool> is_blind_append;
  std::optional<StringPairs> metrics;
  std::optional<std::string> user_metadata;
  std::optional<std::string> engine_info;
};

/// The content of a commit, or of a checkpoint's own file.
struct Actions {
  std::optional<CommitInfo> info;
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::vector<AppTransaction> transactions;
  std::vector<Domain> domains;
  std::vector<DataFile> adds;
  std::vector<DataFile> removes;
  /// How the lines of `adds` and `removes` were interleaved. Only parsing fills it in.
  std::vector<FileAction> file_order;
  std::vector<DataFile> change_files;
  std::vector<std::string> sidecars;  ///< URIs, relative to `_delta_log/_sidecars`.
};

/// Receives each file action in order. The file is reused for the next call.
using FileSink = std::function<void(FileAction, const DataFile&)>;

/// Parses JSON lines, or throws kCorrupt naming `source`. With a sink, as in replay, file actions go to it
/// instead and the commitInfo is skipped.
Actions ParseActions(std::string text, std::string_view source, const FileSink& sink = {});
/// Finds the commitInfo without parsing the other lines.
std::optional<CommitInfo> ParseCommitInfo(std::string text, std::string_view source);
/// All the members of the commitInfo, whatever they are. A value that is not a string is its JSON.
StringPairs ParseCommitInfoMembers(std::string text, std::string_view source);

/// One line per action, without the commitInfo, which the transaction writes.
std::string ActionsJson(const Actions& actions, int threads = 1);
std::string PairsJson(const StringPairs& pairs);
std::string PropertiesJson(const Properties& properties);
std::string ListJson(const std::vector<std::string>& items);

}  // namespace upriver
