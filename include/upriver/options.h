#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "upriver/keep_options.h"
#include "upriver/types.h"

namespace upriver {

/// Where commit times come from. In-commit timestamps, on tables that have them, override all three.
enum class Clock {
  kAuto,      ///< File times, as in Spark, unless the log looks copied.
  kFile,      ///< The modification time of each commit file.
  kRecorded,  ///< The time that the writer recorded inside each commit.
};

enum class Severity { kNote, kWarning };

struct Progress {
  std::string activity;
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< Zero when unknown.
};

/// Settings of a `Session`. The callbacks may be called from any thread, and must not throw.
struct Options {
  std::string timezone;  ///< For times written without a zone. Empty means the host's.
  Clock clock = Clock::kAuto;
  std::string
      warehouse;  ///< The folder of named tables. Empty means $UPRIVER_WAREHOUSE, else ./spark-warehouse.
  /// In place of the warehouse: thrift://host:port for a Hive metastore, glue://[ACCOUNT] for AWS Glue, or an
  /// http(s) URL or databricks://[PROFILE] for Unity Catalog. Empty means $UPRIVER_CATALOG.
  std::string catalog;
  Properties storage_options;
  int threads = 0;                      ///< Zero means one per core.
  std::int64_t memory_limit_bytes = 0;  ///< Larger work spills to disk. Zero means most of the machine's.
  bool read_only = false;
  std::string message;  ///< Recorded in each commit as its `userMetadata`, and in each tag.
  std::function<void(Severity, const std::string&)> on_notice;
  std::function<void(const Progress&)> on_progress;
  std::function<bool()> cancelled;  ///< Polled during long work; true stops it.
  /// Where to look for what a table has lost, if it could not record its archive.
  std::string archive = {};
  /// Opens each table's branch of this name in its place. A table that lacks it can be read, but not changed.
  std::string branch = {};
};

/// What one caller of a shared `Session` or `Table` sets for itself. Whatever is left empty stays as in
/// `Options`.
struct CallOptions {
  std::optional<std::string> message;
  std::string timezone;
  std::function<void(Severity, const std::string&)> on_notice;
  std::function<void(const Progress&)> on_progress;
  /// Polled between requests to the store. The retries of one request heed only `Options::cancelled`.
  std::function<bool()> cancelled;
};

/// What a program hands to its SQL.
struct SqlOptions {
  /// Each is read once, before the first statement, and hides any view or table of its name.
  std::map<std::string, Stream> tables;
  /// One row, or null. Each column is the value of `:name`, which is never read as SQL.
  std::shared_ptr<arrow::RecordBatch> parameters;
  /// Each change gives its counts and commits nothing.
  bool dry_run = false;
  /// Every table that a query names without a version is read as of this, and no table may be changed.
  std::optional<Ref> at;
};

// Conditions and expressions below are Spark SQL.

struct ScanOptions {
  std::vector<std::string> columns;  ///< Empty means all.
  std::string where;
  std::optional<std::int64_t> limit;
};

/// How to read a CSV, TSV, JSON, JSON Lines, Parquet or Arrow file. What is left empty is detected.
struct InputOptions {
  std::string format;  ///< csv, tsv, json, jsonl, parquet or arrow.
  std::string delimiter;
  std::string encoding;
  std::string decimal;
  std::string date_format;
  std::optional<std::int64_t> skip;
};

enum class WriteMode { kAppend, kOverwrite };

struct WriteOptions {
  WriteMode mode = WriteMode::kAppend;
  std::vector<std::string> partition_by;
  Properties properties;
  bool merge_schema = false;
  bool overwrite_schema = false;
  /// With both set, a batch at or below the last one committed for `app_id` is skipped.
  std::string app_id;
  std::optional<std::int64_t> batch;
};

// Below, a `key` is the columns that identify a row. If it is empty, the table's property `upriver.key` gives
// it.

/// The keys of single tables of a set, by name or location. They go before `key`.
using TableKeys = std::map<std::string, std::vector<std::string>>;

/// With `where` or `columns`, only that part of the table is restored, and the result counts rows.
struct RestoreOptions {
  bool dry_run = false;
  std::string where = {};                 ///< The rows that matched then, in place of those that match now.
  std::vector<std::string> columns = {};  ///< Needs a key. A column that was dropped comes back.
  std::vector<std::string> key = {};
  TableKeys keys = {};
};

struct CloneOptions {
  Ref at;
  bool deep = false;
  Properties properties;
};

struct OptimizeOptions {
  std::string where;  ///< On partition columns.
  std::vector<std::string> zorder_by;
};

struct ChangesOptions {
  Ref from;  ///< A time here means the first commit at or after it.
  std::optional<Ref> to;
  std::vector<std::string> key;  ///< Pairs rows into updates where no feed was recorded.
  bool follow = false;           ///< The stream waits for new commits until cancelled or past `to`.
};

struct DiffOptions {
  Ref from;
  Ref to;
  std::vector<std::string> key;
  bool summary = false;
  std::string where = {};                  ///< Only the changes whose row matches, before or after.
  std::vector<std::string> columns = {};   ///< Compares only these, and the key. `a.b` is a struct's field.
  std::vector<std::string> ignore = {};    ///< Compares all but these.
  std::optional<std::int64_t> limit = {};  ///< Of changes. The two rows of an update are one.
};

/// A period includes both of its ends.
struct HistoryOptions {
  std::optional<Ref> since;
  std::optional<Ref> until;
  std::string where;   ///< On the columns of the history with `stats`, and any key of `commitInfo`.
  bool stats = false;  ///< Adds the counts of rows, `schema_change` and `commit_info`.
  std::optional<std::int64_t> limit;  ///< The newest that match, of each table.
};

struct CheckOptions {
  std::optional<Ref> since;  ///< The first commit to judge. Those before it still say what is usual.
  bool deep = false;         ///< Also reads the rows that each commit changed.
  std::vector<std::string> key;
  TableKeys keys;
};

struct ShowOptions {
  std::vector<std::string> key;
  std::int64_t limit = 10;  ///< How many changes `first_rows` holds.
};

struct TrendOptions {
  std::string where;
  std::optional<Ref> from;  ///< By default the oldest readable version.
  Ref to;
  std::optional<std::chrono::milliseconds> every;  ///< Only the last version of each such period.
};

struct TableHistoryOptions {
  std::optional<Ref> from;  ///< By default the oldest version from which every later one can be read.
  Ref to;
  std::vector<std::string> key;
};

struct BlameOptions {
  std::vector<std::string> key;
  std::string where;
  bool messages = false;  ///< Adds `_message`, each commit's `userMetadata`.
};

struct BisectOptions {
  std::string bad;    ///< A version is bad if a row matches this; or
  std::string check;  ///< a version is bad if this query over `t` gives false.
  std::optional<Ref> from;
  Ref to;
};

enum class OnConflict { kFail, kSkip, kForce };

/// Some commits of a table: either `versions`, or those that match `where`.
struct Commits {
  std::vector<Ref> versions = {};  ///< Each may be a range, such as "12..15".
  std::string where = {};          ///< On the columns of the history, and any key of `commitInfo`.
};

struct RevertOptions {
  std::vector<std::string> key;
  bool dry_run = false;
  OnConflict on_conflict = OnConflict::kFail;
  std::string where = {};                 ///< Only the changes whose row matches, before or after.
  std::vector<std::string> columns = {};  ///< Only these cells of updated rows. Needs a key.
  TableKeys keys = {};
  /// Makes a dry run build the new rows too, and throw if they break a rule of the table.
  bool rehearse = false;
  /// Gets all the conflicts before anything is committed: the key's columns, `_version` and `_conflict`.
  std::function<void(const Stream&)> on_conflicts = {};
};

struct BranchOptions {
  Ref at;
  bool copy = false;  ///< Copies the data files, where they would be linked or pointed at.
};

struct MergeOptions {
  std::vector<std::string> key;
  TableKeys keys;
  /// Queries over the merged table `t`. The merge is committed only if none gives false.
  std::vector<std::string> checks;
  OnConflict on_conflict = OnConflict::kFail;
  bool dry_run = false;
  /// Gets all the conflicts before anything is committed: the key's columns, `_version` and `_conflict`.
  std::function<void(const Stream&)> on_conflicts;
};

struct ReportOptions {
  std::optional<Ref> from;
  Ref to;
  std::vector<std::string> key;
};

}  // namespace upriver
