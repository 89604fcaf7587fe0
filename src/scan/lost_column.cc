#include "scan/lost_column.h"

#include "base/text.h"
#include "protocol/column_path.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

/// The columns that statistics may have at or under a path.
struct CountedColumns {
  void Add(std::vector<const Field*> path, const TableDefinition& table) {
    const Field& field = *path.back();
    if (field.type.has_columns()) {
      for (const Field& part : field.type.fields) {
        path.push_back(&part);
        Add(path, table);
        path.pop_back();
      }
    } else if (field.type.kind != Type::kVoid) {
      ColumnPath logical;
      ColumnPath physical;
      for (const Field* step : path) {
        logical.push_back(step->name);
        physical.push_back(table.PhysicalName(*step));
      }
      names.push_back(std::move(logical));
      columns.push_back({std::move(physical), field});
    }
  }

  std::vector<ColumnPath> names;
  std::vector<StatisticsColumn> columns;
};

bool HasBounds(const Type& type) {
  return !CountsOnlyNulls(type) && type.kind != Type::kBoolean && type.kind != Type::kBinary &&
         type.kind < Type::kVariant;
}

bool CountsValues(const ColumnStatistics& statistics, const Type& type, std::int64_t live_rows) {
  // The count may leave out the rows that a deletion vector hides.
  if (!statistics.nulls || *statistics.nulls >= live_rows) return false;
  // Some writers record zero where they did not count, so a bound must bear that out if the type has any.
  return *statistics.nulls > 0 || statistics.min || statistics.max || !HasBounds(type);
}

}  // namespace

std::optional<std::string> FindLostColumn(const ParquetFile& stored, const DataFile& file,
                                          const Type& columns, const TableDefinition& table) {
  if (file.stats.empty()) return std::nullopt;
  CountedColumns absent;
  for (const auto& path : stored.AbsentFields(columns, table.mapping())) {
    if (!table.IsPartition(*path[0])) absent.Add(path, table);
  }
  if (absent.columns.empty()) return std::nullopt;
  const std::vector<ColumnStatistics> statistics = ReadColumnStatistics(file.stats, absent.columns);
  for (std::size_t i = 0; i < statistics.size(); ++i) {
    if (CountsValues(statistics[i], absent.columns[i].field.type, stored.rows() - file.deleted_rows()))
      return Format("it lacks the column {}, in which the log's statistics count values",
                    PathText(absent.names[i]));
  }
  return std::nullopt;
}

}  // namespace upriver
