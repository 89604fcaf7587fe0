#include "catalog/unity_managed.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "catalog/unity_changes.h"
#include "log/managing_catalog.h"
#include "protocol/features.h"

namespace upriver {
namespace {

using Json = nlohmann::json;

std::string DeltaApiPath(const DatabaseName& name) {
  return Format("/delta/v1/catalogs/{}/schemas/{}", PercentEncode(name.catalog, ""),
                PercentEncode(name.database, ""));
}

/// Gives `read` of a reply, or says that the reply is not what the API promises.
template <typename Read>
auto Understand(const UnityClient& client, const TableName& name, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw Error(
        ErrorCode::kStorage,
        Format("cannot understand what {} says of {}: {}", client.description(), name.Text(), error.what()),
        "a managed table needs the catalog's Delta API, version 1");
  }
}

/// A server may send null for a list that is empty.
Json MemberOrNull(const Json& object, const char* key) { return object.value(key, Json()); }

std::set<Upkeep> AllowedUpkeep(const Json& reply) {
  static const std::map<std::string, Upkeep> kNames = {{"DATA_REORGANIZATION", Upkeep::kRewriteFiles},
                                                       {"DATA_CLEANUP", Upkeep::kDeleteFiles},
                                                       {"METADATA_CLEANUP", Upkeep::kCleanLog}};
  std::set<Upkeep> allowed;
  for (const Json& name : MemberOrNull(reply, "allowed-maintenance-operations")) {
    if (const auto found = kNames.find(name.get<std::string>()); found != kNames.end())
      allowed.insert(found->second);
  }
  return allowed;
}

struct ManagedIdentity {
  TableName name;
  std::string id;
  std::string url;  ///< Its location, as the catalog spells it. Set only while it has no name yet.
};

class UnityCommitter : public ManagingCatalog {
 public:
  UnityCommitter(std::shared_ptr<const UnityClient> client, ManagedIdentity table, std::string root,
                 Properties required)
      : client_(std::move(client)),
        table_(std::move(table)),
        path_(DeltaApiPath(table_.name.parent) + "/tables/" + PercentEncode(table_.name.table, "")),
        root_(std::move(root)),
        required_(std::move(required)) {}

  const std::string& root() const override { return root_; }
  const Properties& required_properties() const override { return required_; }

  CatalogView View() const override {
    const bool is_new = !table_.url.empty();
    Json reply;
    try {
      reply = client_->Send("list the commits of " + table_.name.Text(), "GET", path_);
    } catch (const Error& error) {
      if (is_new && error.code() == ErrorCode::kNotFound) return {};
      throw;
    }
    return Understand(*client_, table_.name, [&] {
      if (reply.at("metadata").at("table-uuid") == table_.id) return ViewOf(reply);
      if (is_new) return CatalogView();
      throw Error(
          ErrorCode::kConflict,
          Format("{} is no longer the table that was opened: it was dropped, and another has its name",
                 table_.name.Text()),
          "open it again");
    });
  }

  void Ratify(const NewCommit& commit, const ObjectInfo& file) const override {
    if (commit.version == 0) {
      Json request = UnityCreation(commit);
      request.update({{"name", table_.name.table}, {"location", table_.url}});
      client_->Send("create " + table_.name.Text(), "POST", DeltaApiPath(table_.name.parent) + "/tables",
                    request.dump());
      return;
    }
    Json updates = UnityUpdates(commit);
    updates.push_back({{"action", "add-commit"},
                       {"commit",
                        {{"version", commit.version},
                         {"timestamp", ToMillis(commit.in_commit_timestamp.value())},
                         {"file-name", file.name.substr(kStagedFolder.size() + 1)},
                         {"file-size", file.size_bytes},
                         {"file-modification-timestamp", ToMillis(file.modified)}}}});
    Update("commit to ", std::move(updates));
  }

  void NotePublished(Version version) const override {
    const Json update = {{"action", "set-latest-backfilled-version"}, {"latest-published-version", version}};
    Update("report the published commits of ", Json::array({update}));
  }

