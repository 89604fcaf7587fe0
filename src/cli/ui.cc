#include "cli/ui.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/text.h"
#include "cli/interrupt.h"
#include "server/ui_server.h"

namespace upriver::cli {
namespace {

UiOptions UiOptionsOf(const Arguments& given) {
  constexpr std::int64_t kHighestPort = 65535;
  constexpr Duration kLongestLimit = std::chrono::days(365);
  given.ForbidBoth("--allow-changes", "--read-only");
  given.Refuse("--output", "the address goes to standard output");
  const std::int64_t port = given.Count("--port").value_or(0);
  if (port > kHighestPort) throw UsageError(Format("--port is at most {}", kHighestPort));
  UiOptions ui{.tables = given.Text("TABLES"),
               .port = static_cast<int>(port),
               .allow_changes = given.Has("--allow-changes")};
  if (!given.Has("--time-limit")) return ui;
  const auto limit = ParseDuration(given.Text("--time-limit"));
  if (!limit || *limit <= Duration::zero() || *limit > kLongestLimit) {
    throw UsageError(Format("--time-limit cannot be '{}'", given.Text("--time-limit")),
                     "give a duration with its unit, such as '30 seconds' or 2h");
  }
  ui.time_limit = *limit;
  return ui;
}

/// Gives the process, or zero if it could not be started. It has a session of its own, so that Ctrl-C here
/// leaves the browser open and a text browser cannot take the terminal.
pid_t OpenBrowser(std::string address) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string program = "xdg-open";
  const std::array<char*, 3> words = {program.data(), address.data(), nullptr};
  pid_t process = 0;
  const int failure = posix_spawnp(&process, program.c_str(), &streams, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  return failure == 0 ? process : 0;
}

}  // namespace

void RunUi(Invocation& call) {
  const UiOptions ui = UiOptionsOf(call.arguments);
  const UiServer server(call.options, ui);
  call.output.PrintDocument(server.address() + "\n");
  call.console.Notice(Severity::kNote,
                      ui.allow_changes ? "the page can apply repairs; Ctrl-C stops it"
                                       : "the page is read-only without --allow-changes; Ctrl-C stops it");
  const auto say_it_failed = [&] {
    call.console.Notice(Severity::kNote, "xdg-open could not start a browser, so open the address yourself");
  };
  pid_t opener = 0;
  if (!call.arguments.Has("--no-open")) {
    opener = OpenBrowser(server.one_time_address());
    if (opener == 0) say_it_failed();
  }
  while (PendingInterrupt() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    int status = 0;
    if (opener == 0 || waitpid(opener, &status, WNOHANG) == 0) continue;
    opener = 0;
    if (status != 0) say_it_failed();
  }
}

}  // namespace upriver::cli
