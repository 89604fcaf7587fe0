#include "storage/settings.h"

#include <openssl/x509.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <string_view>

#include "base/text.h"
#include "storage/lease.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using enum Setting;

enum class CredentialOf { kNone, kS3, kAzure, kGcs };

/// Every name is an option, in any letter case. Those in capitals are also environment variables, and the
/// first that is set wins. Most are delta-rs's names.
struct Spelling {
  Setting setting;
  CredentialOf credential;
  std::string_view names;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {kMaxRetries, CredentialOf::kNone, "max_retries"},
    {kCaBundle, CredentialOf::kNone, "ca_bundle AWS_CA_BUNDLE CURL_CA_BUNDLE SSL_CERT_FILE"},
    {kAllowUnsafeRename, CredentialOf::kNone, "MOUNT_ALLOW_UNSAFE_RENAME allow_unsafe_rename"},
    {kIgnoreTiers, CredentialOf::kNone, "ignore_storage_tiers"},
    {kS3Endpoint, CredentialOf::kNone,
     "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL AWS_ENDPOINT endpoint_url endpoint"},
    {kS3Region, CredentialOf::kNone, "AWS_REGION AWS_DEFAULT_REGION region default_region"},
    {kS3VirtualHosted, CredentialOf::kNone, "AWS_VIRTUAL_HOSTED_STYLE_REQUEST virtual_hosted_style_request"},
    {kS3Encryption, CredentialOf::kNone, "AWS_SERVER_SIDE_ENCRYPTION server_side_encryption"},
    {kS3KmsKey, CredentialOf::kNone, "AWS_SSE_KMS_KEY_ID sse_kms_key_id"},
    {kS3KeyId, CredentialOf::kS3, "AWS_ACCESS_KEY_ID access_key_id"},
    {kS3Secret, CredentialOf::kS3, "AWS_SECRET_ACCESS_KEY secret_access_key"},
    {kS3SessionToken, CredentialOf::kS3, "AWS_SESSION_TOKEN aws_token session_token token"},
    {kS3Anonymous, CredentialOf::kNone, "AWS_SKIP_SIGNATURE skip_signature"},
    {kAzureEndpoint, CredentialOf::kNone, "AZURE_STORAGE_ENDPOINT azure_endpoint endpoint"},
    {kAzureFabric, CredentialOf::kNone, "AZURE_USE_FABRIC_ENDPOINT use_fabric_endpoint"},
    {kAzureAccount, CredentialOf::kNone, "AZURE_STORAGE_ACCOUNT_NAME AZURE_STORAGE_ACCOUNT account_name"},
    {kAzureKey, CredentialOf::kAzure,
     "AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_ACCESS_KEY AZURE_STORAGE_KEY account_key access_key"},
    {kAzureSas, CredentialOf::kAzure, "AZURE_STORAGE_SAS_TOKEN AZURE_STORAGE_SAS_KEY sas_token sas_key"},
    {kAzureConnectionString, CredentialOf::kAzure, "AZURE_STORAGE_CONNECTION_STRING connection_string"},
    {kAzureToken, CredentialOf::kAzure, "AZURE_STORAGE_TOKEN bearer_token token"},
    {kAzureTenant, CredentialOf::kNone, "AZURE_STORAGE_TENANT_ID AZURE_TENANT_ID tenant_id"},
    {kAzureClient, CredentialOf::kNone, "AZURE_STORAGE_CLIENT_ID AZURE_CLIENT_ID client_id"},
    {kAzureClientSecret, CredentialOf::kAzure,
     "AZURE_STORAGE_CLIENT_SECRET AZURE_CLIENT_SECRET client_secret"},
    {kAzureAnonymous, CredentialOf::kNone, "AZURE_SKIP_SIGNATURE skip_signature"},
    {kGcsEndpoint, CredentialOf::kNone,
     "GOOGLE_BASE_URL CLOUD_STORAGE_EMULATOR_ENDPOINT STORAGE_EMULATOR_HOST base_url endpoint"},
    {kGcsKeyFile, CredentialOf::kGcs,
     "GOOGLE_SERVICE_ACCOUNT GOOGLE_SERVICE_ACCOUNT_PATH service_account service_account_path "
     "google_application_credentials"},
    {kGcsKey, CredentialOf::kGcs, "GOOGLE_SERVICE_ACCOUNT_KEY service_account_key"},
    {kGcsToken, CredentialOf::kGcs, "GOOGLE_BEARER_TOKEN bearer_token"},
    {kGcsAnonymous, CredentialOf::kNone, "GOOGLE_SKIP_SIGNATURE skip_signature"},
    {kGlueEndpoint, CredentialOf::kNone, "AWS_ENDPOINT_URL_GLUE"},
});

/// Options for signing in to a catalog, which reads them itself.
constexpr std::string_view kOfCatalogs =
    "catalog_token databricks_host databricks_token databricks_client_id databricks_client_secret "
    "databricks_auth_type databricks_scopes databricks_group_id databricks_config_profile "
    "databricks_config_file";

