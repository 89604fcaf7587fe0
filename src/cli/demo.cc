#include "cli/demo.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "base/location.h"
#include "base/shell_word.h"
#include "base/text.h"
#include "cli/demo_lake.h"
#include "cli/interrupt.h"

namespace upriver::cli {
namespace {

namespace fs = std::filesystem;

/// A folder that holds nothing of the user's.
std::string EmptyFolder(const std::string& wanted) {
  if (wanted.empty()) return fs::temp_directory_path() / Format("upriver-demo-{}", RandomUuid().substr(0, 6));
  std::string folder = NormalizeLocation(wanted);
  std::error_code unreadable;
  const bool is_taken = fs::exists(fs::symlink_status(folder, unreadable)) &&
                        !(fs::is_directory(folder, unreadable) && fs::is_empty(folder, unreadable));
  if (IsRemote(folder) || is_taken) {
    throw Error(ErrorCode::kAlreadyExists, Format("{} is not a new or empty local folder", folder),
                "name another, or give none for a temporary one");
  }
  return folder;
}

std::string Replace(std::string_view text, char character, std::string_view replacement) {
  return Join(Split(text, character), replacement);
}

class Stage {
 public:
  explicit Stage(Invocation& call) : call_(call), screen_(call.output.screen()) {
    constexpr int kPageWidth = 110;  // In a file or a pipe too, the demo shows what a terminal would.
    if (!screen_.is_terminal()) screen_.width = kPageWidth;
  }

  void Say(std::string_view text) { Show(Format("\n# {}", text), Style::kCyan); }

  void Run(std::vector<std::string> words) {
    ThrowIfInterrupted();
    if (call_.arguments.Has("--timezone"))
      words.insert(words.end(), {"--timezone", call_.arguments.Text("--timezone")});
    std::string line = "$ upriver";
    for (const std::string& word : words) line += " " + ShellWord(word);
    Show(line, Style::kBold);
    if (RunCommandLine(std::move(words), call_.console, screen_) != kDone) {
      throw Error(ErrorCode::kInternal, "the demo stopped at the command above");
    }
  }

  void Show(std::string_view text, Style style) {
    call_.output.PrintDocument(screen_.Paint(Neutralise(text, LineBreaks::kKeep), style) + "\n");
  }

 private:
  Invocation& call_;
  Screen screen_;
};

/// With nobody at a terminal to ask, the answer is no.
bool WantsToLook(Invocation& call) {
  const bool is_foreground = tcgetpgrp(STDIN_FILENO) == getpgrp();
  if (!is_foreground || !call.output.screen().is_terminal()) return false;
  call.output.PrintDocument("\nOpen it now? [Y/n] ");
  std::array<char, 256> line{};
  const bool has_answered = read(STDIN_FILENO, line.data(), line.size()) > 0;
  return has_answered && (line[0] == '\n' || line[0] == 'y' || line[0] == 'Y');
}

void OfferTheLake(Invocation& call, Stage& stage, const std::string& table) {
  // Every engine leaves a folder whose name starts with an underscore out of the table.
  const std::string lake = table + "/_lakehouse";
  BuildDemoLake(lake, call.options);
  stage.Say(
      "Your turn. One commit has spoiled a small shop's lakehouse. Find it and undo it, in your browser:");
  stage.Show(Format("upriver ui {} --allow-changes", ShellWord(lake + "/*")), Style::kBold);
  if (WantsToLook(call)) stage.Run({"ui", lake + "/*", "--allow-changes"});
}

}  // namespace

void RunDemo(Invocation& call) {
  call.arguments.Refuse("--output", "the demo prints several results");
  call.arguments.Refuse("--read-only", "the demo writes a table");
  const std::string table = EmptyFolder(call.arguments.Text("DIR"));
  const std::string name = Format("delta.`{}`", Replace(table, '`', "``"));
  Stage stage(call);

  stage.Say("A table of bank accounts.");
  stage.Run({"sql", Format(R"(CREATE TABLE {} AS SELECT * FROM VALUES
    (1, "Ada", "London", 1200.00), (2, "Bo", "Oslo", 310.50), (3, "Chidi", "Lagos", 87.25),
    (4, "Dana", "Oslo", 4400.00) AS t(id, owner, city, balance))",
                           name)});
  stage.Run({"sql", Format("UPDATE {} SET balance = balance + 50 WHERE id = 1", name), "-m", "Deposit"});

  stage.Say("The fee for Oslo is 5.00, but somebody drops the decimal point.");
  stage.Run(
      {"sql", Format(R"(UPDATE {} SET balance = balance - 500 WHERE city = "Oslo")", name), "-m", "Fees"});

  stage.Say("Nobody notices, and good commits follow. One changes a damaged row.");
  stage.Run(
      {"sql", Format(R"(INSERT INTO {} VALUES (5, "Eli", "Quito", 640.00))", name), "-m", "New account"});
  stage.Run({"sql", Format(R"(UPDATE {} SET city = "Bergen" WHERE id = 2)", name), "-m", "Bo moved"});

  stage.Say("Then Bo calls about a negative balance. What has happened to this table?");
  stage.Run({"history", table});
  stage.Say("Which commit brought the first negative balance?");
  stage.Run({"bisect", table, "--bad", "balance < 0"});
  stage.Say("What did it do? Dana was hit too.");
  stage.Run({"diff", table, "--from", "1", "--to", "2", "--key", "id"});

  stage.Say("Restoring version 1 would lose Eli's account and Bo's move. Undo only version 2.");
  stage.Run({"revert", table, "2", "--key", "id", "-m", "Undo the fees"});
  stage.Run({"read", table});

  stage.Say("When all that came after a version is bad, restore it. Here is a DELETE with no WHERE.");
  stage.Run({"sql", Format("DELETE FROM {}", name)});
  stage.Run({"restore", table, "--to", "latest~1"});
  stage.Run({"read", table});

  stage.Say("The table is whole again, and every version is still there. Try:");
  for (const char* rest :
       {"read {} --at 2", "blame {} --key id --where 'id = 2'", "report {} --key id -o report.html"}) {
    const std::string path = ShellWord(table);
    stage.Show("#   upriver " + FormatArguments(rest, std::make_format_args(path)), Style::kCyan);
  }
  OfferTheLake(call, stage, table);
}

}  // namespace upriver::cli
