#include "log/commit_log.h"

#include "base/text.h"
#include "log/managing_catalog.h"
#include "log/remote_reader.h"
#include "log/replay.h"
#include "protocol/features.h"

namespace upriver {
namespace {

template <typename Text>
Text RequireText(std::optional<Text> text, const std::string& location) {
  if (text) return std::move(*text);
  throw Error(ErrorCode::kVersionUnavailable, Format("the log file {} is missing", location),
              "log cleanup may have removed it; `upriver retention` shows which versions remain");
}

class FileCommitLog : public CommitLog {
 public:
  FileCommitLog(StorePtr store, std::string root, std::int64_t cache_bytes)
      : CommitLog(std::move(store), std::move(root), cache_bytes, DiskCaching::kOff) {}

  LogListing List(ListDetail detail, Version from) const override { return ListFolder(detail, from); }

  std::string CommitLocation(Version version) const override {
    return Locate(VersionPrefix(version) + ".json");
  }

  std::optional<ObjectInfo> StatCommit(Version version) const override {
    return store().Stat(CommitLocation(version));
  }

  std::optional<std::string> FetchCommit(Version version) const override {
    return store().Get(CommitLocation(version));
  }

  CommitOutcome Commit(const NewCommit& commit) const override {
    return PublishOnce(store(), CommitLocation(commit.version), commit.text) ? CommitOutcome::kLanded
                                                                             : CommitOutcome::kLost;
  }
};

}  // namespace

CommitLog::CommitLog(StorePtr store, std::string root, std::int64_t cache_bytes, DiskCaching disk)
    : store_(std::move(store)), root_(std::move(root)), cache_(cache_bytes) {
  if (!IsRemote(root_)) return;
  remote_ = std::make_unique<RemoteReader>(
      store_, disk == DiskCaching::kOn ? CacheFolder::FromEnvironment() : std::nullopt);
}

CommitLog::~CommitLog() = default;

void CommitLog::RequireReadable(const Protocol& protocol) const {
  if (IsCatalogManaged(protocol) && catalog() == nullptr) {
    throw CatalogNeeded(
        ErrorCode::kUnsupported,
        Format("cannot read {} without its catalog: it has the feature catalogManaged, so only the "
               "catalog knows its latest commits",
               root_),
        "give its name, as catalog.schema.table, and its Unity Catalog with --catalog");
  }
  upriver::RequireReadable(protocol, root_);
}

void CommitLog::NoteListing() const {
  if (remote_) remote_->NoteListing();
}

LogListing CommitLog::ListFolder(ListDetail detail, Version from) const {
  NoteListing();
  const ListOptions options{.start_after = from > 0 ? VersionPrefix(from) : "",
                            .names_only = detail == ListDetail::kNames};
  return LogListing::Of(store_->List(JoinLocation(root_, "_delta_log"), options));
}

std::string CommitLog::Locate(std::string_view name) const {
  return JoinLocation(root_, "_delta_log/") += name;
}

LogListing CommitLog::ListTable(ListDetail detail) const {
  LogListing listing = List(detail);
  if (!listing.empty()) return listing;
  const bool absent = !IsRemote(root_) && !store_->Stat(root_);
  throw Error(ErrorCode::kNotFound,
              Format("{} is not a Delta table: {}", root_,
                     absent ? "it does not exist" : "it has no commits in _delta_log"),
              "give the folder that holds _delta_log");
}

std::optional<Version> CommitLog::CheckpointHint() const {
  // Being only a hint, it need not even be whole: the first "version" is the checkpoint's own.
  const std::string text = store_->Get(Locate(kPointerName)).value_or("");
  const auto digits = text.find_first_of("0123456789", text.find("\"version\""));
  if (digits == std::string::npos) return std::nullopt;
  return ParseInt(
      std::string_view(text).substr(digits, text.find_first_not_of("0123456789", digits) - digits));
}

std::string CommitLog::ReadText(const ObjectInfo& listed) const {
  const std::string location = LocateListed(listed);
  if (auto text = cache_.FindText(listed); text && (!remote_ || remote_->MayRead(location, listed)))
    return std::move(*text);
  if (!remote_) {
    std::string text = RequireText(store_->Get(location), location);
    cache_.KeepText(listed, text);
    return text;
  }
  auto [file, is_from_disk] = RequireText(remote_->Read(location, listed), location);
  if (!file.tag.empty() && !listed.tag.empty() && file.tag != listed.tag) {
    ++surprises_;
  } else if (!is_from_disk) {  // Fresh memory for a copy costs about as much as reading the disk again.
    cache_.KeepText(listed, file.bytes);
  }
  return std::move(file.bytes);
}

Actions CommitLog::ReadCommit(const LogFile& listed) const {
  return WithoutOverridden(ParseActions(ReadText(listed.object), LocateListed(listed.object)));
}

CommitInfoPtr CommitLog::ReadCommitInfo(const LogFile& listed) const {
  const std::string location = LocateListed(listed.object);
  CommitInfoPtr known = cache_.FindInfo(listed.object);
  if (known && (!remote_ || remote_->MayRead(location, listed.object))) return known;
  const std::int64_t surprises_before = surprises_;
  auto info =
      std::make_shared<const std::optional<CommitInfo>>(ParseCommitInfo(ReadText(listed.object), location));
  if (surprises_ == surprises_before) cache_.KeepInfo(listed.object, info);
  return info;
}

Actions CommitLog::ReadCommit(Version version) const {
  const std::string location = CommitLocation(version);
  return WithoutOverridden(ParseActions(RequireText(FetchCommit(version), location), location));
}

std::optional<CommitInfo> CommitLog::ReadCommitInfo(Version version) const {
  const std::string location = CommitLocation(version);
  return ParseCommitInfo(RequireText(FetchCommit(version), location), location);
}

CommitLogPtr MakeFileCommitLog(StorePtr store, std::string root, std::int64_t cache_bytes) {
  return std::make_shared<FileCommitLog>(std::move(store), std::move(root), cache_bytes);
}

}  // namespace upriver
