#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>

#include <memory>
#include <string>

#include "storage/settings.h"

namespace upriver {

/// Who calls AWS and how, for any of its services. Making one starts the SDK and sends no request.
/// Thread-safe.
class AwsSession {
 public:
  explicit AwsSession(const StorageSettings& settings);

  /// What the options, the environment or the profile name. Empty if none does.
  const std::string& region() const { return region_; }

  /// Has the region or else the SDK's default, the certificate authorities and the timeouts. It has no
  /// endpoint, and makes no retries.
  const Aws::Client::ClientConfiguration& configuration() const { return configuration_; }

  /// Call it before each request. It renews credentials that are due, and throws `Error` if they cannot be
  /// had, which a provider has no way to report.
  void SignIn() const;

  /// For a client or a signer.
  const std::shared_ptr<Aws::Auth::AWSCredentialsProvider>& credentials() const { return credentials_; }

 private:
  Aws::Client::ClientConfiguration configuration_;
  std::string region_;
  LeasePtr lease_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
};

}  // namespace upriver
