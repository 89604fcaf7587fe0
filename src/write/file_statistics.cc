#include "write/file_statistics.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/status.h"
#include "base/text.h"
#include "protocol/features.h"
#include "protocol/json_object.h"

namespace upriver {
namespace {

using Column = FileStatistics::Column;

/// Chooses the first so many leaves, or those that the table names.
class Selection {
 public:
  explicit Selection(const TableDefinition& table) : table_(table) {
    constexpr std::int64_t kDefaultCount = 32;
    left_ = NumberProperty(table.properties(), kIndexedColumnCount).value_or(kDefaultCount);
    std::string names = PropertyOr(table.properties(), kIndexedColumns, "");
    std::erase(names, '`');
    if (!names.empty()) {
      named_ = Split(names, ',');
      left_ = 0;
    }
    // Clustering columns must have statistics, whichever they are.
    if (left_ < 0 || Supports(table.protocol(), "clustering") || Supports(table.protocol(), "liquid"))
      left_ = INT64_MAX;
  }

  std::vector<Column> Choose(const Type& type, const std::string& prefix, bool is_named) {
    std::vector<Column> columns;
    int index = 0;
    for (const Field& field : type.fields) {
      if (prefix.empty() && table_.IsPartition(field)) continue;
      const std::string path = prefix + field.name;
      const bool named = is_named || std::ranges::any_of(named_, [&](const std::string& name) {
                           return EqualsIgnoreCase(Trim(name), path);
                         });
      Column column{index++, table_.PhysicalName(field), field.type};
      if (CountsOnlyNulls(field.type)) column.type = {Type::kBinary};
      if (field.type.has_columns()) {
        column.children = Choose(field.type, path + ".", named);
        if (!column.children.empty()) columns.push_back(std::move(column));
      } else if ((left_-- > 0 || named) && field.type.kind != Type::kVoid) {
        columns.push_back(std::move(column));
      }
    }
    return columns;
  }

