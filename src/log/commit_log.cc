#include "log/commit_log.h"

#include "base/text.h"
#include "log/replay.h"

namespace upriver {
namespace {

std::string RequireText(std::optional<std::string> text, const std::string& location) {
  if (text) return std::move(*text);
  throw Error(ErrorCode::kVersionUnavailable, Format("the log file {} is missing", location),
              "log cleanup may have removed it; `upriver retention` shows which versions remain");
}

class FileCommitLog : public CommitLog {
 public:
  FileCommitLog(StorePtr store, std::string root, std::int64_t cache_bytes)
      : CommitLog(std::move(store), std::move(root), cache_bytes) {}

  LogListing List(ListDetail detail, Version from) const override {
    const ListOptions options{.start_after = from > 0 ? VersionPrefix(from) : "",
                              .names_only = detail == ListDetail::kNames};
    return LogListing::Of(store().List(JoinLocation(root(), "_delta_log"), options));
  }

  std::string CommitLocation(Version version) const override {
    return Locate(VersionPrefix(version) + ".json");
  }

  std::optional<ObjectInfo> StatCommit(Version version) const override {
    return store().Stat(CommitLocation(version));
  }

  std::optional<std::string> FetchCommit(Version version) const override {
    return store().Get(CommitLocation(version));
  }

  CommitOutcome Commit(Version version, std::string_view text) const override {
    return PublishOnce(store(), CommitLocation(version), text) ? CommitOutcome::kLanded
                                                               : CommitOutcome::kLost;
  }
};

}  // namespace

CommitLog::CommitLog(StorePtr store, std::string root, std::int64_t cache_bytes)
    : store_(std::move(store)), root_(std::move(root)), cache_(cache_bytes) {}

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
  if (auto text = cache_.FindText(listed)) return std::move(*text);
  const std::string location = LocateListed(listed);
  std::string text = RequireText(store_->Get(location), location);
  cache_.KeepText(listed, text);
  return text;
}

Actions CommitLog::ReadCommit(const LogFile& listed) const {
  return WithoutOverridden(ParseActions(ReadText(listed.object), LocateListed(listed.object)));
}

CommitInfoPtr CommitLog::ReadCommitInfo(const LogFile& listed) const {
  if (CommitInfoPtr info = cache_.FindInfo(listed.object)) return info;
  auto info = std::make_shared<const std::optional<CommitInfo>>(
      ParseCommitInfo(ReadText(listed.object), LocateListed(listed.object)));
  cache_.KeepInfo(listed.object, info);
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
