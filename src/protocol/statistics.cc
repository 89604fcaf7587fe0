#include "protocol/statistics.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "base/time.h"
#include "protocol/carried_types.h"
#include "protocol/json_object.h"
#include "protocol/loose_json.h"

namespace upriver {
namespace {

using simdjson::dom::element;
using Result = simdjson::simdjson_result<element>;

/// Valid until this thread's next call. Statistics that do not parse count as absent.
Result Parse(std::string_view stats) {
  thread_local simdjson::dom::parser parser;
  const Result json = parser.parse(stats.empty() ? "" : stats.data(), stats.size());
  return json.error() == simdjson::SUCCESS || stats.empty() ? json : parser.parse(ToStrictJson(stats));
}

std::optional<std::int64_t> Count(Result json) {
  std::int64_t count = 0;
  return json.get(count) == simdjson::SUCCESS && count >= 0 ? std::optional(count) : std::nullopt;
}

Result At(Result json, std::string_view section, const std::vector<std::string>& path) {
  json = json[section];
  for (const std::string& name : path) json = json[name];
  return json;
}

/// How far a timestamp may lie beyond the bound that this text gives for it.
std::int64_t SlackMicros(std::string_view text, const Type& type, Int128 micros) {
  constexpr std::int64_t kWholeMilliseconds = 999;
  if (type.kind == Type::kTimestampNtz) return kWholeMilliseconds;
  // Text without a zone is in that of its writer.
  if (!NamesZone(text)) return kMicrosPerDay;
  // Until 1972 some zones' offsets had seconds, which Delta 3 left out.
  const bool is_old = micros < Int128{DaysFromCivil(1973, 1, 1)} * kMicrosPerDay;
  return is_old ? 60 * kMicrosPerSecond : kWholeMilliseconds;
}

/// A bound that is safe whatever its writer rounded or cut. `outward` is -1 for a minimum and 1 for a
/// maximum.
std::optional<Value> ReadBound(Result json, const Field& field, int outward) {
  const Type& type = field.type;
  if (IsCarried(type)) return std::nullopt;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text;
  if (type.is_integer())
    return json.get(integer) == simdjson::SUCCESS ? std::optional<Value>(Int128{integer}) : std::nullopt;
  if (type.is_numeric()) {
    if (json.get(real) != simdjson::SUCCESS) return std::nullopt;
    if (type.kind == Type::kDecimal) {
      // Writers and our parser take decimals through doubles.
      const double unscaled = real * std::pow(10.0, type.scale);
      const double bound = unscaled + outward * (std::abs(unscaled) * 1e-14);
      if (!(std::abs(bound) < 1e38)) return std::nullopt;
      return static_cast<Int128>(outward < 0 ? std::ceil(bound) : std::floor(bound));
    }
    // A float is written in its shortest digits, also in files from before a column was widened to double.
    const bool was_float = type.kind == Type::kFloat || field.metadata.contains(kTypeChangesKey);
    return was_float ? real + outward * (std::abs(real) * 2e-7 + 1e-44) : real;
  }
  if (json.get(text) != simdjson::SUCCESS || type.kind == Type::kBinary) return std::nullopt;
  if (type.kind == Type::kString) {
    // Some writers cut a long maximum without rounding it up.
    constexpr std::size_t kCutLength = 32;
    if (outward > 0 && text.size() >= kCutLength) return std::string(text.substr(0, kCutLength)) + '\xff';
    return std::string(text);
  }
  auto value = ParseValue(text, type);
  const bool is_time = type.kind == Type::kTimestamp || type.kind == Type::kTimestampNtz;
  if (value && is_time)
    std::get<Int128>(*value) += Int128{outward} * SlackMicros(text, type, std::get<Int128>(*value));
  return value;
}

/// With loose bounds, a null count says "all" by equalling the stored rows, and otherwise only "none" or
/// "some".
std::string LoosenNullCounts(element json, std::int64_t live_rows, std::int64_t stored_rows) {
  if (!json.is_object())
    return Count(element(json)) == live_rows && live_rows > 0 ? std::to_string(stored_rows)
                                                              : simdjson::minify(json);
  JsonObject out;
  for (const auto [key, value] : simdjson::dom::object(json))
    out.Raw(key, LoosenNullCounts(value, live_rows, stored_rows));
  return out.str();
}

/// The members but those named, with their text untouched: a parse and print would round long decimals.
JsonObject CopyExcept(std::string_view stats, std::initializer_list<std::string_view> dropped) {
  JsonObject out;
  if (!Parse(stats).is_object()) return out;
  simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(stats);
  auto document = parser.iterate(padded);
  for (auto member : document.get_object()) {
    const std::string_view key = member.unescaped_key();
    if (std::ranges::find(dropped, key) == dropped.end()) out.Raw(key, member.value().raw_json().value());
  }
  return out;
}

enum class Section { kBounds, kNullCounts };

Type SectionType(const Type& type, const TableDefinition& table, Section section, bool top) {
  Type out{Type::kStruct};
  for (const Field& field : type.fields) {
    if (top && table.IsPartition(field)) continue;
    const Type::Kind kind = CountsOnlyNulls(field.type) ? Type::kBinary : field.type.kind;
    Type inner = section == Section::kNullCounts ? Type{Type::kLong} : field.type;
    if (kind == Type::kStruct) inner = SectionType(field.type, table, section, false);
    const bool ordered =
        kind != Type::kVoid && kind != Type::kBoolean && kind != Type::kBinary && kind < Type::kVariant;
    const bool kept =
        kind == Type::kStruct ? !inner.fields.empty() : ordered || section == Section::kNullCounts;
    if (kept) out.fields.push_back({table.PhysicalName(field), std::move(inner)});
  }
  return out;
}

}  // namespace

bool CountsOnlyNulls(const Type& type) { return type.is_user_defined() || IsCarried(type); }

std::optional<std::int64_t> StoredRows(std::string_view stats) { return Count(Parse(stats)["numRecords"]); }

std::string WithStoredRows(std::string_view stats, std::int64_t stored_rows) {
  return CopyExcept(stats, {"numRecords"}).Add("numRecords", stored_rows).str();
}

std::string LoosenStatistics(std::string_view stats, std::int64_t stored_rows, std::int64_t hidden_rows) {
  JsonObject out = CopyExcept(stats, {"numRecords", "nullCount", "tightBounds"});
  const Result json = Parse(stats);
  bool tight = true;
  if (json["tightBounds"].get(tight) != simdjson::SUCCESS) tight = true;
  if (element counts; json["nullCount"].get(counts) == simdjson::SUCCESS) {
    out.Raw("nullCount",
            LoosenNullCounts(counts, tight ? stored_rows - hidden_rows : stored_rows, stored_rows));
  }
  return out.Add("numRecords", stored_rows).Add("tightBounds", false).str();
}

std::unordered_map<std::string, RecordedStatistics> RecordedColumns(std::string_view stats) {
  const Result json = Parse(stats);
  std::unordered_map<std::string, RecordedStatistics> columns;
  if (bool tight = true; json["tightBounds"].get(tight) == simdjson::SUCCESS && !tight) return columns;
  simdjson::dom::object section;
  if (json["nullCount"].get(section) != simdjson::SUCCESS) return columns;
  for (const auto [name, count] : section) {
    if (const auto nulls = Count(element(count))) columns[std::string(name)].nulls = *nulls;
  }
  for (const auto& [key, bound] :
       {std::pair("minValues", &RecordedStatistics::min), {"maxValues", &RecordedStatistics::max}}) {
    if (json[key].get(section) != simdjson::SUCCESS) continue;
    for (const auto [name, value] : section) {
      const auto column = columns.find(std::string(name));
      if (column != columns.end() && !value.is_null()) column->second.*bound = simdjson::minify(value);
    }
  }
  return columns;
}

bool NamesZone(std::string_view bound) {
  return bound.find_first_of("Z+-", bound.find(':')) != std::string_view::npos;
}

Type StatisticsType(const TableDefinition& table) {
  Type type = Type::Struct({{"numRecords", {Type::kLong}}});
  const Type bounds = SectionType(table.schema(), table, Section::kBounds, true);
  const Type null_counts = SectionType(table.schema(), table, Section::kNullCounts, true);
  if (!bounds.fields.empty())
    type.fields.insert(type.fields.end(), {{"minValues", bounds}, {"maxValues", bounds}});
  if (!null_counts.fields.empty()) type.fields.push_back({"nullCount", null_counts});
  type.fields.push_back({"tightBounds", {Type::kBoolean}});
  return type;
}

std::vector<ColumnStatistics> ReadColumnStatistics(std::string_view stats,
                                                   const std::vector<StatisticsColumn>& columns) {
  const Result json = Parse(stats);
  std::vector<ColumnStatistics> read;
  for (const auto& [path, field] : columns) {
    read.push_back({ReadBound(At(json, "minValues", path), field, -1),
                    ReadBound(At(json, "maxValues", path), field, 1), Count(At(json, "nullCount", path))});
  }
  return read;
}

FileFilter::FileFilter(const TableDefinition& table, Predicate predicate, const Context& context)
    : context_(&context), predicate_(std::move(predicate)) {
  for (auto& logical : predicate_.Columns()) {
    const auto fields = FindStructPath(table.schema(), logical);
    if (fields.empty() || fields.back()->type.kind >= Type::kVariant) continue;
    // The protocol allows no skipping by an interval, not even by a partition's.
    if (IsCarriedInterval(fields.back()->type)) continue;
    Column column{
        std::move(logical), {}, *fields.back(), fields.size() == 1 && table.IsPartition(*fields[0])};
    for (const Field* field : fields) column.physical.push_back(table.PhysicalName(*field));
    columns_.push_back(std::move(column));
  }
}

bool FileFilter::needs_statistics() const { return !std::ranges::all_of(columns_, &Column::is_partition); }

bool FileFilter::MayMatch(std::string_view stats, const PartitionLookup& partition_value) const {
  std::optional<Result> json;
  return predicate_.MayMatch([&](const std::vector<std::string>& logical) -> Bounds {
    const auto column = std::ranges::find(columns_, logical, &Column::logical);
    if (column == columns_.end()) return {};
    if (column->is_partition) {
      return Bounds::Exactly(
          ParsePartitionValue(partition_value(column->physical[0]), column->field, *context_));
    }
    if (!json) json = Parse(stats);
    const auto nulls = Count(At(*json, "nullCount", column->physical));
    return {.min = ReadBound(At(*json, "minValues", column->physical), column->field, -1),
            .max = ReadBound(At(*json, "maxValues", column->physical), column->field, 1),
            .may_have_null = nulls != 0,
            .may_have_value = !nulls || nulls != Count((*json)["numRecords"]),
            .may_have_nan = column->field.type.is_float()};
  });
}

bool FileFilter::MayMatch(const DataFile& file) const {
  return MayMatch(file.stats, [&](std::string_view name) { return FindValue(file.partition_values, name); });
}

}  // namespace upriver
