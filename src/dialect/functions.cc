#include "dialect/functions.h"

#include <algorithm>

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
    for (const auto make : {AggregateFunctions, CollectionFunctions, JsonFunctions, LambdaFunctions,
                            NumberFunctions, RegexFunctions, TextFunctions, TimeFunctions}) {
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

const std::map<char, Type::Kind> kLetters = {
    {'s', Type::kString}, {'y', Type::kBinary},    {'Y', Type::kBinary},       {'b', Type::kBoolean},
    {'B', Type::kByte},   {'i', Type::kInteger},   {'l', Type::kLong},         {'f', Type::kDouble},
    {'d', Type::kDate},   {'t', Type::kTimestamp}, {'T', Type::kTimestampNtz},
};

bool Accepts(char letter, const Type& type) {
  const bool untyped = type.kind == Type::kVoid || type.kind == Type::kString;
  switch (letter) {
    case 's':
      return type.kind < Type::kVariant;
    case 'y':
      return type.kind == Type::kBinary;
    case 'Y':
      return untyped || type.kind == Type::kBinary;
    case 'b':
      return untyped || type.kind == Type::kBoolean;
    case 'i':
    case 'l':
    case 'f':
    case 'n':
      return untyped || type.is_numeric();
    case 'w':
      return type.kind == Type::kVoid || type.is_integer();
    case 'd':
    case 't':
    case 'T':
      return untyped || IsTemporal(type);
    case 'v':
      return IsInterval(type);
    case 'a':
      return type.kind == Type::kArray;
    case 'm':
      return type.kind == Type::kMap;
    default:
      return true;
  }
}

Expr Convert(char letter, const Expr& value, const Zone& zone) {
  if (letter == 'T' && value.kind() == Type::kString)
    return Cast(Cast(value, Type::kTimestamp, &zone), Type::kTimestampNtz);
  if (kLetters.contains(letter)) return Cast(value, kLetters.at(letter), &zone);
  if (letter == 'n' && !value.type.is_numeric()) return Cast(value, Type::kDouble);
  if (letter == 'w' && !value.type.is_numeric()) return Cast(value, Type::kInteger);
  return value;
}

Type ResultType(char letter, const Exprs& arguments) {
  switch (letter) {
    case '1':
      return arguments[0].type;
    case 'E':
      return ElementOf(arguments[0].type);
    case 'A':
      return Type::Array(arguments[0].type);
    case 'S':
      return Type::Array({Type::kString});
    case 'v':
      return IntervalType(IntervalUnit::kTime);
    default:
      return {kLetters.at(letter)};
  }
}

std::string NameOf(const Call& call) {
  constexpr std::string_view kInCapitals =
      " acos asin atan atan2 cbrt ceil cos cosh cot degrees e exp floor hypot log log10 log2 pi radians sin "
      "sinh sqrt tan tanh ";
  const std::string arguments = JoinNames(call.arguments);
  if (call.name == "if") return Format("(IF({}))", arguments);
  const bool capitals = kInCapitals.find(Format(" {} ", call.name)) != std::string_view::npos;
  return Format("{}({}{})", capitals ? Upper(call.name) : call.name, call.distinct ? "DISTINCT " : "",
                arguments);
}

Expr Translate(const Function& function, const Call& call) {
  if (auto on_bytes = CallOnBytes(call)) return std::move(*on_bytes);
  for (const Overload* overload : function.overloads) {
    const auto arguments = call.Match(overload->parameters);
    if (!arguments) continue;
    const Type type = ResultType(overload->result, *arguments);
    const std::string sql = function.aggregate ? FillAggregate(overload->pattern, call, *arguments)
                                               : Fill(overload->pattern, *arguments);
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

std::optional<Exprs> Call::Match(std::string_view parameters) const {
  std::string letters(parameters);
  std::erase_if(letters, [](char c) { return c == '|' || c == '*'; });
  if (size() < std::min(letters.size(), parameters.find('|')) ||
      (size() > letters.size() && !parameters.ends_with('*')))
    return std::nullopt;
  letters.resize(size(), letters.empty() ? 'x' : letters.back());
  for (std::size_t i = 0; i < size(); ++i) {
    if (!Accepts(letters[i], arguments[i].type)) return std::nullopt;
  }
  Type common = letters.find('e') != std::string::npos ? ElementOf(arguments[0].type) : Type{};
  const auto shares = [](char letter) { return letter == 'c' || letter == 'e'; };
  for (std::size_t i = 0; i < size(); ++i) {
    if (shares(letters[i])) common = CommonType(common, arguments[i].type);
  }
  Exprs converted;
  for (std::size_t i = 0; i < size(); ++i) {
    converted.push_back(shares(letters[i]) ? Cast(arguments[i], common, &zone)
                                           : Convert(letters[i], arguments[i], zone));
    if (letters[i] == 'e') converted[0] = Cast(converted[0], Type::Array(common), &zone);
  }
  return converted;
}

Exprs Call::Require(std::string_view parameters) const {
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
  Expr result = Translate(function, call);
  result.literal.reset();
  // This costs nothing where the type is right. DuckDB gives other widths, and no type to a constant NULL.
  if (result.kind() != Type::kVoid && !result.type.is_nested())
    result.sql = Format("CAST({} AS {})", result.sql, DuckDbType(result.type));
  result.name = NameOf(call);
  InheritCollation(result, call.arguments);
  return result;
}

}  // namespace upriver::dialect
