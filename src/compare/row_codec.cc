#include "compare/row_codec.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "compare/cell_format.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

using namespace cell_format;

const std::vector<Field>& PartsOf(const Type& type) {
  return type.kind == Type::kVariant ? VariantLayout().fields : type.fields;
}

const char* SkipCell(const char* in, const Type& type) {
  if (*in++ == kNull || VisitFixed(type.kind, [&](auto zero) { in += sizeof zero; })) return in;
  if (type.kind == Type::kString || type.kind == Type::kBinary) return in + std::strlen(in) + 1;
  const auto skip_parts = [&] {
    for (const Field& part : PartsOf(type)) in = SkipCell(in, part.type);
  };
  if (type.kind == Type::kStruct || type.kind == Type::kVariant) return skip_parts(), in;
  while (*in != kEnd) {
    if (type.kind == Type::kMap) ++in;
    skip_parts();
  }
  return in + 1;
}

std::string TakeBytes(const char*& in) {
  const std::string_view escaped = in;
  in += escaped.size() + 1;
  if (escaped.find(kEscape) == std::string_view::npos) return std::string(escaped);
  std::string bytes;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    bytes += escaped[i] == kEscape ? static_cast<char>(escaped[++i] - 1) : escaped[i];
  }
  return bytes;
}

template <typename Builder, typename T = typename Builder::value_type>
void AppendFixed(arrow::ArrayBuilder& builder, const char*& in) {
  Check(static_cast<Builder&>(builder).Append(Get<T>(in)));
  in += sizeof(T);
}

void AppendCell(arrow::ArrayBuilder& builder, const char*& in, const Type& type) {
  if (*in++ == kNull) return Check(builder.AppendNull());
  switch (type.kind) {
    case Type::kBoolean:
      return Check(static_cast<arrow::BooleanBuilder&>(builder).Append(Get<std::int8_t>(in++) != 0));
    case Type::kByte:
      return AppendFixed<arrow::Int8Builder>(builder, in);
    case Type::kShort:
      return AppendFixed<arrow::Int16Builder>(builder, in);
    case Type::kInteger:
      return AppendFixed<arrow::Int32Builder>(builder, in);
    case Type::kLong:
      return AppendFixed<arrow::Int64Builder>(builder, in);
    case Type::kFloat:
      return AppendFixed<arrow::FloatBuilder>(builder, in);
    case Type::kDouble:
      return AppendFixed<arrow::DoubleBuilder>(builder, in);
    case Type::kDate:
      return AppendFixed<arrow::Date32Builder>(builder, in);
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return AppendFixed<arrow::TimestampBuilder>(builder, in);
    case Type::kDecimal: {
      const auto unscaled = Get<Int128>(std::exchange(in, in + sizeof(Int128)));
      return Check(static_cast<arrow::FixedSizeBinaryBuilder&>(builder).Append(
          reinterpret_cast<const char*>(&unscaled)));
    }
    case Type::kString:
    case Type::kBinary:
      return Check(static_cast<arrow::BinaryBuilder&>(builder).Append(TakeBytes(in)));
    case Type::kArray: {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Check(list.Append());
      while (*in != kEnd) AppendCell(*list.value_builder(), in, type.fields[0].type);
      break;
    }
    case Type::kMap: {
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      Check(map.Append());
      while (*in != kEnd) {
        AppendCell(*map.key_builder(), ++in, type.fields[0].type);
        AppendCell(*map.item_builder(), in, type.fields[1].type);
      }
      break;
    }
    default: {
      auto& record = static_cast<arrow::StructBuilder&>(builder);
      Check(record.Append());
      int index = 0;
      for (const Field& part : PartsOf(type)) AppendCell(*record.field_builder(index++), in, part.type);
      return;
    }
  }
  ++in;
}

std::unique_ptr<arrow::ArrayBuilder> BuilderFor(const Type& type) {
  return Unwrap(arrow::MakeBuilder(ToArrow(type)));
}

}  // namespace

RowCodec::RowCodec(Type schema, const std::vector<std::string>& key) {
  Layout layout{.schema = std::move(schema), .has_key = !key.empty()};
  const auto place = [&](const Field& field) {
    const auto index = static_cast<int>(&field - layout.schema.fields.data());
    if (layout.has_key && std::ranges::find(layout.order, index) != layout.order.end()) return;
    layout.order.push_back(index);
    layout.fields.push_back(field);
  };
  for (const std::string& name : key) place(layout.schema.Get(name));
  layout.key_columns = layout.has_key ? layout.order.size() : layout.schema.fields.size();
  for (const Field& field : layout.schema.fields) place(field);
  layout_ = std::make_shared<Layout>(std::move(layout));
}

std::vector<ArrayPtr> RowCodec::Decode(std::span<const std::string> rows) const {
  std::vector<const char*> cursors;
  for (const std::string& row : rows) cursors.push_back(row.data());
  std::vector<ArrayPtr> columns(fields().size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Type& type = fields()[i].type;
    const auto builder = BuilderFor(type);
    for (const char*& in : cursors) AppendCell(*builder, in, type);
    columns[layout_->order[i]] = Unwrap(builder->Finish());
  }
  return columns;
}

std::string_view RowCodec::Prefix(std::string_view bytes, std::size_t cells) const {
  const char* end = bytes.data();
  for (const Field& field : std::span(fields()).first(cells)) end = SkipCell(end, field.type);
  return {bytes.data(), end};
}

std::vector<std::string_view> RowCodec::Cells(std::string_view row) const {
  std::vector<std::string_view> cells;
  cells.reserve(fields().size());
  while (!row.empty()) {
    cells.emplace_back(row.data(), SkipCell(row.data(), fields()[cells.size()].type));
    row.remove_prefix(cells.back().size());
  }
  return cells;
}

std::string RowCodec::CellText(std::size_t index, std::string_view cell, const Zone& zone) const {
  constexpr std::size_t kLongest = 60;
  if (IsNull(cell)) return "NULL";
  const Type& type = fields()[index].type;
  const auto builder = BuilderFor(type);
  const char* in = cell.data();
  AppendCell(*builder, in, type);
  const std::string text = Abbreviate(ValueText(*Unwrap(builder->Finish()), 0, zone), kLongest);
  return type.kind == Type::kString ? JsonString(text) : text;
}

std::string RowCodec::KeyText(std::string_view row, const Zone& zone) const {
  std::vector<std::string> parts;
  for (const std::string_view cell : Cells(Key(row))) {
    parts.push_back(Format("{} = {}", fields()[parts.size()].name, CellText(parts.size(), cell, zone)));
  }
  return Join(parts);
}

std::string_view RowCodec::NullCell() { return {&kNull, 1}; }
bool RowCodec::IsNull(std::string_view cell) { return cell[0] == kNull; }

Value RowCodec::ValueOf(std::string_view cell, const Type& type) {
  const char* in = cell.data() + 1;
  Value value;
  const bool is_fixed = VisitFixed(type.kind, [&]<typename T>(T) {
    value = static_cast<std::conditional_t<std::floating_point<T>, double, Int128>>(Get<T>(in));
  });
  return is_fixed ? value : Value(TakeBytes(in));
}

std::string Abbreviate(std::string text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && (text[most_bytes] & 0xC0) == 0x80) --most_bytes;
  text.resize(most_bytes);
  return text + "…";
}

}  // namespace upriver
