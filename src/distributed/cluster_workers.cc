#include "distributed/cluster_workers.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "distributed/change_task.h"
#include "distributed/revert_stages.h"
#include "distributed/row_id_stages.h"
#include "distributed/stage.h"
#include "distributed/task_json.h"
#include "protocol/file_key.h"
#include "retention/bring_back.h"
#include "write/append.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

/// One or two files: the nth of one partition on each side of a comparison.
using FilePair = std::array<const FileRead*, 2>;

/// A file and its rewritten copy often meet here, and what they share then cancels before it is shuffled.
std::vector<FilePair> PairFiles(const RowCandidates& rows) {
  std::map<std::pair<StringPairs, int>, FilePair> pairs;
  for (const int side : {0, 1}) {
    std::map<StringPairs, int> seen;
    for (const FileRead& read : (side == 0 ? rows.before : rows.after).reads) {
      const StringPairs& partition = read.file.partition_values;
      pairs[{partition, seen[partition]++}][side] = &read;
    }
  }
  std::vector<FilePair> in_order;
  for (const auto& [place, pair] : pairs) in_order.push_back(pair);
  return in_order;
}

/// Cuts one step into tasks for `ReadStepsStage`, each of about this many bytes.
void AddStepTasks(const TableHandle& table, int step, const Comparison& whole, std::int64_t task_bytes,
                  std::vector<std::string>& tasks) {
  ChangedRows task{.comparison = whole};
  RowCandidates& rows = task.comparison.rows;
  rows.before.reads.clear();
  rows.after.reads.clear();
  Workload load;
  const std::vector<FilePair> pairs = PairFiles(whole.rows);
  for (const FilePair& pair : pairs) {
    for (const int side : {0, 1}) {
      if (pair[side] == nullptr) continue;
      (side == 0 ? rows.before : rows.after).reads.push_back(*pair[side]);
      load.AddFile(pair[side]->file.size_bytes);
    }
    if (load.bytes < task_bytes && &pair != &pairs.back()) continue;
    tasks.push_back(Json{{"step", step}, {"rows", ChangeTaskText(table.root(), task)}}.dump());
    rows.before.reads.clear();
    rows.after.reads.clear();
    load = {};
  }
}

/// One for each spelling of a partition, with nothing but that. Where two contradict, the later still wins.
std::vector<DataFile> Spellings(const std::vector<DataFile>& origins) {
  std::set<StringPairs> seen;
  std::vector<DataFile> spellings;
  for (auto file = origins.rbegin(); file != origins.rend(); ++file) {
    if (seen.insert(file->partition_values).second)
      spellings.push_back({.path = file->path, .partition_values = file->partition_values, .size_bytes = 0});
  }
  std::ranges::reverse(spellings);
  return spellings;
}

/// How many tasks should share the rows that come back to one partition of the table.
int WritersPerPartition(const std::vector<DataFile>& origins) {
  constexpr std::int64_t kFileBytes = 128 << 20;
  std::map<StringPairs, std::int64_t> bytes;
  std::int64_t most_bytes = 0;
  for (const DataFile& file : origins)
    most_bytes = std::max(most_bytes, bytes[file.partition_values] += file.size_bytes);
  return static_cast<int>(most_bytes / kFileBytes + 1);
}

class ClusterWorkers : public RevertWorkers {
 public:
  ClusterWorkers(Cluster& cluster, TableHandle table) : cluster_(cluster), table_(std::move(table)) {}

  UndoCounts Compare(const TableState& latest, const std::vector<UndoStep>& steps,
                     const UndoScope& scope) override {
    // An undo of nothing refuses what is wrong with the scope, before any task starts.
    const RowUndo nothing(table_, latest.definition().schema(), {}, scope);
    const std::vector<DataFile> files = FilesOfSteps(steps);
    RequireUnchanged(table_, files);
    for (const DataFile& file : files) touched_paths_.insert(PathKey(file));
    job_ = {.version = latest.version(),
            .definition = latest.shared_definition(),
            .scope = scope,
            .now = table_.context().now(),
            .written = nothing.written()};
    for (const UndoStep& step : steps) job_.roles.push_back(step.role);

    const auto bad = ReadSteps(steps, true);
    if (!bad) return counts_;
    TakeCorners(cluster_.Reports(*bad));
    if (job_.corners.empty()) return counts_;
    ledgers_ = {*bad};
    if (const auto others = ReadSteps(steps, false)) ledgers_.push_back(*others);

    const std::vector<std::string> reports = cluster_.Reports(Add(StageKind::kCountUndo, ledgers_, load_));
    TakeCorners(reports);
    for (const std::string& text : reports) {
      const UndoReport report = UndoReport::Parse(text);
      counts_ += report.counts;
      for (std::size_t i = 0; i < report.written.size(); ++i)
        job_.written[i] = job_.written[i] || report.written[i];
    }
    return counts_;
  }

  Stream Conflicts() override {
    throw Error(ErrorCode::kUnsupported, "a revert on a cluster lists only its first conflicts",
                "`upriver revert --dry-run --conflicts FILE` writes them all");
  }

