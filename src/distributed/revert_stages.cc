#include "distributed/revert_stages.h"

#include <map>

#include "distributed/change_task.h"
#include "distributed/task_json.h"
#include "edit/listed_changes.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

// The parts, in the order in which a stage needs them.
constexpr int kBadStepsPart = 1;
constexpr int kOtherStepsPart = 2;
constexpr int kPlacesPart = 3;
constexpr int kChangesPart = 4;

/// Adds some of the producer's entries, which start with rows, each in the bucket of its key. `on_key` hears
/// of those. False once the producer has ended.
bool AddByKey(const SortedEntries::Producer& produce, const RowCodec& codec, int part, EntryWriter& output,
              const std::function<void(std::string_view)>& on_key = {}) {
  std::string entry;
  return produce([&](std::initializer_list<std::string_view> pieces) {
    entry.clear();
    for (const std::string_view piece : pieces) entry += piece;
    const std::string_view key = codec.Key(entry);
    if (on_key) on_key(key);
    output.Add(BucketOf(key), part, entry);
  });
}

/// One part of the input, whose entries start with rows. With `only`, it covers those keys, and perhaps
/// others.
SortedEntries SortPart(const TableHandle& table, EntryReader& input, int part, const RowCodec& codec,
                       const KeySelection* only) {
  return {table.shared_context(), [&](const SortedEntries::Sink& add) {
            const auto entry = input.Next(part);
            if (entry && (only == nullptr || only->MayHold(codec.Key(*entry)))) add({*entry});
            return entry.has_value();
          }};
}

std::shared_ptr<const RowUndo> UndoOfPartition(const TableHandle& table, const UndoJob& job,
                                               EntryReader& input) {
  const auto stopped = std::make_shared<Context>(table.context().options(), [now = job.now] { return now; });
  const auto read = [&](const RowCodec& codec, const KeySelection* only) {
    return RowLedger(codec,
                     SortPart(table, input, only == nullptr ? kBadStepsPart : kOtherStepsPart, codec, only));
  };
  return std::make_shared<RowUndo>(table.For(stopped), job.definition->schema(), job.roles, job.scope, read);
}

/// For the rows of `LocateChanges`. Their key tells an insert's partition, if they have its columns.
RowCodec CodecOfChanges(const UndoJob& job) {
  Type columns = ColumnsOfChanges(*job.definition, job.Codec(), job.written);
  std::vector<std::string> key = {kActionField};
  for (const Field& field : job.definition->partition_fields()) {
    if (columns.Find(field.name) != nullptr) key.push_back(field.name);
  }
  return {std::move(columns), key};
}

/// Reads the files of one task after another. Either of its methods is an `EntrySource`.
class TaskReader {
 public:
  TaskReader(TableHandle table, const Json& job, EntryReader& input)
      : table_(std::move(table)),
        job_(UndoJob::Parse(job)),
        input_(input),
        codec_(job_.Codec()),
        wanted_(job_.Keys()),
        seen_(codec_, 0) {}

  bool ReadSteps(EntryWriter& output) {
    const auto note_key = [&](std::string_view key) {
      if (part_ == kBadStepsPart) seen_.Add(key);
    };
    if (task_ && AddByKey(task_, codec_, part_, output, note_key)) return true;
    const auto text = input_.Next(kTaskPart);
    if (!text) {
      output.Report(UndoReport{.corners = seen_.Corners()}.ToText());
      return false;
    }
    const Json task = Json::parse(*text);
    const int step = task.at("step");
    const bool is_bad = job_.roles.at(step).bad.has_value();
    part_ = is_bad ? kBadStepsPart : kOtherStepsPart;
    task_ =
        LedgerEntries(table_, step, ChangeTask::Parse(task.at("rows").get<std::string>()).changes.comparison,
                      codec_, is_bad ? nullptr : &wanted_);
    return true;
  }

