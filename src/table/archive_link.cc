#include "table/archive_link.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "log/table_state.h"
#include "storage/places.h"
#include "table/archive_layout.h"
#include "table/data_files.h"
#include "table/sha256.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr int kArchiveRecordFormat = 1;

}  // namespace

std::string ArchiveRecordLocation(const std::string& root) { return SideFileLocation(root, "archives.json"); }

std::vector<std::string> RecordedArchives(Store& store, const std::string& root) {
  const std::string location = ArchiveRecordLocation(root);
  const auto text = store.Get(location);
  if (!text) return {};
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("formatVersion").get<int>() > kArchiveRecordFormat) {
      throw Error(ErrorCode::kUnsupported, Format("{} was written by a later upriver", location),
                  "upgrade upriver");
    }
    return json.at("locations").get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorCode::kCorrupt, Format("{} is damaged: {}", location, error.what()),
                "delete it, and run `upriver archive` again");
  }
}

void RecordArchive(Store& store, const std::string& root, const std::string& archive) {
  std::vector<std::string> locations = RecordedArchives(store, root);
  if (std::ranges::count(locations, archive) > 0) return;
  locations.insert(locations.begin(), archive);
  store.Put(ArchiveRecordLocation(root),
            RecordText({{"formatVersion", kArchiveRecordFormat}, {"locations", locations}}));
}

std::string KnownArchive::OriginalCommit(Version version) const {
  const std::string name = CommitName(version);
  return JoinLocation(
      root, ledger.versions.at(version).commit_is_rewritten ? OriginalLogPath(name) : ArchivedLogPath(name));
}

std::string KnownArchive::OriginalCheckpoint(Version version) const {
  const std::string name = ClassicCheckpointName(version);
  return JoinLocation(root, ledger.versions.at(version).checkpoint_is_rewritten ? OriginalLogPath(name)
                                                                                : ArchivedLogPath(name));
}

bool IsDamagedCopy(const std::string& commit, const std::string& archived) {
  try {
    ParseActions(commit, "a commit");
    return archived.starts_with(commit);
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
    return true;
  }
}

ArchiveLink::ArchiveLink(StorePtr store, CommitLogPtr in_place, std::string named)
    : store_(std::move(store)),
      in_place_(std::move(in_place)),
      root_(in_place_->root()),
      named_(std::move(named)) {}

std::vector<std::string> ArchiveLink::Candidates(std::vector<std::string>& failures) const {
  std::vector<std::string> roots;
  try {
    roots = RecordedArchives(*store_, root_);
  } catch (const Error& error) {
    if (!IsUnreadable(error) && error.code() != ErrorCode::kDenied) throw;
    failures.emplace_back(error.what());
  }
  if (named_.empty()) return roots;
  std::string named = NormalizeLocation(named_);
  if (const auto set = ReadArchiveSet(*store_, named)) {
    const auto is_ours = [&](const auto& member) {
      return CanonicalLocation(member.second.source) == CanonicalLocation(root_);
    };
    const auto member = std::ranges::find_if(set->members, is_ours);
    if (member == set->members.end()) return roots;
    named = JoinLocation(named, member->first);
  }
  std::erase(roots, named);
  if (!IsSamePlace(named, root_)) roots.insert(roots.begin(), named);
  return roots;
}

/// A table may have been recreated, or copied with its side files, so its location proves nothing. Gives
/// whether the archive is this table's, and sets how far it is trusted.
bool ArchiveLink::Recognise(KnownArchive& archive) const {
  const Ledger& ledger = archive.ledger;
  const LogListing listing = in_place_->List(ListDetail::kNames);
  if (listing.empty()) return CanonicalLocation(ledger.source) == CanonicalLocation(root_);
  std::vector<Version> shared;
  for (const LogFile& commit : listing.commits) {
    const auto entry = ledger.versions.find(commit.version);
    if (entry != ledger.versions.end() && !entry->second.commit_sha256.empty())
      shared.push_back(commit.version);
  }
  // The newest commit that both have, and that is whole in the table, tells.
  bool has_diverged = false;
  for (const Version version : shared | std::views::reverse) {
    if (has_diverged && version != shared.front()) continue;
    const std::string text = in_place_->FetchCommit(version).value_or("");
    if (Sha256Of(text) == ledger.versions.at(version).commit_sha256) {
      if (has_diverged) archive.trusted_to = version;
      return true;
    }
    has_diverged =
        has_diverged || !IsDamagedCopy(text, store_->Get(archive.OriginalCommit(version)).value_or(""));
  }
  if (has_diverged) return false;
  if (!shared.empty()) return CanonicalLocation(ledger.source) == CanonicalLocation(root_);
  const std::vector<VersionRange> ranges = RebuildableRanges(listing);
  const auto segment = ranges.empty() ? std::nullopt : FindSegment(listing, ranges.back().last);
  if (!segment) return CanonicalLocation(ledger.source) == CanonicalLocation(root_);
  const auto quiet = std::make_shared<const Context>(Options());
  return TableState(*quiet, in_place_, *segment).definition().metadata().id == ledger.table_id;
}

