#include <algorithm>
#include <array>
#include <azure/core/base64.hpp>
#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/azure_cli_credential.hpp>
#include <azure/identity/chained_token_credential.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/identity/managed_identity_credential.hpp>
#include <azure/storage/blobs/blob_batch.hpp>
#include <azure/storage/blobs/blob_container_client.hpp>
#include <azure/storage/blobs/blob_sas_builder.hpp>
#include <azure/storage/blobs/block_blob_client.hpp>
#include <azure/storage/common/storage_exception.hpp>
#include <cstdlib>

#include "base/fork.h"
#include "base/text.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

namespace blobs = Azure::Storage::Blobs;
namespace credentials = Azure::Core::Credentials;
namespace http = Azure::Core::Http;

std::string HintFor(const std::string& error_code) {
  if (error_code == "BlobArchived" || error_code == "BlobBeingRehydrated") return kOfflineHint;
  // A missing role has another code.
  if (error_code != "AuthorizationFailure") return {};
  return "check the credentials and the account's firewall; upriver calls the blob service even for a dfs "
         "address, so a private endpoint is needed for blob too";
}

/// Runs `call` and translates the SDK's exceptions.
template <typename Call>
auto Send(const Call& call) {
  try {
    return call();
  } catch (const Azure::Core::RequestFailedException& error) {
    int status = static_cast<int>(error.StatusCode);
    // Azure has other uses for 412, and says this with 409 when it can.
    if (status == kHttpExists && error.ErrorCode != "ConditionNotMet") status = kHttpForbidden;
    if (error.ErrorCode == "BlobAlreadyExists") status = kHttpExists;
    throw RequestFailure(status, error.Message.empty() ? error.what() : error.Message,
                         HintFor(error.ErrorCode));
  } catch (const credentials::AuthenticationException& error) {
    throw RequestFailure(kHttpUnauthorized, error.what());
  } catch (const std::exception& error) {
    throw RequestFailure(kNoReply, error.what());  // Such as a reply that does not parse.
  }
}

class FixedToken : public credentials::TokenCredential {
 public:
  explicit FixedToken(std::string token) : TokenCredential("FixedToken"), token_(std::move(token)) {}

  credentials::AccessToken GetToken(const credentials::TokenRequestContext& /*request*/,
                                    const Azure::Core::Context& /*context*/) const override {
    return {token_, std::chrono::system_clock::now() + std::chrono::hours(1)};
  }

 private:
  std::string token_;
};

/// Adds the token or the shared access signature of the moment to each request.
class LeasedSignature : public http::Policies::HttpPolicy {
 public:
  explicit LeasedSignature(StorageSettings settings) : settings_(std::move(settings)) {}

  std::unique_ptr<HttpPolicy> Clone() const override { return std::make_unique<LeasedSignature>(*this); }

  std::unique_ptr<http::RawResponse> Send(http::Request& request, http::Policies::NextHttpPolicy next,
                                          const Azure::Core::Context& context) const override {
    if (const std::string token = settings_.Get(Setting::kAzureToken); !token.empty()) {
      request.SetHeader("Authorization", "Bearer " + token);
      return next.Send(request, context);
    }
    const std::string sas = settings_.Get(Setting::kAzureSas);
    for (const std::string& field : Split(sas.substr(sas.starts_with('?') ? 1 : 0), '&')) {
      const auto equals = field.find('=');
      request.GetUrl().AppendQueryParameter(field.substr(0, equals), field.substr(equals + 1));
    }
    return next.Send(request, context);
  }

 private:
  StorageSettings settings_;
};

/// When a connection drops, the SDK's transport resends a request without rewinding its body, and both sides
/// then wait for each other. This makes that attempt fail instead.
class Transport : public http::CurlTransport {
 public:
  using CurlTransport::CurlTransport;

