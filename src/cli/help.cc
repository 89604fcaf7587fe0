#include "cli/help.h"

#include <algorithm>

#include "base/text.h"

namespace upriver::cli {
namespace {

constexpr std::string_view kReferenceHelp =
    "\nREF is a version (42, v42), latest, latest~2, a tag, a time ('2026-08-01 10:00')\n"
    "or a relative time ('2 hours ago', yesterday).\n";

std::string Entry(std::string_view term, std::string_view meaning, std::size_t term_width) {
  if (term.size() <= term_width) return Format("  {:{}}  {}\n", term, term_width, meaning);
  return Format("  {}\n{}", term, Entry("", meaning, term_width));
}

std::string Spelling(const Parameter& parameter) {
  std::string text = Join(Split(parameter.name, ','));
  if (!parameter.value.empty()) text += Format(" {}", parameter.value);
  return !parameter.is_option() && parameter.is_repeated() ? text + "..." : text;
}

std::string Section(std::string_view title, const std::vector<Parameter>& parameters) {
  std::string text = Format("\n{}:\n", title);
  for (const Parameter& parameter : parameters) text += Entry(Spelling(parameter), parameter.help, 20);
  return text;
}

}  // namespace

std::string Overview(const std::vector<CommandGroup>& groups, const std::vector<Parameter>& common) {
  std::string text =
      "upriver: time travel for Delta Lake tables\n\nUsage: upriver COMMAND [ARGUMENTS] [OPTIONS]\n";
  for (const CommandGroup& group : groups) {
    text += Format("\n{}:\n", group.title);
    for (const Command& command : group.commands) text += Entry(command.name, command.summary, 10);
  }
  text += Section("Options on any command, after its name", common);
  return Format("{}{}\n'upriver COMMAND --help' has examples, and 'upriver --version' the version.\n", text,
                kReferenceHelp);
}

std::string Usage(const Command& command) {
  std::string text = Format("upriver {}", command.name);
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_required()) {
      text += " " + Spelling(parameter);
    } else if (!parameter.is_option()) {
      text += Format(" [{}]", Spelling(parameter));
    }
  }
  return text + " [OPTIONS]";
}

std::string Help(const Command& command, const std::vector<Parameter>& common) {
  std::string text = Format("{}\n\nUsage: {}\n", command.summary, Usage(command));
  text += Section("Arguments and options", command.parameters) + "\nExamples:\n";
  for (const std::string_view example : command.examples) text += Format("  upriver {}\n", example);
  if (std::ranges::count(command.parameters, "REF", &Parameter::value) > 0) text += kReferenceHelp;
  return text + Section("Options on any command", common);
}

}  // namespace upriver::cli
