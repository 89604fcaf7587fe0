#include "edit/file_swap.h"

#include <algorithm>

#include "protocol/file_key.h"

namespace upriver {
namespace {

void AddPaths(const FileDiff& files, std::unordered_set<std::string>& paths) {
  for (const VersionFiles* side : {&files.before, &files.after}) {
    for (const DataFile& file : side->files) paths.insert(PathKey(file));
  }
}

}  // namespace

void FileSwap::AddBad(const FileDiff& files) {
  const TableDefinition& now = latest_->definition();
  for (const VersionFiles* side : {&files.before, &files.after}) {
    has_one_definition_ &=
        side->definition->metadata() == now.metadata() && side->definition->protocol() == now.protocol();
  }
  if (!versions_.before.definition) versions_.before = {files.before.version, files.before.definition};
  versions_.after = {files.after.version, files.after.definition};
  for (const DataFile& file : files.before.files) {
    if (new_files_.erase(FileKey(file)) == 0) old_files_.emplace(FileKey(file), file);
  }
  for (const DataFile& file : files.after.files) {
    if (old_files_.erase(FileKey(file)) == 0) new_files_.emplace(FileKey(file), file);
  }
  AddPaths(files, bad_paths_);
}

void FileSwap::AddOther(const FileDiff& files) { AddPaths(files, other_paths_); }

FileDiff FileSwap::Net() const {
  FileDiff net = versions_;
  for (const auto& [key, file] : old_files_) net.before.files.push_back(file);
  for (const auto& [key, file] : new_files_) net.after.files.push_back(file);
  return net;
}

bool FileSwap::IsPossible() const {
  const auto is_touched = [&](const std::string& path) { return other_paths_.contains(path); };
  if (!has_one_definition_ || std::ranges::any_of(bad_paths_, is_touched)) return false;
  const TableDefinition& now = latest_->definition();
  if (!now.records_changes() && !now.preserves_row_ids()) return true;
  const RowCandidates rows = CandidateRows(table_, Net());
  if (now.records_changes() && !rows.is_one_sided()) return false;
  // Rows that a commit brought out from under a deletion vector can only be hidden again by an edit.
  const auto is_part = [](const FileRead& read) { return read.only_rows.has_value(); };
  return !now.preserves_row_ids() || std::ranges::none_of(rows.after.reads, is_part);
}

EditCounts FileSwap::Apply(Transaction& transaction, RevertWorkers& workers) const {
  transaction.ReadWholeTable();
  transaction.ForbidRetry();
  FileDiff net = Net();
  // Under row tracking an old file would take its rows' commit versions back with it, so they are copied.
  if (latest_->definition().preserves_row_ids()) {
    const RowCandidates rows = CandidateRows(table_, net);
    net.after.files.clear();
    for (const FileRead& read : rows.after.reads) net.after.files.push_back(read.file);
    net.before.files = workers.CopyRowsWithIds(rows);
  }
  EditCounts counts;
  for (DataFile& file : net.after.files) {
    counts += {.removed_files = 1, .removed_bytes = file.size_bytes};
    transaction.Remove(std::move(file));
  }
  for (DataFile& file : net.before.files) {
    counts += {.added_files = 1, .added_bytes = file.size_bytes};
    file.data_change = true;
    transaction.Add(std::move(file));
  }
  return counts;
}

}  // namespace upriver
