// parse_log TABLE COMMITS [first-line]: lists the log, and has simdjson parse its first commits on every
// core.
#include <dirent.h>
#include <fcntl.h>
#include <simdjson.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

int main(int count, char** arguments) {
  DIR* log = opendir((std::string(arguments[1]) + "/_delta_log").c_str());
  if (log == nullptr) return 1;
  std::vector<std::string> names;
  while (const dirent* entry = readdir(log)) {
    if (std::string_view(entry->d_name).ends_with(".json")) names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  names.resize(std::min<std::size_t>(names.size(), std::stoul(arguments[2])));

  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    simdjson::dom::parser parser;
    std::string buffer(1 << 20, '\0');
    for (std::size_t i = next++; i < names.size(); i = next++) {
      const int file = openat(dirfd(log), names[i].c_str(), O_RDONLY);
      std::string_view text(buffer.data(), read(file, buffer.data(), buffer.size() / 2));
      close(file);
      do {
        const std::size_t end = text.find('\n');
        if (parser.parse(text.data(), end, false).error() != simdjson::SUCCESS) _exit(1);
        text.remove_prefix(end + 1);
      } while (!text.empty() && count == 3);
    }
  };
  std::vector<std::jthread> threads(std::thread::hardware_concurrency());
  for (std::jthread& thread : threads) thread = std::jthread(work);
}