  EditCounts Apply(Transaction& transaction, const std::vector<DataFile>& origins) override {
    RequireForReal();
    const bool changes_files = counts_.updates + counts_.deletes > 0;
    if (changes_files) transaction.RequireRemovable();
    job_.origins = Spellings(origins);
    job_.writers_per_partition = WritersPerPartition(origins);
    job_.has_change_files = changes_files && job_.definition->records_changes();

    // The undo follows from the steps alone, so it is just as right for a table without the files that no
    // step touched. Each row that it changes is therefore in one of the others.
    std::vector<std::string> tasks;
    Workload of_files;
    for (const DataFile& file : transaction.ReadFiles(job_.Keys().Filter())) {
      if (!changes_files || !touched_paths_.contains(PathKey(file))) continue;
      tasks.push_back(Json{{"number", tasks.size()}, {"file", FilesJson({file})}}.dump());
      of_files.AddFile(file.size_bytes);
      load_.AddFile(file.size_bytes);
    }
    std::vector<Cluster::Data> to_locate = ledgers_;
    std::vector<Cluster::Data> to_edit;
    if (!tasks.empty()) {
      to_edit = {SendTasks(cluster_, std::move(tasks))};
      to_locate.push_back(Add(StageKind::kReadPlaces, to_edit, of_files));
    }
    to_edit.push_back(Add(StageKind::kLocateChanges, to_locate, load_));

    EditCounts edited;
    for (const std::string& text : cluster_.Reports(Add(StageKind::kEditFiles, to_edit, load_))) {
      EditReport report = EditReport::Parse(text);
      edited += report.counts;
      RequireVisibleFiles(report.written.adds);
      AddFileActions(transaction, std::move(report.written));
    }
    RequireAsCounted(edited);
    return edited;
  }

  std::vector<DataFile> CopyRowsWithIds(const RowCandidates& rows) override {
    RequireForReal();
    std::vector<DataFile> copies = CopyRowsWithIdsOn(cluster_, table_, rows);
    RequireVisibleFiles(copies);
    return copies;
  }

 private:
  Cluster::Data Add(StageKind kind, std::vector<Cluster::Data> inputs, const Workload& load) {
    return cluster_.Add({.text = StageText(kind, table_, job_.ToJson()),
                         .inputs = std::move(inputs),
                         .partitions = load.partitions(),
                         .is_reused = kind == StageKind::kReadSteps});
  }

  /// The ledger's entries for the bad steps, or for the others. Nothing if they have no files.
  std::optional<Cluster::Data> ReadSteps(const std::vector<UndoStep>& steps, bool bad) {
    Workload load;
    std::vector<int> chosen;
    for (int step = 0; step < std::ssize(steps); ++step) {
      if (steps[step].role.bad.has_value() != bad) continue;
      chosen.push_back(step);
      for (const DataFile& file : FilesOfSteps({steps[step]})) {
        load.AddFile(file.size_bytes);
        load_.AddFile(file.size_bytes);
      }
    }
    if (load.files == 0) return std::nullopt;
    std::vector<std::string> tasks;
    for (const int step : chosen)
      AddStepTasks(table_, step, steps[step].rows, load.bytes / load.partitions(), tasks);
    return Add(StageKind::kReadSteps, {SendTasks(cluster_, std::move(tasks))}, load);
  }

  /// Narrows the later stages to the bounds of the keys that these `UndoReport`s saw.
  void TakeCorners(const std::vector<std::string>& reports) {
    KeySelection keys(job_.Codec(), 0);
    for (const std::string& text : reports) {
      for (const std::string& corner : UndoReport::Parse(text).corners) keys.Add(corner);
    }
    job_.corners = keys.Corners();
  }

  void RequireForReal() const {
    if (table_.is_rehearsal())
      throw Error(ErrorCode::kUnsupported, "a revert on a cluster cannot be rehearsed");
  }

  void RequireVisibleFiles(const std::vector<DataFile>& files) const {
    // Of a file with a deletion vector, only that is new.
    for (const DataFile& file : files) RequireVisible(table_, table_.files().NeededBy(file).back());
  }

  void RequireAsCounted(const EditCounts& edited) const {
    if (edited.inserted_rows == counts_.inserts && edited.updated_rows == counts_.updates &&
        edited.deleted_rows == counts_.deletes) {
      return;
    }
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the executors changed {} of {}, but had counted {}", Plural(edited.affected_rows(), "row"),
               table_.root(), counts_.changed()),
        "nothing was committed; a condition must give the same answer each time, which rand() does not");
  }

  Cluster& cluster_;
  TableHandle table_;
  UndoJob job_;
  UndoCounts counts_;
  std::unordered_set<std::string> touched_paths_;  ///< By `PathKey`.
  std::vector<Cluster::Data> ledgers_;
  Workload load_;  ///< Of all the files whose rows are shuffled.
};

}  // namespace

std::unique_ptr<RevertWorkers> MakeClusterWorkers(Cluster& cluster, TableHandle table) {
  return std::make_unique<ClusterWorkers>(cluster, std::move(table));
}

}  // namespace upriver
