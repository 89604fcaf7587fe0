#include <array>

#include "dialect/functions.h"

namespace upriver::dialect {
namespace {

constexpr auto kTextOverloads = std::to_array<Overload>({
    {"length len char_length character_length octet_length", "y", 'i', "octet_length($1)"},
    {"length len char_length character_length", "s", 'i', "length($1)"},
    {"octet_length", "s", 'i', "strlen($1)"},
    {"bit_length", "Y", 'i', "8 * octet_length($1)"},
    // DuckDB changes case one letter for one.
    {"upper ucase", "s", 's',
     R"(CASE WHEN strlen($1) > length($1) AND regexp_matches($1, '[\x{149}\x{1f0}\x{390}\x{3b0}\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]') )"
     "THEN error('upper is not supported for ligatures and polytonic Greek') ELSE upper(replace($1, 'ß', "
     "'SS')) END"},
    {"lower lcase", "s", 's',
     "CASE WHEN strlen($1) = length($1) THEN lower($1) "
     R"(ELSE lower(regexp_replace(replace($1, 'İ', 'i' || chr(775)), '(\pL)Σ(\PL|$)', '\1ς\2', 'g')) END)"},
    {"initcap", "s", 's',
     "array_to_string(list_transform(string_split(lower($1), ' '), lambda _w: upper(_w[1]) || _w[2:]), ' ')"},
    {"trim btrim", "s", 's', "trim($1, ' ')"},
    {"ltrim", "s", 's', "ltrim($1, ' ')"},
    {"rtrim", "s", 's', "rtrim($1, ' ')"},
    {"btrim", "ss", 's', "trim($1, $2)"},
    {"trim", "ss", 's', "trim($2, $1)"},
    {"ltrim", "ss", 's', "ltrim($2, $1)"},
    {"rtrim", "ss", 's', "rtrim($2, $1)"},
    {"lpad", "si", 's', "lpad($1, $2, ' ')"},
    {"rpad", "si", 's', "rpad($1, $2, ' ')"},
    {"lpad", "sis", 's', "CASE WHEN $3 = '' THEN left($1, if($2 < 0, 0, $2)) ELSE lpad($1, $2, $3) END"},
    {"rpad", "sis", 's', "CASE WHEN $3 = '' THEN left($1, if($2 < 0, 0, $2)) ELSE rpad($1, $2, $3) END"},
    {"left", "si", 's', "left($1, if($2 < 0, 0, $2))"},
    {"right", "si", 's', "right($1, if($2 < 0, 0, $2))"},
    {"substring_index", "ssi", 's',
     "CASE WHEN $2 = '' OR $3 = 0 THEN left($1, 0) ELSE list_reduce(CASE WHEN $3 > 0 THEN string_split($1, "
     "$2)[:$3] "
     "ELSE string_split($1, $2)[$3:] END, lambda _a, _b: _a || $2 || _b) END"},
    {"overlay", "ssi", 's', "left($1, $3 - 1) || $2 || substring($1, $3 + length($2))"},
    {"overlay", "ssii", 's', "left($1, $3 - 1) || $2 || substring($1, $3 + if($4 < 0, length($2), $4))"},
    {"repeat", "si", 's', "repeat($1, $2)"},
    {"space", "i", 's', "repeat(' ', $1)"},
    {"replace", "ss", 's', "replace($1, $2, '')"},
    {"replace", "sss", 's', "replace($1, $2, $3)"},
    {"translate", "sss", 's', "translate($1, $2, $3)"},
    {"reverse", "a", '1', "CASE WHEN $1 IS NOT NULL THEN list_reverse($1) END"},
    {"reverse", "s", 's',
     "array_to_string(list_reverse(regexp_extract_all($1, '(?s).')), '') || left($1, 0)"},
    {"instr", "ss", 'i', "instr($1, $2)"},
    {"locate position", "ss", 'i', "instr($2, $1)"},
    {"locate position", "ssi", 'i',
     "CASE WHEN $3 IS NULL OR $3 < 1 OR instr(substring($2, $3), $1) = 0 THEN 0 ELSE instr(substring($2, "
     "$3), $1) + $3 - 1 END"},
    {"find_in_set", "ss", 'i', "coalesce(list_position(string_split($2, ','), $1), 0 * length($1 || $2))"},
    {"contains", "ss", 'b', "contains($1, $2)"},
    {"startswith", "ss", 'b', "starts_with($1, $2)"},
    {"endswith", "ss", 'b', "ends_with($1, $2)"},
    {"like", "ss", 'b', R"($1 LIKE $2 ESCAPE '\')"},
    {"ilike", "ss", 'b', R"($1 ILIKE $2 ESCAPE '\')"},
    {"rlike regexp regexp_like", "ss", 'b', "regexp_matches($1, $2)"},
    {"regexp_count", "ss", 'i', "len(regexp_extract_all($1, $2))"},
    {"regexp_substr", "ss", 's', "nullif(regexp_extract($1, $2), '')"},
    {"split_part", "ssi", 's',
     "CASE WHEN $3 = 0 THEN error('split_part counts from 1') WHEN $2 = '' THEN if(abs($3) = 1, $1, left($1, "
     "0)) "
     "WHEN ($1 || $2 || $3) IS NOT NULL THEN split_part($1, $2, $3) END"},
    {"ascii", "s", 'i', "ascii($1)"},
    {"chr char", "l", 's', "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END"},
    {"levenshtein", "ss", 'i',
     "CASE WHEN strlen($1 || $2) > length($1 || $2) THEN error('levenshtein is supported only for ASCII "
     "text') ELSE levenshtein($1, $2) END"},
    {"md5", "Y", 's', "md5($1)"},
    {"sha sha1", "Y", 's', "sha1($1)"},
    {"sha2", "Yi", 's',
     "CASE WHEN $2 IN (0, 256) THEN sha256($1) WHEN $2 IN (224, 384, 512) THEN error('sha2 is supported only "
     "for 256 bits') END"},
    {"hex", "Y", 's', "hex($1)"},
    {"hex", "l", 's', "hex($1)"},
    {"unhex", "s", 'y', "CASE WHEN regexp_full_match($1, '[0-9a-fA-F]*') THEN unhex($1) END"},
    {"base64", "Y", 's', "rtrim(regexp_replace(to_base64($1), '.{76}', '\\0\r\n', 'g'), '\r\n')"},
    {"unbase64", "s", 'y', R"(from_base64(regexp_replace($1, '\s', '', 'g')))"},
    {"url_encode", "s", 's', "replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')"},
    {"url_decode", "s", 's', "url_decode(replace($1, '+', ' '))"},
    {"uuid", "", 's', "CAST(uuid() AS VARCHAR)"},
});

Expr Concat(const Call& call) {
  if (call.size() == 0) return StringLiteral("");
  auto values = call.Match("y*");
  if (!values && call[0].kind() == Type::kArray) {
    values = Unify(call.arguments, call.zone);
    Expr all = values->front();
    for (std::size_t i = 1; i < values->size(); ++i) {
      all = Make(all.type, "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN list_concat($1, $2) END",
                 {all, (*values)[i]});
    }
    return all;
  }
  if (!values) values = call.Require("s*");
  return {Format("({})", JoinSql(*values, " || ")), values->front().type};
}

Expr ConcatWithSeparator(const Call& call) {
  Exprs values = call.Require("s|x*");
  for (Expr& value : values) {
    if (value.kind() != Type::kArray) {
      value = Cast(value, Type::kString);
      continue;
    }
    value = Make(Type::kString, "list_aggregate($1, 'string_agg', $2)",
                 {Cast(value, Type::Array({Type::kString})),
                  StringLiteral(ConstantText(values[0], "a separator for arrays"))});
  }
  return {Format("concat_ws({}, NULL)", JoinSql(values)), {Type::kString}};
}

Expr Substring(const Call& call) {
  if (call.size() > 0 && call[0].kind() == Type::kBinary) Unsupported("a substring of binary data");
  Exprs values = call.Require("si|i");
  if (values.size() == 2) values.push_back(IntegerLiteral(0x7fffffff));
  const auto positive = [](const Expr& value) { return value.literal && ParseInt(*value.literal) > 0; };
  if (positive(values[1]) && positive(values[2])) return Make(Type::kString, "substring($1, $2, $3)", values);
  return Make(Type::kString,
              "(left(substring($1, if($2 = 0, 1, if($2 < -length($1), 1, $2))), "
              "greatest(0, $3 + least(0, $2 + length($1)))) || left('', $3))",
              values);
}

Expr RegexpExtract(const Call& call) {
  Exprs values = call.Require("ss|i");
  if (values.size() == 2) values.push_back(IntegerLiteral(1));
  // DuckDB gives '' for a group that the pattern lacks, where Spark raises an error.
  if (values[1].literal && values[1].literal->find('(') == std::string::npos && values[2].literal != "0") {
    throw Problem("the pattern has no such group", "pass 0 as the third argument for the whole match");
  }
  if (call.name == "regexp_extract") return Make(Type::kString, "regexp_extract($1, $2, $3)", values);
  return Make(Type::Array({Type::kString}),
              "list_transform(regexp_extract_all($1, $2, $3), lambda _e: coalesce(_e, ''))", values);
}

/// From Java's $1 and \$ to RE2's \1 and $.
Expr RegexpReplace(const Call& call) {
  return Make(
      Type::kString,
      R"(regexp_replace($1, $2, array_to_string(list_transform(regexp_extract_all($3, '(?s)\\.|\$\d|.'), )"
      R"(lambda _e: CASE WHEN length(_e) = 1 OR _e = '\\' THEN _e WHEN _e[1] = '\' THEN _e[2] ELSE '\' || _e[2] END), ''), 'g'))",
      call.Require("sss"));
}

Expr SplitText(const Call& call) {
  const Exprs values = call.Require("ss|i");
  const Type type = Type::Array({Type::kString});
  const std::int64_t limit = values.size() == 2 ? 0 : ConstantInteger(values[2], "a limit");
  if (limit <= 0) return Make(type, "CASE WHEN $2 IS NOT NULL THEN string_split_regex($1, $2) END", values);
  return Make(
      type,
      "CASE WHEN len(string_split_regex($1, $2)) <= $3 THEN string_split_regex($1, $2) "
      "ELSE list_append(string_split_regex($1, $2)[:$3 - 1], substring($1, 1 + length(array_to_string("
      "string_split_regex($1, $2)[:$3 - 1] || regexp_extract_all($1, $2)[:$3 - 1], '')))) END",
      values);
}

Expr Recode(const Call& call) {
  const bool encode = call.name == "encode";
  const Exprs values = call.Require(encode ? "ss" : "Ys");
  if (Lower(ConstantText(values[1], "a character set")) != "utf-8")
    Unsupported("a character set other than UTF-8");
  return Cast(values[0], encode ? Type::kBinary : Type::kString);
}

Expr FormatNumber(const Call& call) {
  const Exprs values = call.Require("nw");
  const std::int64_t digits = ConstantInteger(values[1], "a number of digits");
  if (digits < 0) return Cast(NullLiteral(), Type::kString);
  if (values[0].type.is_float())
    return Make(Type::kString, Format("format('{{:,.{}f}}', $1)", digits), values);
  const Expr text = Cast(Cast(CallFunction({"bround", values, call.zone}),
                              Type{Type::kDecimal, 38, static_cast<int>(std::min<std::int64_t>(digits, 38))}),
                         Type::kString);
  return Make(
      Type::kString,
      R"((regexp_extract($1, '^-') || format('{:,}', abs(CAST(split_part($1, '.', 1) AS HUGEINT))) || regexp_extract($1, '\..*')))",
      {text});
}

Expr FormatString(const Call& call) {
  const Exprs values = call.Require("s|x*");
  const std::string& format = ConstantText(values[0], "a format");
  Exprs parts;
  std::size_t next = 1;
  for (std::size_t at = 0; at <= format.size();) {
    const std::size_t mark = std::min(format.find('%', at), format.size());
    parts.push_back(StringLiteral(format.substr(at, mark - at)));
    if (mark == format.size()) break;
    at = std::min(format.find_first_not_of("-+,.0123456789", mark + 1), format.size()) + 1;
    const std::string directive = format.substr(mark, at - mark);
    if (directive == "%%" || directive == "%n") {
      parts.push_back(StringLiteral(directive == "%%" ? "%" : "\n"));
      continue;
    }
    if (next == values.size()) throw Problem(Format("{} has no argument", directive));
    Expr value = values[next++];
    if (directive.ends_with('s')) {
      value = Cast(value, Type::kString);
    } else if (directive.ends_with('f') && value.type.is_numeric() && !value.type.is_integer()) {
      const auto point = directive.find('.');
      const auto digits = point == std::string::npos
                              ? 6
                              : ParseInt(directive.substr(point + 1, directive.size() - point - 2));
      value = Cast(CallFunction({"round", {value, IntegerLiteral(digits.value_or(0))}, call.zone}),
                   Type::kDouble);
    } else if (!directive.ends_with('d') || !value.type.is_integer()) {
      Unsupported(Format("{} for a value of type {}", directive, Spelling(value.type)));
    }
    parts.push_back(
        Make(Type::kString, "coalesce(printf($1, $2), 'null')", {StringLiteral(directive), value}));
  }
  return {Format("({})", JoinSql(parts, " || ")), {Type::kString}};
}

constexpr auto kTextSpecials = std::to_array<Special>({
    {"concat", Concat},
    {"concat_ws", ConcatWithSeparator},
    {"substr substring", Substring},
    {"regexp_extract regexp_extract_all", RegexpExtract},
    {"regexp_replace", RegexpReplace},
    {"split", SplitText},
    {"encode decode", Recode},
    {"format_number", FormatNumber},
    {"format_string printf", FormatString},
});

}  // namespace

FunctionGroup TextFunctions() { return {kTextOverloads, kTextSpecials}; }

}  // namespace upriver::dialect
