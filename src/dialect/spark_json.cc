#include "dialect/spark_json.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>
#include <variant>

#include "dialect/character_sets.h"
#include "dialect/expression.h"

// One pass over the text, with no tree. The reader either copies a value or skips it, and checks it both
// ways. After a fault it has no text left, so every loop ends.

namespace upriver::dialect {
namespace {

/// As in Spark.
constexpr int kMaxJsonDepth = 1000;
constexpr std::string_view kJsonEscapes = "\"\\bfnrt";
constexpr std::string_view kJsonEscaped = "\"\\\b\f\n\r\t";
constexpr std::string_view kJsonDigits = "0123456789";

/// A member's name, or an index.
using JsonPathStep = std::variant<std::string_view, std::int64_t>;

std::optional<std::vector<JsonPathStep>> ParseJsonPath(std::string_view path) {
  if (!path.starts_with('$')) return std::nullopt;
  std::vector<JsonPathStep> steps;
  for (path.remove_prefix(1); !path.empty();) {
    std::string_view open = path.substr(0, 1);
    std::string_view close;
    if (path.starts_with("['")) {
      open = "['";
      close = "']";
    } else if (open == "[") {
      close = "]";
    } else if (open != ".") {
      return std::nullopt;
    }
    path.remove_prefix(open.size());
    const std::string_view word = path.substr(0, close.empty() ? path.find_first_of(".[") : path.find(close));
    if (word == "*") Unsupported("* in a JSON path", "use from_json");
    if (word.empty() || path.size() < word.size() + close.size()) return std::nullopt;
    path.remove_prefix(word.size() + close.size());
    if (open != "[") {
      steps.emplace_back(word);
    } else if (const auto index = ParseInt(word); index && *index >= 0) {
      steps.emplace_back(*index);
    } else {
      return std::nullopt;
    }
  }
  return steps;
}

std::string JavaDoubleJson(std::string_view number) {
  const double value = JsonDouble(number);
  return std::isinf(value) ? Format("\"{}\"", JavaNumberText(value)) : JavaNumberText(value);
}

void AppendEscaped(std::string& out, char byte) {
  if (const auto at = kJsonEscaped.find(byte); at != std::string_view::npos) {
    out += {'\\', kJsonEscapes[at]};
  } else if (const auto code = static_cast<unsigned char>(byte); code < ' ') {
    out += Format("\\u{:04X}", code);
  } else {
    out += byte;
  }
}

class JsonReader {
 public:
  enum class Numbers { kAsWritten, kAsJavaPrints };

  JsonReader(std::string_view json, Numbers numbers) : rest_(json), numbers_(numbers) { SkipSpace(); }

  void RefuseRawControlCharacters() { takes_control_characters_ = false; }
  /// Refuses those too, and single quotes, NaN and half of a surrogate pair.
  void RefuseAllButStandard() {
    RefuseRawControlCharacters();
    is_standard_ = true;
  }
  bool failed() const { return failed_; }

  template <typename Value>
  std::optional<Value> UnlessFailed(std::optional<Value> value) const {
    return failed_ ? std::nullopt : std::move(value);
  }
  bool At(char symbol) const { return rest_.starts_with(symbol); }

  /// Calls `take_value` with the name of each member of the object that comes next, or with an empty name for
  /// each element of the array. It must consume the value.
  template <typename TakeChild>
  void ForEachChild(const TakeChild& take_value) {
    const bool is_object = Accept("{");
    if (++depth_ > kMaxJsonDepth || (!is_object && !Accept("["))) return Fail();
    const std::string_view close = is_object ? "}" : "]";
    for (bool is_first = true; !failed_ && !Accept(close); is_first = false) {
      if (!is_first && !Accept(",")) return Fail();
      const std::string name = is_object ? TakeString() : "";
      if (is_object && !Accept(":")) return Fail();
      take_value(name);
    }
    --depth_;
  }

  std::string TakeValue() {
    std::string json;
    Copy(&json);
    return json;
  }

  /// Consumes a value, and appends it to `out` unless that is null.
  void Copy(std::string* out) {
    const auto write = [out](std::string_view text) {
      if (out != nullptr) *out += text;
    };
    if (AtString()) return AppendQuoted(TakeString(), out);
    if (!At('{') && !At('[')) return write(TakeScalar());
    const bool is_object = At('{');
    write(is_object ? "{" : "[");
    bool is_first = true;
    ForEachChild([&](const std::string& name) {
      if (!std::exchange(is_first, false)) write(",");
      if (is_object) {
        AppendQuoted(name, out);
        write(":");
      }
      Copy(out);
    });
    write(is_object ? "}" : "]");
  }

  /// Consumes a value. Of several members of one name, the first that is not null and leads to a value
  /// counts.
  std::optional<std::string> Find(std::span<const JsonPathStep> path) {
    if (path.empty()) return AtString() ? TakeString() : TakeValue();
    const auto* wanted_name = std::get_if<std::string_view>(path.data());
    std::optional<std::string> found;
    if (!At(wanted_name != nullptr ? '{' : '[')) {
      Copy(nullptr);
      return found;
    }
    std::int64_t index = 0;
    ForEachChild([&](const std::string& name) {
      const bool is_wanted = wanted_name != nullptr ? name == *wanted_name && !rest_.starts_with("null")
                                                    : index++ == std::get<std::int64_t>(path[0]);
      if (is_wanted && !found) {
        found = Find(path.subspan(1));
      } else {
        Copy(nullptr);
      }
    });
    return found;
  }

