#include "integrity/check_log.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "integrity/check_pages.h"

namespace upriver {
namespace {

/// Whether this is the checkpoint that `_last_checkpoint` describes. Other engines go by these fields too.
bool IsPointedAt(const Checkpoint& checkpoint, const nlohmann::json& pointer) {
  const auto parts = pointer.find("parts");
  if (parts != pointer.end() && parts->is_number() && *parts != checkpoint.parts.size()) return false;
  const nlohmann::json::json_pointer path("/v2Checkpoint/path");
  return !pointer.contains(path) || !pointer.at(path).is_string() ||
         pointer.at(path).get<std::string>().ends_with(checkpoint.parts[0].name);
}

struct Differences {
  std::vector<std::string> texts;
  Flaw flaw = Flaw::kOther;
};

/// How the checkpoint differs from what the commits add up to. Throws if it cannot be read.
Differences FindDifferences(const TableHandle& table, const Checkpoint& checkpoint,
                            const std::optional<LogSegment>& replay) {
  const CheckpointReader reader(table.shared_log(), checkpoint);
  const Actions actions =
      reader.ReadActions(table.context(), {"protocol", "metaData", "txn", "domainMetadata"});
  if (!actions.protocol || !actions.metadata)
    return {{"it lacks the protocol or the metadata"}, Flaw::kDamaged};
  const TableDefinition definition(*actions.protocol, *actions.metadata);
  const FileList files = reader.Adds(table.context(), FileDetail::kEverything);
  const FileList removes = reader.Removes(table.context());
  if (!replay) return {};

  StatePtr state;
  FileList expected;
  FileList tombstones;
  try {
    state = std::make_shared<TableState>(table.context(), table.shared_log(), *replay);
    expected = state->Files(table.context(), FileDetail::kIdentity);
    tombstones = state->Tombstones(table.context());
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
  const std::size_t differences_in_files = found.size();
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

  // An action that only the checkpoint has may be one that a commit has lost.
  const int threads = table.context().threads();
  const FileList lacking = expected.Without(files, threads);
  const bool knows_more = found.size() > differences_in_files ||
                          files.Without(expected, threads).Without(tombstones, threads).size() > 0 ||
                          lacking.Without(removes, threads).size() < lacking.size();
  return {std::move(found), knows_more ? Flaw::kDisputed : Flaw::kWrong};
}

}  // namespace

void CheckContinuity(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                     std::vector<Problem>& problems) {
  const auto report_gap = [&](Version first, Version last) {
    // An archive may have gaps. Its manifests say which commits it should have.
    if (first > last || listing.is_archive) return;
    problems.push_back({"log", first, table.log().CommitLocation(first),
                        first == last ? Format("the commit of version {} is missing", first)
                                      : Format("the commits of versions {} to {} are missing", first, last),
                        Flaw::kMissing});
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
    problems.push_back({"log", version, table.log().CommitLocation(version), error.what(), FlawOf(error)});
  }
  for (const auto& [version, error] : survey.refused) {
    if (survey.damaged_commits.contains(version)) continue;
    problems.push_back({"log", version, table.log().CommitLocation(version), error.what()});
  }
}

std::optional<Problem> CheckPointer(const TableHandle& table) {
  const std::string location = table.log().Locate(kPointerName);
  const auto text = table.store().Get(location);
  if (!text) return std::nullopt;
  const auto hint = table.log().CheckpointHint();
  if (!hint) return Problem{"checkpoint", {}, location, "it names no version", Flaw::kDamaged};
  const auto pointer = nlohmann::json::parse(*text, nullptr, false);
  if (!pointer.is_object())
    return Problem{"checkpoint", hint, location, "it is cut short or is not JSON", Flaw::kDamaged};
  for (const Checkpoint& checkpoint : table.log().List(ListDetail::kNames, *hint).checkpoints) {
    if (checkpoint.version == *hint && IsPointedAt(checkpoint, pointer)) return std::nullopt;
  }
  return Problem{"checkpoint", hint, location, "it names a checkpoint that is missing or incomplete",
                 Flaw::kWrong};
}

std::vector<Problem> CheckCheckpoint(const TableHandle& table, const Checkpoint& checkpoint,
                                     const std::optional<LogSegment>& replay, bool deep) {
  Differences differences;
  try {
    if (deep) ReadAllPages(table, checkpoint);
    differences = FindDifferences(table, checkpoint, replay);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    // A checkpoint whose sidecar is missing is damaged.
    differences = {{error.what()}, FlawOf(error) == Flaw::kOther ? Flaw::kOther : Flaw::kDamaged};
  }
  const std::string location = table.log().Locate(checkpoint.parts[0].name);
  std::vector<Problem> problems;
  for (std::string& text : differences.texts)
    problems.push_back({"checkpoint", checkpoint.version, location, std::move(text), differences.flaw});
  return problems;
}

std::vector<Problem> VerifyLog(const TableHandle& table, const LogListing& listing, const LogSurvey& survey,
                               std::optional<Version> only, bool deep) {
  std::vector<Problem> problems;
  CheckContinuity(table, listing, survey, problems);
  if (auto problem = CheckPointer(table)) problems.push_back(std::move(*problem));
  const auto segment = only ? FindSegment(listing, *only) : std::nullopt;
  for (const Checkpoint& checkpoint : listing.checkpoints) {
    Version trusted_up_to = checkpoint.version - 1;
    if (only) {
      if (!segment || !segment->checkpoint || segment->checkpoint->version != checkpoint.version) continue;
      // It may have inherited a fault from an older one, so the replay starts as early as it can.
      const VersionRange* run = FindRange(survey.rebuildable, checkpoint.version);
      if (run != nullptr) trusted_up_to = std::min(trusted_up_to, run->first);
    }
    std::set<std::string> avoided;
    for (const Checkpoint& other : listing.checkpoints) {
      if (other.version > trusted_up_to) avoided.insert(other.parts[0].name);
    }
    const auto replay = FindSegment(listing, checkpoint.version, avoided);
    for (Problem& problem : CheckCheckpoint(table, checkpoint, replay, deep))
      problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace upriver
