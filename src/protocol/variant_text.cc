#include "protocol/variant_text.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/column_path.h"

namespace upriver {
namespace {

using variant::Damaged;
using variant::View;

/// Prints little-endian bytes as a column of `type` would be, widening a signed integer to fit.
void PrintAs(std::string& out, std::shared_ptr<arrow::DataType> type, std::string_view bytes,
             const Zone& zone) {
  std::string cell(bytes);
  cell.resize(16, (cell.back() & 0x80) != 0 ? '\xff' : '\0');
  const auto data = arrow::ArrayData::Make(std::move(type), 1, {nullptr, arrow::Buffer::FromString(cell)});
  AppendJson(out, *arrow::MakeArray(data), 0, zone);
}

/// The type of a column that holds the payload of a value of this kind.
std::shared_ptr<arrow::DataType> ColumnTypeOf(variant::Kind kind) {
  using enum variant::Kind;
  switch (kind) {
    case kDouble:
      return arrow::float64();
    case kFloat:
      return arrow::float32();
    case kDate:
      return arrow::date32();
    case kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case kTimestamp:
    case kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO, kind == kTimestamp ? "UTC" : "");
    case kTimestampNanos:
    case kTimestampNtzNanos:
      return arrow::timestamp(arrow::TimeUnit::NANO, kind == kTimestampNanos ? "UTC" : "");
    default:
      return arrow::int64();
  }
}

void PrintVariant(std::string& out, const View& value, const Zone& zone) {
  using enum variant::Kind;
  const std::string_view bytes = value.payload();
  switch (value.kind()) {
    case kNull:
      out += "null";
      return;
    case kTrue:
    case kFalse:
      out += value.kind() == kTrue ? "true" : "false";
      return;
    case kDecimal4:
    case kDecimal8:
    case kDecimal16:
      return PrintAs(out, arrow::decimal128(38, static_cast<unsigned char>(bytes[0])), bytes.substr(1), zone);
    case kBinary:
      return AppendJsonString(out, arrow::util::base64_encode(bytes));
    case kString:
      return AppendJsonString(out, bytes);
    case kUuid:
      return AppendJsonString(out, FormatUuid(bytes));
    case kObject:
    case kArray:
      return AppendVariantMembers(out, value, AppendJsonString,
                                  [&](const View& member) { PrintVariant(out, member, zone); });
    default:
      return PrintAs(out, ColumnTypeOf(value.kind()), bytes, zone);
  }
}

/// The next step of a path, as SQL spells it after a colon.
std::string StepTo(std::string_view name, bool is_first) {
  const std::string text(name);
  if (SparkName(text) == text) return is_first ? text : "." + text;
  return Format("['{}']", text);
}

void CollectChanges(const std::string& path, const std::optional<View>& before,
                    const std::optional<View>& after, const Zone& zone, std::vector<VariantChange>& changes) {
  if (!before || !after || !before->has_members() || before->kind() != after->kind()) {
    VariantChange change;
    if (before) PrintVariant(change.before.emplace(), *before, zone);
    if (after) PrintVariant(change.after.emplace(), *after, zone);
    if (change.before == change.after) return;
    change.path = path;
    changes.push_back(std::move(change));
  } else if (before->kind() == variant::Kind::kArray) {
    for (std::uint64_t i = 0; i < std::max(before->size(), after->size()); ++i) {
      const auto element = [i](const View& array) {
        return i < array.size() ? std::optional(array.At(i)) : std::nullopt;
      };
      CollectChanges(Format("{}[{}]", path, i), element(*before), element(*after), zone, changes);
    }
  } else {
    std::map<std::string_view, std::pair<std::optional<View>, std::optional<View>>> members;
    for (std::uint64_t i = 0; i < before->size(); ++i) members[before->Name(i)].first = before->At(i);
    for (std::uint64_t i = 0; i < after->size(); ++i) members[after->Name(i)].second = after->At(i);
    for (const auto& [name, sides] : members)
      CollectChanges(path + StepTo(name, path.empty()), sides.first, sides.second, zone, changes);
  }
}

bool HoldsVariant(const arrow::Field& field) {
  return IsVariant(field) ||
         std::ranges::any_of(field.type()->fields(), [](const auto& child) { return HoldsVariant(*child); });
}

std::string_view Part(const arrow::Array& variants, const std::string& name, std::int64_t row) {
  const auto part = static_cast<const arrow::StructArray&>(variants).GetFieldByName(name);
  if (!part || part->type_id() != arrow::Type::BINARY) Damaged();
  return static_cast<const arrow::BinaryArray&>(*part).GetView(row);
}

View WholeVariant(const arrow::Array& variants, std::int64_t row) {
  const View value(Part(variants, "metadata", row), Part(variants, "value", row));
  value.CheckWhole();
  return value;
}

void AppendMembers(std::string& out, const arrow::Field& field, const arrow::StructArray& array,
                   std::int64_t row, const Zone& zone) {
  out += '{';
  for (int i = 0; i < array.num_fields(); ++i) {
    const arrow::Field& member = *field.type()->field(i);
    out += Format("{}{}:", i > 0 ? "," : "", JsonString(member.name()));
    AppendFieldJson(out, member, *array.field(i), row, zone);
  }
  out += '}';
}

/// A list, or a map, which is a list of keys and values.
void AppendItems(std::string& out, const arrow::Field& field, const arrow::ListArray& list, std::int64_t row,
                 const Zone& zone) {
  const arrow::Field& item = *field.type()->field(0);
  const auto* map = dynamic_cast<const arrow::MapArray*>(&list);
  out += map != nullptr ? '{' : '[';
  for (std::int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
    if (i > list.value_offset(row)) out += ',';
    if (map != nullptr) out += JsonString(ValueText(*map->keys(), i, zone)) + ":";
    map != nullptr ? AppendFieldJson(out, *item.type()->field(1), *map->items(), i, zone)
                   : AppendFieldJson(out, item, *list.values(), i, zone);
  }
  out += map != nullptr ? '}' : ']';
}

}  // namespace

