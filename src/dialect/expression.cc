#include "dialect/expression.h"

namespace upriver::dialect {
namespace {

/// Repeating a short operand is faster than binding it, but nested repeats grow exponentially.
constexpr std::size_t kMaxRepeatedBytes = 500;

bool MustBind(const Expr& value) {
  return !value.literal && (value.sql.size() > kMaxRepeatedBytes || IsRandom(value) ||
                            value.sql.find("SELECT ") != std::string::npos);
}

}  // namespace

void Unsupported(std::string_view what, std::string hint) {
  throw Problem(Format("{} is not supported", what), std::move(hint), ErrorCode::kUnsupported);
}

Type IntervalType(IntervalUnit unit) { return {Type::kStruct, static_cast<int>(unit)}; }

IntervalUnit UnitOf(const Type& type) {
  return type.kind == Type::kStruct ? static_cast<IntervalUnit>(type.precision) : IntervalUnit::kNone;
}

bool HasVariant(const Type& type) {
  return type.kind == Type::kVariant ||
         AnyField(type, [](const Field& field) { return field.type.kind == Type::kVariant; });
}

std::string Spelling(const Type& type) { return IsInterval(type) ? "interval" : TypeName(type); }

std::string Substitute(std::string_view pattern, const Exprs& arguments) {
  std::string out;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char next = pattern[i] == '$' && i + 1 < pattern.size() ? pattern[i + 1] : ' ';
    if (next == '*' || (next >= '1' && next <= '9')) {
      out += next == '*' ? JoinSql(arguments) : arguments.at(next - '1').sql;
      ++i;
    } else {
      out += pattern[i];
    }
  }
  return out;
}

// DuckDB has no way to name a value inside an expression, other than as the parameter of a lambda. So if the
// pattern would repeat an argument that must be evaluated once, the arguments are packed into one struct, and
// the pattern becomes a lambda over a list that holds only that struct.
std::string Fill(std::string_view pattern, const Exprs& arguments) {
  bool bind = false;
  for (std::size_t i = 0; i < arguments.size() && !bind; ++i) {
    const std::string mark = Format("${}", i + 1);
    const bool is_repeated = pattern.find(mark) != pattern.rfind(mark);
    bind = is_repeated && MustBind(arguments[i]);
  }
  if (!bind) return Substitute(pattern, arguments);
  Exprs bound = arguments;
  std::vector<std::string> fields;
  for (Expr& value : bound) {
    if (value.literal) continue;
    fields.push_back(Format("v{} := {}", fields.size() + 1, value.sql));
    value.sql = Format("struct_extract_at(_v, {})", fields.size());
  }
  return Format("list_transform([struct_pack({})], lambda _v: {})[1]", Join(fields),
                Substitute(pattern, bound));
}

Expr Make(Type type, std::string_view pattern, const Exprs& arguments) {
  return {Fill(pattern, arguments), std::move(type)};
}

Expr Make(Type::Kind kind, std::string_view pattern, const Exprs& arguments) {
  return Make(Type{kind}, pattern, arguments);
}

// It counts as a literal, which `Fill` always writes in place.
Expr Verbatim(std::string sql) { return {.sql = std::move(sql), .literal = ""}; }

Expr Let(const Expr& value, const std::function<Expr(const Expr&)>& body) {
  if (!MustBind(value)) return body(value);
  const Expr result = body({.sql = "_s",
                            .type = value.type,
                            .name = value.name,
                            .padded_length = value.padded_length,
                            .collated_column = value.collated_column});
  return {Format("list_transform([{}], lambda _s: {})[1]", value.sql, result.sql), result.type, result.name};
}

bool IsRandom(const Expr& value) {
  return value.sql.find("random()") != std::string::npos || value.sql.find("uuid()") != std::string::npos;
}

std::string JoinSql(const Exprs& values, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const Expr& value : values) parts.push_back(value.sql);
  return Join(parts, separator);
}

std::string JoinNames(const Exprs& values, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const Expr& value : values) parts.push_back(value.name);
  return Join(parts, separator);
}

}  // namespace upriver::dialect
