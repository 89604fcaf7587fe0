#include "integrity/check_log.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "integrity/check_pages.h"

namespace upriver {
namespace {

void CheckContinuity(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                     std::vector<Problem>& problems) {
  const auto report_gap = [&](Version first, Version last) {
    if (first > last) return;
    problems.push_back({"log", first, table.log().CommitLocation(first),
                        first == last ? Format("the commit of version {} is missing", first)
                                      : Format("the commits of versions {} to {} are missing", first, last)});
  };
  // Log cleanup removes the oldest commits, but only up to a checkpoint.
  Version next = 0;
  if (!listing.checkpoints.empty()) {
    next = listing.commits.empty() ? listing.latest() : listing.commits[0].version;
  }
  for (const LogFile& commit : listing.commits) {
    report_gap(next, commit.version - 1);
    next = commit.version + 1;
  }
  report_gap(next, listing.latest());
  for (const auto& [version, error] : survey.damaged_commits) {
    problems.push_back({"log", version, table.log().CommitLocation(version), error.what()});
  }
  for (const auto& [version, error] : survey.refused) {
    if (survey.damaged_commits.contains(version)) continue;
    problems.push_back({"log", version, table.log().CommitLocation(version), error.what()});
  }
}

void CheckHint(const TableHandle& table, std::vector<Problem>& problems) {
  const std::string location = table.log().Locate("_last_checkpoint");
  if (!table.store().Stat(location)) return;
  const auto hint = table.log().CheckpointHint();
  if (!hint) {
    problems.push_back({"checkpoint", {}, location, "it names no version"});
    return;
  }
  const auto checkpoints = table.log().List(ListDetail::kNames, *hint).checkpoints;
  if (checkpoints.empty() || checkpoints[0].version != *hint) {
    problems.push_back({"checkpoint", hint, location, "it names a checkpoint that is missing or incomplete"});
  }
}

/// How the checkpoint differs from what the commits add up to. Throws if it cannot be read.
std::vector<std::string> Differences(const TableHandle& table, const Checkpoint& checkpoint,
                                     const std::optional<LogSegment>& replay) {
  const CheckpointReader reader(table.shared_log(), checkpoint);
  const Actions actions =
      reader.ReadActions(table.context(), {"protocol", "metaData", "txn", "domainMetadata"});
  if (!actions.protocol || !actions.metadata) return {"it lacks the protocol or the metadata"};
  const TableDefinition definition(*actions.protocol, *actions.metadata);
  const FileList files = reader.Adds(table.context(), FileDetail::kEverything);
  reader.Removes(table.context());
  if (!replay) return {};

  StatePtr state;
  FileList expected;
  try {
    state = std::make_shared<TableState>(table.context(), table.shared_log(), *replay);
    expected = state->Files(table.context(), FileDetail::kIdentity);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return {};  // The older log file that is at fault has a row of its own.
  }
  std::vector<std::string> found;
  const auto compare = [&](const FileList& a, const FileList& b, std::string_view verb,
                           std::string_view rest) {
    const std::vector<DataFile> odd = a.Without(b, table.context().threads()).ToVector();
    if (odd.empty()) return;
    found.push_back(Format("it {} {} that the commits {}, such as {}", verb, Plural(std::ssize(odd), "file"),
                           rest, odd[0].path));
  };
  compare(expected, files, "lacks", "add");
  compare(files, expected, "holds", "do not");
  if (found.empty() && files.size_bytes() != expected.size_bytes()) {
    found.emplace_back("its file sizes differ from those in the commits");
  }
  const TableDefinition& wanted = state->definition();
  if (definition.protocol() != wanted.protocol())
    found.emplace_back("its protocol differs from the commits'");
  if (definition.metadata().id != wanted.metadata().id || definition.schema() != wanted.schema() ||
      definition.metadata().partition_columns != wanted.metadata().partition_columns ||
      definition.properties() != wanted.properties()) {
    found.emplace_back("its metadata differs from the commits'");
  }
  Properties domains;
  for (const Domain& domain : actions.domains) {
    if (!domain.removed) domains[domain.name] = domain.configuration;
  }
  if (domains != state->Domains(table.context()))
    found.emplace_back("its metadata domains differ from the commits'");
  // A checkpoint may forget an old batch id, but not change one.
  const auto batches = state->Transactions(table.context());
  for (const AppTransaction& app : actions.transactions) {
    if (batches.contains(app.app_id) && batches.at(app.app_id).version == app.version) continue;
    found.push_back(Format("its last batch of '{}' differs from the commits'", app.app_id));
  }
  return found;
}

void CheckCheckpoint(const TableHandle& table, const LogListing& listing, const Checkpoint& checkpoint,
                     Version trusted_up_to, bool deep, std::vector<Problem>& problems) {
  std::set<std::string> avoided;
  for (const Checkpoint& other : listing.checkpoints) {
    if (other.version > trusted_up_to) avoided.insert(other.parts[0].name);
  }
  const std::string location = table.log().Locate(checkpoint.parts[0].name);
  try {
    if (deep) ReadAllPages(table, checkpoint);
    for (std::string& text :
         Differences(table, checkpoint, FindSegment(listing, checkpoint.version, avoided))) {
      problems.push_back({"checkpoint", checkpoint.version, location, std::move(text)});
    }
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    problems.push_back({"checkpoint", checkpoint.version, location, error.what()});
  }
}

}  // namespace

std::vector<Problem> VerifyLog(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                               std::optional<Version> only, bool deep) {
  std::vector<Problem> problems;
  CheckContinuity(table, listing, survey, problems);
  CheckHint(table, problems);
  const auto segment = only ? FindSegment(listing, *only) : std::nullopt;
  for (const Checkpoint& checkpoint : listing.checkpoints) {
    Version trusted_up_to = checkpoint.version - 1;
    if (only) {
      if (!segment || !segment->checkpoint || segment->checkpoint->version != checkpoint.version) continue;
      // It may have inherited a fault from an older one, so the replay starts as early as it can.
      const VersionRange* run = FindRange(survey.rebuildable, checkpoint.version);
      if (run != nullptr) trusted_up_to = std::min(trusted_up_to, run->first);
    }
    CheckCheckpoint(table, listing, checkpoint, trusted_up_to, deep, problems);
  }
  return problems;
}

}  // namespace upriver
