#include "sql/variables.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/text.h"
#include "dialect/lexer.h"
#include "upriver/error.h"

namespace upriver {
namespace {

constexpr std::size_t kMaxSubstitutedBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxVariableDepth = 100;
/// Each of these means the same as no prefix.
constexpr auto kSettingPrefixes =
    std::to_array<std::string_view>({"spark", "sparkconf", "hivevar", "hiveconf"});

/// The first `${name}` in the text, as a part of it. A name has at least one character, and no space.
std::optional<std::string_view> FindReference(std::string_view text) {
  for (std::size_t open = text.find("${"); open != std::string_view::npos;) {
    std::size_t end = text.find_first_of("} \t\n\r\f\v", open + 2);
    if (end == open + 2 && text[end] == '}') end = text.find_first_of("} \t\n\r\f\v", end + 1);
    if (end == std::string_view::npos) break;
    if (text[end] == '}') return text.substr(open, end + 1 - open);
    open = text.find("${", end);
  }
  return std::nullopt;
}

class Substitution {
 public:
  Substitution(std::string_view statement, const SqlSettings& settings)
      : statement_(statement), tokens_(Tokenize(statement)), settings_(settings) {}

  /// A value may hold references of its own.
  void Append(std::string_view text) {
    while (const auto reference = FindReference(text)) {
      const std::size_t begin = reference->data() - text.data();
      result_ += text.substr(0, begin);
      text.remove_prefix(begin + reference->size());
      AppendValue(*reference);
    }
    result_ += text;
  }

  std::string TakeResult() { return std::move(result_); }

 private:
  void AppendValue(std::string_view reference) {
    std::string_view name = reference.substr(2, reference.size() - 3);
    const std::string_view prefix = PrefixOf(name);
    if (!prefix.empty()) name.remove_prefix(prefix.size() + 1);
    const bool is_setting = prefix.empty() || std::ranges::count(kSettingPrefixes, prefix) > 0;
    const bool is_text = !is_setting && prefix != "env" && prefix != "system";
    if (is_text || (open_references_.empty() && IsInComment(reference))) {
      result_ += reference;
      return;
    }
    std::optional<std::string> value;
    if (is_setting) value = settings_.Variable(std::string(name));
    if (const char* variable = prefix == "env" ? std::getenv(std::string(name).c_str()) : nullptr)
      value = variable;
    if (!value)
      ThrowUnset(reference, is_setting ? Format("SET {} = ... first", name) : "use SET and ${name}");
    if (std::ranges::count(open_references_, reference) > 0)
      throw Error(ErrorCode::kSql, Format("the variable {} refers to itself", reference), "SET it again");
    // Each reference counts, or variables that double down to nothing would take forever.
    substituted_bytes_ += reference.size() + value->size();
    if (substituted_bytes_ > kMaxSubstitutedBytes || open_references_.size() == kMaxVariableDepth) {
      throw Error(ErrorCode::kSql,
                  Format("the variables in this statement come to more than {}, or nest more than {} deep",
                         FormatBytes(kMaxSubstitutedBytes), kMaxVariableDepth),
                  "pass large values as parameters or tables");
    }
    open_references_.push_back(reference);
    Append(*value);
    open_references_.pop_back();
  }

  /// The word before a colon, if a name follows it.
  static std::string_view PrefixOf(std::string_view name) {
    const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const std::size_t length = std::ranges::find_if_not(name, is_word) - name.begin();
    return length + 1 < name.size() && name[length] == ':' ? name.substr(0, length) : "";
  }

  /// `reference` is a part of the statement. Only spaces and comments lie between tokens.
  bool IsInComment(std::string_view reference) const {
    const std::size_t offset = reference.data() - statement_.data();
    const auto next = std::ranges::upper_bound(tokens_, offset, {}, &Token::end);
    return next == tokens_.end() || next->begin > offset;
  }

  [[noreturn]] static void ThrowUnset(std::string_view reference, std::string_view remedy) {
    throw Error(ErrorCode::kSql, Format("the variable {} is not set", reference),
                Format("{}; if it is meant as text, write $\\{{ in a string, or SET {} = false", remedy,
                       kSubstituteSetting));
  }

  std::string_view statement_;
  std::vector<Token> tokens_;
  const SqlSettings& settings_;
  std::vector<std::string_view> open_references_;
  std::size_t substituted_bytes_ = 0;
  std::string result_;
};

}  // namespace

std::string SubstituteVariables(std::string_view statement, const SqlSettings& settings) {
  if (!settings.substitutes_variables() || !FindReference(statement)) return std::string(statement);
  Substitution substitution(statement, settings);
  substitution.Append(statement);
  return substitution.TakeResult();
}

}  // namespace upriver
