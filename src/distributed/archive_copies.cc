#include "distributed/archive_copies.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "distributed/stage.h"
#include "retention/bring_back.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArchiveCopy, source, target, expected_sha256, has_target, is_optional)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyOutcome, size_bytes, sha256, was_there)

std::optional<CopyOutcome> MakeCopy(const TableHandle& table, const ArchiveCopy& copy) {
  try {
    if (copy.has_target) {
      const ArchivedFile source = HashAndCopy(table, copy.source, "", copy.expected_sha256);
      if (HashAndCopy(table.Afresh(Reach::kInPlace), copy.target, "").sha256 == source.sha256)
        return CopyOutcome{source.size_bytes, source.sha256, true};
    }
    const ArchivedFile copied = HashAndCopy(table, copy.source, copy.target, copy.expected_sha256);
    return CopyOutcome{copied.size_bytes, copied.sha256};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound || !copy.is_optional) throw;
    return std::nullopt;
  }
}

std::vector<std::optional<CopyOutcome>> MakeCopies(Cluster& cluster, const TableHandle& table,
                                                   const std::vector<ArchiveCopy>& copies) {
  std::vector<std::optional<CopyOutcome>> outcomes(copies.size());
  if (copies.empty()) return outcomes;
  constexpr std::int64_t kTypicalFileBytes = 32 << 20;
  Workload load;
  std::vector<std::string> tasks;
  for (const ArchiveCopy& copy : copies) {
    load.AddFile(kTypicalFileBytes);
    tasks.push_back(Json{{"index", tasks.size()}, {"copy", copy}}.dump());
  }
  const Cluster::Data copied = cluster.Add({.text = StageText(StageKind::kArchiveFiles, table, {}),
                                            .inputs = {SendTasks(cluster, std::move(tasks))},
                                            .partitions = load.partitions()});
  const std::vector<std::string> reports = cluster.Reports(copied);
  if (reports.size() != copies.size()) {
    throw Error(ErrorCode::kInternal,
                Format("the cluster reported on {} of {} files", reports.size(), copies.size()),
                "the archive lists none of them; run this again");
  }
  for (const std::string& text : reports) {
    const Json report = Json::parse(text);
    if (!report.contains("outcome")) continue;
    const std::size_t index = report.at("index");
    RequireVisible(table, copies.at(index).target);
    outcomes[index] = report.at("outcome").get<CopyOutcome>();
  }
  return outcomes;
}

EntrySource ArchiveFilesStage(const TableHandle& table, EntryReader& input) {
  return [table, &input](EntryWriter& output) {
    const auto text = input.Next(kTaskPart);
    if (!text) return false;
    const Json task = Json::parse(*text);
    Json report = {{"index", task.at("index")}};
    if (const auto outcome = MakeCopy(table, task.at("copy"))) report["outcome"] = *outcome;
    output.Report(report.dump());
    return true;
  };
}

}  // namespace upriver
