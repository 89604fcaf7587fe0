#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/location.h"

namespace upriver {

constexpr std::uint64_t kUnknownRevision = 0;

/// A revision from an entity tag, or from any other text that differs once a file has been replaced. It
/// means nothing to another process.
inline std::uint64_t RevisionOf(std::string_view tag) {
  return tag.empty() ? kUnknownRevision : std::hash<std::string_view>()(tag);
}

/// Whether an object that exists can be read. A lifecycle rule may move it to an archive tier, such as S3's
/// Glacier or Azure's Archive, where it is still listed.
enum class Tier {
  kOnline,
  kOffline,
  kThawed,   ///< In an archive tier, with a readable copy that expires.
  kUnknown,  ///< Only in a listing. `Stat` tells.
};

struct ObjectInfo {
  std::string name;  ///< Relative to the folder that was listed.
  std::int64_t size_bytes = 0;
  Time modified;
  bool is_folder = false;  ///< Only in a listing that is not recursive.
  bool is_link = false;    ///< A local symbolic link, with its target's size and time. Never entered.
  /// Differs once the content may differ. A listing gives it along with sizes and times.
  std::uint64_t revision = kUnknownRevision;
  /// The entity tag or generation, which only an object store's listing gives.
  std::string tag = {};
  /// Never set by a store. A log that lists a file of its archive says here where that is.
  std::string archived_at = {};
  Tier tier = Tier::kOnline;
};

struct TaggedBytes {
  std::string bytes;
  std::string tag = {};  ///< Of the object that these very bytes came from. Empty if the store did not say.
};

/// An old version of a file that was deleted or overwritten, in a bucket which keeps those.
struct DeletedFile {
  std::string location;
  std::string version_id;
  std::int64_t size_bytes = 0;
  Time modified;
  std::vector<std::string> delete_markers = {};  ///< On S3, the ids of those that hide it.
};

/// The modification time of a file that is brought back.
enum class RevivedTime { kNow, kAsItWas };

struct ListOptions {
  std::string start_after;  ///< Only names that sort after this one.
  bool recursive = false;
  bool names_only = false;  ///< Lets a store leave out sizes and times, where they cost extra.
  /// In a recursive listing, given a folder's relative name: false leaves out all that it holds.
  std::function<bool(std::string_view)> enter;
};

/// A file being written. Dropping it before `Finish` abandons it.
class Upload {
 public:
  virtual ~Upload() = default;
  virtual void Append(std::string_view bytes) = 0;
  /// Returns once the file is whole and durable.
  virtual void Finish() = 0;
};

/// The one seam to disks and object stores. Arguments are locations (base/location.h). Thread-safe.
/// Failures throw `Error`: kStorage, or kDenied for a refused request. Folders come into being as needed.
class Store {
 public:
  virtual ~Store() = default;

  /// An object store has no folders to examine: list one to see whether it holds anything.
  virtual std::optional<ObjectInfo> Stat(const std::string& location) = 0;
  /// The whole file, or nothing if it is absent.
  virtual std::optional<std::string> Get(const std::string& location) = 0;
  virtual std::optional<TaggedBytes> GetTagged(const std::string& location);
  /// For ranged reads. A known size saves a request. An absent file throws kNotFound, here or on reading.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                            std::optional<std::int64_t> size_bytes) = 0;
  /// Sorted by name. An absent folder is empty.
  virtual std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) = 0;
  /// Tells apart the buckets of one name at different endpoints or accounts, and holds no secret. Empty for a
  /// store whose files are not to be kept on local disk.
  virtual std::string OriginOf(const std::string& location);

  /// Streams a file under a fresh name. Until it is finished, others may see part of it.
  virtual std::unique_ptr<Upload> Create(const std::string& location) = 0;
  /// Streams a file that is created or replaced only once it is finished.
  virtual std::unique_ptr<Upload> Replace(const std::string& location);
  /// Atomically and durably creates or replaces.
  virtual void Put(const std::string& location, std::string_view bytes) = 0;
  /// Atomically and durably creates, or returns false if the file exists. It may exist because this very call
  /// was resent, and after a kStorage error it may exist all the same: `PublishOnce` settles both.
  virtual bool PutIfAbsent(const std::string& location, std::string_view bytes) = 0;
  /// Durably creates or replaces `to`, which is never seen in part. An object store copies on its own side
  /// where it can. The copy is modified now. Throws kNotFound if `from` is absent.
  virtual void Copy(const std::string& from, const std::string& to);
  /// Absent files are no error. A folder is deleted only if it is empty.
  virtual void Delete(const std::vector<std::string>& locations) = 0;
  /// Only a disk lets a file's time be chosen. Elsewhere this does nothing.
  virtual void Backdate(const std::string& location, Time modified);

  /// The deleted files whose locations start with `prefix`, in order, each as it last was. It is empty unless
  /// the store keeps old object versions and lets the caller list them.
  virtual std::vector<DeletedFile> ListDeleted(const std::string& prefix);
  /// The same for every version that is not current, with each file's oldest first.
  virtual std::vector<DeletedFile> ListOldVersions(const std::string& prefix);
  virtual std::string GetDeleted(const DeletedFile& file);
  /// Only S3 can give a file its old time back.
  virtual void Undelete(const DeletedFile& file, RevivedTime time);
};

using StorePtr = std::shared_ptr<Store>;

/// The store that serves every location, by its scheme and bucket. Throws for an unknown storage option.
StorePtr MakeStore(const ContextPtr& context);

/// How many requests to keep in flight: a disk is bound by cores, an object store by round trips.
int IoThreads(const Context& context, std::string_view location);

/// One spelling, only for comparing locations. It resolves symbolic links, and makes s3a://b/k into s3://b/k.
/// It drops an Azure account, so it errs towards "the same". See also storage/places.h.
std::string CanonicalLocation(std::string_view location);

/// Gives the file's bytes to `take` a piece at a time. `location` is for errors.
void ReadInPieces(arrow::io::RandomAccessFile& file, const std::string& location,
                  const std::function<void(std::string_view)>& take);

/// Creates the file exactly once, and says whether these `bytes`, which must be unique to the caller, are the
/// ones it holds. After a lost reply it reads the file back. Throws kCommitUnknown if it cannot tell.
bool PublishOnce(Store& store, const std::string& location, std::string_view bytes);

}  // namespace upriver
