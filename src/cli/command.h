#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/output.h"
#include "upriver/session.h"

namespace upriver::cli {

enum ExitCode { kDone = 0, kFailed = 1, kBadUsage = 2, kConflict = 3 };

/// What a command works with.
struct Invocation {
  const Arguments& arguments;
  const Options& options;
  const Session& session;
  Output& output;
  Console& console;
  ExitCode exit_code = kDone;

  Table table() const { return session.Open(arguments.Text("TABLE")); }
  /// When only reading, a table of a set that fails is reported and makes the command fail, but does not stop
  /// it.
  TableSet tables() {
    return session.OpenSet(arguments.Text("TABLES")).OnError([this](const Error& error) {
      console.Fail(error);
      exit_code = kFailed;
    });
  }
};

struct Command {
  std::string_view name;  ///< One word, or two as in "tag add".
  std::string_view summary;
  std::vector<Parameter> parameters;
  std::vector<std::string_view> examples;  ///< What follows "upriver".
  void (*run)(Invocation&);
  /// The format of a command whose result is not a table.
  std::string_view fixed_format = {};
};

struct CommandGroup {
  std::string_view title;
  std::vector<Command> commands;
};

CommandGroup ReadCommands();
CommandGroup InvestigateCommands();
CommandGroup UndoCommands();
CommandGroup ChangeCommands();
CommandGroup BranchCommands();
CommandGroup KeepCommands();
CommandGroup GeneralCommands();

inline constexpr Parameter kTable{"TABLE", "", "A path, a URI or a name", Parameter::kRequired};
inline constexpr Parameter kTables{"TABLES", "", "A table, or a pattern such as 'silver.*' or './lake/*'",
                                   Parameter::kRequired};
inline constexpr Parameter kAt{"--at", "REF", "The version; by default the latest"};
inline constexpr Parameter kDryRun{"--dry-run", "", "Show what would be done, and change nothing"};

/// Runs the command that `words` spell, the program's name left out. `screen` stands in for standard
/// output's.
ExitCode RunCommandLine(std::vector<std::string> words, Console& console, std::optional<Screen> screen = {});

}  // namespace upriver::cli