  /// Consumes a value, within the limits that Spark's parser sets on each part.
  void Build(VariantBuilder& builder) {
    constexpr std::size_t kMostNameCharacters = 50'000;
    constexpr std::size_t kMostStringCharacters = 20'000'000;
    constexpr std::ptrdiff_t kMostDigits = 1000;
    if (At('{') || At('[')) {
      VariantBuilder::Container container = builder.Open(At('{'));
      ForEachChild([&](const std::string& name) {
        RequireAtMost(name, kMostNameCharacters);
        builder.BeginMember(container, name);
        Build(builder);
      });
      if (!failed_) builder.Close(container);
    } else if (AtString()) {
      const std::string text = TakeString();
      RequireAtMost(text, kMostStringCharacters);
      builder.AddEncoded(variant::EncodeBytes(text, true));
    } else if (AcceptWord("null")) {
      builder.AddEncoded(Primitive(variant::Kind::kNull));
    } else if (AcceptWord("true")) {
      builder.AddEncoded(Primitive(variant::Kind::kTrue));
    } else if (AcceptWord("false")) {
      builder.AddEncoded(Primitive(variant::Kind::kFalse));
    } else {
      const std::string number = TakeNumber();
      if (std::ranges::count_if(number, [](char c) { return c >= '0' && c <= '9'; }) > kMostDigits) Fail();
      if (!failed_) builder.AddJsonNumber(number);
    }
  }

 private:
  /// Java counts a character beyond U+FFFF as two.
  void RequireAtMost(std::string_view text, std::size_t most_characters) {
    if (text.size() <= most_characters) return;
    std::size_t characters = 0;
    for (const unsigned char byte : text)
      characters += ((byte & 0xc0) != 0x80 ? 1 : 0) + (byte >= 0xf0 ? 1 : 0);
    if (characters > most_characters) Fail();
  }
  /// Unless a longer word only starts with it.
  bool AcceptWord(std::string_view word) {
    const auto next = static_cast<unsigned char>(rest_.size() > word.size() ? rest_[word.size()] : ' ');
    return std::isalnum(next) == 0 && next != '_' && next < 0x80 && Accept(word);
  }
  void Fail() {
    failed_ = true;
    rest_ = {};
  }
  std::string_view TakeBytes(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void SkipSpace() {
    while (At(' ') || At('\n') || At('\t') || At('\r')) rest_.remove_prefix(1);
  }
  bool Accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    SkipSpace();
    return true;
  }
  bool AtString() const { return At('"') || (!is_standard_ && At('\'')); }

  std::string TakeString() {
    std::string text;
    if (!AtString()) Fail();
    const std::string_view quote = TakeBytes(1);
    while (!failed_) {
      const auto* end = std::ranges::find_if(rest_, [&](char c) { return c == quote[0] || c == '\\'; });
      const std::string_view plain = TakeBytes(end - rest_.begin());
      if (!takes_control_characters_ && std::ranges::any_of(plain, [](unsigned char c) { return c < ' '; }))
        Fail();
      text += plain;
      if (Accept(quote)) break;
      TakeBytes(1);
      TakeEscape(text);
    }
    return text;
  }

  /// From after the backslash.
  void TakeEscape(std::string& text) {
    if (rest_.empty()) return Fail();
    const char letter = TakeBytes(1)[0];
    if (const auto at = kJsonEscapes.find(letter); at != std::string_view::npos) {
      text += kJsonEscaped[at];
    } else if (letter == '/' || (!is_standard_ && letter == '\'')) {
      text += letter;
    } else if (letter == 'u') {
      AppendCharacter(TakeUtf16(), text);
    } else {
      Fail();
    }
  }

  char32_t TakeUtf16Unit() {
    const std::string_view digits = TakeBytes(4);
    std::uint32_t unit = 0;
    if (digits.size() < 4 || std::from_chars(digits.begin(), digits.end(), unit, 16).ptr != digits.end())
      Fail();
    return unit;
  }

  /// Java writes half of a surrogate pair as a question mark.
  char32_t TakeUtf16() {
    const char32_t high = TakeUtf16Unit();
    if (high < 0xd800 || high > 0xdfff) return high;
    const std::string next = Lower(rest_.substr(0, 4));
    if (high > 0xdbff || next < "\\udc" || next > "\\udf") {
      if (is_standard_) Fail();
      return '?';
    }
    TakeBytes(2);
    return 0x10000 + (high - 0xd800) * 0x400 + (TakeUtf16Unit() - 0xdc00);
  }

  std::string_view TakeDigits() {
    const std::string_view digits = TakeBytes(rest_.find_first_not_of(kJsonDigits));
    if (digits.empty()) Fail();
    return digits;
  }

