#include "log/log_tail.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "log/remote_reader.h"

namespace upriver {

LogTail::Run LogTail::ReadRun(const CommitLog& log, std::span<const LogFile> commits) {
  constexpr std::size_t kChunkRows = 65'536;  // Keeps a column's text far below Arrow's 2 GiB.
  Run run;
  FileColumnsBuilder builder;
  std::vector<FileAction> kinds;
  const auto finish_chunk = [&] {
    run.chunks.push_back(std::make_shared<const Chunk>(Chunk{builder.Finish(), std::exchange(kinds, {})}));
  };
  const FileSink sink = [&](FileAction kind, const DataFile& file) {
    if (kind == FileAction::kChange) return;
    builder.Add(file);
    kinds.push_back(kind);
    if (kinds.size() == kChunkRows) finish_chunk();
  };
  for (const LogFile& commit : commits) {
    Actions actions = ParseActions(log.ReadText(commit.object), log.LocateListed(commit.object), sink);
    if (actions.protocol || actions.metadata || !actions.transactions.empty() || !actions.domains.empty()) {
      run.other_actions.push_back(std::move(actions));
    }
  }
  if (!kinds.empty()) finish_chunk();
  return run;
}

LogTail LogTail::Extended(const Context& context, const CommitLog& log,
                          std::span<const LogFile> commits) const {
  // Several runs for each thread, as commits differ in size.
  const int threads = CommitThreads(context, log.root());
  const std::size_t run_size = std::clamp<std::size_t>(commits.size() / (4 * threads), 1, 256);
  std::vector<Run> runs((commits.size() + run_size - 1) / run_size);
  ProgressMeter progress(context, "reading commits", std::ssize(commits));
  ParallelFor(runs.size(), threads, [&](std::size_t i) {
    const auto own = commits.subspan(i * run_size, std::min(run_size, commits.size() - i * run_size));
    runs[i] = ReadRun(log, own);
    progress.Advance(std::ssize(own));
  });

  LogTail tail = *this;
  for (Run& run : runs) {
    tail.chunks_.insert(tail.chunks_.end(), run.chunks.begin(), run.chunks.end());
    for (Actions& actions : run.other_actions) {
      if (actions.protocol) tail.protocol = std::move(actions.protocol);
      if (actions.metadata) tail.metadata = std::move(actions.metadata);
      for (const AppTransaction& app : actions.transactions) tail.transactions[app.app_id] = app;
      for (const Domain& domain : actions.domains) tail.domains[domain.name] = domain;
    }
  }
  if (tail.chunks_.size() > chunks_.size()) tail.FindStandingFiles();
  return tail;
}

void LogTail::FindStandingFiles() {
  std::size_t actions = 0;
  for (const auto& chunk : chunks_) actions += chunk->kinds.size();
  const auto standing = std::make_shared<StandingActions>(actions);
  adds = removes = {};
  std::string scratch;
  for (const auto& chunk : chunks_ | std::views::reverse) {
    std::vector<std::int32_t>& added = adds.chunks.emplace_back(chunk->files).rows;
    std::vector<std::int32_t>& removed = removes.chunks.emplace_back(chunk->files).rows;
    for (auto row = static_cast<std::int32_t>(chunk->kinds.size()); row-- > 0;) {
      const std::string_view key = chunk->files.key(row, scratch);
      if (!standing->Stands(key, key.data() == scratch.data())) continue;
      (chunk->kinds[row] == FileAction::kAdd ? added : removed).push_back(row);
    }
    std::ranges::reverse(added);
    std::ranges::reverse(removed);
  }
  std::ranges::reverse(adds.chunks);
  std::ranges::reverse(removes.chunks);
  standing_ = standing;
}

FileList LogTail::Over(const FileList& checkpoint, const FileList& own, int threads) const {
  FileList files = checkpoint.Where(threads, [&](const FileColumns& chunk, std::int64_t row) {
    std::string scratch;
    return !standing_ || !standing_->Overrides(chunk.key(row, scratch));
  });
  std::ranges::copy_if(own.chunks, std::back_inserter(files.chunks),
                       [](const FileColumns& chunk) { return !chunk.rows.empty(); });
  return files;
}

}  // namespace upriver