bool IsVariant(const arrow::Field& field) {
  if (field.type()->id() != arrow::Type::STRUCT || !field.metadata()) return false;
  const int at = field.metadata()->FindKey("delta.type");
  return at >= 0 && field.metadata()->value(at) == "variant";
}

void AppendFieldText(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone) {
  if (field.type()->num_fields() == 0) return AppendText(out, array, row, zone);
  AppendFieldJson(out, field, array, row, zone);
}

void AppendFieldJson(std::string& out, const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                     const Zone& zone) {
  if (!HoldsVariant(field) || array.IsNull(row)) return AppendJson(out, array, row, zone);
  if (IsVariant(field)) return PrintVariant(out, WholeVariant(array, row), zone);
  if (const auto* members = dynamic_cast<const arrow::StructArray*>(&array)) {
    return AppendMembers(out, field, *members, row, zone);
  }
  if (const auto* list = dynamic_cast<const arrow::ListArray*>(&array)) {
    return AppendItems(out, field, *list, row, zone);
  }
  AppendJson(out, array, row, zone);
}

void AppendVariantMembers(std::string& out, const variant::View& value,
                          void (*append_name)(std::string&, std::string_view),
                          const std::function<void(const variant::View&)>& append_member) {
  const bool is_object = value.kind() == variant::Kind::kObject;
  out += is_object ? '{' : '[';
  for (std::uint64_t i = 0; i < value.size(); ++i) {
    if (i > 0) out += ',';
    if (is_object) {
      append_name(out, value.Name(i));
      out += ':';
    }
    append_member(value.At(i));
  }
  out += is_object ? '}' : ']';
}

std::vector<VariantChange> VariantChanges(const arrow::Array& before, std::int64_t before_row,
                                          const arrow::Array& after, std::int64_t after_row,
                                          const Zone& zone) {
  std::vector<VariantChange> changes;
  CollectChanges("", WholeVariant(before, before_row), WholeVariant(after, after_row), zone, changes);
  return changes;
}

}  // namespace upriver
