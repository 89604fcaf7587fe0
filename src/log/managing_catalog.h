#pragma once

#include <set>
#include <string>
#include <vector>

#include "log/commit_log.h"
#include "upriver/error.h"

namespace upriver {

/// The folder in `_delta_log` where commits wait for the catalog's word. A file there proves nothing.
inline const std::string kStagedFolder = "_staged_commits";

/// The refusal of a catalog-managed version that was reached by its path.
class CatalogNeeded : public Error {
 public:
  using Error::Error;
};

/// The work that a catalog may keep for itself. Checkpoints and checksum files are always allowed.
enum class Upkeep { kRewriteFiles, kDeleteFiles, kCleanLog };

/// What a catalog says of its table at one moment.
struct CatalogView {
  Version latest = -1;  ///< Stays -1 until the table is created.
  /// The staged files of the last versions, in order, as far as the catalog does not know them to be
  /// published.
  std::vector<LogFile> unpublished;
  std::set<Upkeep> allowed;
};

/// The catalog that decides the commits of one table. Thread-safe.
class ManagingCatalog {
 public:
  virtual ~ManagingCatalog() = default;

  virtual const std::string& root() const = 0;
  /// What every definition of the table must have, written as a user would type it.
  virtual const Properties& required_properties() const = 0;

  virtual CatalogView View() const = 0;
  /// Asks that `file`, which holds the commit, become its version. The first commit also names the table.
  /// Throws kConflict if another commit is in the way. After kStorage or kCancelled, it may have happened all
  /// the same. Asking twice does no harm.
  virtual void Ratify(const NewCommit& commit, const ObjectInfo& file) const = 0;
  virtual void NotePublished(Version version) const = 0;
};

/// The log of a catalog-managed table: the published commits in `_delta_log`, then the staged ones that the
/// catalog names.
CommitLogPtr MakeManagedCommitLog(StorePtr store, ManagingCatalogPtr catalog);

}  // namespace upriver