  bool ReadPlaces(EntryWriter& output) {
    if (task_ && AddByKey(task_, codec_, kPlacesPart, output)) return true;
    const auto text = input_.Next(kTaskPart);
    if (!text) return false;
    const Json task = Json::parse(*text);
    const VersionRows rows{job_.version, job_.definition, {FileRead{ParseFiles(task.at("file")).at(0)}}};
    task_ = RowPlaces(table_, rows, task.at("number"), codec_, wanted_);
    return true;
  }

 private:
  TableHandle table_;
  UndoJob job_;
  EntryReader& input_;
  RowCodec codec_;
  KeySelection wanted_;
  KeySelection seen_;
  int part_ = 0;
  SortedEntries::Producer task_;
};

}  // namespace

EntrySource ReadStepsStage(const TableHandle& table, const Json& job, EntryReader& input) {
  return std::bind_front(&TaskReader::ReadSteps, std::make_shared<TaskReader>(table, job, input));
}

EntrySource CountUndoStage(const TableHandle& table, const Json& job, EntryReader& input) {
  const auto undo = UndoOfPartition(table, UndoJob::Parse(job), input);
  return OnlyReport(UndoReport{undo->keys().Corners(), undo->counts(), undo->written()}.ToText());
}

EntrySource ReadPlacesStage(const TableHandle& table, const Json& job, EntryReader& input) {
  return std::bind_front(&TaskReader::ReadPlaces, std::make_shared<TaskReader>(table, job, input));
}

EntrySource LocateChangesStage(const TableHandle& table, const Json& job, EntryReader& input) {
  const UndoJob undo_job = UndoJob::Parse(job);
  const RowCodec codec = undo_job.Codec();
  const RowCodec of_changes = CodecOfChanges(undo_job);
  const auto undo = UndoOfPartition(table, undo_job, input);
  const SortedEntries places = SortPart(table, input, kPlacesPart, codec, &undo->keys());
  const Stream changes = LocateChanges(codec, of_changes.schema(), undo->Changes(), places);
  return [undo, places, changes, of_changes, writers = undo_job.writers_per_partition](EntryWriter& output) {
    const Batch batch = Next(changes);
    if (!batch) return false;
    const auto entries = std::static_pointer_cast<arrow::BinaryArray>(of_changes.Encode(*batch));
    const auto files = std::static_pointer_cast<arrow::Int64Array>(batch->GetColumnByName(kFileField));
    for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
      const std::string_view entry = entries->GetView(i);
      const bool is_insert = files->IsNull(i);
      output.Add(is_insert ? BucketOf(of_changes.Key(entry)) + BucketOf(entry) % writers : files->Value(i),
                 kChangesPart, entry);
    }
    return true;
  };
}

EntrySource EditFilesStage(const TableHandle& table, const Json& job, EntryReader& input) {
  const UndoJob undo_job = UndoJob::Parse(job);
  const DefinitionPtr& definition = undo_job.definition;
  std::map<std::int64_t, DataFile> files;
  while (const auto text = input.Next(kTaskPart)) {
    const Json task = Json::parse(*text);
    files[task.at("number")] = ParseFiles(task.at("file")).at(0);
  }
  EditReport report;
  if (!input.NextPart()) return OnlyReport(report.ToText());

  const Queries queries(table);
  const ListedChanges changes(
      queries, definition,
      StoreChanges(input.Rows(kChangesPart, CodecOfChanges(undo_job)), *definition, queries));
  const auto file_of = [&](std::int64_t number) -> const DataFile& { return files.at(number); };
  report.counts = changes.EditFiles(table, undo_job.version, file_of, report.written);
  if (const Stream inserts = changes.Inserts()) {
    report.counts +=
        CountsOf(WriteCompleteRows(table, definition, CompleteRows(definition, queries, inserts, nullptr),
                                   undo_job.origins, undo_job.has_change_files, report.written));
  }
  return OnlyReport(report.ToText());
}

}  // namespace upriver
