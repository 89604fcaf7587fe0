#include "write/value_rules.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <deque>

#include "base/status.h"
#include "base/text.h"
#include "base/value_text.h"
#include "dialect/lexer.h"
#include "parquet/geospatial.h"
#include "protocol/carried_types.h"

namespace upriver {
namespace {

using Lengths = std::deque<std::optional<std::int64_t>>;

/// The length of each string within a declared type such as `map<string,varchar(3)>`, in order.
Lengths DeclaredLengths(const std::string& declared) {
  Lengths lengths;
  const std::vector<Token> tokens = Tokenize(declared);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].Is("string") && !tokens[i + 1].Is(":")) lengths.emplace_back();
    if ((tokens[i].Is("varchar") || tokens[i].Is("char")) && tokens[i + 1].Is("(")) {
      lengths.push_back(ParseInt(tokens[i + 2].text));
    }
  }
  return lengths;
}

std::int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

[[noreturn]] void ThrowNull(const std::string& column, const char* what = "a NULL") {
  throw Error(ErrorCode::kConstraint,
              Format("the column '{}' is NOT NULL, and a row has {} in it", column, what),
              "nothing was committed; give every row a value");
}

void CheckLength(const arrow::StringArray& strings, std::int64_t length, const std::string& column) {
  for (std::int64_t row = 0; row < strings.length(); ++row) {
    if (strings.value_length(row) <= length || strings.IsNull(row) ||
        CountCharacters(strings.GetView(row)) <= length)
      continue;
    throw Error(ErrorCode::kConstraint,
                Format("{} is too long for the column '{}', which holds {}", JsonString(strings.GetView(row)),
                       column, Plural(length, "character")),
                "nothing was committed; shorten it");
  }
}

/// Spark takes the fields of a NULL struct to be NULL, and so refuses one that has a NOT NULL field, unless
/// it lies within an array, a map or a user-defined type. There, `excused_nulls` counts the NULL structs.
void CheckField(const arrow::Array& array, const Field& field, const std::string& column,
                std::optional<std::int64_t> excused_nulls, Lengths& lengths) {
  if (!field.nullable && array.null_count() > excused_nulls.value_or(0)) ThrowNull(column);
  if (const auto declared = lengths.empty() ? field.Text(kCharVarcharKey) : std::nullopt) {
    lengths = DeclaredLengths(*declared);
  }
  const Type& type = field.type;
  if (type.kind == Type::kString && !lengths.empty()) {
    if (lengths.front()) CheckLength(static_cast<const arrow::StringArray&>(array), *lengths.front(), column);
    lengths.pop_front();
  }
  if (IsGeospatial(type) && !IsWellKnownBinary(array)) {
    throw Error(
        ErrorCode::kConstraint,
        Format("a value for the column '{}', a {}, is not {}", column, TypeName(type), CarriedForm(type)),
        "nothing was committed; convert it to ISO WKB");
  }
  if (!type.is_nested()) return;
  const ArrayPtr items =
      type.kind == Type::kStruct ? nullptr : Unwrap(static_cast<const arrow::ListArray&>(array).Flatten());
  if (type.kind == Type::kArray) return CheckField(*items, type.fields[0], column + ".element", 0, lengths);
  const auto& parent = static_cast<const arrow::StructArray&>(items ? *items : array);
  if (excused_nulls || !type.has_columns()) excused_nulls = parent.null_count();
  for (int i = 0; i < parent.num_fields(); ++i) {
    CheckField(*Unwrap(parent.GetFlattenedField(i)), type.fields[i], column + "." + type.fields[i].name,
               excused_nulls, lengths);
  }
}

ArrayPtr Pad(const arrow::StringArray& strings, std::int64_t length) {
  arrow::StringBuilder builder;
  for (const std::optional<std::string_view> text : strings) {
    Check(text ? builder.Append(std::string(*text).append(length - CountCharacters(*text), ' '))
               : builder.AppendNull());
  }
  return Unwrap(builder.Finish());
}

bool HasRule(const Field& field) {
  return !field.nullable || field.metadata.contains(kCharVarcharKey) || IsGeospatial(field.type);
}

}  // namespace

Batch EnforceValueRules(const TableDefinition& table, Batch batch) {
  for (const Field& field : table.schema().fields) {
    const int index =
        HasRule(field) || AnyField(field.type, HasRule) ? batch->schema()->GetFieldIndex(field.name) : -1;
    if (index < 0) continue;
    const ArrayPtr array = batch->column(index);
    Lengths lengths;
    CheckField(*array, field, field.name, std::nullopt, lengths);
    if (field.type.kind != Type::kString) continue;
    const auto& strings = static_cast<const arrow::StringArray&>(*array);
    const std::string declared = field.Text(kCharVarcharKey).value_or("");
    if (declared.starts_with("char(")) {
      const ArrayPtr padded = Pad(strings, DeclaredLengths(declared).at(0).value_or(0));
      batch = Unwrap(batch->SetColumn(index, batch->schema()->field(index), padded));
    } else if (!field.nullable && table.IsPartition(field)) {
      for (std::int64_t row = 0; row < strings.length(); ++row) {
        if (strings.value_length(row) == 0)
          ThrowNull(field.name, "an empty string, which in a partition column is NULL,");
      }
    }
  }
  return batch;
}

}  // namespace upriver
