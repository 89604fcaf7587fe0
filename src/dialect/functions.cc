#include "dialect/functions.h"

#include "dialect/collations.h"

namespace upriver::dialect {
namespace {

struct Function {
  std::vector<const Overload*> overloads;
  const Special* special = nullptr;
  bool aggregate = false;
  bool takes_lambdas = false;
};
using Functions = std::map<std::string, Function, std::less<>>;

const Functions& AllFunctions() {
  static const Functions kFunctions = [] {
    Functions functions;
    for (const auto make :
         {AggregateFunctions, CollectionFunctions, HashFunctions, JsonFunctions, LambdaFunctions,
          NumberFunctions, RegexFunctions, TextFunctions, TimeFunctions, VariantFunctions}) {
      const auto add = [&](const std::string& name) -> Function& {
        Function& function = functions[name];
        function.aggregate = make == AggregateFunctions;
        function.takes_lambdas = make == LambdaFunctions;
        return function;
      };
      const FunctionGroup group = make();
      for (const Overload& overload : group.overloads) {
        for (const std::string& name : Split(overload.names, ' ')) add(name).overloads.push_back(&overload);
      }
      for (const Special& special : group.specials) {
        for (const std::string& name : Split(special.names, ' ')) add(name).special = &special;
      }
    }
    return functions;
  }();
  return kFunctions;
}

Type ResultType(Gives gives, const Exprs& arguments) {
  static const std::map<Gives, Type::Kind> kFixedTypes = {
      {Gives::kBoolean, Type::kBoolean},     {Gives::kTinyint, Type::kByte},
      {Gives::kInt, Type::kInteger},         {Gives::kBigint, Type::kLong},
      {Gives::kDouble, Type::kDouble},       {Gives::kString, Type::kString},
      {Gives::kBinary, Type::kBinary},       {Gives::kDate, Type::kDate},
      {Gives::kTimestamp, Type::kTimestamp}, {Gives::kLocalTime, Type::kTimestampNtz},
  };
  if (gives == Gives::kTypeOfFirst) return arguments[0].type;
  if (gives == Gives::kElementOfFirst) return ElementOf(arguments[0].type);
  if (gives == Gives::kArrayOfFirst) return Type::Array(arguments[0].type);
  return {kFixedTypes.at(gives)};
}

/// What Spark calls a column that holds the call.
std::string NameOf(const Call& call) {
  constexpr std::string_view kInCapitals =
      " acos asin atan atan2 cbrt ceil cos cosh cot degrees e exp floor hypot log log10 log2 pi radians sin "
      "sinh sqrt tan tanh ";
  if (call.name.ends_with("variant_get")) return Format("{}({}, {})", call.name, call[0].name, call[1].name);
  const std::string arguments = JoinNames(call.arguments);
  if (call.name == "if") return Format("(IF({}))", arguments);
  const bool capitals = kInCapitals.find(Format(" {} ", call.name)) != std::string_view::npos;
  return Format("{}({}{})", capitals ? Upper(call.name) : call.name, call.distinct ? "DISTINCT " : "",
                arguments);
}

Expr Translate(const Function& function, const Call& call) {
  if (auto on_bytes = CallOnBytes(call)) return std::move(*on_bytes);
  for (const Overload* overload : function.overloads) {
    const auto arguments = call.Match(overload->takes);
    if (!arguments) continue;
    const Type type = ResultType(overload->gives, *arguments);
    const std::string sql =
        function.aggregate ? FillAggregate(overload->sql, call, *arguments) : Fill(overload->sql, *arguments);
    return {Format("({})", sql), type};
  }
  if (function.special == nullptr) call.Mismatch();
  return function.special->translate(call);
}

}  // namespace

void Call::Mismatch() const {
  std::vector<std::string> types;
  for (const Expr& argument : arguments) types.push_back(Spelling(argument.type));
  types.insert(types.end(), lambdas.size(), "lambda");
  throw Problem(Format("{} does not take the arguments ({})", name, Join(types)));
}

Exprs Call::Require(const Parameters& parameters) const {
  auto converted = Match(parameters);
  if (!converted) Mismatch();
  return std::move(*converted);
}

bool IsAggregate(std::string_view name) {
  const auto found = AllFunctions().find(name);
  return found != AllFunctions().end() && found->second.aggregate;
}

Expr CallFunction(const Call& call) {
  const auto found = AllFunctions().find(call.name);
  if (found == AllFunctions().end()) {
    if (IsGenerator(call.name))
      throw Problem(Format("{} must stand alone in a select list, or in LATERAL VIEW", call.name));
    RefuseFunction(call.name);
  }
  const Function& function = found->second;
  if (!function.takes_lambdas && !call.lambdas.empty()) call.Mismatch();
  if (!function.aggregate && (call.distinct || call.ignore_nulls || !call.filter.empty() ||
                              !call.window.empty() || !call.order.empty())) {
    throw Problem(Format("{} is not an aggregate or a window function", call.name));
  }
  // Each of these would go by a variant's bytes. `SortKey` refuses one for the other functions that order
  // values.
  for (const char* name :
       {"min", "max", "least", "greatest", "sort_array", "array_sort", "array_min", "array_max"}) {
    if (call.name == name && call.size() > 0 && HasVariant(call[0].type)) SortKey(call[0]);
  }
  Expr result = Translate(function, call);
  result.literal.reset();
  // DuckDB often gives a number of another width than Spark, and gives a constant NULL no type at all. Where
  // its type is already right, the cast costs nothing.
  if (result.kind() != Type::kVoid && !result.type.is_nested())
    result.sql = Format("CAST({} AS {})", result.sql, DuckDbType(result.type));
  result.name = NameOf(call);
  InheritCollation(result, call.arguments);
  return result;
}

}  // namespace upriver::dialect