 private:
  const TableDefinition& table_;
  std::int64_t left_;
  std::vector<std::string> named_;
};

/// `Stored` is how `Value` holds what `at` gives.
template <typename Stored, typename At>
void Widen(Column& column, const arrow::Array& array, const At& at) {
  arrow::internal::VisitSetBitRunsVoid(array.null_bitmap_data(), array.offset(), array.length(),
                                       [&](std::int64_t start, std::int64_t length) {
                                         if (length == 0) return;
                                         auto least = at(start);
                                         auto most = least;
                                         bool has_nan = false;
                                         for (std::int64_t row = start; row < start + length; ++row) {
                                           const auto value = at(row);
                                           if constexpr (std::is_same_v<Stored, double>)
                                             has_nan |= std::isnan(value);
                                           least = std::min(least, value);
                                           most = std::max(most, value);
                                         }
                                         column.has_nan |= has_nan;
                                         if (!column.min || least < std::get<Stored>(*column.min))
                                           column.min = Stored(least);
                                         if (!column.max || std::get<Stored>(*column.max) < most)
                                           column.max = Stored(most);
                                       });
}

template <typename T, typename Stored = Int128>
void WidenFixed(Column& column, const arrow::Array& array) {
  const auto* bytes = array.data()->GetValues<char>(1, array.offset() * std::int64_t{sizeof(T)});
  Widen<Stored>(column, array, [bytes](std::int64_t row) {
    T value;
    std::memcpy(&value, bytes + row * sizeof(T), sizeof(T));
    return value;
  });
}

void Gather(Column& column, const arrow::Array& array) {
  column.nulls += array.null_count();
  switch (column.type.kind) {
    case Type::kByte:
      return WidenFixed<std::int8_t>(column, array);
    case Type::kShort:
      return WidenFixed<std::int16_t>(column, array);
    case Type::kInteger:
    case Type::kDate:
      return WidenFixed<std::int32_t>(column, array);
    case Type::kLong:
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return WidenFixed<std::int64_t>(column, array);
    case Type::kDecimal:
      return WidenFixed<Int128>(column, array);
    case Type::kFloat:
      return WidenFixed<float, double>(column, array);
    case Type::kDouble:
      return WidenFixed<double, double>(column, array);
    case Type::kString:
      return Widen<std::string>(column, array,
                                [&strings = static_cast<const arrow::StringArray&>(array)](std::int64_t row) {
                                  return strings.GetView(row);
                                });
    default:
      for (Column& child : column.children) {
        Gather(child, *Unwrap(static_cast<const arrow::StructArray&>(array).GetFlattenedField(child.index)));
      }
  }
}

/// Cuts a long string to a bound that still holds.
std::optional<std::string> CutBound(const std::string& text, bool is_max) {
  constexpr int kCharacters = 32;
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return std::nullopt;
  int characters = 0;
  for (std::size_t at = 0; at < text.size() && characters <= 2 * kCharacters; ++at) {
    if ((text[at] & 0xC0) == 0x80 || characters++ < kCharacters) continue;
    if (!is_max) return text.substr(0, at);
    for (const std::string_view higher : {"\x7f", "\U0010FFFF"}) {
      if (text.compare(at, higher.size(), higher) < 0) return text.substr(0, at) + std::string(higher);
    }
  }
  return characters > 2 * kCharacters ? std::nullopt : std::optional(text);
}

std::optional<std::string> BoundJson(const Column& column, bool is_max) {
  if (column.inherited) {
    const std::string& json = is_max ? column.inherited->max : column.inherited->min;
    return json.empty() ? std::nullopt : std::optional(json);
  }
  std::optional<Value> bound = is_max ? column.max : column.min;
  if (!bound || column.has_nan) return std::nullopt;
  const Type::Kind kind = column.type.kind;
  if (kind == Type::kString) {
    const auto cut = CutBound(std::get<std::string>(*bound), is_max);
    return cut ? std::optional(JsonString(*cut)) : std::nullopt;
  }
  if (column.type.is_float() && std::isinf(std::get<double>(*bound))) return std::nullopt;
  if (kind >= Type::kDate) {
    const auto number = static_cast<std::int64_t>(std::get<Int128>(*bound));
    const std::int64_t day = kind == Type::kDate ? number : FloorDivide(number, kMicrosPerDay);
    // Engines disagree on how to spell other years.
    if (day < DaysFromCivil(1, 1, 1) || day > DaysFromCivil(9999, 12, 31)) return std::nullopt;
    if (kind != Type::kDate) bound = Int128{FloorDivide(number, 1000) * 1000};
  }
  std::string json;
  AppendJson(json, *Repeat(bound, column.type, 1), 0, Zone());
  return json;
}

template <typename Leaf>
JsonObject Section(const std::vector<Column>& columns, const Leaf& leaf) {
  JsonObject json;
  for (const Column& column : columns) {
    if (column.children.empty()) {
      if (const std::optional<std::string> text = leaf(column)) json.Raw(column.name, *text);
    } else if (const JsonObject inner = Section(column.children, leaf); !inner.empty()) {
      json.Add(column.name, inner);
    }
  }
  return json;
}

}  // namespace

FileStatistics::FileStatistics(const TableDefinition& table)
    : columns_(Selection(table).Choose(table.schema(), "", false)),
      says_tightness_(Supports(table.protocol(), "deletionVectors")) {}

void FileStatistics::Inherit(std::string_view stats, std::int64_t rows, const std::vector<bool>& unchanged) {
  if (StoredRows(stats) != rows) return;
  const auto recorded = RecordedColumns(stats);
  for (Column& column : columns_) {
    const Type& type = column.type;
    // Some writers leave NaN out of a maximum, round decimals, or count the NULLs inside a nested value.
    const bool is_trusted = !type.is_float() && type.kind != Type::kDecimal && !type.is_nested();
    const auto found = recorded.find(column.name);
    if (!unchanged[column.index] || !is_trusted || found == recorded.end()) continue;
    RecordedStatistics old = found->second;
    if (type.kind == Type::kBoolean || type.kind == Type::kBinary || type.kind == Type::kVariant) {
      old = {.nulls = old.nulls};
    } else if (old.nulls < rows && (old.min.empty() || old.max.empty())) {
      continue;
    }
    column.nulls = old.nulls;
    column.inherited = std::move(old);
  }
}

std::vector<int> FileStatistics::MeasuredColumns() const {
  std::vector<int> measured;
  for (const Column& column : columns_) {
    if (!column.inherited) measured.push_back(column.index);
  }
  return measured;
}

void FileStatistics::Add(const Batch& batch) {
  rows_ += batch->num_rows();
  for (Column& column : columns_) {
    if (!column.inherited) Gather(column, *batch->column(column.index));
  }
}

std::string FileStatistics::Json() const {
  JsonObject json;
  json.Add("numRecords", rows_)
      .Add("minValues", Section(columns_, [](const Column& column) { return BoundJson(column, false); }))
      .Add("maxValues", Section(columns_, [](const Column& column) { return BoundJson(column, true); }))
      .Add("nullCount", Section(columns_, [](const Column& column) { return std::to_string(column.nulls); }));
  if (says_tightness_) json.Add("tightBounds", true);
  return json.str();
}

}  // namespace upriver
