#include "table/tags.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "table/sha256.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr int kTagFormatVersion = 1;
constexpr std::string_view kSuffix = ".json";

std::string TagFolder(const TableHandle& table) { return JoinLocation(table.root(), "_tags"); }

}  // namespace

bool FitsTagFile(const std::string& name) {
  constexpr std::size_t kLongestFileName = 255;
  return PercentEncode(name, "").size() + kSuffix.size() <= kLongestFileName;
}

std::string TagLocation(const TableHandle& table, const std::string& name) {
  return JoinLocation(TagFolder(table), PercentEncode(name, "")) += kSuffix;
}

std::string TagJson(const Tag& tag) {
  // The nonce makes the bytes unique, as `PublishOnce` needs.
  return RecordText({{"formatVersion", kTagFormatVersion},
                     {"name", tag.name},
                     {"version", tag.version},
                     {"commitSha256", tag.commit_sha256},
                     {"created", ToMillis(tag.created)},
                     {"user", tag.user},
                     {"message", tag.message},
                     {"nonce", RandomUuid()}});
}

std::optional<std::string> CommitSha256(const TableHandle& table, Version version) {
  const auto text = table.log().FetchCommit(version);
  return text ? std::optional(Sha256Of(*text)) : std::nullopt;
}

std::optional<Tag> ReadTag(const TableHandle& table, const std::string& name) {
  if (!FitsTagFile(name)) return std::nullopt;
  const std::string location = TagLocation(table, name);
  const auto text = table.store().Get(location);
  if (!text) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("formatVersion").get<int>() != kTagFormatVersion) {
      throw Error(ErrorCode::kUnsupported, Format("the tag {} was written by a later upriver", location),
                  "upgrade upriver");
    }
    return Tag{name,
               json.at("version").get<Version>(),
               json.at("commitSha256").get<std::string>(),
               FromMillis(json.at("created").get<std::int64_t>()),
               json.value("user", ""),
               json.value("message", "")};
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorCode::kCorrupt, Format("the tag {} is damaged: {}", location, error.what()),
                "drop the tag and add it again");
  }
}

std::vector<std::string> TagNames(const TableHandle& table) {
  std::vector<std::string> names;
  for (const ObjectInfo& object : table.store().List(TagFolder(table), {.names_only = true})) {
    if (!object.name.ends_with(kSuffix)) continue;
    std::string name = PercentDecode(object.name.substr(0, object.name.size() - kSuffix.size()));
    // Under another spelling it would be listed, but never read, and so would protect nothing.
    if (const std::string found = JoinLocation(TagFolder(table), object.name);
        found != TagLocation(table, name)) {
      throw Error(ErrorCode::kCorrupt, Format("{} is not named as a tag is", found),
                  Format("remove it, or rename it to {}", TagLocation(table, name)));
    }
    names.push_back(std::move(name));
  }
  return names;
}

void VerifyTag(const TableHandle& table, const Tag& tag) {
  const auto digest = CommitSha256(table, tag.version);
  if (digest == tag.commit_sha256) return;
  throw Error(
      ErrorCode::kVersionUnavailable,
      Format("the tag '{}' names version {} of {}, {}", tag.name, tag.version, table.root(),
             digest ? "which is now another commit than the one tagged" : "whose commit file is gone"),
      digest ? "the table was recreated or its log was edited; drop the tag"
             : "another engine's log cleanup may have removed it; if an archive has it, pass --archive, or "
               "else drop the tag");
}

std::optional<Version> ResolveTag(const TableHandle& table, const std::string& name) {
  const auto tag = ReadTag(table, name);
  if (!tag) return std::nullopt;
  VerifyTag(table, *tag);
  return tag->version;
}

std::vector<Version> PinnedVersions(const TableHandle& table) {
  const std::vector<std::string> names = TagNames(table);
  std::vector<std::optional<Version>> resolved(names.size());
  ParallelFor(names.size(), table.io_threads(),
              [&](std::size_t i) { resolved[i] = ResolveTag(table, names[i]); });
  std::set<Version> versions;
  for (const auto& version : resolved) {
    if (version) versions.insert(*version);
  }
  return {versions.begin(), versions.end()};
}

}  // namespace upriver
