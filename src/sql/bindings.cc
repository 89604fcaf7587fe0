#include "sql/bindings.h"

#include <arrow/array/array_nested.h>

#include "base/text.h"
#include "base/value_text.h"
#include "dialect/translate.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

std::string Literal(const arrow::Array& array, std::int64_t row, const Type& type);

template <typename List>
std::string ListLiteral(const arrow::Array& array, std::int64_t row, const Type& element) {
  const auto values = static_cast<const List&>(array).value_slice(row);
  std::vector<std::string> items;
  for (std::int64_t i = 0; i < values->length(); ++i) items.push_back(Literal(*values, i, element));
  return "[" + Join(items) + "]";
}

std::string UntypedLiteral(const arrow::Array& array, std::int64_t row, const Type& type) {
  if (array.IsNull(row)) return "NULL";
  if (array.type_id() == arrow::Type::LIST)
    return ListLiteral<arrow::ListArray>(array, row, type.fields[0].type);
  if (type.is_nested() || type.kind == Type::kVariant) {
    throw Error(ErrorCode::kInvalidArgument, Format("a parameter cannot be of type {}", TypeName(type)),
                "give a single value or a list, or pass the data as a table");
  }
  const std::string text = QuoteString(ValueText(array, row, Zone()));
  return type.kind == Type::kBinary ? Format("from_base64({})", text) : text;
}

std::string Literal(const arrow::Array& array, std::int64_t row, const Type& type) {
  if (type.kind == Type::kVoid) return "NULL";
  return Format("CAST({} AS {})", UntypedLiteral(array, row, type), DuckDbType(type));
}

}  // namespace

std::map<std::string, std::string> ParameterLiterals(const Batch& parameters) {
  std::map<std::string, std::string> literals;
  if (!parameters || parameters->num_columns() == 0) return literals;
  if (parameters->num_rows() != 1) throw Error(ErrorCode::kInvalidArgument, "parameters come as one row");
  const Type schema = FromArrowSchema(*parameters->schema());
  for (int i = 0; i < parameters->num_columns(); ++i) {
    literals[schema.fields[i].name] = Literal(*parameters->column(i), 0, schema.fields[i].type);
  }
  return literals;
}

}  // namespace upriver
