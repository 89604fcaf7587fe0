#include "write/parsed_columns.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <simdjson.h>

#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/statistics.h"
#include "protocol/value.h"

namespace upriver {
namespace {

/// Builds a struct of structs and primitives from values that come in any order within a row.
class Node {
 public:
  explicit Node(const Field& field) : field_(&field), type_(ToArrow(field.type)) {
    for (const Field& child : field.type.fields) children_.emplace_back(child);
    const int width = type_->byte_width();
    builder_ = Unwrap(arrow::MakeBuilder(is_struct() ? arrow::boolean()
                                         : width > 0 ? arrow::fixed_size_binary(width)
                                                     : type_));
  }

  bool is_struct() const { return field_->type.kind == Type::kStruct; }
  const Type& type() const { return field_->type; }
  std::vector<Node>& children() { return children_; }
  Node* Find(std::string_view name) {
    // Keys mostly come in the schema's order.
    for (std::size_t tried = 0; tried < children_.size(); ++tried) {
      Node& child = children_[cursor_++ % children_.size()];
      if (child.field_->name == name) return &child;
    }
    return nullptr;
  }

  /// For a struct, any value marks it as present.
  void Set(std::int64_t row, const std::optional<Value>& value) {
    if (!value || builder_->length() > row) return;
    Check(builder_->AppendNulls(row - builder_->length()));
    if (const auto* text = std::get_if<std::string>(&*value)) {
      return Check(static_cast<arrow::BinaryBuilder&>(*builder_).Append(*text));
    }
    if (type_->byte_width() <= 0)
      return Check(static_cast<arrow::BooleanBuilder&>(*builder_).Append(*value != Value(Int128{0})));
    const auto append = [&](auto number) {
      // The low bytes of a little-endian integer are its narrower forms.
      Check(static_cast<arrow::FixedSizeBinaryBuilder&>(*builder_).Append(
          reinterpret_cast<const char*>(&number)));
    };
    if (!type().is_float()) return append(std::get<Int128>(*value));
    if (type().kind == Type::kFloat) return append(static_cast<float>(std::get<double>(*value)));
    append(std::get<double>(*value));
  }

  ArrayPtr Finish(std::int64_t rows) {
    Check(builder_->AppendNulls(rows - builder_->length()));
    const ArrayPtr array = Unwrap(builder_->Finish());
    if (!is_struct()) return Unwrap(array->View(type_));
    arrow::ArrayVector children;
    for (Node& child : children_) children.push_back(child.Finish(rows));
    return std::make_shared<arrow::StructArray>(type_, rows, children, array->null_bitmap());
  }

 private:
  const Field* field_;
  std::shared_ptr<arrow::DataType> type_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  std::vector<Node> children_;
  std::size_t cursor_ = 0;
};

/// Numbers go by their text, which a double would round.
void Fill(Node& node, std::int64_t row, simdjson::ondemand::value json) {
  using simdjson::ondemand::json_type;
  const json_type kind = json.type();
  if (node.is_struct() && kind == json_type::object) {
    node.Set(row, Int128{1});
    for (auto member : json.get_object()) {
      if (Node* child = node.Find(member.unescaped_key().value())) Fill(*child, row, member.value());
    }
  } else if (!node.is_struct() && kind == json_type::string) {
    const std::string_view text = json.get_string();
    // An instant that names no zone is in its writer's, which nobody knows.
    if (node.type().kind != Type::kTimestamp || NamesZone(text)) node.Set(row, ParseValue(text, node.type()));
  } else if (!node.is_struct() && (kind == json_type::number || kind == json_type::boolean)) {
    node.Set(row, ParseValue(Trim(json.raw_json_token()), node.type()));
  }
}

}  // namespace

ArrayPtr ParsedStatistics(const TableDefinition& table, const FileColumns& chunk) {
  const Field field{"stats_parsed", StatisticsType(table)};
  Node root(field);
  simdjson::ondemand::parser parser;
  std::string text;
  for (std::int64_t i = 0; i < std::ssize(chunk.rows); ++i) {
    text = chunk.stats(chunk.rows[i]);
    // Statistics without a row count are absent or damaged.
    if (!StoredRows(text)) continue;
    auto document = parser.iterate(text);
    Fill(root, i, document.get_value());
  }
  return root.Finish(std::ssize(chunk.rows));
}

Type ParsedPartitionType(const TableDefinition& table) {
  Type type{Type::kStruct};
  for (const Field& field : table.partition_fields())
    type.fields.push_back({table.PhysicalName(field), field.type});
  return type;
}

ArrayPtr ParsedPartitionValues(const TableDefinition& table, const FileColumns& chunk,
                               const Context& context) {
  const Field field{"partitionValues_parsed", ParsedPartitionType(table)};
  Node root(field);
  for (std::int64_t i = 0; i < std::ssize(chunk.rows); ++i) {
    root.Set(i, Int128{1});
    for (std::size_t column = 0; column < field.type.fields.size(); ++column) {
      const Field& partition = field.type.fields[column];
      root.children()[column].Set(
          i, ParsePartitionValue(chunk.partition_value(chunk.rows[i], partition.name), partition, context));
    }
  }
  return root.Finish(std::ssize(chunk.rows));
}

}  // namespace upriver
