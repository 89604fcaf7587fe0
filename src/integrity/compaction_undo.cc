#include "integrity/compaction_undo.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "integrity/check_files.h"
#include "protocol/features.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

/// What a compaction did to one partition.
struct FileSwap {
  Version version = 0;
  std::vector<DataFile> inputs;  ///< As its removes describe them.
  std::vector<DataFile> outputs;
};

std::vector<FileSwap> SwapsOf(Version version, const Actions& commit) {
  if (commit.adds.empty() || commit.removes.empty() || commit.metadata ||
      std::ranges::any_of(commit.adds, &DataFile::data_change) ||
      std::ranges::any_of(commit.removes, &DataFile::data_change)) {
    return {};
  }
  std::map<StringPairs, FileSwap> partitions;
  const auto swap_of = [&](const DataFile& file) -> FileSwap& {
    StringPairs values = file.partition_values;
    std::ranges::sort(values);
    return partitions.try_emplace(std::move(values), FileSwap{version}).first->second;
  };
  for (const DataFile& file : commit.removes) swap_of(file).inputs.push_back(file);
  for (const DataFile& file : commit.adds) swap_of(file).outputs.push_back(file);
  std::vector<FileSwap> swaps;
  for (auto& [values, swap] : partitions) {
    // The two sides spell a partition differently, or not at all, so the commit can only be taken whole.
    if (swap.inputs.empty() || swap.outputs.empty()) return {{version, commit.removes, commit.adds}};
    swaps.push_back(std::move(swap));
  }
  return swaps;
}

/// Oldest first.
std::vector<FileSwap> ReadSwaps(const TableHandle& table, const LogListing& listing) {
  std::vector<std::vector<FileSwap>> by_commit(listing.commits.size());
  ParallelFor(by_commit.size(), table.io_threads(), [&](std::size_t i) {
    table.context().ThrowIfCancelled();
    try {
      by_commit[i] = SwapsOf(listing.commits[i].version, table.log().ReadCommit(listing.commits[i]));
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
    }
  });
  std::vector<FileSwap> swaps;
  for (auto& some : by_commit) std::ranges::move(some, std::back_inserter(swaps));
  return swaps;
}

/// Nothing if a file's statistics do not say.
std::optional<std::uint64_t> LoggedLiveRows(const std::vector<DataFile>& files) {
  std::uint64_t rows = 0;
  for (const DataFile& file : files) {
    const auto stored = StoredRows(file.stats);
    if (!stored) return std::nullopt;
    rows += static_cast<std::uint64_t>(*stored) - static_cast<std::uint64_t>(file.deleted_rows());
  }
  return rows;
}

/// Why an attempt must be given up, or nothing if it can go on.
using Obstacle = std::optional<std::string>;

/// Undoes swaps on paper. Each lost file is one attempt, which counts only if it leaves no lost file behind.
class UndoPlanner {
 public:
  UndoPlanner(const TableHandle& table, const LogListing& listing, const TableState& latest)
      : table_(table), listing_(listing), latest_(latest), swaps_(ReadSwaps(table, listing)) {
    for (const FileSwap& swap : swaps_) {
      for (const DataFile& file : swap.outputs) writers_[PathKey(file)].push_back(&swap);
      for (const DataFile& file : swap.inputs) last_reader_[FileKey(file)] = &swap;
    }
    latest.Files(table.context(), FileDetail::kEverything).ForEach([&](const DataFile& file) {
      live_.emplace(PathKey(file), file);
    });
  }

