#include "log/delta_log.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace upriver {
namespace {

constexpr std::size_t kVersionDigits = 20;

std::optional<std::int64_t> Digits(std::string_view text, std::size_t count) {
  return text.size() == count && text[0] != '-' ? ParseInt(text) : std::nullopt;
}

/// Sorts each file of a listing into its kind. Names of no known kind are ignored.
class Classifier {
 public:
  void Add(ObjectInfo object) {
    const std::string_view name = object.name;
    const auto version = Digits(name.substr(0, kVersionDigits), kVersionDigits);
    if (!version || object.is_folder) return;
    const std::string_view rest = name.substr(kVersionDigits);
    if (rest == ".json") return listing_.commits.push_back({*version, *version, std::move(object)});
    if (rest == ".crc") return listing_.others.push_back({*version, *version, std::move(object)});
    const auto words = Split(rest, '.');
    if (words.size() < 3 || !words[0].empty()) return;
    if (words[1] == "checkpoint") return AddCheckpoint({*version, *version, std::move(object)}, words);
    const auto last = Digits(words[1], kVersionDigits);
    if (words.size() == 4 && rest.ends_with(".compacted.json") && last > version) {
      listing_.compactions.push_back({*version, *last, std::move(object)});
    }
  }

  LogListing Finish() {
    for (const auto& [key, parts] : multi_part_) {
      if (std::ssize(parts) != key.second) {
        listing_.others.insert(listing_.others.end(), parts.begin(), parts.end());
        continue;
      }
      Checkpoint& checkpoint = listing_.checkpoints.emplace_back(key.first);
      for (const LogFile& part : parts) checkpoint.parts.push_back(part.object);
    }
    std::ranges::stable_sort(listing_.checkpoints, {}, &Checkpoint::version);
    std::ranges::stable_sort(listing_.others, {}, &LogFile::version);
    return std::move(listing_);
  }

 private:
  void AddCheckpoint(LogFile file, const std::vector<std::string>& words) {
    const bool parquet = words.back() == "parquet";
    if ((words.size() == 3 && parquet) || (words.size() == 4 && (parquet || words.back() == "json"))) {
      listing_.checkpoints.push_back({file.version, {std::move(file.object)}});
    } else if (words.size() == 5 && parquet) {
      const auto part = Digits(words[2], 10);
      const auto parts = Digits(words[3], 10);
      if (part >= 1 && part <= parts) multi_part_[{file.version, *parts}].push_back(std::move(file));
    }
  }

  LogListing listing_;
  std::map<std::pair<Version, std::int64_t>, std::vector<LogFile>> multi_part_;
};

}  // namespace

std::string VersionPrefix(Version version) { return Format("{:020}", version); }

Version LogListing::latest() const {
  Version version = commits.empty() ? -1 : commits.back().version;
  if (!checkpoints.empty()) version = std::max(version, checkpoints.back().version);
  for (const LogFile& compaction : compactions) version = std::max(version, compaction.last_version);
  return version;
}

const LogFile* LogListing::FindCommit(Version version) const {
  const auto found = std::ranges::lower_bound(commits, version, {}, &LogFile::version);
  return found != commits.end() && found->version == version ? &*found : nullptr;
}

DeltaLog::DeltaLog(ContextPtr context, StorePtr store, std::string root)
    : context_(std::move(context)), store_(std::move(store)), root_(std::move(root)) {}

std::string DeltaLog::Locate(std::string_view name) const {
  return JoinLocation(root_, "_delta_log/") += name;
}

std::string DeltaLog::CommitLocation(Version version) const {
  return Locate(VersionPrefix(version) + ".json");
}

LogListing DeltaLog::List(ListDetail detail, Version from) const {
  const ListOptions options{.start_after = from > 0 ? VersionPrefix(from) : "",
                            .names_only = detail == ListDetail::kNames};
  Classifier classifier;
  for (ObjectInfo& object : store_->List(JoinLocation(root_, "_delta_log"), options))
    classifier.Add(std::move(object));
  return classifier.Finish();
}

LogListing DeltaLog::ListTable(ListDetail detail) const {
  LogListing listing = List(detail);
  if (!listing.empty()) return listing;
  const bool absent = !IsRemote(root_) && !store_->Stat(root_);
  throw Error(ErrorCode::kNotFound,
              Format("{} is not a Delta table: {}", root_,
                     absent ? "it does not exist" : "it has no commits in _delta_log"),
              "give the folder that holds _delta_log");
}

std::optional<Version> DeltaLog::CheckpointHint() const {
  // Being only a hint, it need not even be whole: the first "version" is the checkpoint's own.
  const std::string text = store_->Get(Locate("_last_checkpoint")).value_or("");
  const auto digits = text.find_first_of("0123456789", text.find("\"version\""));
  if (digits == std::string::npos) return std::nullopt;
  return ParseInt(
      std::string_view(text).substr(digits, text.find_first_not_of("0123456789", digits) - digits));
}

std::string DeltaLog::ReadText(std::string_view name) const {
  const std::string location = Locate(name);
  if (auto text = store_->Get(location)) return std::move(*text);
  throw Error(ErrorCode::kVersionUnavailable, Format("the log file {} is missing", location),
              "log cleanup may have removed it; `upriver retention` shows which versions remain");
}

Actions DeltaLog::ReadCommit(Version version) const {
  return ParseActions(ReadText(VersionPrefix(version) + ".json"), CommitLocation(version));
}

std::optional<CommitInfo> DeltaLog::ReadCommitInfo(Version version) const {
  const std::string name = VersionPrefix(version) + ".json";
  return ParseCommitInfo(ReadText(name), Locate(name));
}

}  // namespace upriver
