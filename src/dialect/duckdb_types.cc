#include <map>

#include "dialect/expression.h"

namespace upriver::dialect {
namespace {

const std::map<std::string_view, Type::Kind> kSameTypes = {
    {"\"NULL\"", Type::kVoid},
    {"NULL", Type::kVoid},
    {"BOOLEAN", Type::kBoolean},
    {"TINYINT", Type::kByte},
    {"SMALLINT", Type::kShort},
    {"INTEGER", Type::kInteger},
    {"BIGINT", Type::kLong},
    {"FLOAT", Type::kFloat},
    {"DOUBLE", Type::kDouble},
    {"VARCHAR", Type::kString},
    {"BLOB", Type::kBinary},
    {"DATE", Type::kDate},
    {"TIMESTAMP", Type::kTimestampNtz},
    {"TIMESTAMPTZ", Type::kTimestamp},
    {"TIMESTAMP WITH TIME ZONE", Type::kTimestamp},
};

/// Types of input files that Spark lacks. Any other is read as text.
const std::map<std::string_view, Type> kNearestTypes = {
    {"UTINYINT", {Type::kShort}},
    {"USMALLINT", {Type::kInteger}},
    {"UINTEGER", {Type::kLong}},
    {"UBIGINT", {Type::kDecimal, 20}},
    {"HUGEINT", {Type::kDecimal, 38}},
    {"UHUGEINT", {Type::kDecimal, 38}},
    {"TIMESTAMP_S", {Type::kTimestampNtz}},
    {"TIMESTAMP_MS", {Type::kTimestampNtz}},
    {"TIMESTAMP_NS", {Type::kTimestampNtz}},
};

/// Splits at each `separator` that is outside quotes and parentheses.
std::vector<std::string_view> SplitOutside(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '(' || c == ')') {
      depth += c == '(' ? 1 : -1;
    } else if (c == separator && depth == 0) {
      parts.push_back(Trim(text.substr(begin, i - begin)));
      begin = i + 1;
    }
  }
  parts.push_back(Trim(text.substr(begin)));
  return parts;
}

Field ParseField(std::string_view text, bool& exact) {
  const std::string_view quoted = SplitOutside(text, ' ')[0];
  Field field{"", ParseDuckDbType(Trim(text.substr(quoted.size())), exact)};
  const std::string_view name = quoted.starts_with('"') ? quoted.substr(1, quoted.size() - 2) : quoted;
  for (std::size_t i = 0; i < name.size(); i += name[i] == '"' ? 2 : 1) field.name += name[i];
  return field;
}

}  // namespace

Type ParseDuckDbType(std::string_view text, bool& exact) {
  if (text.ends_with(']')) {
    exact = exact && text.ends_with("[]");
    return Type::Array(ParseDuckDbType(text.substr(0, text.rfind('[')), exact));
  }
  if (const auto open = text.find('('); open != std::string_view::npos) {
    const auto parts = SplitOutside(text.substr(open + 1, text.size() - open - 2), ',');
    if (text.starts_with("DECIMAL")) {
      return {Type::kDecimal, static_cast<int>(ParseInt(parts[0]).value_or(0)),
              static_cast<int>(ParseInt(parts.back()).value_or(0))};
    }
    if (text.starts_with("MAP")) {
      return Type::Map(ParseDuckDbType(parts[0], exact), ParseDuckDbType(parts.back(), exact));
    }
    if (text.starts_with("STRUCT")) {
      Type type = Type::Struct({});
      for (const std::string_view part : parts) type.fields.push_back(ParseField(part, exact));
      return DuckDbType(type) == DuckDbType({Type::kVariant}) ? Type{Type::kVariant} : type;
    }
  }
  if (text == "INTERVAL") return IntervalType(IntervalUnit::kTime);
  if (kSameTypes.contains(text)) return {kSameTypes.at(text)};
  exact = false;
  return kNearestTypes.contains(text) ? kNearestTypes.at(text) : Type{Type::kString};
}

}  // namespace upriver::dialect
