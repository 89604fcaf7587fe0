#include <aws/core/config/EndpointResolver.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectVersionsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <atomic>
#include <map>
#include <mutex>
#include <sstream>

#include "base/text.h"
#include "storage/aws_session.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;

Aws::S3::S3ClientConfiguration ConfigurationOf(const AwsSession& session, const StorageSettings& settings,
                                               const std::string& r2_host) {
  Aws::S3::S3ClientConfiguration config(session.configuration(),
                                        Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::RequestDependent);
  config.endpointOverride = settings.Get(Setting::kS3Endpoint);
  if (config.endpointOverride.empty() && !r2_host.empty()) config.endpointOverride = "https://" + r2_host;
  if (!r2_host.empty()) config.region = "auto";
  if (config.endpointOverride.empty()) {
    config.endpointOverride = Aws::Config::EndpointResolver::EndpointSource("s3", config.profileName);
  }
  if (!config.endpointOverride.empty())
    config.useVirtualAddressing = settings.IsTrue(Setting::kS3VirtualHosted);
  // Many S3 stores do not understand the newer checksums, which trail the body. They check Content-MD5.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.maxConnections = 2 * kRemoteRequests;
  return config;
}

int StatusOf(const Aws::S3::S3Error& error) {
  const int status = static_cast<int>(error.GetResponseCode());
  // Two conditional creates of one key overlapped, and this one is to be sent again.
  if (error.GetExceptionName() == "ConditionalRequestConflict") return kHttpTryLater;
  if (error.GetExceptionName() == "RequestTimeout") return kHttpTimeout;
  // KMS throttles with a 400. After a 403 for a clock that is off, the SDK signs by the server's clock.
  const bool may_pass = error.ShouldRetry() || error.GetExceptionName().ends_with("ThrottlingException");
  if (may_pass && (status == kHttpBadRequest || status == kHttpForbidden)) return kHttpTryLater;
  return status < 300 ? kNoReply : status;  // A reply that began well may break off, or hold an error.
}

/// A request's body that reads `bytes` in place.
class Body : public Aws::Utils::Stream::PreallocatedStreamBuf, public std::iostream {
 public:
  explicit Body(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                              bytes.size()),
        std::iostream(this) {}
};

std::string Md5Of(std::string_view bytes) {
  Body body(bytes);
  return Aws::Utils::HashingUtils::Base64Encode(Aws::Utils::HashingUtils::CalculateMD5(body));
}

std::string Crc32Of(std::string_view bytes) {
  Body body(bytes);
  return Aws::Utils::HashingUtils::Base64Encode(Aws::Utils::HashingUtils::CalculateCRC32(body));
}

/// The SDK would add a CRC64, which some stores refuse.
struct DeleteWithOwnChecksum : model::DeleteObjectsRequest {
  bool RequestChecksumRequired() const override { return false; }
};

/// A listing shows neither a thawed copy, nor which of Intelligent-Tiering's tiers an object is in.
Tier TierOf(const model::Object& object) {
  const model::ObjectStorageClass kind = object.GetStorageClass();
  if (kind == model::ObjectStorageClass::GLACIER || kind == model::ObjectStorageClass::DEEP_ARCHIVE)
    return Tier::kUnknown;
  constexpr std::chrono::days kSoonestArchived{90};
  const bool is_old =
      object.GetLastModified().UnderlyingTimestamp() + kSoonestArchived < std::chrono::system_clock::now();
  return kind == model::ObjectStorageClass::INTELLIGENT_TIERING && is_old ? Tier::kUnknown : Tier::kOnline;
}

Tier TierOf(const model::HeadObjectResult& object) {
  if (object.GetArchiveStatus() != model::ArchiveStatus::NOT_SET) return Tier::kOffline;
  const model::StorageClass kind = object.GetStorageClass();
  if (kind != model::StorageClass::GLACIER && kind != model::StorageClass::DEEP_ARCHIVE) return Tier::kOnline;
  const bool is_thawed = object.GetRestore().find(R"(ongoing-request="false")") != std::string::npos;
  return is_thawed ? Tier::kThawed : Tier::kOffline;
}

