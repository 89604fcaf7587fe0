#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "base/near_names.h"
#include "base/text.h"

namespace upriver::cli {
namespace {

CLI::Option* Declare(CLI::App& app, const Parameter& parameter) {
  const std::string name(parameter.name);
  if (parameter.is_option() && parameter.value.empty()) return app.add_flag(name)->disable_flag_override();
  CLI::Option* option = app.add_option(name)->take_all();
  if (!parameter.is_option() && parameter.is_repeated()) option->expected(1, -1)->allow_extra_args();
  return option;
}

void Validate(const Parameter& parameter, const std::vector<std::string>& values) {
  const std::string_view key = parameter.key();
  if (values.empty() && parameter.is_required()) throw UsageError(Format("{} is required", key));
  if (values.size() > 1 && !parameter.is_repeated()) throw UsageError(Format("{} is given twice", key));
  const std::vector<std::string> choices = Split(parameter.value, '|');
  for (const std::string& value : values) {
    // An unset shell variable must not come to mean "no filter" or "the latest version".
    if (value.empty() && key != "--message") throw UsageError(Format("{} is empty", key));
    if (choices.size() > 1 && std::ranges::find(choices, value) == choices.end()) {
      throw UsageError(Format("{} cannot be '{}'", key, value), "use one of " + Join(choices));
    }
  }
}

std::vector<std::string> NamesIn(std::string_view key, const std::string& list) {
  std::vector<std::string> names = SplitNames(list);
  if (std::ranges::count(names, "") == 0) return names;
  throw UsageError(Format("{} has an empty name", key), "separate names by one comma: a,b");
}

}  // namespace

Arguments::Arguments(const std::vector<Parameter>& parameters, std::vector<std::string> words) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<CLI::Option*> options;
  for (const Parameter& parameter : parameters) options.push_back(Declare(app, parameter));
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    if (extra.starts_with('-')) {
      std::vector<std::string> known;
      for (const Parameter& parameter : parameters) known.emplace_back(parameter.key());
      throw UsageError(Format("unknown option {}", extra), SuggestNames(extra, known, ""));
    }
    throw UsageError(Format("unexpected argument '{}'", extra), "put quotes around a value that has spaces");
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Validate(parameters[i], options[i]->results());
    values_.emplace(parameters[i].key(), options[i]->results());
  }
}

const std::vector<std::string>& Arguments::All(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) throw Error(ErrorCode::kInternal, Format("{} is not a parameter", key));
  return found->second;
}

std::optional<Ref> Arguments::Reference(std::string_view key) const {
  return Has(key) ? std::optional(Ref(Text(key))) : std::nullopt;
}

std::optional<std::int64_t> Arguments::Count(std::string_view key) const {
  if (!Has(key)) return std::nullopt;
  const auto count = ParseInt(Text(key));
  if (count && *count >= 0) return count;
  throw UsageError(Format("{} cannot be '{}'", key, Text(key)), "give a whole number that is not negative");
}

std::optional<std::int64_t> Arguments::Bytes(std::string_view key) const {
  if (!Has(key)) return std::nullopt;
  const std::map<std::string, double, std::less<>> units = {
      {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
      {"tb", 1e12},    {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30},  {"t", 0x1p40},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string text = Lower(Text(key));
  double count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto unit = units.find(Trim(end));
  const double bytes = unit != units.end() ? count * unit->second : 0;
  if (bytes >= 1 && bytes < 0x1p62) return static_cast<std::int64_t>(bytes);
  throw UsageError(Format("{} cannot be '{}'", key, Text(key)), "give a size such as 512MB or 4GiB");
}

std::vector<std::string> Arguments::Names(std::string_view key) const {
  std::vector<std::string> names;
  for (const std::string& list : All(key)) std::ranges::move(NamesIn(key, list), std::back_inserter(names));
  return names;
}

TableKeys Arguments::NamesByTable(std::string_view key, const std::string& tables) const {
  TableKeys lists;
  for (const std::string& given : All(key)) {
    const std::size_t equals = given.substr(0, given.find('`')).rfind('=');
    // A column's name may hold an equals sign too.
    const bool names_table = equals != std::string::npos &&
                             (tables.find('*') != std::string::npos || given.substr(0, equals) == tables);
    std::vector<std::string>& names = lists[names_table ? given.substr(0, equals) : ""];
    std::ranges::move(NamesIn(key, names_table ? given.substr(equals + 1) : given),
                      std::back_inserter(names));
  }
  return lists;
}

Properties Arguments::Pairs(std::string_view key) const {
  Properties pairs;
  for (const std::string& pair : All(key)) {
    const std::size_t equals = pair.find('=');
    // The text is not repeated, as it may be a secret.
    if (equals == 0 || equals == std::string::npos) throw UsageError(Format("{} takes KEY=VALUE", key));
    pairs[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return pairs;
}

void Arguments::ForbidBoth(std::string_view a, std::string_view b) const {
  if (Has(a) && Has(b)) throw UsageError(Format("{} and {} exclude each other", a, b));
}

void Arguments::Refuse(std::string_view key, std::string_view reason) const {
  if (Has(key)) throw UsageError(Format("{} does not apply: {}", key, reason));
}

}  // namespace upriver::cli
