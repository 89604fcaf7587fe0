#include "write/partitioning.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>

#include <cmath>
#include <unordered_map>

#include "base/text.h"

namespace upriver {
namespace {

/// Bytes that tell a column's values apart, far cheaper than their text.
void AppendIdentity(std::string& key, const arrow::Array& array, std::int64_t row) {
  key += array.IsNull(row) ? 'n' : 'v';
  if (array.IsNull(row)) return;
  if (array.type_id() == arrow::Type::BOOL) {
    key += static_cast<const arrow::BooleanArray&>(array).Value(row) ? 't' : 'f';
  } else if (const int width = array.type()->byte_width(); width > 0) {
    key.append(array.data()->GetValues<char>(1, (array.offset() + row) * width), width);
  } else {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(array).GetView(row);
    key += std::to_string(bytes.size()) + ':';
    key += bytes;
  }
}

std::string HiveEscape(std::string_view text) {
  std::string out;
  for (const unsigned char c : text) {
    const bool special =
        c < ' ' || c == 0x7f || std::string_view("\"#%'*/:=?\\{[]^").find(c) != std::string_view::npos;
    out += special ? Format("%{:02X}", c) : std::string(1, c);
  }
  return out;
}

}  // namespace

std::map<StringPairs, std::vector<std::int64_t>> SplitByPartition(const TableDefinition& table,
                                                                  const Batch& batch) {
  const std::vector<Field>& fields = table.partition_fields();
  arrow::ArrayVector columns;
  for (const Field& field : fields) {
    columns.push_back(batch->column(table.schema().Find(field.name) - table.schema().fields.data()));
  }
  std::map<StringPairs, std::vector<std::int64_t>> partitions;
  std::unordered_map<std::string, std::vector<std::int64_t>*> known;
  std::string key;
  for (std::int64_t row = 0; row < batch->num_rows(); ++row, key.clear()) {
    for (const ArrayPtr& column : columns) AppendIdentity(key, *column, row);
    auto& rows = known[key];
    if (rows == nullptr) {
      StringPairs values;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        values.emplace_back(table.PhysicalName(fields[i]), PartitionValueText(*columns[i], row, fields[i]));
      }
      rows = &partitions[values];
    }
    rows->push_back(row);
  }
  return partitions;
}

bool HasEmptyPartitionValue(const TableDefinition& table, const Batch& batch) {
  for (const Field& field : table.partition_fields()) {
    const auto strings = std::dynamic_pointer_cast<arrow::BinaryArray>(batch->GetColumnByName(field.name));
    for (std::int64_t row = 0; strings && row < strings->length(); ++row) {
      if (strings->value_length(row) == 0 && strings->IsValid(row)) return true;
    }
  }
  return false;
}

std::string PartitionFolder(const TableDefinition& table, const StringPairs& values) {
  // Readers take the values from the log, so files do without a folder where its name would mean nothing or
  // be too long for a disk.
  constexpr std::size_t kLongestName = 255;
  if (table.mapping() != ColumnMapping::kNone) return "";
  std::string folder;
  for (const auto& [name, value] : values) {
    const std::string part =
        HiveEscape(name) + '=' + (value && !value->empty() ? HiveEscape(*value) : kHiveNull);
    if (part.size() > kLongestName) break;
    folder += part + '/';
  }
  return folder;
}

PartitionKey PartitionOf(const TableDefinition& table, const DataFile& file, const Context& context) {
  PartitionKey key;
  for (const Field& field : table.partition_fields()) {
    auto value =
        ParsePartitionValue(FindValue(file.partition_values, table.PhysicalName(field)), field, context);
    // As a double it would equal nothing, not even itself.
    if (value && field.type.is_float() && std::isnan(std::get<double>(*value))) value = "NaN";
    key.push_back(std::move(value));
  }
  return key;
}

PartitionSpellings::PartitionSpellings(const TableDefinition& table, const DataFile& file,
                                       const Context& context) {
  StringPairs ours;
  StringPairs theirs;
  for (const Field& field : table.partition_fields()) {
    const std::string name = table.PhysicalName(field);
    const auto text = FindValue(file.partition_values, name);
    const ArrayPtr value = Repeat(ParsePartitionValue(text, field, context), field.type, 1);
    ours.emplace_back(name, PartitionValueText(*value, 0, field));
    theirs.emplace_back(name, text);
    of_values_[ours.back()] = text;
  }
  of_partitions_[ours] = theirs;
}

bool PartitionSpellings::Contradicts(const PartitionSpellings& other) const {
  return std::ranges::any_of(other.of_partitions_, [&](const auto& theirs) {
    const auto ours = of_partitions_.find(theirs.first);
    return ours != of_partitions_.end() && ours->second != theirs.second;
  });
}

void PartitionSpellings::Add(const PartitionSpellings& other) {
  for (const auto& [values, texts] : other.of_partitions_) of_partitions_[values] = texts;
  for (const auto& [value, text] : other.of_values_) of_values_[value] = text;
}

StringPairs PartitionSpellings::Respell(StringPairs values) const {
  if (const auto known = of_partitions_.find(values); known != of_partitions_.end()) return known->second;
  for (auto& value : values) {
    if (const auto known = of_values_.find(value); known != of_values_.end()) value.second = known->second;
  }
  return values;
}

}  // namespace upriver
