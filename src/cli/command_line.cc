#include <algorithm>
#include <new>

#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/interrupt.h"

namespace upriver::cli {
namespace {

std::vector<Parameter> CommonParameters() {
  return {
      {"--format", kFormats, "How to write the result; by default a table"},
      {"-o,--output", "FILE", "Write the result here, in the format of its extension"},
      {"--timezone", "ZONE", "For times without a zone; by default the host's"},
      {"--clock", "auto|file|recorded", "Take commit times from the log's files or their content"},
      {"--warehouse", "DIR", "The folder of named tables; also $UPRIVER_WAREHOUSE"},
      {"--catalog", "URL",
       "A Hive metastore, AWS Glue or Unity Catalog to find names in; also $UPRIVER_CATALOG"},
      {"--branch", "NAME", "Work on this branch of each table"},
      {"--archive", "DEST", "The archive of a table that could not record it"},
      {"--storage-option", "K=V", "A setting of the object store; may be repeated", Parameter::kRepeated},
      {"--threads", "N", "By default one per core"},
      {"--memory-limit", "SIZE", "Such as 4GB; larger work spills to disk"},
      {"--read-only", "", "Refuse every change"},
      {"-m,--message", "TEXT", "Record this in the commit or tag"},
  };
}

Options OptionsOf(const Arguments& arguments, Console& console) {
  constexpr std::int64_t kMostThreads = 1024;
  const std::int64_t threads = arguments.Count("--threads").value_or(0);
  if (threads > kMostThreads) throw UsageError(Format("--threads is at most {}", kMostThreads));
  const std::string clock = arguments.Text("--clock");
  return {
      .timezone = arguments.Text("--timezone"),
      .clock = clock == "file" ? Clock::kFile : (clock == "recorded" ? Clock::kRecorded : Clock::kAuto),
      .warehouse = arguments.Text("--warehouse"),
      .catalog = arguments.Text("--catalog"),
      .storage_options = arguments.Pairs("--storage-option"),
      .threads = static_cast<int>(threads),
      .memory_limit_bytes = arguments.Bytes("--memory-limit").value_or(0),
      .read_only = arguments.Has("--read-only"),
      .message = arguments.Text("--message"),
      .on_notice = [&console](Severity severity, const std::string& text) { console.Notice(severity, text); },
      .on_progress = [&console](const Progress& progress) { console.ShowProgress(progress); },
      .cancelled = [] { return PendingInterrupt() != 0; },
      .archive = arguments.Text("--archive"),
      .branch = arguments.Text("--branch"),
  };
}

ContextPtr ContextOf(const Options& options) {
  try {
    return std::make_shared<Context>(options);
  } catch (const Error& error) {
    throw UsageError(error.what(), error.hint());
  }
}

ExitCode Run(const Command& command, std::vector<std::string> words, Console& console,
             std::optional<Screen> screen) {
  std::vector<Parameter> parameters = CommonParameters();
  parameters.insert(parameters.begin(), command.parameters.begin(), command.parameters.end());
  const Arguments arguments(parameters, std::move(words));
  std::string format = arguments.Text("--format");
  if (!command.fixed_format.empty()) {
    if (!format.empty()) throw UsageError(Format("{} writes only {}", command.name, command.fixed_format));
    format = command.fixed_format;
  }
  const Options options = OptionsOf(arguments, console);
  Output output(format, arguments.Text("--output"), ContextOf(options), console, screen);
  const Session session(options);
  Invocation invocation{arguments, options, session, output, console};
  command.run(invocation);
  return invocation.exit_code;
}

ExitCode Show(const std::string& text, Console& console) {
  Sink sink("", console);
  sink.Write(text);
  sink.Publish();
  return kDone;
}

/// Whether `word` is the start of `name`, or the same letters but for one.
bool Resembles(std::string word, std::string name) {
  if (name.starts_with(word)) return true;
  std::ranges::sort(word);
  std::ranges::sort(name);
  std::string shared;
  std::ranges::set_intersection(word, name, std::back_inserter(shared));
  return shared.size() + 1 >= std::max(word.size(), name.size());
}

UsageError UnknownCommand(const std::string& word, const std::vector<CommandGroup>& groups) {
  if (word.starts_with('-')) {
    return UsageError(Format("expected a command, not {}", word), "options go after the command's name");
  }
  std::vector<std::string> similar;
  for (const CommandGroup& group : groups) {
    for (const Command& command : group.commands) {
      if (Resembles(Lower(word), std::string(command.name))) similar.push_back(Format("'{}'", command.name));
    }
  }
  return UsageError(Format("unknown command '{}'", word),
                    similar.empty() ? "'upriver --help' lists the commands"
                                    : Format("did you mean {}?", Join(similar, " or ")));
}

ExitCode Dispatch(std::vector<std::string> words, Console& console, std::optional<Screen> screen) {
  if (words == std::vector<std::string>{"--version"}) {
    return Show(Format("upriver {}\n", LibraryVersion()), console);
  }
  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  bool wants_help = words.empty() || std::any_of(words.begin(), std::ranges::find(words, "--"), is_help);
  if (!words.empty() && (words[0] == "help" || is_help(words[0]))) {
    wants_help = true;
    words.erase(words.begin());
  }
  const std::vector<CommandGroup> groups = {GeneralCommands(), ReadCommands(),   InvestigateCommands(),
                                            UndoCommands(),    ChangeCommands(), BranchCommands(),
                                            KeepCommands()};
  if (words.empty()) return Show(Overview(groups, CommonParameters()), console);

  CommandGroup family{.title = "Commands"};
  for (const CommandGroup& group : groups) {
    for (const Command& command : group.commands) {
      const std::vector<std::string> name = Split(command.name, ' ');
      if (name[0] == words[0]) family.commands.push_back(command);
      if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin())) continue;
      if (wants_help) return Show(Help(command, CommonParameters()), console);
      try {
        return Run(command, {words.begin() + std::ssize(name), words.end()}, console, screen);
      } catch (const UsageError& error) {
        if (!error.hint().empty()) throw;
        throw UsageError(error.what(), Format("usage: {}; --help has more", Usage(command)));
      }
    }
  }
  if (family.commands.empty()) throw UnknownCommand(words[0], groups);
  if (wants_help) return Show(Overview({family}, CommonParameters()), console);
  std::vector<std::string> usages;
  for (const Command& command : family.commands) usages.push_back(Usage(command));
  throw UsageError(Format("'{}' needs a second word", words[0]), "use one of\n  " + Join(usages, "\n  "));
}

}  // namespace

ExitCode RunCommandLine(std::vector<std::string> words, Console& console, std::optional<Screen> screen) {
  try {
    return Dispatch(std::move(words), console, screen);
  } catch (const UsageError& error) {
    console.Fail(error);
    return kBadUsage;
  } catch (const Error& error) {
    console.Fail(error);
    return error.code() == ErrorCode::kConflict ? kConflict : kFailed;
  } catch (const std::bad_alloc&) {
    console.Fail(Error(ErrorCode::kInternal, "out of memory", "lower --memory-limit or --threads"));
  } catch (const std::exception& error) {
    console.Fail(Error(ErrorCode::kInternal, error.what(), "this is a fault in upriver; please report it"));
  }
  return kFailed;
}

}  // namespace upriver::cli
