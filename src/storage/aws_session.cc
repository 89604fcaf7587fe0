#include "storage/aws_session.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>

#include <mutex>

#include "storage/bucket.h"
#include "storage/lease.h"

namespace upriver {
namespace {

/// The SDK is never shut down: a library cannot know when the process is done with it.
void StartSdk() {
  static std::once_flag started;
  std::call_once(started, [] { Aws::InitAPI({}); });
}

class LeasedCredentials : public Aws::Auth::AWSCredentialsProvider {
 public:
  explicit LeasedCredentials(LeasePtr lease) : lease_(std::move(lease)) {}

  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    SettingValues values = lease_->values();
    return {values[Setting::kS3KeyId], values[Setting::kS3Secret], values[Setting::kS3SessionToken]};
  }

 private:
  LeasePtr lease_;
};

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> CredentialsOf(const StorageSettings& settings) {
  if (settings.lease()) return std::make_shared<LeasedCredentials>(settings.lease());
  if (settings.IsTrue(Setting::kS3Anonymous)) {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  const std::string id = settings.Get(Setting::kS3KeyId);
  const std::string secret = settings.Get(Setting::kS3Secret);
  if (id.empty() && secret.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  if (id.empty() || secret.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "only one of aws_access_key_id and aws_secret_access_key is set",
                "give both as storage options, or both in the environment");
  }
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(id, secret,
                                                                   settings.Get(Setting::kS3SessionToken));
}

Aws::Client::ClientConfiguration AwsConfigurationOf(const StorageSettings& settings) {
  StartSdk();
  // The instance is not asked for a region, which would cost every other machine a timeout.
  Aws::Client::ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (const auto region = settings.Get(Setting::kS3Region); !region.empty()) config.region = region;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.connectTimeoutMs = Duration(kConnectTimeout).count();
  config.requestTimeoutMs = Duration(kStallTimeout).count();
  config.disableExpectHeader = true;
  config.allowSystemProxy = true;
  config.caFile = settings.Get(Setting::kCaBundle);
  return config;
}

}  // namespace

AwsSession::AwsSession(const StorageSettings& settings)
    : configuration_(AwsConfigurationOf(settings)),
      region_(settings.Get(Setting::kS3Region)),
      lease_(settings.lease()),
      credentials_(CredentialsOf(settings)) {
  if (region_.empty()) region_ = Aws::Config::GetCachedConfigValue("region");
}

void AwsSession::SignIn() const {
  if (lease_) lease_->Renew();
}

}  // namespace upriver
