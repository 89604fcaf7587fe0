#include "integrity/torn_commit.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "log/commit_metrics.h"
#include "log/replay.h"
#include "protocol/loose_json.h"

namespace upriver {
namespace {

bool IsWholeLine(const std::string& line) {
  // A crash can leave zeros in a file, and this parser would stop at the first.
  if (line.find('\0') != std::string::npos) return false;
  return Trim(line).empty() || nlohmann::json::accept(ToStrictJson(line));
}

/// Nothing if the text does not parse.
std::optional<Actions> TryParseCommit(const std::string& text) {
  try {
    return WithoutOverridden(ParseActions(text, "a commit"));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    return std::nullopt;
  }
}

std::optional<std::int64_t> ChangedRowsOf(const std::optional<Actions>& commit) {
  if (!commit || !commit->info || !commit->info->metrics) return std::nullopt;
  const CommitRows rows = CountCommitRows(*commit->info->metrics);
  if (!rows.inserted && !rows.updated && !rows.deleted) return std::nullopt;
  std::int64_t sum = 0;
  for (const auto& count : {rows.inserted, rows.updated, rows.deleted}) {
    if (__builtin_add_overflow(sum, count.value_or(0), &sum)) return std::nullopt;
  }
  return sum;
}

}  // namespace

std::optional<TornCommit> ReadIfTorn(const TableHandle& table, const LogFile& commit) {
  std::string text = table.log().ReadText(commit.object);
  if (const auto actions = TryParseCommit(text)) {
    if (!FindShortfall(*actions)) return std::nullopt;
    return TornCommit{commit, std::move(text), ChangedRowsOf(actions)};
  }
  bool is_torn = Trim(text).empty();
  std::string whole_lines;
  for (const std::string& line : Split(text, '\n')) {
    if (IsWholeLine(line)) {
      whole_lines += line + '\n';
    } else {
      is_torn = true;
    }
  }
  if (!is_torn) return std::nullopt;
  return TornCommit{commit, std::move(text), ChangedRowsOf(TryParseCommit(whole_lines))};
}

}  // namespace upriver
