#include "table/tags.h"

#include <openssl/sha.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr int kTagFormatVersion = 1;
constexpr std::string_view kSuffix = ".json";

std::string TagFolder(const DeltaLog& log) { return JoinLocation(log.root(), "_tags"); }

}  // namespace

bool FitsTagFile(const std::string& name) {
  constexpr std::size_t kLongestFileName = 255;
  return PercentEncode(name, "").size() + kSuffix.size() <= kLongestFileName;
}

std::string TagLocation(const DeltaLog& log, const std::string& name) {
  return JoinLocation(TagFolder(log), PercentEncode(name, "")) += kSuffix;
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

std::optional<std::string> CommitSha256(const DeltaLog& log, Version version) {
  const auto text = log.store().Get(log.CommitLocation(version));
  if (!text) return std::nullopt;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text->data()), text->size(), digest.data());
  std::string hex;
  for (const unsigned char byte : digest) hex += Format("{:02x}", byte);
  return hex;
}

std::optional<Tag> ReadTag(const DeltaLog& log, const std::string& name) {
  if (!FitsTagFile(name)) return std::nullopt;
  const std::string location = TagLocation(log, name);
  const auto text = log.store().Get(location);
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

std::vector<std::string> TagNames(const DeltaLog& log) {
  std::vector<std::string> names;
  for (const ObjectInfo& object : log.store().List(TagFolder(log), {.names_only = true})) {
    if (!object.name.ends_with(kSuffix)) continue;
    std::string name = PercentDecode(object.name.substr(0, object.name.size() - kSuffix.size()));
    // Under another spelling it would be listed, but never read, and so would protect nothing.
    if (const std::string found = JoinLocation(TagFolder(log), object.name);
        found != TagLocation(log, name)) {
      throw Error(ErrorCode::kCorrupt, Format("{} is not named as a tag is", found),
                  Format("remove it, or rename it to {}", TagLocation(log, name)));
    }
    names.push_back(std::move(name));
  }
  return names;
}

void VerifyTag(const DeltaLog& log, const Tag& tag) {
  const auto digest = CommitSha256(log, tag.version);
  if (digest == tag.commit_sha256) return;
  throw Error(
      ErrorCode::kVersionUnavailable,
      Format("the tag '{}' names version {} of {}, {}", tag.name, tag.version, log.root(),
             digest ? "which is now another commit than the one tagged" : "whose commit file is gone"),
      digest ? "the table was recreated or its log was edited; drop the tag"
             : "another engine's log cleanup may have removed it; drop the tag");
}

std::optional<Version> ResolveTag(const DeltaLog& log, const std::string& name) {
  const auto tag = ReadTag(log, name);
  if (!tag) return std::nullopt;
  VerifyTag(log, *tag);
  return tag->version;
}

std::vector<Version> PinnedVersions(const DeltaLog& log) {
  const std::vector<std::string> names = TagNames(log);
  std::vector<std::optional<Version>> resolved(names.size());
  ParallelFor(names.size(), log.io_threads(),
              [&](std::size_t i) { resolved[i] = ResolveTag(log, names[i]); });
  std::set<Version> versions;
  for (const auto& version : resolved) {
    if (version) versions.insert(*version);
  }
  return {versions.begin(), versions.end()};
}

}  // namespace upriver
