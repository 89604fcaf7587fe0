#include "log/log_listing.h"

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
    if (name == kArchiveMarker) listing_.is_archive = true;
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
  Version version = std::max(ratified, commits.empty() ? -1 : commits.back().version);
  if (!checkpoints.empty()) version = std::max(version, checkpoints.back().version);
  for (const LogFile& compaction : compactions) version = std::max(version, compaction.last_version);
  return version;
}

const LogFile* LogListing::FindCommit(Version version) const {
  const auto found = std::ranges::lower_bound(commits, version, {}, &LogFile::version);
  return found != commits.end() && found->version == version ? &*found : nullptr;
}

LogListing LogListing::Of(std::vector<ObjectInfo> objects) {
  Classifier classifier;
  for (ObjectInfo& object : objects) classifier.Add(std::move(object));
  return classifier.Finish();
}

}  // namespace upriver