  CompactionUndo Plan(const std::vector<DataFile>& lost) {
    CompactionUndo undo;
    for (const DataFile& file : lost) {
      CompactionUndo::Outcome& outcome = undo.outcomes.emplace_back();
      const auto writers = writers_.find(PathKey(file));
      if (writers == writers_.end()) continue;
      outcome.compaction = writers->second.back()->version;
      if (IsLive(file)) outcome.obstacle = Replace(file).value_or("");
      for (const FileSwap* swap : draft_.undone) undo.versions.insert(swap->version);
      Settle();
    }
    for (std::size_t i = 0; i < lost.size(); ++i) undo.outcomes[i].is_replaced = !IsLive(lost[i]);
    for (std::size_t i = 0; i < lost.size(); ++i) {
      if (!undo.outcomes[i].is_replaced) undo.outcomes[i].remains = RemainsOf(lost[i]);
    }
    for (const auto& [path, before] : original_) {
      if (before && IsLive(*before)) continue;
      if (before) undo.removed.push_back(*before);
      if (live_.contains(path)) undo.revived.push_back(live_.at(path));
    }
    return undo;
  }

 private:
  /// What the present attempt has done so far.
  struct Draft {
    /// By `PathKey`: the file that joins the table, or nothing for one that leaves.
    std::map<std::string, std::optional<DataFile>> changes;
    std::set<const FileSwap*> undone;
    std::vector<DataFile> unchecked;  ///< Revived, and not yet known to be sound.
  };

  /// Moves the draft into `live_`.
  void Settle() {
    for (auto& [path, file] : draft_.changes) {
      auto held = live_.extract(path);
      original_.try_emplace(path, held ? std::optional(std::move(held.mapped())) : std::nullopt);
      if (file) live_.emplace(path, std::move(*file));
    }
    draft_ = {};
  }

  /// The file of this path that the table holds in the draft, if any.
  const DataFile* Holder(const DataFile& file) const {
    const std::string path = PathKey(file);
    if (const auto change = draft_.changes.find(path); change != draft_.changes.end()) {
      const std::optional<DataFile>& joined = change->second;
      return joined ? &*joined : nullptr;
    }
    const auto found = live_.find(path);
    return found != live_.end() ? &found->second : nullptr;
  }

  bool IsLive(const DataFile& file) const {
    const DataFile* holder = Holder(file);
    return holder != nullptr && FileKey(*holder) == FileKey(file);
  }

  /// Takes a lost file out by undoing a swap that wrote it, or leaves the draft as it was.
  Obstacle Replace(const DataFile& lost) {
    Obstacle first;
    if (const auto writers = writers_.find(PathKey(lost)); writers != writers_.end()) {
      for (const FileSwap* swap : writers->second) {
        if (draft_.undone.contains(swap)) continue;
        Draft before = draft_;
        draft_.unchecked.clear();
        Obstacle obstacle = Undo(*swap);
        if (!obstacle) obstacle = ReplaceUnsound();
        if (!obstacle && !IsLive(lost)) return std::nullopt;
        draft_ = std::move(before);
        if (!first) first = std::move(obstacle);
      }
    }
    return first.value_or(Format("the older file {} is lost too", lost.path));
  }

  /// The inputs that can be read, if the file is all that its compaction wrote in that partition. Those that
  /// cannot are followed further back.
  std::vector<DataFile> RemainsOf(const DataFile& lost, Version before = INT64_MAX) {
    const auto writers = writers_.find(PathKey(lost));
    if (writers == writers_.end()) return {};
    const FileSwap& swap = *writers->second.back();
    std::vector<DataFile> inputs;
    if (swap.version >= before || swap.outputs.size() != 1 || FileKey(swap.outputs[0]) != FileKey(lost) ||
        FindInputs(swap, inputs)) {
      return {};
    }
    std::vector<DataFile> remains;
    for (const DataFile& input : inputs) {
      if (Holder(input) != nullptr) return {};
      const NeededFile needed{
          .file = input, .version = latest_.version(), .definition = latest_.shared_definition()};
      if (CheckFiles(table_, {needed}, true)[0]) {
        std::ranges::move(RemainsOf(input, swap.version), std::back_inserter(remains));
      } else {
        remains.push_back(input);
      }
    }
    return remains;
  }

