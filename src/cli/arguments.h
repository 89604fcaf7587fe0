#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "upriver/error.h"
#include "upriver/options.h"

namespace upriver::cli {

/// Arguments that do not parse.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message, std::string hint = {})
      : Error(ErrorCode::kInvalidArgument, message, std::move(hint)) {}
};

/// One argument or option of a command.
struct Parameter {
  enum Use { kOptional, kRequired, kRepeated, kOneOrMore };

  std::string_view name;   ///< "TABLE", "--at" or "-o,--output".
  std::string_view value;  ///< "REF", or choices such as "fail|skip". Empty for an argument or a flag.
  std::string_view help;
  Use use = kOptional;

  bool is_option() const { return name.starts_with('-'); }
  bool is_required() const { return use == kRequired || use == kOneOrMore; }
  bool is_repeated() const { return use == kRepeated || use == kOneOrMore; }
  /// The name that `Arguments` knows it by: the last.
  std::string_view key() const { return name.substr(name.find(',') + 1); }
};

/// The values given for a command's parameters. Whatever does not parse throws `UsageError`.
class Arguments {
 public:
  Arguments(const std::vector<Parameter>& parameters, std::vector<std::string> words);

  bool Has(std::string_view key) const { return !All(key).empty(); }
  const std::vector<std::string>& All(std::string_view key) const;
  /// Empty if not given.
  std::string Text(std::string_view key) const { return Has(key) ? All(key).front() : ""; }
  std::optional<Ref> Reference(std::string_view key) const;
  /// A whole number that is not negative.
  std::optional<std::int64_t> Count(std::string_view key) const;
  /// A size such as 512MB or 4GiB.
  std::optional<std::int64_t> Bytes(std::string_view key) const;
  /// Names separated by commas. Backticks quote a name.
  std::vector<std::string> Names(std::string_view key) const;
  /// The same, where a value may be TABLE=A,B for one of `tables`. The names for all come under "".
  TableKeys NamesByTable(std::string_view key, const std::string& tables) const;
  /// Values of the form K=V.
  Properties Pairs(std::string_view key) const;

  void ForbidBoth(std::string_view a, std::string_view b) const;
  void Refuse(std::string_view key, std::string_view reason) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

}  // namespace upriver::cli
