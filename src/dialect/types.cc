#include <map>

#include "base/text.h"
#include "dialect/expression.h"

namespace upriver {
namespace {

constexpr int kMaxTypeDepth = 100;
constexpr int kMaxPrecision = 38;

const std::map<std::string, Type::Kind> kPlainTypes = {
    {"void", Type::kVoid},
    {"boolean", Type::kBoolean},
    {"tinyint", Type::kByte},
    {"byte", Type::kByte},
    {"smallint", Type::kShort},
    {"short", Type::kShort},
    {"int", Type::kInteger},
    {"integer", Type::kInteger},
    {"bigint", Type::kLong},
    {"long", Type::kLong},
    {"float", Type::kFloat},
    {"real", Type::kFloat},
    {"double", Type::kDouble},
    {"string", Type::kString},
    {"binary", Type::kBinary},
    {"date", Type::kDate},
    {"timestamp", Type::kTimestamp},
    {"timestamp_ltz", Type::kTimestamp},
    {"timestamp_ntz", Type::kTimestampNtz},
    {"variant", Type::kVariant},
};

/// A type with its spelling, which differs from `TypeName` if a string inside it has a length.
struct DeclaredType {
  Type type;
  std::string spelling;
};

DeclaredType TakeDeclaredType(Cursor& cursor, int depth);

Type TakeDecimal(Cursor& cursor, const Token& name) {
  std::int64_t precision = 10;
  std::int64_t scale = 0;
  if (cursor.Accept("(")) {
    precision = cursor.TakeInteger();
    if (cursor.Accept(",")) scale = cursor.TakeInteger();
    cursor.Expect(")");
  }
  if (precision < 1 || precision > kMaxPrecision || scale < 0 || scale > precision) {
    cursor.Fail(name, "a decimal has 1 to 38 digits, and no more than those after the point");
  }
  return {Type::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
}

DeclaredType TakeStruct(Cursor& cursor, int depth) {
  Type type = Type::Struct({});
  std::vector<std::string> spellings;
  cursor.Expect("<");
  do {
    const Token& token = cursor.Peek();
    Field field{cursor.TakeName()};
    if (type.Find(field.name) != nullptr) cursor.Fail(token, Format("the field {} comes twice", field.name));
    cursor.Accept(":");
    DeclaredType declared = TakeDeclaredType(cursor, depth + 1);
    field.type = std::move(declared.type);
    field.nullable = !cursor.Accept("NOT NULL");
    if (cursor.Accept("COMMENT")) field.SetText(kCommentKey, cursor.TakeString());
    spellings.push_back(field.name + ":" + declared.spelling);
    type.fields.push_back(std::move(field));
  } while (cursor.Accept(","));
  cursor.Expect(">");
  return {type, Format("struct<{}>", Join(spellings, ","))};
}

DeclaredType TakeDeclaredType(Cursor& cursor, int depth) {
  const Token& token = cursor.Peek();
  if (depth > kMaxTypeDepth) cursor.Fail(token, Format("types nest more than {} deep", kMaxTypeDepth));
  if (token.kind != Token::Kind::kWord) cursor.Expected("a type");
  const std::string name = Lower(cursor.Take().text);
  if (name == "struct") return TakeStruct(cursor, depth);
  if (name == "array" || name == "map") {
    cursor.Expect("<");
    const DeclaredType first = TakeDeclaredType(cursor, depth + 1);
    if (name == "array") {
      cursor.Expect(">");
      return {Type::Array(first.type), Format("array<{}>", first.spelling)};
    }
    cursor.Expect(",");
    const DeclaredType value = TakeDeclaredType(cursor, depth + 1);
    cursor.Expect(">");
    return {Type::Map(first.type, value.type), Format("map<{},{}>", first.spelling, value.spelling)};
  }
  if (name == "varchar" || name == "char" || name == "character") {
    if (!cursor.Accept("(")) cursor.Fail(token, Format("{} needs a length", Upper(name)), "use STRING");
    const std::int64_t length = cursor.TakeInteger();
    if (length < 0) cursor.Fail(token, "a length cannot be negative");
    cursor.Expect(")");
    return {Type{Type::kString}, Format("{}({})", name == "varchar" ? "varchar" : "char", length)};
  }
  Type type;
  if (name == "decimal" || name == "dec" || name == "numeric") {
    type = TakeDecimal(cursor, token);
  } else if (kPlainTypes.contains(name)) {
    type.kind = kPlainTypes.at(name);
  } else {
    cursor.Fail(
        token, Format("{} is not a type that a Delta table can hold", token.text),
        "the common types are STRING, INT, BIGINT, DOUBLE, DECIMAL(p,s), BOOLEAN, DATE and TIMESTAMP");
  }
  return {type, TypeName(type)};
}

std::string Quote(std::string_view text, char quote) {
  std::string out(1, quote);
  for (const char c : text) out.append(c == quote ? 2 : 1, c);
  return out + quote;
}

}  // namespace

Field TakeType(Cursor& cursor) {
  const DeclaredType declared = TakeDeclaredType(cursor, 0);
  Field field{"", declared.type};
  if (declared.spelling != TypeName(field.type)) field.SetText(kCharVarcharKey, declared.spelling);
  return field;
}

std::string QuoteIdentifier(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) throw Error(ErrorCode::kSql, "a name holds a NUL character");
  return Quote(name, '"');
}

std::string QuoteString(std::string_view text) {
  // DuckDB takes a statement as a C string, so a NUL cannot stand in it.
  std::vector<std::string> parts = Split(text, '\0');
  for (std::string& part : parts) part = Quote(part, '\'');
  return parts.size() == 1 ? parts[0] : Format("concat_ws(chr(0), {})", Join(parts));
}

std::string DuckDbType(const Type& type) {
  switch (type.kind) {
    case Type::kVoid:
      return "\"NULL\"";
    case Type::kString:
      return "VARCHAR";
    case Type::kBinary:
      return "BLOB";
    case Type::kInteger:
      return "INTEGER";
    case Type::kLong:
      return "BIGINT";
    case Type::kTimestamp:
      return "TIMESTAMPTZ";
    case Type::kTimestampNtz:
      return "TIMESTAMP";
    case Type::kVariant:
      return "STRUCT(\"value\" BLOB, \"metadata\" BLOB)";
    case Type::kArray:
      return DuckDbType(type.fields[0].type) + "[]";
    case Type::kMap:
      return Format("MAP({}, {})", DuckDbType(type.fields[0].type), DuckDbType(type.fields[1].type));
    case Type::kStruct: {
      if (dialect::IsInterval(type)) return "INTERVAL";
      std::vector<std::string> fields;
      fields.reserve(type.fields.size());
      for (const Field& field : type.fields) {
        fields.push_back(QuoteIdentifier(field.name) + " " + DuckDbType(field.type));
      }
      return Format("STRUCT({})", Join(fields));
    }
    default:
      return Upper(TypeName(type));
  }
}

}  // namespace upriver
