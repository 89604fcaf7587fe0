#include "dialect/collations.h"

#include <algorithm>

namespace upriver::dialect {
namespace {

/// The functions that only measure, move or encode strings.
constexpr std::string_view kBlindToCollation =
    "any_value array array_agg array_append array_compact array_join array_prepend array_repeat array_size "
    "arrays_zip base64 bit_length cardinality char_length character_length coalesce collect_list concat "
    "concat_ws count crc32 encode exists filter first first_value flatten forall format_string from_json get "
    "get_json_object hex if iff ifnull isnotnull isnull lag last last_value lead left len length listagg "
    "lpad "
    "map_entries map_keys map_values md5 named_struct nth_value nvl nvl2 octet_length overlay printf repeat "
    "reverse right rpad sha sha1 sha2 size slice string string_agg struct substr substring to_json transform "
    "typeof parse_json try_parse_json";

bool HoldsStrings(const Type& type) {
  return type.kind == Type::kString ||
         AnyField(type, [](const Field& field) { return field.type.kind == Type::kString; });
}

}  // namespace

bool HasCollation(const Field& field) {
  // Spark records only collations other than the default.
  const auto is_collated = [](const Field& part) {
    const auto found = part.metadata.find(kCollationsKey);
    return found != part.metadata.end() && found->second != "{}";
  };
  return is_collated(field) || AnyField(field.type, is_collated);
}

void InheritCollation(Expr& result, const Exprs& inputs) {
  for (const Expr& input : inputs) {
    if (!input.collated_column.empty() && HoldsStrings(result.type))
      result.collated_column = input.collated_column;
  }
}

bool DependsOnCollation(const Call& call) {
  static const std::vector<std::string> kBlind = Split(kBlindToCollation, ' ');
  return call.distinct || std::ranges::find(kBlind, call.name) == kBlind.end();
}

void WarnOfCollations(const Exprs& values, const TranslateOptions& options) {
  for (const Expr& value : values) {
    if (value.collated_column.empty()) continue;
    if (options.on_collation) options.on_collation(value.collated_column);
    if (!options.warn) continue;
    options.warn(
        Format("the column {} has a collation, which upriver ignores: it compares, sorts and groups strings "
               "by their "
               "bytes, so the rows may differ from Spark's",
               value.collated_column));
  }
}

}  // namespace upriver::dialect

void upriver::RefuseCollation(const std::string& column) {
  throw Error(ErrorCode::kUnsupported,
              Format("cannot change a table by comparing the column {}: it has a collation, and upriver "
                     "compares strings by their bytes",
                     column),
              Format("choose the rows by other columns, or compare bytes on purpose with CAST({} AS BINARY)",
                     column));
}
