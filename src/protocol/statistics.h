#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "protocol/actions.h"
#include "protocol/predicate.h"
#include "protocol/table_definition.h"

namespace upriver {

/// Whether the statistics of this type are those of a binary, a count of NULLs, whatever its kind.
bool CountsOnlyNulls(const Type& type);

/// The rows stored in a file, those that its deletion vector hides included, if its statistics say.
std::optional<std::int64_t> StoredRows(std::string_view stats);
/// The statistics of a file that gains a deletion vector: its bounds are no longer tight. `hidden_rows`
/// were hidden before.
std::string LoosenStatistics(std::string_view stats, std::int64_t stored_rows, std::int64_t hidden_rows);
/// The statistics with a row count, which row tracking needs.
std::string WithStoredRows(std::string_view stats, std::int64_t stored_rows);

/// Whether the text of a timestamp's bound has a zone.
bool NamesZone(std::string_view bound);

/// The shape of a checkpoint's `stats_parsed` for this table, under physical names.
Type StatisticsType(const TableDefinition& table);

/// A column or a field of a struct, as statistics know it.
struct StatisticsColumn {
  std::vector<std::string> physical_path;
  Field field;
};
/// What one file's statistics say of a column. The bounds are as loose as `FileFilter` takes them to be.
struct ColumnStatistics {
  std::optional<Value> min;
  std::optional<Value> max;
  std::optional<std::int64_t> nulls;
};
std::vector<ColumnStatistics> ReadColumnStatistics(std::string_view stats,
                                                   const std::vector<StatisticsColumn>& columns);

/// What a writer recorded of a top-level column. The bounds are JSON, and empty if they are absent.
struct RecordedStatistics {
  std::string min;
  std::string max;
  std::int64_t nulls = 0;
};
/// By physical name, for each column that has a count of NULLs. Empty unless the bounds are tight. A long
/// decimal may come rounded.
std::unordered_map<std::string, RecordedStatistics> RecordedColumns(std::string_view stats);

/// Decides from the log alone whether a file may hold a matching row. Thread-safe.
class FileFilter {
 public:
  using PartitionLookup = std::function<std::optional<std::string_view>(std::string_view physical_name)>;

  /// `context` gives the zone of partition values that name none, and must outlive the filter.
  FileFilter(const TableDefinition& table, Predicate predicate, const Context& context);

  bool needs_statistics() const;
  bool MayMatch(std::string_view stats, const PartitionLookup& partition_value) const;
  bool MayMatch(const DataFile& file) const;

 private:
  struct Column {
    std::vector<std::string> logical;
    std::vector<std::string> physical;
    Field field;
    bool is_partition = false;
  };

  const Context* context_;
  Predicate predicate_;
  std::vector<Column> columns_;
};

}  // namespace upriver