ArchiveLink::Archives ArchiveLink::Find() const {
  std::vector<KnownArchive> found;
  std::vector<std::string> failures;
  for (const std::string& root : Candidates(failures)) {
    try {
      KnownArchive archive{root, ReadArchive(*store_, root).ledger};
      if (archive.ledger.number == 0) {
        failures.push_back(Format("there is no archive of {} at {}", root_, root));
      } else if (!Recognise(archive)) {
        failures.push_back(
            Format("the archive at {} is not used, as it holds another history than {}", root, root_));
      } else {
        found.push_back(std::move(archive));
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      failures.push_back(Format("the archive at {} is out of reach: {}", root, error.what()));
    }
  }
  if (!found.empty()) has_found_any_ = true;
  const std::lock_guard lock(mutex_);
  failures_ = std::move(failures);
  last_found_ = std::make_shared<const std::vector<KnownArchive>>(std::move(found));
  return last_found_;
}

ArchiveLink::Archives ArchiveLink::LastFound() const {
  const std::lock_guard lock(mutex_);
  return last_found_;
}

void ArchiveLink::WarnOfFailures(const Context& context) const {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> failures = failures_;
  lock.unlock();
  for (const std::string& failure : failures) context.Warn(failure);
}

std::vector<std::optional<ArchivedCopy>> ArchiveLink::FindCopies(
    const Context& context, const std::vector<std::string>& locations) const {
  std::vector<std::optional<ArchivedCopy>> copies(locations.size());
  const Archives archives = Find();
  WarnOfFailures(context);
  for (const KnownArchive& archive : *archives) {
    constexpr std::size_t kMostPaths = 3;
    for (std::size_t choice = 0; choice < kMostPaths; ++choice) {
      std::vector<std::pair<std::size_t, std::string>> guesses;
      std::vector<std::string> asked;
      for (std::size_t i = 0; i < locations.size(); ++i) {
        if (copies[i]) continue;
        const std::vector<std::string> paths = ArchivePathsOf(root_, locations[i]);
        if (choice >= paths.size()) continue;
        guesses.emplace_back(i, paths[choice]);
        asked.push_back(JoinLocation(archive.root, paths[choice]));
      }
      const auto sizes = DataFiles(store_, archive.root).FindSizes(context, asked);
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (const auto& size = sizes[i])
          copies[guesses[i].first] =
              ArchivedCopy{archive.root, archive.ledger.number, guesses[i].second, *size};
      }
    }
  }
  return copies;
}

std::optional<ArchivedCopy> ArchiveLink::FindCopy(const std::string& location) const {
  Archives archives = LastFound();
  if (!archives || archives->empty()) archives = Find();
  for (const KnownArchive& archive : *archives) {
    for (const std::string& path : ArchivePathsOf(root_, location)) {
      if (const auto file = store_->Stat(JoinLocation(archive.root, path)))
        return ArchivedCopy{archive.root, archive.ledger.number, path, file->size_bytes};
    }
  }
  return std::nullopt;
}

void ArchiveLink::NoteUse(const Context& context) const {
  std::vector<std::string> roots;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(told_, [](const auto& other) { return other.expired(); });
    const auto is_caller = [&](const auto& other) { return other.lock().get() == &context; };
    if (!last_found_ || last_found_->empty() || std::ranges::any_of(told_, is_caller)) return;
    told_.push_back(context.weak_from_this());
    for (const KnownArchive& archive : *last_found_) roots.push_back(archive.root);
  }
  context.Note(
      Format("some files are gone from {}, so they come from its archive at {}", root_, Join(roots, " or ")));
}

}  // namespace upriver
