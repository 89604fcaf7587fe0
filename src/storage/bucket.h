#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "storage/address.h"
#include "storage/settings.h"
#include "storage/store.h"

// What differs between the clouds. Each call is one attempt at one request: the SDKs' own retries are off, as
// only the caller can tell what a lost reply means. object_store.cc makes a `Store` of it.

namespace upriver {

/// The HTTP statuses that a caller acts on. A cloud that says the same with another status is translated.
enum HttpStatus : int {
  kNoReply = 0,
  kHttpBadRequest = 400,
  kHttpUnauthorized = 401,
  kHttpForbidden = 403,
  kHttpNotFound = 404,
  kHttpTimeout = 408,
  kHttpConflict = 409,
  kHttpExists = 412,
  kHttpPastTheEnd = 416,
  kHttpTryLater = 429,
  kHttpNotImplemented = 501,
  kHttpUnavailable = 503,
  kHttpFull = 507,
  kNotRepeatable = 599,  ///< Ours: a failure that sending the request again cannot mend.
};

struct RequestFailure : std::runtime_error {
  RequestFailure(int http_status, const std::string& detail, std::string own_hint = {})
      : std::runtime_error(detail), status(http_status), hint(std::move(own_hint)) {}
  int status;
  std::string hint;  ///< Empty unless the cloud knows a better one than the status gives.
};

constexpr const char* kOfflineHint =
    "the file is in an archive tier; move it back to an online one, as docs/object-stores.md shows";

struct ObjectRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;  ///< Never zero.
};

struct ListRequest {
  std::string prefix;
  std::string start_after;  ///< A key, or empty. A cloud may ignore it.
  bool recursive = false;
  std::string token;  ///< Empty for the first page.
};

struct ListPage {
  std::vector<ObjectInfo> entries;  ///< Named by whole keys. A folder's may end in a slash.
  std::string next_token;           ///< Empty after the last page.
};

/// An entity tag without the quotes that one reply has and another lacks.
inline std::string BareTag(std::string entity_tag) {
  std::erase(entity_tag, '"');
  return entity_tag;
}

/// An object in the same cloud and account.
struct CopySource {
  std::string bucket;
  std::string key;
  std::string version_id = {};  ///< Empty for the current one.
};

struct ObjectVersion {
  DeletedFile file;  ///< With its key for a location.
  bool is_current = false;
};

/// An object sent in parts, one at a time and in order. A call that failed may be repeated.
class Multipart {
 public:
  virtual ~Multipart() = default;
  /// Numbers start at 1.
  virtual void PutPart(int number, std::string_view bytes) = 0;
  virtual void Complete() = 0;
  virtual void Abort() = 0;
};

/// Thread-safe. Calls throw `RequestFailure`, also for an absent key.
class Bucket {
 public:
  virtual ~Bucket() = default;

  /// Comes before each request. Throws `Error` if there are no credentials to send it with.
  virtual void SignIn() {}

  virtual ObjectInfo Head(const std::string& key) = 0;
  virtual TaggedBytes Get(const std::string& key, std::optional<ObjectRange> range) = 0;
  virtual ListPage List(const ListRequest& request) = 0;
  virtual void Put(const std::string& key, std::string_view bytes, bool if_absent) = 0;
  virtual std::unique_ptr<Multipart> StartMultipart(const std::string& key) = 0;
  /// At most `delete_batch` keys, of which any may be absent.
  virtual void Delete(std::span<const std::string> keys) = 0;
  /// Atomic, and done when it returns.
  virtual void Copy(const CopySource& source, const std::string& key) = 0;

  /// Every version of every key under the prefix, with each key's oldest first.
  virtual std::vector<ObjectVersion> ListVersions(const std::string& prefix) = 0;
  virtual std::string GetVersion(const std::string& key, const std::string& version_id) = 0;
  /// Only for a cloud that lists delete markers.
  virtual void DeleteMarker(const std::string& /*key*/, const std::string& /*marker_id*/) {
    throw RequestFailure(kHttpNotImplemented, "the store has no delete markers");
  }

  /// The service that holds the bucket: an address, which may bear credentials, or a name.
  virtual std::string origin() const = 0;
  /// Whether a listing honours `start_after`.
  virtual bool lists_from_any_key() const = 0;
  virtual std::size_t delete_batch() const = 0;
  /// False for the cloud's own service, which is known to honour `if_absent`.
  virtual bool has_custom_endpoint() const = 0;
};

/// Requests in flight to one bucket.
constexpr int kRemoteRequests = 32;
/// The same for files as small as commits, which cost a round trip and next to no memory.
constexpr int kSmallRemoteRequests = 64;
constexpr std::chrono::seconds kConnectTimeout{10};
/// How long a transfer may make no progress.
constexpr std::chrono::seconds kStallTimeout{60};

// These make no request.
std::unique_ptr<Bucket> MakeS3Bucket(const BucketAddress& address, const StorageSettings& settings);
std::unique_ptr<Bucket> MakeAzureBucket(const BucketAddress& address, const StorageSettings& settings);
std::unique_ptr<Bucket> MakeGcsBucket(const BucketAddress& address, const StorageSettings& settings);

}  // namespace upriver
