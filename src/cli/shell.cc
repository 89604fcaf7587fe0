#include "cli/shell.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/stream.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "dialect/lexer.h"

namespace upriver::cli {
namespace {

constexpr const char* kHelp =
    R"(End a statement with a semicolon. A table is a name or delta.`/path/to/table`.
  DESCRIBE HISTORY delta.`/data/orders` LIMIT 10;
  SELECT * FROM delta.`/data/orders` VERSION AS OF 41;
  SELECT * FROM table_diff('/data/orders', 41, 42);
  RESTORE TABLE delta.`/data/orders` TO TIMESTAMP AS OF '2026-08-01 10:00';
  SHOW TABLES;
Tab completes keywords and table names. Up and Down move through lines and history,
and Ctrl-R searches it. Ctrl-C cancels a statement. Ctrl-D or 'exit' leaves.
)";

enum class Request { kStatements, kNothing, kHelp, kExit };

Request RequestOf(std::string_view entry) {
  std::string word = Lower(Trim(entry));
  if (word.ends_with(';')) word.pop_back();
  if (word.empty()) return Request::kNothing;
  if (word == "help") return Request::kHelp;
  return word == "exit" || word == "quit" ? Request::kExit : Request::kStatements;
}

std::string HistoryFile() {
  if (const char* file = std::getenv("UPRIVER_HISTORY")) return file;
  const char* home = std::getenv("HOME");
  return home != nullptr ? Format("{}/.upriver_history", home) : "";
}

/// One column of a result; nothing if the statement fails, as completion is no place for an error.
std::vector<std::string> NamesFrom(const Session& session, const std::string& statement, const char* column) {
  std::vector<std::string> names;
  try {
    const Batch rows = Collect(session.Sql(statement));
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) names.push_back(TextOf(*rows, column, row, {}));
  } catch (const std::exception&) {
    names.clear();
  }
  return names;
}

std::vector<std::string> Completions(const Session& session, std::string_view stem) {
  std::vector<std::string> words;
  if (const std::size_t dot = stem.rfind('.'); dot != std::string_view::npos) {
    const std::string database(stem.substr(0, dot));
    for (const std::string& name : NamesFrom(session, "SHOW TABLES IN " + database, "tableName")) {
      words.push_back(Format("{}.{}", database, name));
    }
  } else {
    words = NamesFrom(session, "SHOW TABLES", "tableName");
    for (const std::string& name : NamesFrom(session, "SHOW DATABASES", "namespace"))
      words.push_back(name + ".");
    const bool in_lower_case = Lower(stem) == stem;
    for (const std::string_view word : Keywords()) words.push_back(in_lower_case ? Lower(word) : Upper(word));
  }
  std::erase_if(words, [&](const std::string& word) { return !Lower(word).starts_with(Lower(stem)); });
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return words;
}

}  // namespace

void RunStatements(Invocation& call, const std::string& statements, const SqlOptions& options) {
  call.session.SqlWith(statements, options, [&](const Stream& rows) {
    call.output.Print(rows);
    ThrowIfInterrupted();
  });
}

void RunShell(Invocation& call, SqlOptions options) {
  std::fputs(Format("upriver {}. End statements with ';'. Type 'help' for help.\n", LibraryVersion()).c_str(),
             stderr);
  if (options.at) {
    // Each entry is a script of its own, and all of them must mean one instant by "2 hours ago".
    const std::string fixed =
        TextOf(*Collect(call.session.SqlWith("SET upriver.at", options)), "value", 0, {});
    options.at = fixed;
    std::fputs(Format("Tables are read as of {}.\n", fixed).c_str(), stderr);
  }
  if (options.dry_run) std::fputs("This is a dry run: no entry changes any table.\n", stderr);
  LineEditor editor({.prompt = "upriver> ",
                     .history_file = HistoryFile(),
                     .is_complete =
                         [](std::string_view text) {
                           return RequestOf(text) != Request::kStatements || EndsWithSemicolon(text);
                         },
                     .complete = [&](std::string_view stem) { return Completions(call.session, stem); }});
  while (const std::optional<std::string> entry = editor.Read()) {
    const Request request = RequestOf(*entry);
    if (request == Request::kExit) return;
    if (request == Request::kHelp) std::fputs(kHelp, stderr);
    call.console.HideProgress();
    try {
      if (request == Request::kStatements) RunStatements(call, *entry, options);
    } catch (const Error& error) {
      call.console.Fail(error);
    }
    call.console.HideProgress();
    if (PendingInterrupt() == SIGINT) ClearInterrupt();
    ThrowIfInterrupted();
  }
}

}  // namespace upriver::cli
