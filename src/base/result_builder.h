#pragma once

#include <arrow/type_fwd.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/stream.h"

namespace upriver {

/// One value of a result row. The default is NULL. A vector of cells fills a struct.
struct Cell {
  using Pairs = std::vector<std::pair<std::string, std::optional<std::string>>>;

  Cell() = default;
  Cell(bool flag) : value(flag) {}
  Cell(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Cell(double number) : value(number) {}
  Cell(Time time) : value(time) {}
  Cell(std::string text) : value(std::move(text)) {}
  Cell(const char* text) : value(std::string(text)) {}
  Cell(std::vector<std::string> list) : value(std::move(list)) {}
  Cell(Pairs map) : value(std::move(map)) {}
  Cell(const Properties& map) : value(Pairs(map.begin(), map.end())) {}
  explicit Cell(std::vector<Cell> fields) : value(std::move(fields)) {}
  template <typename T>
  Cell(const std::optional<T>& maybe) : Cell(maybe ? Cell(*maybe) : Cell()) {}

  std::variant<std::monostate, bool, std::int64_t, double, Time, std::string, std::vector<std::string>, Pairs,
               std::vector<Cell>>
      value;
};

/// Delta's `timestamp`: microseconds, adjusted to UTC.
std::shared_ptr<arrow::DataType> TimestampType();
std::shared_ptr<arrow::DataType> StringListType();
std::shared_ptr<arrow::DataType> StringMapType();

/// Builds a result a row at a time.
class ResultBuilder {
 public:
  explicit ResultBuilder(const arrow::FieldVector& fields);
  ~ResultBuilder();

  void Add(std::initializer_list<Cell> row);
  /// The rows added since the last call.
  Batch FinishBatch();
  Stream Finish();

 private:
  ArrowSchemaPtr schema_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> columns_;
  std::int64_t rows_ = 0;
};

/// A result of one row of longs, as most changes report.
Stream CountsResult(const std::vector<std::pair<std::string, std::int64_t>>& counts);

}  // namespace upriver