  std::unique_ptr<http::RawResponse> Send(http::Request& request,
                                          const Azure::Core::Context& context) override {
    if (request.GetBodyStream()->Length() == 0) return CurlTransport::Send(request, context);
    ReadOnce body(*request.GetBodyStream());
    http::Request copy(request.GetMethod(), request.GetUrl(), &body);
    for (const auto& [name, value] : request.GetHeaders()) copy.SetHeader(name, value);
    return CurlTransport::Send(copy, context);
  }

 private:
  class ReadOnce : public Azure::Core::IO::BodyStream {
   public:
    explicit ReadOnce(BodyStream& body) : body_(body) {}
    std::int64_t Length() const override { return body_.Length(); }

   private:
    std::size_t OnRead(std::uint8_t* out, std::size_t size, const Azure::Core::Context& context) override {
      if (ended_) throw http::TransportException("the connection dropped");
      const std::size_t count = body_.Read(out, size, context);
      ended_ = count == 0;
      return count;
    }

    BodyStream& body_;
    bool ended_ = false;
  };
};

std::string ContainerUrl(const BucketAddress& address, const std::string& account, bool is_ours,
                         const StorageSettings& settings) {
  const std::string endpoint = settings.Get(Setting::kAzureEndpoint);
  if (!endpoint.empty() && is_ours) return JoinLocation(endpoint, address.name);
  if (!endpoint.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("{} is not in the account that the Azure endpoint is set for", address.root),
                "unset azure_storage_endpoint, or correct azure_storage_account_name");
  }
  if (account.empty()) {
    throw Error(
        ErrorCode::kInvalidArgument, Format("{} names no storage account", address.root),
        "set AZURE_STORAGE_ACCOUNT_NAME, or write abfss://container@account.dfs.core.windows.net/path");
  }
  const char* domain = settings.IsTrue(Setting::kAzureFabric) ? "fabric.microsoft.com" : "core.windows.net";
  const std::string host = address.host.empty() ? Format("{}.blob.{}", account, domain) : address.host;
  return JoinLocation(AzureEndpointOf(host), address.name);
}

/// The SDK's default chain gives a managed identity no client id, unlike those of the other languages. So
/// where that id can mean nothing else, this is the rest of that chain, with the id.
std::shared_ptr<const credentials::TokenCredential> AmbientIdentity(
    const std::string& client_id, const credentials::TokenCredentialOptions& options,
    http::CurlTransportOptions transport) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return Lower(Trim(value != nullptr ? value : ""));
  };
  const std::string allowed = variable("AZURE_TOKEN_CREDENTIALS");
  const bool may_be_managed = allowed.empty() || allowed == "prod" || allowed == "managedidentitycredential";
  const bool is_an_application =
      !variable("AZURE_FEDERATED_TOKEN_FILE").empty() || !variable("AZURE_CLIENT_CERTIFICATE_PATH").empty();
  if (client_id.empty() || !may_be_managed || is_an_application)
    return std::make_shared<Azure::Identity::DefaultAzureCredential>(options);
  if (!allowed.empty())
    return std::make_shared<Azure::Identity::ManagedIdentityCredential>(client_id, options);

  // Outside Azure nothing answers, and `az login` must not have to wait long for its turn.
  transport.ConnectionTimeout -= kConnectTimeout - std::chrono::seconds(1);
  credentials::TokenCredentialOptions impatient;
  impatient.Transport.Transport = std::make_shared<Transport>(transport);
  impatient.Retry.MaxRetries = 1;
  return std::make_shared<Azure::Identity::ChainedTokenCredential>(
      Azure::Identity::ChainedTokenCredential::Sources{
          std::make_shared<Azure::Identity::ManagedIdentityCredential>(client_id, impatient),
          std::make_shared<Azure::Identity::AzureCliCredential>(options)});
}

