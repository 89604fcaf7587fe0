// peak COMMAND...: runs the command, then prints its peak memory in bytes on standard error. A child of
// Python cannot be measured so, as it starts with its parent's peak.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

int main(int, char** arguments) {
  pid_t child = 0;
  int status = 1;
  rusage usage{};
  if (posix_spawn(&child, arguments[1], nullptr, nullptr, arguments + 1, environ) != 0) return 1;
  wait4(child, &status, 0, &usage);
  std::fprintf(stderr, "\n%ld\n", usage.ru_maxrss * 1024);
  return status == 0 ? 0 : 1;
}
