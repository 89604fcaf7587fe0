#include "table/archive_manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "table/archive_layout.h"
#include "table/sha256.h"
#include "table/side_files.h"

namespace upriver {
namespace {

constexpr int kArchiveFormat = 1;
constexpr const char* kArchiveDamageHint =
    "put it back from a backup; `upriver verify` on the archive says more";

template <typename Read>
auto ParseArchiveJson(const std::string& text, const std::string& location, const Read& read) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("formatVersion").template get<int>() > kArchiveFormat) {
      throw Error(ErrorCode::kUnsupported, Format("{} was written by a later upriver", location),
                  "upgrade upriver");
    }
    return read(json);
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorCode::kCorrupt, Format("{} is damaged: {}", location, error.what()), kArchiveDamageHint);
  }
}

std::string InsidePath(std::string path, const std::string& location) {
  if (StaysInside(path)) return path;
  throw Error(ErrorCode::kCorrupt, Format("{} is damaged: '{}' lies outside the archive", location, path),
              kArchiveDamageHint);
}

nlohmann::ordered_json LedgerFields(const Ledger& ledger, const char* digest_key) {
  auto versions = nlohmann::ordered_json::array();
  for (const auto& [version, entry] : ledger.versions) {
    auto& json = versions.emplace_back(nlohmann::ordered_json{
        {"version", version}, {"time", ToMillis(entry.time)}, {"commitSha256", entry.commit_sha256}});
    if (entry.has_checkpoint) json["hasCheckpoint"] = true;
    if (entry.commit_is_rewritten) json["commitIsRewritten"] = true;
    if (entry.checkpoint_is_rewritten) json["checkpointIsRewritten"] = true;
  }
  auto tags = nlohmann::ordered_json::array();
  for (const auto& [name, tag] : ledger.tags)
    tags.push_back({{"name", name}, {"version", tag.version}, {"created", ToMillis(tag.created)}});
  return {{"formatVersion", kArchiveFormat}, {"number", ledger.number},    {digest_key, ledger.digest},
          {"source", ledger.source},         {"tableId", ledger.table_id}, {"coveredTo", ledger.covered_to},
          {"versions", std::move(versions)}, {"tags", std::move(tags)}};
}

Ledger LedgerOf(const nlohmann::json& json, const char* digest_key) {
  Ledger ledger{.number = json.at("number").get<std::int64_t>(),
                .source = json.at("source").get<std::string>(),
                .table_id = json.at("tableId").get<std::string>(),
                .covered_to = json.at("coveredTo").get<Version>(),
                .digest = json.at(digest_key).get<std::string>()};
  for (const auto& entry : json.at("versions")) {
    ledger.versions[entry.at("version").get<Version>()] = {
        FromMillis(entry.at("time").get<std::int64_t>()), entry.at("commitSha256").get<std::string>(),
        entry.value("hasCheckpoint", false), entry.value("commitIsRewritten", false),
        entry.value("checkpointIsRewritten", false)};
  }
  for (const auto& tag : json.at("tags")) {
    ledger.tags[tag.at("name").get<std::string>()] = {tag.at("version").get<Version>(),
                                                      FromMillis(tag.at("created").get<std::int64_t>())};
  }
  return ledger;
}

nlohmann::ordered_json ArchivedFilesJson(const std::vector<ArchivedFile>& files) {
  auto list = nlohmann::ordered_json::array();
  for (const ArchivedFile& file : files) {
    list.push_back({{"path", file.path}, {"size", file.size_bytes}, {"sha256", file.sha256}});
    if (file.feed_of) list.back()["feedOf"] = *file.feed_of;
  }
  return list;
}

std::vector<ArchivedFile> ArchivedFilesOf(const nlohmann::json& list, const std::string& location) {
  std::vector<ArchivedFile> files;
  for (const auto& json : list) {
    files.push_back({InsidePath(json.at("path").get<std::string>(), location),
                     json.at("size").get<std::int64_t>(), json.at("sha256").get<std::string>()});
    if (json.contains("feedOf")) files.back().feed_of = json.at("feedOf").get<Version>();
  }
  return files;
}

}  // namespace

std::vector<VersionRange> Ledger::ranges() const {
  std::vector<VersionRange> runs;
  for (const auto& [version, entry] : versions) {
    if (runs.empty() || runs.back().last + 1 < version) runs.push_back({version, version});
    runs.back().last = version;
  }
  return runs;
}

std::string LedgerJson(const Ledger& ledger) { return RecordText(LedgerFields(ledger, "digest")); }

Ledger ParseLedger(const std::string& text, const std::string& location) {
  return ParseArchiveJson(text, location,
                          [](const nlohmann::json& json) { return LedgerOf(json, "digest"); });
}

std::string ManifestJson(const Manifest& manifest) {
  nlohmann::ordered_json json = LedgerFields(manifest.changes, "previous");
  json["created"] = ToMillis(manifest.created);
  json["dataFiles"] = ArchivedFilesJson(manifest.data_files);
  json["pack"] = manifest.pack;
  json["packedFiles"] = ArchivedFilesJson(manifest.packed_files);
  json["gaps"] = nlohmann::ordered_json::array();
  for (const VersionRange& gap : manifest.gaps)
    json["gaps"].push_back({{"first", gap.first}, {"last", gap.last}});
  json["released"] = manifest.released;
  json["deleted"] = manifest.deleted;
  return RecordText(json);
}