  /// A revived file that cannot be read may itself have been written by a compaction.
  Obstacle ReplaceUnsound() {
    const std::vector<DataFile> revived = std::exchange(draft_.unchecked, {});
    std::vector<NeededFile> unread;
    for (const DataFile& file : revived) {
      if (!IsLive(file) || is_sound_.contains(FileKey(file))) continue;
      unread.push_back(
          {.file = file, .version = latest_.version(), .definition = latest_.shared_definition()});
    }
    const auto problems = CheckFiles(table_, unread, true);
    for (std::size_t i = 0; i < unread.size(); ++i) is_sound_[FileKey(unread[i].file)] = !problems[i];
    for (const DataFile& file : revived) {
      if (!IsLive(file) || is_sound_[FileKey(file)]) continue;
      if (Obstacle obstacle = Replace(file)) return obstacle;
    }
    return std::nullopt;
  }

  Obstacle Undo(const FileSwap& swap) {
    draft_.undone.insert(&swap);
    // An output that a later compaction took comes back when that is undone.
    for (const DataFile& output : swap.outputs) {
      const auto reader = last_reader_.find(FileKey(output));
      if (IsLive(output) || reader == last_reader_.end() || draft_.undone.contains(reader->second)) continue;
      if (Obstacle obstacle = Undo(*reader->second)) return obstacle;
    }
    for (const DataFile& output : swap.outputs) {
      if (!IsLive(output)) return Format("rows of its output {} have changed since", output.path);
      draft_.changes[PathKey(output)] = std::nullopt;
    }
    std::vector<DataFile> inputs;
    if (Obstacle obstacle = FindInputs(swap, inputs)) return obstacle;
    for (DataFile& input : inputs) {
      if (Holder(input) != nullptr) return Format("its input {} is in the table again", input.path);
      draft_.changes[PathKey(input)] = input;
      draft_.unchecked.push_back(std::move(input));
    }
    return std::nullopt;
  }

  /// A remove leaves out much of what an add holds, so the inputs come from the version before the swap.
  Obstacle FindInputs(const FileSwap& swap, std::vector<DataFile>& inputs) const {
    std::set<std::string, std::less<>> keys;
    for (const DataFile& file : swap.inputs) keys.insert(FileKey(file));
    const auto is_input = [&](const FileColumns& chunk, std::int64_t row) {
      std::string scratch;
      return keys.contains(chunk.key(row, scratch));
    };
    StatePtr before;
    try {
      before = table_.At(listing_, swap.version - 1);
      const FileList files = before->Files(table_.context(), FileDetail::kEverything);
      inputs = files.Where(table_.context().threads(), is_input).ToVector();
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      return Format("the log can no longer rebuild version {}", swap.version - 1);
    }
    for (const std::string& feature : before->definition().protocol().reader_features) {
      if (!Supports(latest_.definition().protocol(), feature))
        return Format("its inputs may need the feature {}, which the table has dropped", feature);
    }
    const auto rows_in = LoggedLiveRows(inputs);
    const auto rows_out = LoggedLiveRows(swap.outputs);
    if (inputs.size() != keys.size() || (rows_in && rows_out && *rows_in != *rows_out))
      return "its inputs do not hold the same rows as its outputs";
    return std::nullopt;
  }

  const TableHandle& table_;
  const LogListing& listing_;
  const TableState& latest_;
  std::vector<FileSwap> swaps_;
  std::map<std::string, std::vector<const FileSwap*>> writers_;  ///< By the `PathKey` of an output.
  std::map<std::string, const FileSwap*> last_reader_;           ///< By the `FileKey` of an input.
  std::map<std::string, DataFile> live_;                         ///< By `PathKey`.
  /// What `live_` first held at each path that has changed.
  std::map<std::string, std::optional<DataFile>> original_;
  std::map<std::string, bool> is_sound_;  ///< By `FileKey`, so that no file is read twice.
  Draft draft_;
};

}  // namespace

CompactionUndo PlanCompactionUndo(const TableHandle& table, const LogListing& listing,
                                  const TableState& latest, const std::vector<DataFile>& lost) {
  return UndoPlanner(table, listing, latest).Plan(lost);
}

}  // namespace upriver
