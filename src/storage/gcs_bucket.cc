#include <google/cloud/credentials.h>
#include <google/cloud/storage/client.h>

#include <algorithm>
#include <mutex>

#include "base/text.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

namespace cloud = google::cloud;
namespace gcs = google::cloud::storage;

int StatusOf(const cloud::Status& status) {
  const auto& details = status.error_info().metadata();
  if (const auto http = details.find("http_status_code"); http != details.end()) {
    return static_cast<int>(ParseInt(http->second).value_or(kNoReply));
  }
  switch (status.code()) {
    case cloud::StatusCode::kNotFound:
      return kHttpNotFound;
    case cloud::StatusCode::kFailedPrecondition:
      return kHttpExists;
    case cloud::StatusCode::kOutOfRange:
      return kHttpPastTheEnd;
    case cloud::StatusCode::kPermissionDenied:
    case cloud::StatusCode::kUnauthenticated:
    case cloud::StatusCode::kInvalidArgument:
      return kHttpForbidden;
    default:
      break;
  }
  // The SDK gives throttling and a lost connection one code. Only the reply, which it quotes, tells them
  // apart.
  constexpr std::string_view kCode = "\"code\":";
  const std::string_view message = status.message();
  const auto at = message.find(kCode);
  if (at == std::string_view::npos) return kNoReply;
  return static_cast<int>(ParseInt(Trim(message.substr(at + kCode.size())).substr(0, 3)).value_or(kNoReply));
}

void Require(const cloud::Status& status) {
  if (!status.ok()) throw RequestFailure(StatusOf(status), status.message());
}

