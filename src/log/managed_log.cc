// A commit is staged under a fresh name, and then the catalog is asked to ratify it. That is what makes it a
// version. Afterwards anybody may publish it, which is to copy it to its usual name, and tell the catalog so.
// Only then does the catalog forget it. So whoever asks the catalog first, and lists the folder second,
// misses nothing.

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "base/text.h"
#include "log/managing_catalog.h"

namespace upriver {
namespace {

const LogFile* FindUnpublished(const CatalogView& view, Version version) {
  const auto found = std::ranges::find(view.unpublished, version, &LogFile::version);
  return found != view.unpublished.end() ? &*found : nullptr;
}

/// Spark publishes a commit line by line, which may change how its text ends.
bool IsSameCommit(std::string_view a, std::string_view b) { return Trim(a) == Trim(b); }

/// Whether a request that failed in this way may have been carried out, or may yet be.
bool LeavesDoubt(const Error& error) {
  return error.code() == ErrorCode::kStorage || error.code() == ErrorCode::kCancelled;
}

class ManagedLog : public CommitLog {
 public:
  ManagedLog(StorePtr store, ManagingCatalogPtr catalog)
      : CommitLog(std::move(store), catalog->root(), 0, DiskCaching::kOff), catalog_(std::move(catalog)) {}

  const ManagingCatalog* catalog() const override { return catalog_.get(); }

  LogListing List(ListDetail detail, Version from) const override {
    const CatalogView view = Ask();
    LogListing listing = ListFolder(detail, from);
    listing.ratified = view.latest;
    const auto is_unratified = [&](const LogFile& file) { return file.last_version > view.latest; };
    for (auto* files : {&listing.commits, &listing.compactions, &listing.others})
      std::erase_if(*files, is_unratified);
    std::erase_if(listing.checkpoints, [&](const Checkpoint& file) { return file.version > view.latest; });

    std::erase_if(listing.commits,
                  [&](const LogFile& file) { return FindUnpublished(view, file.version) != nullptr; });
    for (const LogFile& staged : view.unpublished) {
      if (staged.version >= from) listing.commits.push_back(staged);
    }
    return listing;
  }

  std::string CommitLocation(Version version) const override {
    const std::lock_guard lock(mutex_);
    return LocationIn(last_view_, version);
  }

  std::optional<ObjectInfo> StatCommit(Version version) const override {
    const auto location = FindRatified(version);
    return location ? store().Stat(*location) : std::nullopt;
  }

  std::optional<std::string> FetchCommit(Version version) const override {
    const auto location = FindRatified(version);
    return location ? store().Get(*location) : std::nullopt;
  }

  CommitOutcome Commit(const NewCommit& commit) const override {
    // The folder comes first, or a rival's commit that was published in between would look like a stray one.
    const bool has_file = store().Stat(PublishedLocation(commit.version)).has_value();
    const CatalogView view = Ask();
    if (view.latest >= commit.version) return CommitOutcome::kLost;
    if (has_file) throw StrayCommit(commit.version);
    try {
      PublishAll(view);  // A catalog holds only a few unpublished commits.
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict) throw;  // A rival is at work, and will publish them.
    }

    // The first commit lies in a folder that nobody else knows yet, so it needs no staging.
    ObjectInfo file{.name = commit.version == 0 ? PublishedName(0)
                                                : Format("{}/{}.{}.json", kStagedFolder,
                                                         VersionPrefix(commit.version), RandomUuid()),
                    .size_bytes = std::ssize(commit.text),
                    .modified = commit.in_commit_timestamp.value()};
    store().Put(Locate(file.name), commit.text);
    return RatifyAndSettle(commit, file);
  }

  void Publish() const override { PublishAll(Ask()); }

 private:
  static std::string PublishedName(Version version) { return VersionPrefix(version) + ".json"; }
  std::string PublishedLocation(Version version) const { return Locate(PublishedName(version)); }

  std::string LocationIn(const CatalogView& view, Version version) const {
    const LogFile* staged = FindUnpublished(view, version);
    return staged != nullptr ? Locate(staged->object.name) : PublishedLocation(version);
  }