blobs::BlobContainerClient ClientOf(const BucketAddress& address, const StorageSettings& settings) {
  const std::string configured = settings.Get(Setting::kAzureAccount);
  const std::string account =
      address.host.empty() ? configured : address.host.substr(0, address.host.find('.'));
  // A key or signature belongs to one account. In any other, only an identity can serve.
  const bool is_ours = configured.empty() || configured == account;
  const std::string url = ContainerUrl(address, account, is_ours, settings);

  http::CurlTransportOptions transport;
  transport.CAInfo = settings.Get(Setting::kCaBundle);
  // The SDK has one pool of connections for the process, keyed by these options. A millisecond more keeps a
  // forked process off the connections that it shares with its parent.
  transport.ConnectionTimeout = kConnectTimeout + std::chrono::milliseconds(ForksSoFar());
  transport.NoSignal = true;
  credentials::TokenCredentialOptions identity;
  identity.Transport.Transport = std::make_shared<Transport>(transport);
  blobs::BlobClientOptions options;
  options.Transport = identity.Transport;
  options.Retry.MaxRetries = 0;

  if (settings.lease()) options.PerRetryPolicies.push_back(std::make_unique<LeasedSignature>(settings));
  if (settings.lease() || settings.IsTrue(Setting::kAzureAnonymous))
    return blobs::BlobContainerClient(url, options);
  if (const auto key = settings.Get(Setting::kAzureKey); !key.empty() && is_ours) {
    Azure::Core::Convert::Base64Decode(key);  // Throws for a malformed key now, not at each request.
    return blobs::BlobContainerClient(
        url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account, key), options);
  }
  if (const auto sas = settings.Get(Setting::kAzureSas); !sas.empty() && is_ours) {
    return blobs::BlobContainerClient(url + (sas.starts_with('?') ? "" : "?") + sas, options);
  }
  std::shared_ptr<const credentials::TokenCredential> credential;
  if (const auto token = settings.Get(Setting::kAzureToken); !token.empty()) {
    credential = std::make_shared<FixedToken>(token);
  } else if (const auto secret = settings.Get(Setting::kAzureClientSecret); !secret.empty()) {
    credential = std::make_shared<Azure::Identity::ClientSecretCredential>(
        settings.Get(Setting::kAzureTenant), settings.Get(Setting::kAzureClient), secret, identity);
  } else {
    credential = AmbientIdentity(settings.Get(Setting::kAzureClient), identity, transport);
  }
  return blobs::BlobContainerClient(url, credential, options);
}

ObjectInfo InfoOf(std::string key, std::int64_t size_bytes, const Azure::DateTime& modified,
                  const Azure::Storage::Metadata& metadata) {
  // In an account with a hierarchical namespace, each folder is also a blob.
  const auto folder = metadata.find("hdi_isfolder");
  return {std::move(key), size_bytes,
          std::chrono::floor<Duration>(static_cast<std::chrono::system_clock::time_point>(modified)),
          folder != metadata.end() && Lower(folder->second) == "true"};
}

/// A blob stays in the Archive tier until its rehydration is complete.
Tier TierOf(const Azure::Nullable<blobs::Models::AccessTier>& tier) {
  return tier.HasValue() && tier.Value() == blobs::Models::AccessTier::Archive ? Tier::kOffline
                                                                               : Tier::kOnline;
}

std::string TagOf(const Azure::ETag& tag) { return tag.HasValue() ? BareTag(tag.ToString()) : ""; }

template <typename Response>
ListPage PageOf(const Response& response) {
  ListPage page{.next_token = response.NextPageToken.ValueOr("")};
  for (const blobs::Models::BlobItem& blob : response.Blobs) {
    page.entries.push_back(
        InfoOf(blob.Name, blob.BlobSize, blob.Details.LastModified, blob.Details.Metadata));
    page.entries.back().tier = TierOf(blob.Details.AccessTier);
    page.entries.back().tag = TagOf(blob.Details.ETag);
    page.entries.back().revision = RevisionOf(page.entries.back().tag);
  }
  return page;
}

