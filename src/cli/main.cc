#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/command.h"
#include "cli/interrupt.h"

int main(int count, char** words) {
  namespace cli = upriver::cli;
  // Were a standard stream closed, a table's file could take its number and receive our messages.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  cli::CatchInterrupts();
  cli::Console console;
  const cli::ExitCode code = cli::RunCommandLine({words + 1, words + count}, console);
  console.HideProgress();
  // Ending by the signal tells a calling shell to stop its script or loop too.
  if (const int signal = cli::PendingInterrupt(); signal != 0 && code != cli::kDone) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  return code;
}
