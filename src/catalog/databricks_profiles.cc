#include "catalog/databricks_profiles.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

std::string WithHome(const std::string& file) {
  const char* home = std::getenv("HOME");
  return home != nullptr && file.starts_with("~/") ? home + file.substr(1) : file;
}

std::string ProfilesText(const std::string& file) {
  constexpr std::streamsize kLargest = 1 << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return "";
  std::ifstream in(file, std::ios::binary);
  std::string text(kLargest + 1, '\0');
  text.resize(in.read(text.data(), std::ssize(text)).gcount());
  if (!in.eof() || text.find('\0') != std::string::npos) {
    throw Error(ErrorCode::kInvalidArgument, Format("cannot read the profiles in {}", file),
                Format("it must be a readable file in UTF-8, of at most {}", FormatBytes(kLargest)));
  }
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

/// A comment starts the line, or follows a blank.
std::string_view WithoutComment(std::string_view line) {
  for (auto at = line.find_first_of("#;"); at != std::string_view::npos;
       at = line.find_first_of("#;", at + 1)) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return Trim(line.substr(0, at));
  }
  return Trim(line);
}

std::string_view WithoutQuotes(std::string_view value) {
  const bool is_quoted =
      value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

DatabricksProfiles ReadDatabricksProfiles(const std::string& file) {
  DatabricksProfiles profiles{.file = WithHome(file.empty() ? "~/.databrickscfg" : file)};
  Properties* profile = nullptr;
  int number = 0;
  const auto bad_line = [&](std::string_view what) {
    return Error(ErrorCode::kInvalidArgument, Format("line {} of {} {}", number, profiles.file, what),
                 "give each profile one [name] line, and below it one key = value line for each setting");
  };
  const std::string text = ProfilesText(profiles.file);
  for (const std::string& raw : Split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    const std::string_view line = WithoutComment(raw);
    if (line.empty()) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      const auto [at, is_new] =
          profiles.by_name.try_emplace(std::string(Trim(line.substr(1, line.size() - 2))));
      if (!is_new) throw bad_line("repeats the name of a profile");
      profile = &at->second;
      continue;
    }
    const auto equals = line.find_first_of("=:");
    if (equals == std::string_view::npos || line.starts_with('[')) throw bad_line("is not understood");
    if (profile == nullptr) profile = &profiles.by_name["DEFAULT"];
    const std::string_view value = WithoutQuotes(Trim(line.substr(equals + 1)));
    if (!profile->emplace(Lower(Trim(line.substr(0, equals))), value).second)
      throw bad_line("repeats a key of its profile");
  }
  if (auto settings = profiles.by_name.extract("__settings__")) {
    const std::string& name = settings.mapped()["default_profile"];
    if (!name.empty()) profiles.default_name = name;
  }
  // Databricks' command writes an empty DEFAULT at the top of each file that it makes.
  std::erase_if(profiles.by_name, [](const auto& named) { return named.second.empty(); });
  return profiles;
}

}  // namespace upriver
