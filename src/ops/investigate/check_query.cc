#include "ops/investigate/check_query.h"

#include <arrow/array/array_primitive.h>

#include "base/text.h"

namespace upriver {

std::optional<bool> RunCheckQuery(const Queries& queries, const std::string& check, const std::string& rows,
                                  const std::string& subject) {
  constexpr const char* kExample = "for instance: SELECT count(*) >= 1000 FROM t";
  TranslateOptions options = queries.translate_options();
  options.resolve = [&](const TableReference& reference) {
    if (reference.kind == TableReference::Kind::kTable && Lower(Join(reference.name, ".")) == "t" &&
        !reference.version && !reference.timestamp) {
      return rows;
    }
    throw Error(ErrorCode::kInvalidArgument, "the check can read only t, the version being judged", kExample);
  };
  const std::string query = AtQuery(Cursor(check)) ? check : Format("SELECT {}\nFROM t", check);
  const Batch answer = Collect(Limit(queries.Run(TranslateQuery(query, options)), 2));
  if (answer->num_columns() != 1 || answer->column(0)->type_id() != arrow::Type::BOOL ||
      answer->num_rows() != 1) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the check must give one row with one boolean, and at {} it does not", subject),
                kExample);
  }
  return static_cast<const arrow::BooleanArray&>(*answer->column(0))[0];
}

}  // namespace upriver
