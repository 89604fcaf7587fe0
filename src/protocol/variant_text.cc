#include "protocol/variant_text.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/variant_bytes.h"

namespace upriver {
namespace {

using variant::Damaged;
using variant::Slice;
using variant::Unsigned;

class VariantPrinter {
 public:
  VariantPrinter(std::string& out, std::string_view metadata, std::size_t value_bytes, const Zone& zone)
      : out_(out), metadata_(metadata), unspent_bytes_(value_bytes), zone_(zone) {}

  void Print(std::string_view value, int depth) {
    constexpr int kDeepest = 1000;
    if (depth > kDeepest) Damaged();
    const std::uint64_t first = Unsigned(value, 0, 1);
    const std::uint64_t header = first >> 2;
    Spend(1);
    if ((first & 3) == 0) return PrintPrimitive(header, value.substr(1));
    if ((first & 3) == 1) return AppendJsonString(out_, Text(value, 1, header));
    PrintMembers(variant::Members(value), depth);
  }

 private:
  /// Members that shared their bytes could make a value of a few hundred bytes print without end.
  void Spend(std::size_t bytes) {
    if (bytes > unspent_bytes_) Damaged();
    unspent_bytes_ -= bytes;
  }

  std::string_view Text(std::string_view bytes, std::size_t at, std::size_t size) {
    Spend(size);
    return Slice(bytes, at, size);
  }

  void PrintMembers(const variant::Members& members, int depth) {
    out_ += members.is_object() ? '{' : '[';
    for (std::uint64_t i = 0; i < members.size(); ++i) {
      if (i > 0) out_ += ',';
      if (members.is_object()) {
        AppendJsonString(out_, variant::Key(metadata_, members.KeyId(i)));
        out_ += ':';
      }
      Print(Slice(members.values(), members.Offset(i), members.values().size() - members.Offset(i)),
            depth + 1);
    }
    out_ += members.is_object() ? '}' : ']';
  }

  /// Prints `size` little-endian bytes as a column of `type` would be, widening a signed integer to fit.
  void PrintAs(std::shared_ptr<arrow::DataType> type, std::string_view bytes, std::size_t size) {
    std::string cell(Slice(bytes, 0, size));
    cell.resize(16, (cell.back() & 0x80) != 0 ? '\xff' : '\0');
    const auto data = arrow::ArrayData::Make(std::move(type), 1, {nullptr, arrow::Buffer::FromString(cell)});
    AppendJson(out_, *arrow::MakeArray(data), 0, zone_);
  }

  void PrintPrimitive(std::uint64_t type, std::string_view bytes) {
    switch (type) {
      case 0:
      case 1:
      case 2:
        out_ += type == 0 ? "null" : (type == 1 ? "true" : "false");
        return;
      case 3:
      case 4:
      case 5:
      case 6:
        return PrintAs(arrow::int64(), bytes, 1U << (type - 3));
      case 7:
        return PrintAs(arrow::float64(), bytes, 8);
      case 8:
      case 9:
      case 10: {
        const auto scale = static_cast<int>(Unsigned(bytes, 0, 1));
        return PrintAs(arrow::decimal128(38, scale), bytes.substr(1), 4U << (type - 8));
      }
      case 11:
        return PrintAs(arrow::date32(), bytes, 4);
      case 12:
      case 13:
        return PrintAs(arrow::timestamp(arrow::TimeUnit::MICRO, type == 12 ? "UTC" : ""), bytes, 8);
      case 14:
        return PrintAs(arrow::float32(), bytes, 4);
      case 15:
        return AppendJsonString(out_, arrow::util::base64_encode(Text(bytes, 4, Unsigned(bytes, 0, 4))));
      case 16:
        return AppendJsonString(out_, Text(bytes, 4, Unsigned(bytes, 0, 4)));
      case 17:
        return PrintAs(arrow::time64(arrow::TimeUnit::MICRO), bytes, 8);
      case 18:
      case 19:
        return PrintAs(arrow::timestamp(arrow::TimeUnit::NANO, type == 18 ? "UTC" : ""), bytes, 8);
      case 20:
        return AppendJsonString(out_, FormatUuid(Slice(bytes, 0, 16)));
      default:
        Damaged();
    }
  }

  std::string& out_;
  std::string_view metadata_;
  std::size_t unspent_bytes_;
  const Zone& zone_;
};

bool HoldsVariant(const arrow::Field& field) {
  return IsVariant(field) ||
         std::ranges::any_of(field.type()->fields(), [](const auto& child) { return HoldsVariant(*child); });
}

std::string_view Part(const arrow::Array& variants, const std::string& name, std::int64_t row) {
  const auto part = static_cast<const arrow::StructArray&>(variants).GetFieldByName(name);
  if (!part || part->type_id() != arrow::Type::BINARY) Damaged();
  return static_cast<const arrow::BinaryArray&>(*part).GetView(row);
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
  if (IsVariant(field)) {
    const std::string_view value = Part(array, "value", row);
    return VariantPrinter(out, Part(array, "metadata", row), value.size(), zone).Print(value, 0);
  }
  if (const auto* members = dynamic_cast<const arrow::StructArray*>(&array)) {
    return AppendMembers(out, field, *members, row, zone);
  }
  if (const auto* list = dynamic_cast<const arrow::ListArray*>(&array)) {
    return AppendItems(out, field, *list, row, zone);
  }
  AppendJson(out, array, row, zone);
}

}  // namespace upriver