  CatalogView Ask() const {
    CatalogView view = catalog_->View();
    const std::lock_guard lock(mutex_);
    last_view_ = view;
    return view;
  }

  /// A version that was once published stays so, which saves asking about it again.
  std::optional<std::string> FindRatified(Version version) const {
    {
      const std::lock_guard lock(mutex_);
      if (version <= last_view_.latest && FindUnpublished(last_view_, version) == nullptr)
        return PublishedLocation(version);
    }
    const CatalogView view = Ask();
    return version <= view.latest ? std::optional(LocationIn(view, version)) : std::nullopt;
  }

  Error StrayCommit(Version version) const {
    return {ErrorCode::kCorrupt,
            Format("{} is not a commit that the table's catalog has ratified", PublishedLocation(version)),
            "something wrote it without asking the catalog; move it out of _delta_log, and run this again"};
  }

  std::string RequireRatifiedText(const std::string& location) const {
    if (auto text = store().Get(location)) return std::move(*text);
    throw Error(ErrorCode::kCorrupt, Format("the ratified commit {} is missing", location),
                "put it back from a backup");
  }

  void PublishAll(const CatalogView& view) const {
    if (view.unpublished.empty()) return;
    for (const LogFile& staged : view.unpublished) {
      const std::string text = RequireRatifiedText(Locate(staged.object.name));
      const std::string location = PublishedLocation(staged.version);
      // Once the catalog forgets the version, readers trust whatever has this name.
      if (!store().PutIfAbsent(location, text) && !IsSameCommit(RequireRatifiedText(location), text))
        throw StrayCommit(staged.version);
    }
    catalog_->NotePublished(view.latest);
  }

  /// Nothing while the version is free.
  std::optional<CommitOutcome> ReadBack(const NewCommit& commit) const {
    const auto location = FindRatified(commit.version);
    if (!location) return std::nullopt;
    return IsSameCommit(RequireRatifiedText(*location), commit.text) ? CommitOutcome::kLanded
                                                                     : CommitOutcome::kLost;
  }

  /// No failure is taken at its word: a request that was sent twice can be refused because it has succeeded.
  CommitOutcome RatifyAndSettle(const NewCommit& commit, const ObjectInfo& file) const {
    constexpr int kAttempts = 3;
    bool is_in_doubt = false;
    for (int attempt = 1;; ++attempt) {
      try {
        catalog_->Ratify(commit, file);
        return CommitOutcome::kLanded;
      } catch (const Error& failure) {
        is_in_doubt = is_in_doubt || LeavesDoubt(failure);
        try {
          if (const auto outcome = ReadBack(commit)) return *outcome;
        } catch (const Error&) {
          is_in_doubt = is_in_doubt || failure.code() == ErrorCode::kConflict;
        }
        const bool may_pass = failure.code() == ErrorCode::kStorage || failure.code() == ErrorCode::kConflict;
        if (!may_pass || attempt == kAttempts)
          throw is_in_doubt ? Unsettled(commit, failure) : Refused(failure);
      }
      std::this_thread::sleep_for(Duration(100 << attempt));
    }
  }

  Error Unsettled(const NewCommit& commit, const Error& failure) const {
    return {ErrorCode::kCommitUnknown,
            Format("cannot tell whether version {} of {} was committed: {}", commit.version, root(),
                   failure.what()),
            "look at the table's history before you run this again"};
  }

  static Error Refused(const Error& failure) {
    return {failure.code(), failure.what(),
            "nothing was committed" + (failure.hint().empty() ? "" : "; " + failure.hint())};
  }

  ManagingCatalogPtr catalog_;
  mutable std::mutex mutex_;
  mutable CatalogView last_view_;
};

}  // namespace

CommitLogPtr MakeManagedCommitLog(StorePtr store, ManagingCatalogPtr catalog) {
  return std::make_shared<ManagedLog>(std::move(store), std::move(catalog));
}

}  // namespace upriver