class S3Bucket : public Bucket {
 public:
  S3Bucket(const BucketAddress& address, const StorageSettings& settings)
      : name_(address.name),
        encryption_(settings.Get(Setting::kS3Encryption)),
        kms_key_(settings.Get(Setting::kS3KmsKey)),
        session_(settings),
        config_(ConfigurationOf(session_, settings, address.host)),
        // AWS's partitions, such as China's, each have their own bucket names.
        origin_(config_.endpointOverride.empty() ? config_.region : config_.endpointOverride) {}

  void SignIn() override { session_.SignIn(); }

  ObjectInfo Head(const std::string& key) override {
    const auto result = Send(&S3Client::HeadObject, model::HeadObjectRequest().WithKey(key));
    return {.name = key,
            .size_bytes = result.GetContentLength(),
            .modified = FromMillis(result.GetLastModified().Millis()),
            .tier = TierOf(result)};
  }

  TaggedBytes Get(const std::string& key, std::optional<ObjectRange> range) override {
    model::GetObjectRequest request;
    if (range) request.SetRange(Format("bytes={}-{}", range->offset, range->offset + range->length - 1));
    return Download(request.WithKey(key));
  }

  ListPage List(const ListRequest& wanted) override {
    model::ListObjectsV2Request request;
    if (!wanted.recursive) request.SetDelimiter("/");
    if (!wanted.start_after.empty() && lists_from_any_key()) request.SetStartAfter(wanted.start_after);
    if (!wanted.token.empty()) request.SetContinuationToken(wanted.token);
    const auto result = Send(&S3Client::ListObjectsV2, request.WithPrefix(wanted.prefix));
    ListPage page{.next_token = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
    if (result.GetIsTruncated() && page.next_token.empty()) {
      throw RequestFailure(kNotRepeatable, "the store cut the listing short and gave no way to continue it");
    }
    for (const auto& object : result.GetContents()) {
      page.entries.push_back({.name = object.GetKey(),
                              .size_bytes = object.GetSize(),
                              .modified = FromMillis(object.GetLastModified().Millis()),
                              .revision = RevisionOf(object.GetETag()),
                              .tag = BareTag(object.GetETag()),
                              .tier = TierOf(object)});
    }
    for (const auto& folder : result.GetCommonPrefixes()) page.entries.push_back({folder.GetPrefix()});
    return page;
  }

  void Put(const std::string& key, std::string_view bytes, bool if_absent) override {
    auto request = NewObject<model::PutObjectRequest>(key);
    if (if_absent) request.SetIfNoneMatch("*");
    SetBody(request, bytes);
    Send(&S3Client::PutObject, request);
  }

  std::unique_ptr<Multipart> StartMultipart(const std::string& key) override {
    auto request = NewObject<model::CreateMultipartUploadRequest>(key);
    if (is_express()) request.SetChecksumAlgorithm(model::ChecksumAlgorithm::CRC32);
    return std::make_unique<Parts>(*this, key, Send(&S3Client::CreateMultipartUpload, request).GetUploadId());
  }

  void Delete(std::span<const std::string> keys) override {
    if (keys.size() == 1) return DeleteOne(keys[0]);
    model::Delete batch;
    for (const std::string& key : keys) batch.AddObjects(model::ObjectIdentifier().WithKey(key));
    DeleteWithOwnChecksum request;
    request.SetDelete(batch.WithQuiet(true));
    const std::string payload = request.SerializePayload();
    request.SetAdditionalCustomHeaderValue(is_express() ? "x-amz-checksum-crc32" : "content-md5",
                                           is_express() ? Crc32Of(payload) : Md5Of(payload));
    const auto result = Send(&S3Client::DeleteObjects, request);
    for (const model::Error& error : result.GetErrors()) {
      if (error.GetCode() == "NoSuchKey") continue;
      throw RequestFailure(error.GetCode() == "AccessDenied" ? kHttpForbidden : kHttpUnavailable,
                           Format("{}: {}", error.GetKey(), error.GetMessage()));
    }
  }

  void Copy(const CopySource& source, const std::string& key) override {
    auto request = NewObject<model::CopyObjectRequest>(key);
    // The SDK would escape the question mark of a version too, so the header is spelled out here.
    std::string header = PercentEncode(source.bucket + "/" + source.key, "/");
    if (!source.version_id.empty()) header += "?versionId=" + PercentEncode(source.version_id, "");
    request.SetCopySource(source.bucket + "/" + source.key);
    request.SetAdditionalCustomHeaderValue("x-amz-copy-source", header);
    Send(&S3Client::CopyObject, request);
  }

  /// S3 gives each key's versions newest first, and the newest of a deleted key is a marker.
  std::vector<ObjectVersion> ListVersions(const std::string& prefix) override {
    std::vector<ObjectVersion> versions;
    std::map<std::string, std::vector<std::string>> markers;
    auto request = model::ListObjectVersionsRequest().WithPrefix(prefix);
    while (true) {
      const auto page = Send(&S3Client::ListObjectVersions, request);
      for (const auto& object : page.GetVersions()) {
        versions.push_back({{object.GetKey(), object.GetVersionId(), object.GetSize(),
                             FromMillis(object.GetLastModified().Millis())},
                            object.GetIsLatest()});
      }
      for (const auto& marker : page.GetDeleteMarkers())
        markers[marker.GetKey()].push_back(marker.GetVersionId());
      if (!page.GetIsTruncated()) break;
      request.WithKeyMarker(page.GetNextKeyMarker()).SetVersionIdMarker(page.GetNextVersionIdMarker());
    }
    for (ObjectVersion& version : versions) {
      if (auto own = markers.extract(version.file.location))
        version.file.delete_markers = std::move(own.mapped());
    }
    std::ranges::reverse(versions);
    return versions;
  }

  std::string GetVersion(const std::string& key, const std::string& version_id) override {
    return Download(model::GetObjectRequest().WithKey(key).WithVersionId(version_id)).bytes;
  }

  void DeleteMarker(const std::string& key, const std::string& marker_id) override {
    Send(&S3Client::DeleteObject, model::DeleteObjectRequest().WithKey(key).WithVersionId(marker_id));
  }

  std::string origin() const override { return origin_; }
  bool lists_from_any_key() const override { return !is_express(); }
  std::size_t delete_batch() const override { return 1000; }
  bool has_custom_endpoint() const override { return !config_.endpointOverride.empty(); }

 private:
  class Parts : public Multipart {
   public:
    Parts(S3Bucket& bucket, std::string key, std::string id)
        : bucket_(bucket), key_(std::move(key)), id_(std::move(id)) {}

    void PutPart(int number, std::string_view bytes) override {
      model::UploadPartRequest request;
      bucket_.SetBody(request, bytes);
      const auto result =
          bucket_.Send(&S3Client::UploadPart, request.WithKey(key_).WithUploadId(id_).WithPartNumber(number));
      auto part = model::CompletedPart().WithPartNumber(number).WithETag(result.GetETag());
      if (request.ChecksumCRC32HasBeenSet()) part.SetChecksumCRC32(request.GetChecksumCRC32());
      done_.AddParts(std::move(part));
    }

    void Complete() override {
      bucket_.Send(
          &S3Client::CompleteMultipartUpload,
          model::CompleteMultipartUploadRequest().WithKey(key_).WithUploadId(id_).WithMultipartUpload(done_));
    }

    void Abort() override {
      bucket_.Send(&S3Client::AbortMultipartUpload,
                   model::AbortMultipartUploadRequest().WithKey(key_).WithUploadId(id_));
    }

   private:
    S3Bucket& bucket_;
    std::string key_;
    std::string id_;
    model::CompletedMultipartUpload done_;
  };

  /// A directory bucket of S3 Express refuses Content-MD5, and lists in no order.
  bool is_express() const { return name_.ends_with("--x-s3"); }

  template <typename Request>
  void SetBody(Request& request, std::string_view bytes) const {
    request.SetBody(std::make_shared<Body>(bytes));
    if (is_express()) {
      request.SetChecksumCRC32(Crc32Of(bytes));
    } else {
      request.SetContentMD5(Md5Of(bytes));
    }
  }

  void DeleteOne(const std::string& key) {
    try {
      Send(&S3Client::DeleteObject, model::DeleteObjectRequest().WithKey(key));
    } catch (const RequestFailure& failure) {
      if (failure.status != kHttpNotFound) throw;
    }
  }

  std::string HintFor(const Aws::S3::S3Error& error, const std::string& region) const {
    if (error.GetExceptionName() == "InvalidObjectState") return kOfflineHint;
    if (has_answered_ || !session_.region().empty()) return {};
    // A VPC's gateway endpoint drops what is meant for another region, so no reply can name the right one.
    return Format(
        "check the endpoint and the network, and set AWS_REGION to the bucket's region: {} was tried, as "
        "none is set",
        region);
  }

  TaggedBytes Download(const model::GetObjectRequest& request) {
    const auto result = Send(&S3Client::GetObject, request);
    std::ostringstream bytes;
    bytes << result.GetBody().rdbuf();
    return {std::move(bytes).str(), BareTag(result.GetETag())};
  }

  template <typename Request>
  Request NewObject(const std::string& key) const {
    Request request;
    request.SetKey(key);
    request.SetContentType("application/octet-stream");
    if (!encryption_.empty()) {
      request.SetServerSideEncryption(
          model::ServerSideEncryptionMapper::GetServerSideEncryptionForName(encryption_));
    }
    if (!kms_key_.empty()) request.SetSSEKMSKeyId(kms_key_);
    return request;
  }

  template <typename Result, typename Declared, typename Request>
  Result Send(Aws::Utils::Outcome<Result, Aws::S3::S3Error> (S3Client::*call)(const Declared&) const,
              Request request) {
    session_.SignIn();
    std::unique_lock lock(mutex_);
    if (!client_) client_ = std::make_shared<S3Client>(session_.credentials(), nullptr, config_);
    const auto client = client_;
    const std::string region = config_.region;
    lock.unlock();

    auto outcome = (*client.*call)(request.WithBucket(name_));
    if (outcome.IsSuccess() || static_cast<int>(outcome.GetError().GetResponseCode()) > 0)
      has_answered_ = true;
    if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
    const Aws::S3::S3Error& error = outcome.GetError();
    const auto home = error.GetResponseHeaders().find("x-amz-bucket-region");
    const int status = StatusOf(error);
    if ((status == 301 || status == 400) && home != error.GetResponseHeaders().end() &&
        home->second != region) {
      lock.lock();
      config_.region = home->second;
      client_.reset();
      throw RequestFailure(kHttpTryLater, "the bucket is in the region " + home->second);
    }
    throw RequestFailure(status, error.GetMessage().empty() ? error.GetExceptionName() : error.GetMessage(),
                         HintFor(error, region));
  }

  std::string name_;
  std::string encryption_;
  std::string kms_key_;
  AwsSession session_;
  std::mutex mutex_;  ///< Guards the client and its region.
  Aws::S3::S3ClientConfiguration config_;
  std::shared_ptr<S3Client> client_;
  std::string origin_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace

std::unique_ptr<Bucket> MakeS3Bucket(const BucketAddress& address, const StorageSettings& settings) {
  return std::make_unique<S3Bucket>(address, settings);
}

}  // namespace upriver