template <typename T>
T ValueOf(cloud::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

std::shared_ptr<cloud::Credentials> CredentialsOf(const StorageSettings& settings,
                                                  const cloud::Options& options) {
  if (settings.IsTrue(Setting::kGcsAnonymous)) return cloud::MakeInsecureCredentials(options);
  if (const auto token = settings.Get(Setting::kGcsToken); !token.empty()) {
    return cloud::MakeAccessTokenCredentials(token, std::chrono::system_clock::time_point::max(), options);
  }
  // Plain HTTP means an emulator, which needs no credentials and is not to be shown any.
  if (options.get<gcs::RestEndpointOption>().starts_with("http://"))
    return cloud::MakeInsecureCredentials(options);
  if (const auto key = settings.Get(Setting::kGcsKey); !key.empty()) {
    return cloud::MakeServiceAccountCredentials(key, options);
  }
  if (const auto file = settings.Get(Setting::kGcsKeyFile); !file.empty()) {
    return cloud::MakeServiceAccountCredentialsFromFile(file, options);
  }
  return cloud::MakeGoogleDefaultCredentials(options);
}

cloud::Options Retrying(int times) {
  using namespace std::chrono_literals;
  return cloud::Options()
      .set<gcs::RetryPolicyOption>(gcs::LimitedErrorCountRetryPolicy(times).clone())
      .set<gcs::BackoffPolicyOption>(gcs::ExponentialBackoffPolicy(times == 0 ? 1ms : 100ms, 10s, 2).clone());
}

gcs::Client ClientOf(const StorageSettings& settings) {
  auto options = Retrying(0)
                     .set<gcs::ConnectionPoolSizeOption>(kRemoteRequests)
                     .set<gcs::TransferStallTimeoutOption>(kStallTimeout)
                     .set<gcs::DownloadStallTimeoutOption>(kStallTimeout)
                     .set<gcs::EnableCurlSigpipeHandlerOption>(false);
  if (const auto endpoint = settings.Get(Setting::kGcsEndpoint); !endpoint.empty()) {
    // STORAGE_EMULATOR_HOST is often a bare host:port.
    options.set<gcs::RestEndpointOption>(endpoint.find("://") == std::string::npos ? "http://" + endpoint
                                                                                   : endpoint);
  }
  if (const auto bundle = settings.Get(Setting::kCaBundle); !bundle.empty()) {
    options.set<cloud::CARootsFilePathOption>(bundle);
  }
  return gcs::Client(options.set<cloud::UnifiedCredentialsOption>(CredentialsOf(settings, options)));
}

ObjectInfo InfoOf(const gcs::ObjectMetadata& object) {
  return {.name = object.name(),
          .size_bytes = static_cast<std::int64_t>(object.size()),
          .modified = std::chrono::floor<Duration>(object.updated()),
          .revision = static_cast<std::uint64_t>(object.generation()),
          .tag = std::to_string(object.generation())};
}

TaggedBytes ReadToEnd(gcs::ObjectReadStream stream) {
  std::string bytes;
  while (stream.good()) {
    const std::size_t done = bytes.size();
    bytes.resize(done + std::max<std::size_t>(done, 16 << 10));
    stream.read(bytes.data() + done, static_cast<std::streamsize>(bytes.size() - done));
    bytes.resize(done + stream.gcount());
  }
  Require(stream.status());
  return {std::move(bytes), stream.generation() ? std::to_string(*stream.generation()) : ""};
}

/// A resumable upload. Only the SDK knows how much of it arrived, so here the SDK does the retrying.
class Resumable : public Multipart {
 public:
  Resumable(gcs::Client client, gcs::ObjectWriteStream stream)
      : client_(std::move(client)), stream_(std::move(stream)) {
    Require(stream_.last_status());
  }

  void PutPart(int /*number*/, std::string_view bytes) override {
    stream_.write(bytes.data(), std::ssize(bytes));
    if (stream_.bad()) throw RequestFailure(kNotRepeatable, stream_.last_status().message());
  }

  void Complete() override {
    stream_.Close();
    if (!stream_.metadata()) throw RequestFailure(kNotRepeatable, stream_.metadata().status().message());
  }

  void Abort() override { Require(client_.DeleteResumableUpload(stream_.resumable_session_id())); }

 private:
  gcs::Client client_;
  gcs::ObjectWriteStream stream_;
};

class GcsBucket : public Bucket {
 public:
  GcsBucket(std::string name, const StorageSettings& settings)
      : name_(std::move(name)),
        settings_(settings),
        token_(settings.Get(Setting::kGcsToken)),
        client_(ClientOf(settings)),
        max_retries_(settings.max_retries()),
        has_custom_endpoint_(!settings.Get(Setting::kGcsEndpoint).empty()) {}

  ObjectInfo Head(const std::string& key) override {
    return InfoOf(ValueOf(client().GetObjectMetadata(name_, key)));
  }

  TaggedBytes Get(const std::string& key, std::optional<ObjectRange> range) override {
    return ReadToEnd(client().ReadObject(
        name_, key, range ? gcs::ReadRange(range->offset, range->offset + range->length) : gcs::ReadRange()));
  }

  /// The SDK hides its page tokens, so this is the whole listing, and the SDK retries each page.
  ListPage List(const ListRequest& request) override {
    ListPage page;
    for (const auto& entry : client().ListObjectsAndPrefixes(
             name_, gcs::Prefix(request.prefix), request.recursive ? gcs::Delimiter() : gcs::Delimiter("/"),
             request.start_after.empty() ? gcs::StartOffset() : gcs::StartOffset(request.start_after),
             Retrying(std::min(max_retries_, 2)))) {
      Require(entry.status());
      const auto* object = absl::get_if<gcs::ObjectMetadata>(&*entry);
      page.entries.push_back(object != nullptr ? InfoOf(*object)
                                               : ObjectInfo{absl::get<std::string>(*entry)});
    }
    return page;
  }

  void Put(const std::string& key, std::string_view bytes, bool if_absent) override {
    ValueOf(client().InsertObject(name_, key, absl::string_view(bytes.data(), bytes.size()),
                                  if_absent ? gcs::IfGenerationMatch(0) : gcs::IfGenerationMatch()));
  }

  std::unique_ptr<Multipart> StartMultipart(const std::string& key) override {
    return std::make_unique<Resumable>(
        client(), client().WriteObject(name_, key, gcs::AutoFinalizeDisabled(), Retrying(max_retries_)));
  }

  void Delete(std::span<const std::string> keys) override {
    const cloud::Status status = client().DeleteObject(name_, keys[0]);
    if (status.code() != cloud::StatusCode::kNotFound) Require(status);
  }

  void Copy(const CopySource& source, const std::string& key) override {
    const auto generation = ParseInt(source.version_id);
    ValueOf(client().RewriteObjectBlocking(
        source.bucket, source.key, name_, key,
        generation ? gcs::SourceGeneration(*generation) : gcs::SourceGeneration()));
  }

  std::vector<ObjectVersion> ListVersions(const std::string& prefix) override {
    std::vector<ObjectVersion> versions;
    for (const auto& object : client().ListObjects(name_, gcs::Prefix(prefix), gcs::Versions(true))) {
      Require(object.status());
      versions.push_back(
          {{object->name(), std::to_string(object->generation()), static_cast<std::int64_t>(object->size()),
            std::chrono::floor<Duration>(object->time_created())},
           object->time_deleted() <= std::chrono::system_clock::time_point()});
    }
    std::ranges::sort(versions, {},
                      [](const ObjectVersion& version) { return ParseInt(version.file.version_id); });
    return versions;
  }

  std::string GetVersion(const std::string& key, const std::string& version_id) override {
    return ReadToEnd(client().ReadObject(name_, key, gcs::Generation(ParseInt(version_id).value_or(0))))
        .bytes;
  }

  std::string origin() const override { return settings_.Get(Setting::kGcsEndpoint); }
  bool lists_from_any_key() const override { return true; }
  /// The SDK has no batch request.
  std::size_t delete_batch() const override { return 1; }
  bool has_custom_endpoint() const override { return has_custom_endpoint_; }

 private:
  /// Copies share their connections. The SDK promises nothing for one copy used by two threads.
  gcs::Client client() {
    const std::string token = settings_.Get(Setting::kGcsToken);
    const std::lock_guard lock(mutex_);
    // A client's token is fixed, and a leased one changes.
    if (std::exchange(token_, token) != token) client_ = ClientOf(settings_);
    return client_;
  }

  std::string name_;
  StorageSettings settings_;
  std::mutex mutex_;
  std::string token_;
  gcs::Client client_;
  int max_retries_;
  bool has_custom_endpoint_;
};

}  // namespace

std::unique_ptr<Bucket> MakeGcsBucket(const BucketAddress& address, const StorageSettings& settings) {
  return std::make_unique<GcsBucket>(address.name, settings);
}

}  // namespace upriver
