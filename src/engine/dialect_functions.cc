#include "engine/dialect_functions.h"

#include "base/time.h"
#include "dialect/engine_functions.h"
#include "dialect/number_format.h"
#include "dialect/regex.h"
#include "dialect/spark_json.h"
#include "dialect/value_limits.h"
#include "engine/hash_functions.h"
#include "engine/scalar_functions.h"
#include "engine/variant_functions.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using dialect::Regex;
constexpr duck::TypeId kVarchar = duck::TypeId::kVarchar;

/// With these, a column of text reads just as a literal does.
void RegisterTimeReaders(duck::Connection* connection) {
  RegisterScalarFunction(connection, {kInstantFunction, {kVarchar, kVarchar}, duck::TypeId::kTimestampTz},
                         [zone = std::optional<Zone>()](ScalarRow& row) mutable {
                           if (!zone) zone = Zone::Find(row.Text(1));
                           if (zone) row.SetMicros(ParseTimestamp(row.Text(0), *zone));
                         });
  RegisterScalarFunction(connection, {kLocalTimeFunction, {kVarchar}, duck::TypeId::kTimestamp},
                         [](ScalarRow& row) { row.SetMicros(ParseLocalTime(row.Text(0))); });
}

void BytesToCharacters(ScalarRow& row) {
  std::string characters;
  for (const unsigned char byte : row.Text(0)) dialect::AppendCharacter(byte, characters);
  row.SetText(characters);
}

void CharactersToBytes(ScalarRow& row) {
  std::string bytes;
  for (std::string_view rest = row.Text(0); !rest.empty();)
    bytes += static_cast<char>(dialect::TakeCharacter(rest));
  row.SetText(bytes);
}

/// The second argument is the pattern, which is compiled again only when it differs from the row before.
std::function<void(ScalarRow&)> WithRegex(void (*body)(Regex&, ScalarRow&)) {
  return [body, pattern = std::string(), regex = std::optional<Regex>()](ScalarRow& row) mutable {
    if (!regex || pattern != row.Text(1)) {
      pattern = row.Text(1);
      regex.emplace(pattern);
    }
    body(*regex, row);
  };
}

void SetParts(ScalarRow& row, const std::vector<std::string_view>& parts) {
  if (std::ssize(parts) > dialect::kMaxArrayElements)
    throw Error(ErrorCode::kSql, dialect::ArrayLimitMessage("a regular expression"));
  row.SetTexts(parts);
}

void RegisterRegexFunctions(duck::Connection* connection) {
  const std::vector with_number = {kVarchar, kVarchar, duck::TypeId::kBigint};
  RegisterScalarFunction(connection, {kRegexOccursFunction, {kVarchar, kVarchar}, duck::TypeId::kBoolean},
                         WithRegex([](Regex& regex, ScalarRow& row) { row.Set(regex.Occurs(row.Text(0))); }));
  RegisterScalarFunction(connection, {kRegexExtractFunction, with_number, kVarchar},
                         WithRegex([](Regex& regex, ScalarRow& row) {
                           const auto found = regex.Extract(row.Text(0), row.Number(2), 1);
                           row.SetText(found.empty() ? "" : found[0]);
                         }));
  RegisterScalarFunction(
      connection,
      {.name = kRegexExtractAllFunction, .parameters = with_number, .result = kVarchar, .gives_list = true},
      WithRegex([](Regex& regex, ScalarRow& row) {
        SetParts(row, regex.Extract(row.Text(0), row.Number(2), dialect::kMaxArrayElements + 1));
      }));
  RegisterScalarFunction(
      connection, {kRegexReplaceFunction, {kVarchar, kVarchar, kVarchar}, kVarchar},
      WithRegex([](Regex& regex, ScalarRow& row) { row.SetText(regex.Replace(row.Text(0), row.Text(2))); }));
  RegisterScalarFunction(
      connection,
      {.name = kRegexSplitFunction, .parameters = with_number, .result = kVarchar, .gives_list = true},
      WithRegex([](Regex& regex, ScalarRow& row) {
        // One part past the limit is enough to refuse.
        constexpr std::int64_t kMostParts = dialect::kMaxArrayElements + 1;
        SetParts(row, regex.Split(row.Text(0),
                                  row.Number(2) > 0 ? std::min(row.Number(2), kMostParts) : kMostParts));
      }));
}

void RegisterJsonFunctions(duck::Connection* connection) {
  RegisterScalarFunction(connection, {kJsonAtPathFunction, {kVarchar, kVarchar}, kVarchar},
                         [](ScalarRow& row) { row.SetText(dialect::JsonAtPath(row.Text(0), row.Text(1))); });
  RegisterScalarFunction(connection, {kStandardJsonFunction, {kVarchar}, kVarchar},
                         [](ScalarRow& row) { row.SetText(dialect::StandardJson(row.Text(0))); });
  RegisterScalarFunction(connection, {kJsonMemberFunction, {kVarchar, kVarchar}, kVarchar},
                         [](ScalarRow& row) { row.SetText(dialect::JsonMember(row.Text(0), row.Text(1))); });
  RegisterScalarFunction(
      connection,
      {.name = kJsonChildrenFunction, .parameters = {kVarchar}, .result = kVarchar, .gives_list = true},
      [](ScalarRow& row) {
        if (const auto children = dialect::JsonChildren(row.Text(0)))
          row.SetTexts(std::vector<std::string_view>(children->begin(), children->end()));
      });
}

void RegisterNumberFormats(duck::Connection* connection) {
  RegisterScalarFunction(connection, {kWithoutExponentFunction, {kVarchar}, kVarchar},
                         [](ScalarRow& row) { row.SetText(dialect::WithoutExponent(row.Text(0))); });
  for (const bool prints : {true, false}) {
    RegisterScalarFunction(
        connection, {prints ? kPrintNumberFunction : kReadNumberFunction, {kVarchar, kVarchar}, kVarchar},
        [prints, format = std::optional<dialect::NumberFormat>()](ScalarRow& row) mutable {
          if (!format) format.emplace(row.Text(1));
          row.SetText(prints ? format->Print(row.Text(0)) : format->Read(row.Text(0)));
        });
  }
}

}  // namespace

void RegisterDialectFunctions(duck::Connection* connection) {
  RegisterTimeReaders(connection);
  RegisterScalarFunction(connection, {kBytesToCharactersFunction, {duck::TypeId::kBlob}, kVarchar},
                         BytesToCharacters);
  RegisterScalarFunction(connection, {kCharactersToBytesFunction, {kVarchar}, duck::TypeId::kBlob},
                         CharactersToBytes);
  RegisterRegexFunctions(connection);
  RegisterJsonFunctions(connection);
  RegisterNumberFormats(connection);
  RegisterHashFunctions(connection);
  RegisterVariantFunctions(connection);
}

}  // namespace upriver
