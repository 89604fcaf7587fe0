#include <array>

#include "dialect/engine_functions.h"
#include "dialect/functions.h"
#include "dialect/regex_program.h"

namespace upriver::dialect {
namespace {

/// A call of one of the engine's functions, whose second argument is the pattern. A literal pattern is
/// checked now, so that the error points at it.
Expr CallWithPattern(const char* function, Type result, const Exprs& values) {
  if (values[1].literal) CompileRegex(*values[1].literal);
  return {Format("{}({})", function, JoinSql(values)), std::move(result)};
}

/// Whether the pattern is only of plain text, groups, `|`, `^` and `* + ?`, which RE2 reads as Java does.
bool MeansTheSameToRe2(std::string_view pattern) {
  return pattern.find_first_of("\\$.[{") == std::string_view::npos &&
         pattern.find("(?") == std::string_view::npos;
}

Expr RegexpLike(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  Expr occurs = CallWithPattern(kRegexOccursFunction, {Type::kBoolean}, values);
  if (!values[1].literal || !MeansTheSameToRe2(*values[1].literal)) return occurs;
  // RE2 is faster on a long list of words, and DuckDB turns `^text` into a range by which files are skipped.
  return Make(Type::kBoolean, "regexp_matches($1, $2)", values);
}

Expr RegexpExtract(const Call& call) {
  Exprs values = call.Require({Arg::kString, Arg::kString, Optional(Arg::kInt)});
  if (values.size() == 2) values.push_back(IntegerLiteral(1));
  if (call.name == "regexp_extract") return CallWithPattern(kRegexExtractFunction, {Type::kString}, values);
  return CallWithPattern(kRegexExtractAllFunction, Type::Array({Type::kString}), values);
}

Expr RegexpCount(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  return Make(Type::kInteger, "len($1)",
              {RegexpExtract({"regexp_extract_all", {values[0], values[1], IntegerLiteral(0)}})});
}

Expr RegexpSubstring(const Call& call) {
  const Exprs values = call.Require({Arg::kString, Arg::kString});
  return Make(Type::kString, "nullif($1, '')",
              {RegexpExtract({"regexp_extract", {values[0], values[1], IntegerLiteral(0)}})});
}

Expr RegexpReplace(const Call& call) {
  return CallWithPattern(kRegexReplaceFunction, {Type::kString},
                         call.Require({Arg::kString, Arg::kString, Arg::kString}));
}

Expr SplitText(const Call& call) {
  Exprs values = call.Require({Arg::kString, Arg::kString, Optional(Arg::kInt)});
  if (values.size() == 2) values.push_back(IntegerLiteral(-1));
  return CallWithPattern(kRegexSplitFunction, Type::Array({Type::kString}), values);
}

constexpr auto kRegexSpecials = std::to_array<Special>({
    {"rlike regexp regexp_like", RegexpLike},
    {"regexp_extract regexp_extract_all", RegexpExtract},
    {"regexp_count", RegexpCount},
    {"regexp_substr", RegexpSubstring},
    {"regexp_replace", RegexpReplace},
    {"split", SplitText},
});

}  // namespace

FunctionGroup RegexFunctions() { return {{}, kRegexSpecials}; }

}  // namespace upriver::dialect
