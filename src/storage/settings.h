#pragma once

#include <map>
#include <memory>
#include <string>

#include "upriver/types.h"

namespace upriver {

enum class Setting {
  kMaxRetries,
  kCaBundle,
  kAllowUnsafeRename,
  kIgnoreTiers,
  kS3Endpoint,
  kS3Region,
  kS3VirtualHosted,
  kS3Encryption,
  kS3KmsKey,
  kS3KeyId,
  kS3Secret,
  kS3SessionToken,
  kS3Anonymous,
  kAzureEndpoint,
  kAzureFabric,
  kAzureAccount,
  kAzureKey,
  kAzureSas,
  kAzureConnectionString,
  kAzureToken,
  kAzureTenant,
  kAzureClient,
  kAzureClientSecret,
  kAzureAnonymous,
  kGcsEndpoint,
  kGcsKeyFile,
  kGcsKey,
  kGcsToken,
  kGcsAnonymous,
  kGlueEndpoint,
  kCatalogToken,  ///< Only in a lease.
};

using SettingValues = std::map<Setting, std::string>;
class CredentialLease;
using LeasePtr = std::shared_ptr<CredentialLease>;

/// How to reach the object stores: storage options, and beneath them the environment. Once an option gives
/// any credential for a cloud, the environment gives none for it, so that halves of two identities never mix.
class StorageSettings {
 public:
  /// Throws for an unknown option, without repeating its value. With a lease, it alone gives credentials, and
  /// they change over time.
  explicit StorageSettings(const Properties& options, LeasePtr lease = nullptr);

  const LeasePtr& lease() const { return lease_; }

  /// Empty if unset.
  std::string Get(Setting setting) const;
  bool IsTrue(Setting setting) const;
  int max_retries() const;

  /// `text` without the secrets among these settings, for a message from a server or an SDK.
  std::string Redact(std::string text) const;

 private:
  void ExpandConnectionString();

  SettingValues values_;
  LeasePtr lease_;
};

}  // namespace upriver