  std::string TakeScalar() {
    for (const char* word : {"true", "false", "null"}) {
      if (Accept(word)) return word;
    }
    for (const char* word : {"NaN", "Infinity", "-Infinity"}) {
      if (numbers_ == Numbers::kAsWritten && Accept(word)) return word;
    }
    return TakeNumber();
  }

  std::string TakeNumber() {
    const std::string_view start = rest_;
    if (At('-')) TakeBytes(1);
    if (const std::string_view whole = TakeDigits(); whole.size() > 1 && whole[0] == '0') Fail();
    const std::size_t after_whole = rest_.size();
    if (At('.')) {
      TakeBytes(1);
      TakeDigits();
    }
    if (At('e') || At('E')) {
      TakeBytes(1);
      if (At('+') || At('-')) TakeBytes(1);
      TakeDigits();
    }
    const bool is_whole = rest_.size() == after_whole;
    const std::string_view number = start.substr(0, start.size() - rest_.size());
    const std::size_t after_number = rest_.size();
    SkipSpace();
    // Outside any array or object, only a space ends a number.
    if (depth_ == 0 && after_number > 0 && after_number == rest_.size()) Fail();
    if (failed_ || numbers_ == Numbers::kAsWritten) return std::string(number);
    if (is_whole) return std::string(number == "-0" ? "0" : number);
    return JavaDoubleJson(number);
  }

  /// Spark escapes a character beyond U+FFFF, as a pair of surrogates.
  static void AppendQuoted(std::string_view text, std::string* out) {
    if (out == nullptr) return;
    *out += '"';
    while (!text.empty()) {
      const auto byte = static_cast<unsigned char>(text[0]);
      if (byte >= 0xf0) {
        const std::uint32_t offset = TakeCharacter(text) - 0x10000;
        *out += Format("\\u{:04X}\\u{:04X}", 0xd800 + offset / 0x400, 0xdc00 + offset % 0x400);
        continue;
      }
      AppendEscaped(*out, text[0]);
      text.remove_prefix(1);
    }
    *out += '"';
  }

  std::string_view rest_;
  Numbers numbers_;
  bool takes_control_characters_ = true;
  bool is_standard_ = false;
  int depth_ = 0;
  bool failed_ = false;
};

}  // namespace

std::optional<std::string> JsonAtPath(std::string_view json, std::string_view path) {
  const auto steps = ParseJsonPath(path);
  if (!steps) return std::nullopt;
  JsonReader reader(json, JsonReader::Numbers::kAsJavaPrints);
  return reader.UnlessFailed(reader.Find(*steps));
}

std::optional<std::string> StandardJson(std::string_view json) {
  JsonReader reader(json, JsonReader::Numbers::kAsWritten);
  reader.RefuseRawControlCharacters();
  return reader.UnlessFailed(std::optional(reader.TakeValue()));
}

std::optional<std::string> JsonMember(std::string_view json, std::string_view name) {
  JsonReader reader(json, JsonReader::Numbers::kAsWritten);
  std::optional<std::string> member;
  if (!reader.At('{')) return member;
  reader.ForEachChild([&](const std::string& found) {
    if (found == name) {
      member = reader.TakeValue();
    } else {
      reader.Copy(nullptr);
    }
  });
  return reader.UnlessFailed(std::move(member));
}

std::optional<std::vector<std::string>> JsonChildren(std::string_view json) {
  JsonReader reader(json, JsonReader::Numbers::kAsWritten);
  std::vector<std::string> children;
  reader.ForEachChild([&](const std::string&) { children.push_back(reader.TakeValue()); });
  return reader.UnlessFailed(std::optional(std::move(children)));
}

std::optional<EncodedVariant> JsonAsVariant(std::string_view json) {
  JsonReader reader(json, JsonReader::Numbers::kAsWritten);
  reader.RefuseAllButStandard();
  VariantBuilder builder;
  reader.Build(builder);
  return reader.failed() ? std::nullopt : std::optional(builder.Finish());
}

double JsonDouble(std::string_view number) {
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec == std::errc()) return value;
  const std::size_t exponent = number.find_first_of("eE");
  const bool is_tiny = exponent == std::string_view::npos ? number[number.starts_with('-') ? 1 : 0] == '0'
                                                          : number[exponent + 1] == '-';
  const double size = is_tiny ? 0 : HUGE_VAL;
  return number.starts_with('-') ? -size : size;
}

std::string JavaNumberText(double value, bool is_float) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  std::array<char, 32> buffer{};
  const auto style = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const auto written = is_float
                           ? std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(value), style)
                           : std::to_chars(buffer.begin(), buffer.end(), value, style);
  const std::string text(buffer.data(), written.ptr);
  std::string digits = text.substr(0, text.find('e'));
  if (digits.find('.') == std::string::npos) digits += ".0";
  return is_plain ? digits : Format("{}E{}", digits, std::stoi(text.substr(text.find('e') + 1)));
}

void AppendJsonQuoted(std::string& out, std::string_view text) {
  out += '"';
  for (const char byte : text) AppendEscaped(out, byte);
  out += '"';
}

}  // namespace upriver::dialect
