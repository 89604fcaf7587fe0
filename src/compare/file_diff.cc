#include "compare/file_diff.h"

#include <algorithm>
#include <unordered_map>

#include "base/parallel.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"
#include "retention/availability.h"

namespace upriver {
namespace {

VersionFiles Of(const TableState& state, const FileList& files) {
  return {state.version(), state.shared_definition(), files.ToVector()};
}

/// Partition by partition, so that a file and its rewritten copy are read at about the same time.
VersionRows WholeFiles(VersionFiles side) {
  std::ranges::stable_sort(side.files, {}, &DataFile::partition_values);
  VersionRows rows{side.version, side.definition};
  for (DataFile& file : side.files) rows.reads.push_back({std::move(file)});
  return rows;
}

}  // namespace

FileDiff DiffFiles(const TableHandle& table, const TableState& before, const TableState& after,
                   FileDetail detail) {
  const int threads = table.context().threads();
  const FileList earlier = before.Files(table.context(), detail);
  const FileList later = after.Files(table.context(), detail);
  return {Of(before, earlier.Without(later, threads)), Of(after, later.Without(earlier, threads))};
}

FileDiff AllFiles(const TableHandle& table, const TableState& before, const TableState& after) {
  return {Of(before, before.Files(table.context(), FileDetail::kStatistics)),
          Of(after, after.Files(table.context(), FileDetail::kStatistics))};
}

std::optional<RowTurnover> TurnoverOf(const FileDiff& diff) {
  std::unordered_map<std::string, std::int64_t> net;
  for (const auto& [side, sign] : {std::pair(&diff.before, -1), {&diff.after, 1}}) {
    for (const DataFile& file : side->files) {
      const auto stored = StoredRows(file.stats);
      if (!stored) return std::nullopt;
      net[PathKey(file)] += sign * (*stored - file.deleted_rows());
    }
  }
  RowTurnover turnover;
  for (const auto& [path, rows] : net) (rows > 0 ? turnover.added : turnover.removed) += std::abs(rows);
  return turnover;
}

void RequireFiles(const TableHandle& table, const FileDiff& diff, std::string_view action) {
  for (const VersionFiles* side : {&diff.before, &diff.after}) {
    std::vector<const DataFile*> files;
    for (const DataFile& file : side->files) files.push_back(&file);
    RequireFiles(table, side->version, files, action);
  }
}

std::vector<std::string> FindLostFiles(const TableHandle& table, const std::vector<const FileDiff*>& diffs) {
  std::vector<std::string> locations;
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < diffs.size(); ++i) {
    for (const VersionFiles* side : {&diffs[i]->before, &diffs[i]->after}) {
      for (const DataFile& file : side->files) {
        std::ranges::move(table.files().NeededBy(file), std::back_inserter(locations));
      }
    }
    owners.resize(locations.size(), i);
  }
  const std::vector<bool> is_missing = table.files().FindMissing(table.context(), locations);
  std::vector<std::string> lost(diffs.size());
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (is_missing[i]) lost[owners[i]] = locations[i];
  }
  return lost;
}

RowCandidates CandidateRows(const TableHandle& table, FileDiff diff, bool whole_files) {
  RowCandidates rows{WholeFiles(std::move(diff.before)), WholeFiles(std::move(diff.after))};
  if (whole_files || rows.is_one_sided()) return rows;
  std::unordered_map<std::string, FileRead*> earlier;
  for (FileRead& read : rows.before.reads) earlier.emplace(PathKey(read.file), &read);
  std::vector<std::pair<FileRead*, FileRead*>> pairs;
  for (FileRead& read : rows.after.reads) {
    if (const auto twin = earlier.extract(PathKey(read.file))) pairs.emplace_back(twin.mapped(), &read);
  }
  ParallelFor(pairs.size(), table.io_threads(), [&](std::size_t i) {
    const auto [before, after] = pairs[i];
    const RowSet was_hidden = table.files().HiddenRows(before->file);
    const RowSet is_hidden = table.files().HiddenRows(after->file);
    before->only_rows = is_hidden.Without(was_hidden);
    after->only_rows = was_hidden.Without(is_hidden);
  });
  for (VersionRows* side : {&rows.before, &rows.after}) {
    std::erase_if(side->reads,
                  [](const FileRead& read) { return read.only_rows && read.only_rows->empty(); });
  }
  return rows;
}

}  // namespace upriver
