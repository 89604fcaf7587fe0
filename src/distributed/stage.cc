#include "distributed/stage.h"

#include <arrow/util/base64.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "distributed/archive_copies.h"
#include "distributed/revert_stages.h"
#include "distributed/row_id_stages.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kErrorMark = "[upriver error ";

EntrySource StartStage(StageKind kind, const TableHandle& table, const Json& job, EntryReader& input) {
  switch (kind) {
    case StageKind::kReadSteps:
      return ReadStepsStage(table, job, input);
    case StageKind::kCountUndo:
      return CountUndoStage(table, job, input);
    case StageKind::kReadPlaces:
      return ReadPlacesStage(table, job, input);
    case StageKind::kLocateChanges:
      return LocateChangesStage(table, job, input);
    case StageKind::kEditFiles:
      return EditFilesStage(table, job, input);
    case StageKind::kReadRowIds:
      return ReadRowIdsStage(table, job, input);
    case StageKind::kCopyRowsWithIds:
      return CopyRowsWithIdsStage(table, job, input);
    case StageKind::kArchiveFiles:
      break;
  }
  return ArchiveFilesStage(table, input);
}

/// Only text survives the way to the driver, so the hint ends with all of the error in a form that no
/// quoting or wrapping changes.
Error Findable(const Error& error) {
  const std::string whole =
      Format("{}{}:{}:{}]", kErrorMark, static_cast<int>(error.code()),
             arrow::util::base64_encode(error.what()), arrow::util::base64_encode(error.hint()));
  return {error.code(), error.what(), Format("{}\n{}", error.hint(), whole)};
}

}  // namespace

std::string StageText(StageKind kind, const TableHandle& table, const Json& job) {
  return Json{{"kind", kind}, {"root", table.root()}, {"job", job}}.dump();
}

Cluster::Data SendTasks(Cluster& cluster, std::vector<std::string> tasks) {
  return cluster.Send(
      StreamOfEntries([tasks = std::move(tasks), next = std::int64_t{0}](EntryWriter& output) mutable {
        if (next == std::ssize(tasks)) return false;
        output.Add(next, kTaskPart, tasks[next]);
        ++next;
        return true;
      }));
}

void RequireVisible(const TableHandle& table, const std::string& location) {
  if (IsRemote(location) || table.store().Stat(location)) return;
  throw Error(ErrorCode::kStorage, Format("an executor wrote {}, but the driver cannot see it", location),
              "use an object store, or a disk that every machine has at the same path");
}

Stream RunStage(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                std::string_view stage, Stream input) {
  const auto reader = std::make_shared<EntryReader>(std::move(input));
  return StreamOfEntries([=, json = Json::parse(stage), source = EntrySource()](EntryWriter& output) mutable {
    try {
      if (!source) {
        const TableHandle table(context, store, json.at("root"), engine);
        source = StartStage(json.at("kind"), table, json.at("job"), *reader);
      }
      if (source(output)) return true;
    } catch (const Error& error) {
      throw Findable(error);
    }
    // Spark does not use a process again that has left some of its input unread.
    reader->Next(std::numeric_limits<int>::max());
    return false;
  });
}

std::optional<Error> FindStageError(std::string_view failure) {
  const std::size_t mark = failure.rfind(kErrorMark);
  if (mark == std::string_view::npos) return std::nullopt;
  failure.remove_prefix(mark + kErrorMark.size());
  const std::vector<std::string> parts = Split(failure.substr(0, failure.find(']')), ':');
  const auto code = parts.size() == 3 ? ParseInt(parts[0]) : std::nullopt;
  if (!code) return std::nullopt;
  return Error(static_cast<ErrorCode>(*code), arrow::util::base64_decode(parts[1]),
               arrow::util::base64_decode(parts[2]));
}

}  // namespace upriver