Manifest ParseManifest(const std::string& text, const std::string& location) {
  return ParseArchiveJson(text, location, [&](const nlohmann::json& json) {
    Manifest manifest{.changes = LedgerOf(json, "previous"),
                      .created = FromMillis(json.at("created").get<std::int64_t>()),
                      .data_files = ArchivedFilesOf(json.at("dataFiles"), location),
                      .pack = InsidePath(json.at("pack").get<std::string>(), location),
                      .packed_files = ArchivedFilesOf(json.at("packedFiles"), location),
                      .released = json.at("released").get<std::vector<Version>>(),
                      .sha256 = Sha256Of(text)};
    for (const auto& gap : json.at("gaps"))
      manifest.gaps.push_back({gap.at("first").get<Version>(), gap.at("last").get<Version>()});
    for (const auto& path : json.at("deleted"))
      manifest.deleted.push_back(InsidePath(path.get<std::string>(), location));
    return manifest;
  });
}

void Advance(Ledger& ledger, const Manifest& manifest) {
  auto versions = std::move(ledger.versions);
  for (const auto& [version, entry] : manifest.changes.versions) versions[version] = entry;
  for (const Version version : manifest.released) versions.erase(version);
  ledger = manifest.changes;
  ledger.versions = std::move(versions);
  ledger.digest = manifest.sha256;
}

Manifest ReadManifest(Store& store, const std::string& root, std::int64_t number) {
  const std::string location = JoinLocation(root, ManifestPath(number));
  const auto text = store.Get(location);
  if (!text)
    throw Error(ErrorCode::kCorrupt, Format("the manifest {} is missing", location), kArchiveDamageHint);
  return ParseManifest(*text, location);
}

ArchiveState ReadArchive(Store& store, const std::string& root) {
  ArchiveState state;
  const std::string ledger_location = JoinLocation(root, kLedgerPath);
  try {
    if (const auto text = store.Get(ledger_location)) state.ledger = ParseLedger(*text, ledger_location);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
  // Only the last manifest can be unfinished, as a run finishes it before it makes the next.
  while (true) {
    const std::string location =
        JoinLocation(root, ManifestPath(state.ledger.number + (state.unfinished ? 2 : 1)));
    const auto text = store.Get(location);
    if (!text) break;
    if (state.unfinished) Advance(state.ledger, *state.unfinished);
    state.unfinished = ParseManifest(*text, location);
    const Ledger& changes = state.unfinished->changes;
    if (changes.digest != state.ledger.digest || changes.number != state.ledger.number + 1) {
      throw Error(ErrorCode::kCorrupt, Format("the manifest {} does not follow the one before it", location),
                  kArchiveDamageHint);
    }
  }
  if (state.unfinished &&
      !store.Stat(JoinLocation(JoinLocation(root, kPackFolder), state.unfinished->pack))) {
    Advance(state.ledger, *state.unfinished);
    state.unfinished.reset();
  }
  return state;
}

void ArchiveInventory::Advance(const Manifest& manifest) {
  for (const auto* files : {&manifest.data_files, &manifest.packed_files}) {
    for (const ArchivedFile& file : *files) {
      held[file.path] = file;
      deleted.erase(file.path);
    }
  }
  for (const std::string& path : manifest.deleted) {
    if (auto file = held.extract(path)) deleted.insert(std::move(file));
  }
}

ArchiveInventory ReadInventory(const Context& context, Store& store, const std::string& root,
                               std::int64_t last_number) {
  constexpr std::int64_t kWindow = 256;
  ArchiveInventory inventory;
  for (std::int64_t first = 1; first <= last_number; first += kWindow) {
    std::vector<Manifest> manifests(std::min(kWindow, last_number - first + 1));
    ParallelFor(manifests.size(), IoThreads(context, root), [&](std::size_t i) {
      context.ThrowIfCancelled();
      manifests[i] = ReadManifest(store, root, first + static_cast<std::int64_t>(i));
    });
    for (const Manifest& manifest : manifests) inventory.Advance(manifest);
  }
  return inventory;
}

std::string ArchiveSetJson(const ArchiveSet& set) {
  auto members = nlohmann::ordered_json::array();
  for (const auto& [path, member] : set.members)
    members.push_back({{"path", path}, {"source", member.source}, {"digest", member.digest}});
  return RecordText({{"formatVersion", kArchiveFormat}, {"members", std::move(members)}});
}

std::string ArchiveSetLocation(const std::string& folder, const std::string& name) {
  return JoinLocation(folder, Format("_archives/{}.json", name));
}

std::optional<ArchiveSet> ReadArchiveSet(Store& store, const std::string& folder, const std::string& name) {
  const std::string location = ArchiveSetLocation(folder, name);
  const auto text = store.Get(location);
  if (!text) return std::nullopt;
  if (name != "latest" && Sha256Of(*text) != name)
    throw Error(ErrorCode::kCorrupt, Format("{} was rewritten: it has another digest", location),
                kArchiveDamageHint);
  return ParseArchiveJson(*text, location, [&](const nlohmann::json& json) {
    ArchiveSet set;
    for (const auto& member : json.at("members")) {
      set.members[InsidePath(member.at("path").get<std::string>(), location)] = {
          member.at("source").get<std::string>(), member.at("digest").get<std::string>()};
    }
    return set;
  });
}

}  // namespace upriver
