#include "log/log_tail.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"

namespace upriver {
namespace {

/// Consecutive commits, parsed by one thread.
struct Run {
  std::vector<Actions> actions;
  std::vector<FileColumns> chunks;
  std::vector<std::vector<FileAction>> kinds;  ///< Per chunk and row.
};

Run ReadRun(const DeltaLog& log, std::span<const LogFile> commits) {
  constexpr std::size_t kChunkRows = 65'536;  // Keeps a column's text far below Arrow's 2 GiB.
  Run run;
  FileColumnsBuilder builder;
  std::vector<FileAction> kinds;
  const auto finish_chunk = [&] {
    run.chunks.push_back(builder.Finish());
    run.kinds.push_back(std::exchange(kinds, {}));
  };
  const FileSink sink = [&](FileAction kind, const DataFile& file) {
    if (kind == FileAction::kChange) return;
    builder.Add(file);
    kinds.push_back(kind);
    if (kinds.size() == kChunkRows) finish_chunk();
  };
  for (const LogFile& commit : commits) {
    Actions actions = ParseActions(log.ReadText(commit.object.name), log.Locate(commit.object.name), sink);
    if (actions.protocol || actions.metadata || !actions.transactions.empty() || !actions.domains.empty()) {
      run.actions.push_back(std::move(actions));
    }
  }
  if (!kinds.empty()) finish_chunk();
  return run;
}

}  // namespace

LogTail LogTail::Replay(const DeltaLog& log, const std::vector<LogFile>& commits) {
  // Several runs for each thread, as commits differ in size.
  const std::size_t run_size = std::clamp<std::size_t>(commits.size() / (4 * log.io_threads()), 1, 256);
  std::vector<Run> runs((commits.size() + run_size - 1) / run_size);
  ProgressMeter progress(log.shared_context(), "reading commits", std::ssize(commits));
  ParallelFor(runs.size(), log.io_threads(), [&](std::size_t i) {
    const auto own =
        std::span(commits).subspan(i * run_size, std::min(run_size, commits.size() - i * run_size));
    runs[i] = ReadRun(log, own);
    progress.Advance(std::ssize(own));
  });

  LogTail tail;
  std::size_t file_actions = 0;
  for (Run& run : runs) {
    for (const auto& kinds : run.kinds) file_actions += kinds.size();
    for (Actions& actions : run.actions) {
      if (actions.protocol) tail.protocol = std::move(actions.protocol);
      if (actions.metadata) tail.metadata = std::move(actions.metadata);
      for (const AppTransaction& app : actions.transactions) tail.transactions[app.app_id] = app;
      for (const Domain& domain : actions.domains) tail.domains[domain.name] = domain;
    }
  }

  // Newest first: the first action seen for a key is the one that stands.
  tail.decided = std::make_unique<KeySet>(file_actions);
  std::string scratch;
  for (const Run& run : runs | std::views::reverse) {
    for (std::size_t i = run.chunks.size(); i-- > 0;) {
      FileColumns& adds = tail.adds.chunks.emplace_back(run.chunks[i]);
      FileColumns& removes = tail.removes.chunks.emplace_back(run.chunks[i]);
      for (auto row = static_cast<std::int32_t>(run.kinds[i].size()); row-- > 0;) {
        const std::string_view key = adds.key(row, scratch);
        if (!tail.decided->Insert(key, key.data() == scratch.data())) continue;
        (run.kinds[i][row] == FileAction::kAdd ? adds : removes).rows.push_back(row);
      }
      std::ranges::reverse(adds.rows);
      std::ranges::reverse(removes.rows);
    }
  }
  std::ranges::reverse(tail.adds.chunks);
  std::ranges::reverse(tail.removes.chunks);
  return tail;
}

FileList LogTail::Over(const FileList& checkpoint, const FileList& own, int threads) const {
  const bool silent = adds.chunks.empty();
  FileList files = checkpoint.Where(threads, [&](const FileColumns& chunk, std::int64_t row) {
    std::string scratch;
    return silent || !decided->Contains(chunk.key(row, scratch));
  });
  std::ranges::copy_if(own.chunks, std::back_inserter(files.chunks),
                       [](const FileColumns& chunk) { return !chunk.rows.empty(); });
  return files;
}

}  // namespace upriver