Azure::Core::IO::MemoryBodyStream BodyOf(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

/// An absent blob is no failure, nor is a folder that has to stay.
template <typename Call>
void SendDelete(const Call& call) {
  Send([&] {
    try {
      call();
    } catch (const Azure::Core::RequestFailedException& error) {
      const bool is_folder =
          error.ErrorCode == "DirectoryIsNotEmpty" || error.ErrorCode == "OperationNotSupportedOnDirectory";
      if (!is_folder && error.StatusCode != http::HttpStatusCode::NotFound) throw;
    }
  });
}

TaggedBytes Download(const blobs::BlobClient& blob, const blobs::DownloadBlobOptions& options) {
  return Send([&] {
    const auto reply = blob.Download(options).Value;
    const auto& body = reply.BodyStream;
    std::string bytes(body->Length(), '\0');
    if (body->ReadToCount(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()) != bytes.size()) {
      throw http::TransportException("the reply broke off");
    }
    return TaggedBytes{std::move(bytes), TagOf(reply.Details.ETag)};
  });
}

class Blocks : public Multipart {
 public:
  explicit Blocks(blobs::BlockBlobClient blob) : blob_(std::move(blob)) {}

  void PutPart(int number, std::string_view bytes) override {
    const std::string id = Format("{:08}", number);  // Eight digits are valid base64, as an id must be.
    auto body = BodyOf(bytes);
    Send([&] { blob_.StageBlock(id, body); });
    ids_.push_back(id);
  }

  void Complete() override {
    Send([&] { blob_.CommitBlockList(ids_); });
  }

  /// Azure has no such request: it discards blocks that stay uncommitted for a week.
  void Abort() override {}

 private:
  blobs::BlockBlobClient blob_;
  std::vector<std::string> ids_;
};

class AzureBucket : public Bucket {
 public:
  AzureBucket(const BucketAddress& address, const StorageSettings& settings)
      : container_(ClientOf(address, settings)),
        name_(address.name),
        account_(address.host.empty() ? settings.Get(Setting::kAzureAccount)
                                      : address.host.substr(0, address.host.find('.'))),
        account_key_(settings.Get(Setting::kAzureKey)),
        has_custom_endpoint_(!settings.Get(Setting::kAzureEndpoint).empty()),
        is_leased_(settings.lease() != nullptr) {}

  ObjectInfo Head(const std::string& key) override {
    const auto blob = Send([&] { return container_.GetBlobClient(key).GetProperties().Value; });
    ObjectInfo info = InfoOf(key, blob.BlobSize, blob.LastModified, blob.Metadata);
    info.tier = TierOf(blob.AccessTier);
    return info;
  }

  TaggedBytes Get(const std::string& key, std::optional<ObjectRange> range) override {
    blobs::DownloadBlobOptions options;
    if (range) options.Range = http::HttpRange{range->offset, range->length};
    return Download(container_.GetBlobClient(key), options);
  }

  /// `start_after` is not passed on. Azure's StartFrom is recent and not the same on all its services, and a
  /// listing that silently lacks the newest commits would be worse than a slow one.
  ListPage List(const ListRequest& request) override {
    blobs::ListBlobsOptions options;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    if (!request.prefix.empty()) options.Prefix = request.prefix;
    if (!request.token.empty()) options.ContinuationToken = request.token;
    if (request.recursive) return PageOf(Send([&] { return container_.ListBlobs(options); }));
    const auto response = Send([&] { return container_.ListBlobsByHierarchy("/", options); });
    ListPage page = PageOf(response);
    for (const std::string& folder : response.BlobPrefixes) page.entries.push_back({folder});
    return page;
  }

  void Put(const std::string& key, std::string_view bytes, bool if_absent) override {
    blobs::UploadBlockBlobOptions options;
    if (if_absent) options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    auto body = BodyOf(bytes);
    try {
      Send([&] { container_.GetBlockBlobClient(key).Upload(body, options); });
    } catch (const RequestFailure& failure) {
      // A blob that is leased, immutable or not ours to overwrite refuses a create under a code of its own.
      const bool may_exist = failure.status == kHttpConflict || failure.status == kHttpForbidden;
      if (if_absent && may_exist && IsKnownToExist(key)) throw RequestFailure(kHttpExists, failure.what());
      throw;
    }
  }

  std::unique_ptr<Multipart> StartMultipart(const std::string& key) override {
    return std::make_unique<Blocks>(container_.GetBlockBlobClient(key));
  }

  void Delete(std::span<const std::string> keys) override {
    if (keys.size() == 1) return SendDelete([&] { container_.DeleteBlob(keys[0]); });
    auto batch = container_.CreateBatch();
    std::vector<Azure::Storage::DeferredResponse<blobs::Models::DeleteBlobResult>> replies;
    for (const std::string& key : keys) replies.push_back(batch.DeleteBlob(key));
    Send([&] { container_.SubmitBatch(batch); });
    for (const auto& reply : replies) SendDelete([&] { reply.GetResponse(); });
  }

  /// Azure's atomic copy reads its source by a URL that must carry a signature: the container's own, or one
  /// made with the account's key.
  void Copy(const CopySource& source, const std::string& key) override {
    blobs::BlobClient from = container_.GetBlobClient(source.key);
    if (!source.version_id.empty()) from = from.WithVersionId(source.version_id);
    std::string url = from.GetUrl();
    const bool is_signed = url.find("sig=") != std::string::npos;
    if (source.bucket != name_ || (!is_signed && account_key_.empty()))
      throw RequestFailure(kHttpNotImplemented, "the source cannot be signed");
    Send([&] {
      if (!is_signed) {
        Azure::Storage::Sas::BlobSasBuilder signature;
        signature.Protocol = Azure::Storage::Sas::SasProtocol::HttpsAndHttp;
        signature.ExpiresOn = std::chrono::system_clock::now() + std::chrono::hours(1);
        signature.BlobContainerName = name_;
        signature.Resource = Azure::Storage::Sas::BlobSasResource::BlobContainer;
        signature.SetPermissions(Azure::Storage::Sas::BlobContainerSasPermissions::Read);
        const std::string token =
            signature.GenerateSasToken(Azure::Storage::StorageSharedKeyCredential(account_, account_key_));
        url += (source.version_id.empty() ? "?" : "&") + token.substr(token.starts_with('?') ? 1 : 0);
      }
      container_.GetBlobClient(key).CopyFromUri(url);
    });
  }

  /// Azure gives each blob's versions oldest first, and none of a deleted blob's is current.
  std::vector<ObjectVersion> ListVersions(const std::string& prefix) override {
    std::vector<ObjectVersion> versions;
    blobs::ListBlobsOptions options;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Versions;
    if (!prefix.empty()) options.Prefix = prefix;
    do {
      const auto page = Send([&] { return container_.ListBlobs(options); });
      for (const blobs::Models::BlobItem& blob : page.Blobs) {
        versions.push_back({{blob.Name, blob.VersionId.ValueOr(""), blob.BlobSize,
                             InfoOf(blob.Name, blob.BlobSize, blob.Details.LastModified, {}).modified},
                            !blob.VersionId.HasValue() || blob.IsCurrentVersion.ValueOr(false)});
      }
      options.ContinuationToken = page.NextPageToken;
    } while (!options.ContinuationToken.ValueOr("").empty());
    return versions;
  }

  std::string GetVersion(const std::string& key, const std::string& version_id) override {
    return Download(container_.GetBlobClient(key).WithVersionId(version_id), {}).bytes;
  }

  std::string origin() const override { return container_.GetUrl(); }
  bool lists_from_any_key() const override { return false; }
  /// A batch goes to the container, and a vended signature covers only the table's folder.
  std::size_t delete_batch() const override { return is_leased_ ? 1 : 256; }
  bool has_custom_endpoint() const override { return has_custom_endpoint_; }

 private:
  bool IsKnownToExist(const std::string& key) {
    try {
      Head(key);
      return true;
    } catch (const RequestFailure&) {
      return false;
    }
  }

  blobs::BlobContainerClient container_;
  std::string name_;
  std::string account_;
  std::string account_key_;
  bool has_custom_endpoint_;
  bool is_leased_;
};

}  // namespace

std::unique_ptr<Bucket> MakeAzureBucket(const BucketAddress& address, const StorageSettings& settings) {
  return std::make_unique<AzureBucket>(address, settings);
}

}  // namespace upriver