/// Options of delta-rs that ask for what upriver does anyway, or permit what it never does.
constexpr std::string_view kIgnored =
    "allow_http aws_allow_http azure_allow_http conditional_put aws_conditional_put "
    "aws_s3_allow_unsafe_rename "
    "use_azure_cli azure_use_azure_cli";

constexpr std::array kSecrets = {kS3KeyId,    kS3Secret,          kS3SessionToken, kAzureKey, kAzureSas,
                                 kAzureToken, kAzureClientSecret, kGcsKey,         kGcsToken};

bool Lists(std::string_view names, std::string_view name) {
  return std::ranges::count(Split(Lower(names), ' '), Lower(name)) > 0;
}

[[noreturn]] void RefuseOption(const std::string& name) {
  // A key in base64 that was given alone looks like NAME=VALUE.
  constexpr std::size_t kLongestName = 39;
  throw Error(
      ErrorCode::kInvalidArgument,
      name.size() > kLongestName ? "unknown storage option" : Format("unknown storage option '{}'", name),
      "docs/object-stores.md lists the options; common ones are aws_endpoint_url, aws_region, "
      "azure_storage_account_name and google_service_account");
}

/// Null if OpenSSL has certificate authorities of its own. In a wheel, it looks for them where it was built.
const char* SystemCaBundle() {
  if (access(X509_get_default_cert_file(), R_OK) == 0) return nullptr;
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return nullptr;
}

}  // namespace

StorageSettings::StorageSettings(const Properties& options, LeasePtr lease) : lease_(std::move(lease)) {
  std::set<CredentialOf> given;
  for (const auto& [name, value] : options) {
    bool known = Lists(kIgnored, name) || Lists(kOfCatalogs, name);
    for (const Spelling& spelling : kSpellings) {
      if (!Lists(spelling.names, name)) continue;
      known = true;
      values_[spelling.setting] = value;
      if (spelling.credential != CredentialOf::kNone) given.insert(spelling.credential);
    }
    if (!known) RefuseOption(name);
  }
  ExpandConnectionString();
  for (const Spelling& spelling : kSpellings) {
    if (given.contains(spelling.credential)) continue;
    for (const std::string& name : Split(spelling.names, ' ')) {
      const char* value = name == Upper(name) ? std::getenv(name.c_str()) : nullptr;
      if (value != nullptr && *value != '\0') values_.emplace(spelling.setting, value);
    }
  }
  ExpandConnectionString();
  if (const char* bundle = SystemCaBundle()) values_.emplace(kCaBundle, bundle);
  if (!lease_) return;
  for (const Setting setting : kSecrets) values_.erase(setting);
  for (const Setting setting : {kS3Anonymous, kAzureAnonymous, kGcsAnonymous}) values_.erase(setting);
}

/// Fills the Azure settings that are still unset.
void StorageSettings::ExpandConnectionString() {
  Properties parts = {{"defaultendpointsprotocol", "https"}};
  for (const std::string& part : Split(Get(kAzureConnectionString), ';')) {
    const auto equals = part.find('=');
    if (equals != std::string::npos) parts[Lower(Trim(part.substr(0, equals)))] = part.substr(equals + 1);
  }
  if (parts.contains("endpointsuffix") && parts["endpointsuffix"] != "core.windows.net") {
    parts.emplace("blobendpoint", Format("{}://{}.blob.{}", parts["defaultendpointsprotocol"],
                                         parts["accountname"], parts["endpointsuffix"]));
  }
  for (const auto& [name, setting] : {std::pair{"accountname", kAzureAccount},
                                      {"accountkey", kAzureKey},
                                      {"sharedaccesssignature", kAzureSas},
                                      {"blobendpoint", kAzureEndpoint}}) {
    if (parts.contains(name)) values_.emplace(setting, parts[name]);
  }
}

std::string StorageSettings::Get(Setting setting) const {
  const auto found = values_.find(setting);
  if (found != values_.end()) return found->second;
  return lease_ ? lease_->values()[setting] : "";
}

bool StorageSettings::IsTrue(Setting setting) const { return Lists("true 1 yes y on", Get(setting)); }

int StorageSettings::max_retries() const {
  const auto retries = values_.contains(kMaxRetries) ? ParseInt(Get(kMaxRetries)) : 8;
  if (retries && *retries >= 0 && *retries <= 1000) return static_cast<int>(*retries);
  throw Error(ErrorCode::kInvalidArgument, "the storage option max_retries is not a number from 0 to 1000");
}

std::string StorageSettings::Redact(std::string text) const {
  constexpr std::size_t kShortestSecret = 8;  // Hiding every "a" of a message would only garble it.
  for (const Setting setting : kSecrets) {
    // A shared access signature is a query string, whose fields an SDK puts in an order of its own.
    for (const std::string& secret : Split(Get(setting), '&')) {
      if (secret.size() < kShortestSecret) continue;
      for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1)) {
        text.replace(at, secret.size(), "***");
      }
    }
  }
  return text;
}

}  // namespace upriver
