#include <algorithm>
#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

/// The functions of Spark 4.2 that upriver lacks.
constexpr std::string_view kMissingFunctions =
    "acosh aes_decrypt aes_encrypt approx_top_k approx_top_k_accumulate approx_top_k_combine "
    "approx_top_k_estimate array_insert asinh atanh bit_get bitmap_and_agg bitmap_bit_position "
    "bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg collate collation collations conv "
    "count_min_sketch csc current_path current_time elt expm1 from_avro from_csv from_protobuf from_xml "
    "getbit histogram_numeric hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg "
    "input_file_block_length input_file_block_start is_valid_utf8 is_valid_variant java_method "
    "kll_merge_agg_bigint kll_merge_agg_double kll_merge_agg_float kll_sketch_agg_bigint "
    "kll_sketch_agg_double kll_sketch_agg_float kll_sketch_get_n_bigint kll_sketch_get_n_double "
    "kll_sketch_get_n_float kll_sketch_get_quantile_bigint kll_sketch_get_quantile_double "
    "kll_sketch_get_quantile_float kll_sketch_get_rank_bigint kll_sketch_get_rank_double "
    "kll_sketch_get_rank_float kll_sketch_merge_bigint kll_sketch_merge_double kll_sketch_merge_float "
    "kll_sketch_to_string_bigint kll_sketch_to_string_double kll_sketch_to_string_float log1p luhn_check "
    "make_interval make_time make_valid_utf8 map_zip_with mask measure monotonically_increasing_id "
    "parse_url python_worker_logs quote randstr reflect regexp_instr regr_avgx regr_avgy regr_sxx regr_sxy "
    "regr_syy schema_of_avro schema_of_csv schema_of_json schema_of_variant_agg schema_of_xml sec sentences "
    "session_user session_window shuffle skewness soundex spark_partition_id sql_keywords st_asbinary "
    "st_geogfromwkb st_geomfromwkb st_setsrid st_srid table_changes table_changes_by_path theta_difference "
    "theta_intersection theta_intersection_agg theta_sketch_agg theta_sketch_estimate theta_union "
    "theta_union_agg time time_bucket time_diff time_from_micros time_from_millis time_from_seconds "
    "time_to_micros time_to_millis time_to_seconds time_trunc to_avro to_binary to_csv to_protobuf to_time "
    "to_xml try_aes_decrypt try_avg try_make_interval try_make_timestamp try_make_timestamp_ltz "
    "try_make_timestamp_ntz try_parse_url try_reflect try_sum try_to_binary try_to_time try_url_decode "
    "try_validate_utf8 tuple_difference_double tuple_difference_integer tuple_difference_theta_double "
    "tuple_difference_theta_integer tuple_intersection_agg_double tuple_intersection_agg_integer "
    "tuple_intersection_double tuple_intersection_integer tuple_intersection_theta_double "
    "tuple_intersection_theta_integer tuple_sketch_agg_double tuple_sketch_agg_integer "
    "tuple_sketch_estimate_double tuple_sketch_estimate_integer tuple_sketch_summary_double "
    "tuple_sketch_summary_integer tuple_sketch_theta_double tuple_sketch_theta_integer "
    "tuple_union_agg_double tuple_union_agg_integer tuple_union_double tuple_union_integer "
    "tuple_union_theta_double tuple_union_theta_integer uniform user validate_utf8 vector_avg "
    "vector_cosine_similarity vector_inner_product vector_l2_distance vector_norm vector_normalize "
    "vector_sum version window window_time xpath xpath_boolean xpath_double xpath_float xpath_int "
    "xpath_long xpath_number xpath_short xpath_string";

struct Alternative {
  std::string_view names;  ///< With spaces between them.
  std::string_view advice;
};

constexpr auto kAlternatives = std::to_array<Alternative>({
    {"schema_of_variant_agg", "group by schema_of_variant"},
    {"monotonically_increasing_id", "use row_number, or an identity column"},
});

bool IsListed(std::string_view names, const std::string& name) {
  return std::ranges::count(Split(names, ' '), name) > 0;
}

}  // namespace

void RefuseFunction(const std::string& name) {
  const std::string what = Format("the function {}", name);
  if (name == "identifier")
    Unsupported("this use of IDENTIFIER",
                "in a statement, give it a string or a parameter, as in IDENTIFIER(:table)");
  if (!IsListed(kMissingFunctions, name))
    Unsupported(what, "check its spelling; docs/dialect.md lists the functions");
  std::string_view advice = "docs/dialect.md lists the functions";
  for (const Alternative& alternative : kAlternatives) {
    if (IsListed(alternative.names, name)) advice = alternative.advice;
  }
  Unsupported(what, Format("Spark has it, but upriver does not; {}", advice));
}

}  // namespace upriver::dialect
