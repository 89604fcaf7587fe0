#include "base/result_builder.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>

#include "base/status.h"
#include "base/time.h"

namespace upriver {
namespace {

/// Throws `std::bad_cast` on a cell that does not fit its column, which is a fault in the caller.
struct Appender {
  template <typename Builder>
  Builder& As() const {
    return dynamic_cast<Builder&>(column);
  }

  void operator()(std::monostate) const { Check(column.AppendNull()); }
  void operator()(bool flag) const { Check(As<arrow::BooleanBuilder>().Append(flag)); }
  void operator()(double number) const { Check(As<arrow::DoubleBuilder>().Append(number)); }
  void operator()(const std::string& text) const { Check(As<arrow::StringBuilder>().Append(text)); }

  void operator()(Time time) const {
    constexpr std::int64_t kLast = INT64_MAX / 1000;
    Check(As<arrow::TimestampBuilder>().Append(std::clamp(ToMillis(time), -kLast, kLast) * 1000));
  }

  void operator()(std::int64_t number) const {
    if (auto* wide = dynamic_cast<arrow::Int64Builder*>(&column)) return Check(wide->Append(number));
    Check(As<arrow::Int32Builder>().Append(static_cast<std::int32_t>(number)));
  }

  void operator()(const std::vector<std::string>& list) const {
    auto& builder = As<arrow::ListBuilder>();
    Check(builder.Append());
    for (const auto& text : list) Appender{*builder.value_builder()}(text);
  }

  void operator()(const Cell::Pairs& map) const {
    auto& builder = As<arrow::MapBuilder>();
    Check(builder.Append());
    for (const auto& [key, value] : map) {
      Appender{*builder.key_builder()}(key);
      value ? Appender{*builder.item_builder()}(*value) : Check(builder.item_builder()->AppendNull());
    }
  }

  void operator()(const std::vector<Cell>& fields) const {
    auto& builder = As<arrow::StructBuilder>();
    Check(builder.Append());
    for (int i = 0; i < builder.num_fields(); ++i)
      std::visit(Appender{*builder.field_builder(i)}, fields.at(i).value);
  }

  arrow::ArrayBuilder& column;
};

}  // namespace

std::shared_ptr<arrow::DataType> TimestampType() { return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"); }
std::shared_ptr<arrow::DataType> StringListType() { return arrow::list(arrow::utf8()); }
std::shared_ptr<arrow::DataType> StringMapType() { return arrow::map(arrow::utf8(), arrow::utf8()); }

ResultBuilder::ResultBuilder(const arrow::FieldVector& fields) : schema_(arrow::schema(fields)) {
  for (const auto& field : fields) columns_.push_back(Unwrap(arrow::MakeBuilder(field->type())));
}

ResultBuilder::~ResultBuilder() = default;

void ResultBuilder::Add(std::initializer_list<Cell> row) {
  if (row.size() != columns_.size())
    throw Error(ErrorCode::kInternal, "a result row does not fit its columns");
  for (std::size_t i = 0; i < row.size(); ++i) std::visit(Appender{*columns_[i]}, row.begin()[i].value);
  ++rows_;
}

Batch ResultBuilder::FinishBatch() {
  arrow::ArrayVector arrays;
  for (const auto& column : columns_) arrays.push_back(Unwrap(column->Finish()));
  return arrow::RecordBatch::Make(schema_, std::exchange(rows_, 0), std::move(arrays));
}

Stream ResultBuilder::Finish() { return StreamOf(schema_, {FinishBatch()}); }

Stream CountsResult(const std::vector<std::pair<std::string, std::int64_t>>& counts) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, count] : counts) {
    arrow::Int64Builder builder;
    Check(builder.Append(count));
    fields.push_back(arrow::field(name, arrow::int64()));
    arrays.push_back(Unwrap(builder.Finish()));
  }
  const ArrowSchemaPtr schema = arrow::schema(fields);
  return StreamOf(schema, {arrow::RecordBatch::Make(schema, 1, arrays)});
}

}  // namespace upriver