 private:
  void Update(const std::string& verb, Json updates) const {
    const Json same_table = {{"type", "assert-table-uuid"}, {"uuid", table_.id}};
    const Json request = {{"requirements", Json::array({same_table})}, {"updates", std::move(updates)}};
    client_->Send(verb + table_.name.Text(), "POST", path_, request.dump());
  }

  CatalogView ViewOf(const Json& reply) const {
    CatalogView view{.latest = reply.at("latest-table-version").get<Version>(),
                     .allowed = AllowedUpkeep(reply)};
    for (const Json& commit : MemberOrNull(reply, "commits")) {
      const auto version = commit.at("version").get<Version>();
      const auto name = commit.at("file-name").get<std::string>();
      if (!name.starts_with(VersionPrefix(version)) || name.find('/') != std::string::npos)
        ThrowWrongCommits(Format("'{}' cannot be the staged file of version {}", name, version));
      view.unpublished.push_back({version,
                                  version,
                                  {.name = JoinLocation(kStagedFolder, name),
                                   .size_bytes = commit.at("file-size").get<std::int64_t>(),
                                   .modified = FromMillis(commit.at("timestamp").get<std::int64_t>()),
                                   .revision = RevisionOf(name)}});
    }
    std::ranges::sort(view.unpublished, {}, &LogFile::version);
    Version expected = view.latest - std::ssize(view.unpublished);
    for (const LogFile& commit : view.unpublished) {
      if (commit.version != ++expected)
        ThrowWrongCommits(Format("they do not lead up to its latest version, {}", view.latest));
    }
    return view;
  }

  [[noreturn]] void ThrowWrongCommits(const std::string& fault) const {
    throw Error(
        ErrorCode::kCorrupt,
        Format("{} lists wrong commits for {}: {}", client_->description(), table_.name.Text(), fault),
        "tell the catalog's owner");
  }

  std::shared_ptr<const UnityClient> client_;
  ManagedIdentity table_;
  std::string path_;
  std::string root_;
  Properties required_;
};

}  // namespace

ManagingCatalogPtr FindUnityCommitter(const std::shared_ptr<const UnityClient>& client, const TableName& name,
                                      const Json& table, const std::string& root) {
  const Json properties = MemberOrNull(table, "properties");
  const auto is_listed = [&](const char* feature) { return properties.contains(kFeaturePrefix + feature); };
  if (std::ranges::none_of(kCatalogFeatures, is_listed)) return nullptr;
  // The catalog states its requirements only for a new table. These are their keys, which keep their values.
  Properties required;
  for (const std::string& key : {kCatalogTableId, kEnableInCommitTimestamps, kEnableDeletionVectors,
                                 kCheckpointPolicy, kStatsAsStruct, kStatsAsJson}) {
    const std::string value = TextAt(properties, key.c_str());
    if (!value.empty() && value != "false" && value != "classic") required[key] = value;
  }
  return std::make_shared<UnityCommitter>(client, ManagedIdentity{name, TextAt(table, "table_id")}, root,
                                          std::move(required));
}

ReservedTable ReserveUnityTable(const std::shared_ptr<const UnityClient>& client, const TableName& name) {
  Json reply;
  try {
    reply = client->Send("create " + name.Text(), "POST", DeltaApiPath(name.parent) + "/staging-tables",
                         Json{{"name", name.table}}.dump());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kAlreadyExists) throw;
    throw Error(
        error.code(), error.what(),
        "where the catalog makes no managed tables, use CREATE TABLE ... LOCATION for an external one");
  }
  return Understand(*client, name, [&] {
    Properties required;
    const Json properties = reply.at("required-properties");
    for (const auto& [key, value] : properties.items()) {
      // Null stands for a value that the writer works out.
      if (!value.is_null()) required[key] = value.get<std::string>();
    }
    for (const Json& feature : MemberOrNull(reply.at("required-protocol"), "writer-features"))
      required[kFeaturePrefix + feature.get<std::string>()] = "supported";
    const ManagedIdentity table{name, reply.at("table-id").get<std::string>(),
                                reply.at("location").get<std::string>()};
    return ReservedTable{table.id, std::make_shared<UnityCommitter>(
                                       client, table, NormalizeLocation(table.url), std::move(required))};
  });
}

}  // namespace upriver
