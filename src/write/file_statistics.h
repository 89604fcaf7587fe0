#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/stream.h"
#include "protocol/statistics.h"
#include "protocol/table_definition.h"
#include "protocol/value.h"

namespace upriver {

/// Gathers the statistics of one data file. Other engines answer queries from them, so they are exact, or
/// left out.
class FileStatistics {
 public:
  explicit FileStatistics(const TableDefinition& table);

  /// For a file with the `rows` rows of another, whose statistics are `stats`. It takes over what those say
  /// of the `unchanged` columns, where every writer's can be trusted. Columns are counted as for `Add`.
  void Inherit(std::string_view stats, std::int64_t rows, const std::vector<bool>& unchanged);
  /// The columns that `Add` looks at.
  std::vector<int> MeasuredColumns() const;

  /// Takes the table's columns but those that partition it. Any that follow are ignored.
  void Add(const Batch& batch);
  std::string Json() const;

  /// An indexed column, or a struct that holds some.
  struct Column {
    int index = 0;
    std::string name;
    Type type;
    std::vector<Column> children;
    std::int64_t nulls = 0;
    bool has_nan = false;
    std::optional<Value> min;
    std::optional<Value> max;
    std::optional<RecordedStatistics> inherited;
  };

 private:
  std::vector<Column> columns_;
  std::int64_t rows_ = 0;
  bool says_tightness_;
};

}  // namespace upriver
