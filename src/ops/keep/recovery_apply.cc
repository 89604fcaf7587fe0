// Puts the files of a recovery's plan in place.

#include "base/parallel.h"
#include "base/text.h"
#include "ops/keep/recovery.h"
#include "retention/bring_back.h"
#include "table/sha256.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr const char* kReplacedFolder = "replaced";

void Recover(const TableHandle& table, const Recovery& file, RevivedTime time) {
  const std::string& location = file.problem.location;
  // A file that was missing may have been put back since the plan was made.
  if (table.store().Stat(location)) {
    const std::string name =
        Format("{}/{}-{}", kReplacedFolder, RandomUuid(), location.substr(location.rfind('/') + 1));
    table.store().Copy(location, SideFileLocation(table.root(), name));
  }
  if (const auto* deleted = std::get_if<DeletedFile>(&file.source))
    return table.store().Undelete(*deleted, time);
  if (const auto* tag = std::get_if<Tag>(&file.source)) return table.store().Put(location, TagJson(*tag));
  const auto& source = std::get<FromArchive>(file.source);
  if (!source.commit_time || file.problem.flaw != Flaw::kMissing) {
    HashAndCopy(table, source.location, location, source.sha256);
  } else {
    // A writer may have taken the version meanwhile, if it was missing from the end of the log.
    const std::string text = table.store().Get(source.location).value_or("");
    RequireUnchanged(source.location, Sha256Of(text), source.sha256);
    if (!PublishOnce(table.store(), location, text))
      throw Error(ErrorCode::kConflict,
                  Format("cannot bring back {}: another writer has made it meanwhile", location));
  }
  if (source.commit_time) table.store().Backdate(location, *source.commit_time);
}

}  // namespace

std::string Recovery::Action() const {
  std::string action = "bring it back from the bucket's old object versions";
  if (const auto* archived = std::get_if<FromArchive>(&source))
    action = "copy it back from the archive: " + archived->location;
  if (std::holds_alternative<Tag>(source)) action = "copy it back from the archive";
  if (problem.flaw != Flaw::kMissing)
    action += Format("; keep the present file in _upriver/{}", kReplacedFolder);
  return action;
}

void Apply(const TableHandle& table, const RecoveryPlan& plan) {
  ProgressMeter progress(table.context(), "bringing files back",
                         std::ssize(plan.files) + std::ssize(plan.log_files));
  // A data file gets the present time, which keeps a vacuum off it. A commit's file time is the version's.
  ParallelFor(plan.files.size(), table.io_threads(), [&](std::size_t i) {
    Recover(table, plan.files[i], RevivedTime::kNow);
    progress.Advance();
  });
  for (const Recovery& file : plan.log_files) {
    Recover(table, file, RevivedTime::kAsItWas);
    progress.Advance();
  }
}

}  // namespace upriver
