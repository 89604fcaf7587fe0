#include "storage/aws_profile.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/LoginCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/platform/Environment.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "storage/local_store.h"

namespace upriver {
namespace {

using Aws::Auth::AWSCredentials;
using Aws::Environment::GetEnv;

/// The SDK reads the two files once, and a sign-in in another terminal changes them.
void ReloadProfiles() {
  Aws::Config::ReloadCachedConfigFile();
  Aws::Config::ReloadCachedCredentialsFile();
}

class AwsProfile {
 public:
  explicit AwsProfile(std::string name)
      : name_(std::move(name)),
        credentials_(Aws::Config::GetCachedCredentialsProfile(name_)),
        config_(Aws::Config::GetCachedConfigProfile(name_)) {}

  const std::string& name() const { return name_; }
  bool exists() const {
    return Aws::Config::HasCachedCredentialsProfile(name_) || Aws::Config::HasCachedConfigProfile(name_);
  }
  /// Empty if neither file sets it.
  std::string Get(const std::string& key) const {
    const std::string value = credentials_.GetValue(key);
    return value.empty() ? config_.GetValue(key) : value;
  }
  bool Has(const std::string& key) const { return !Get(key).empty(); }
  /// All from one file.
  AWSCredentials keys() const {
    return (credentials_.GetCredentials().IsEmpty() ? config_ : credentials_).GetCredentials();
  }

  [[noreturn]] void Refuse(std::string_view cause, std::string hint,
                           ErrorCode code = ErrorCode::kDenied) const {
    throw Error(code, Format("cannot sign in with the AWS profile '{}': {}", name_, cause), std::move(hint));
  }

 private:
  std::string name_;
  Aws::Config::Profile credentials_;
  Aws::Config::Profile config_;
};

class ProfileSignIn {
 public:
  explicit ProfileSignIn(const Aws::Client::ClientConfiguration& configuration) : config_(configuration) {
    config_.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(3);
  }

  AWSCredentials Of(const AwsProfile& profile) {
    if (!profile.exists()) {
      profile.Refuse("it is in neither ~/.aws/config nor ~/.aws/credentials",
                     "`aws configure list-profiles` shows the names; correct or unset AWS_PROFILE");
    }
    // A source profile's own keys come before its role, which lets a profile be its own source.
    const bool gives_own_keys = !roles_begun_.empty() && !profile.keys().IsEmpty();
    return profile.Has("role_arn") && !gives_own_keys ? OfRole(profile) : WithoutRole(profile);
  }

 private:
  static AWSCredentials Require(const AwsProfile& profile, AWSCredentials found, std::string_view source,
                                std::string hint) {
    if (found.IsExpiredOrEmpty() || found.GetAWSSecretKey().empty())
      profile.Refuse(Format("{} gave no credentials", source), std::move(hint));
    return found;
  }

  AWSCredentials WithoutRole(const AwsProfile& profile) const {
    const std::string& name = profile.name();
    if (!profile.keys().IsEmpty())
      return Require(profile, profile.keys(), "its key",
                     "set both aws_access_key_id and aws_secret_access_key");
    if (profile.Has("credential_process")) {
      return Require(profile, Aws::Auth::GetCredentialsFromProcess(profile.Get("credential_process")),
                     "its credential_process", "run that command by itself to see why");
    }
    if (profile.Has("sso_session") || profile.Has("sso_start_url")) {
      const auto config = std::make_shared<const Aws::Client::ClientConfiguration>(config_);
      // The provider would renew its token without our certificate authorities. This leaves it a fresh one.
      if (profile.Has("sso_session")) Aws::Auth::SSOBearerTokenProvider(name, config).GetAWSBearerToken();
      return Require(
          profile, Aws::Auth::SSOCredentialsProvider(name, config).GetAWSCredentials(), "single sign-on",
          Format(
              "run `aws sso login --profile {}`; if that does not help, check the network and AWS_CA_BUNDLE",
              name));
    }
    if (profile.Has("login_session")) {
      auto login = config_.credentialProviderConfig;
      login.profile = name;
      login.loginCredentialProviderConfig.loginSession = profile.Get("login_session");
      return Require(profile, Aws::Auth::LoginCredentialsProvider(login).GetAWSCredentials(),
                     "its login_session", Format("run `aws login --profile {}`", name));
    }
    profile.Refuse("it has no key, role, credential_process or single sign-on",
                   "give it one, or unset AWS_PROFILE to use the machine's own role");
  }

  AWSCredentials OfRole(const AwsProfile& profile) {
    if (!roles_begun_.insert(profile.name()).second)
      profile.Refuse("its source_profile leads back to it",
                     "end the chain at a profile that has credentials");
    if (profile.Has("mfa_serial")) {
      profile.Refuse(
          "its role needs an MFA code, which upriver does not ask for",
          Format("put what `aws configure export-credentials --format env --profile {}` prints into "
                 "the environment",
                 profile.name()));
    }
    if (!profile.Has("web_identity_token_file")) {
      Aws::STS::Model::AssumeRoleRequest request;
      if (profile.Has("external_id")) request.SetExternalId(profile.Get("external_id"));
      return Assume(profile, SourceOf(profile), &Aws::STS::STSClient::AssumeRole, request);
    }
    const std::string file = profile.Get("web_identity_token_file");
    const auto token = MakeLocalStore(/*allows_unsafe_rename=*/false)->Get(file);
    if (!token) profile.Refuse(Format("{} does not exist", file), "correct its web_identity_token_file");
    return Assume(
        profile, {}, &Aws::STS::STSClient::AssumeRoleWithWebIdentity,
        Aws::STS::Model::AssumeRoleWithWebIdentityRequest().WithWebIdentityToken(std::string(Trim(*token))));
  }

  /// Who asks for the profile's role.
  AWSCredentials SourceOf(const AwsProfile& profile) {
    if (profile.Has("source_profile")) return Of(AwsProfile(profile.Get("source_profile")));
    const std::string source = profile.Get("credential_source");
    AWSCredentials found;
    if (Lower(source) == "environment") {
      found = Aws::Auth::EnvironmentAWSCredentialsProvider().GetAWSCredentials();
    } else if (Lower(source) == "ec2instancemetadata") {
      if (Lower(GetEnv("AWS_EC2_METADATA_DISABLED")) != "true")
        found = Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials();
    } else if (Lower(source) == "ecscontainer") {
      using Container = Aws::Auth::GeneralHTTPCredentialsProvider;
      Container container(GetEnv(Container::AWS_CONTAINER_CREDENTIALS_RELATIVE_URI),
                          GetEnv(Container::AWS_CONTAINER_CREDENTIALS_FULL_URI),
                          GetEnv(Container::AWS_CONTAINER_AUTHORIZATION_TOKEN),
                          GetEnv(Container::AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE));
      if (container.IsValid()) found = container.GetAWSCredentials();
    } else {
      profile.Refuse(
          "it does not say who is to assume its role",
          "set source_profile, or set credential_source to Environment, Ec2InstanceMetadata or EcsContainer");
    }
    return Require(profile, found, "the credential_source " + source,
                   "check that this machine has that source");
  }

  template <typename Call, typename Request>
  AWSCredentials Assume(const AwsProfile& profile, const AWSCredentials& caller, Call call,
                        Request request) const {
    const std::string role = profile.Get("role_arn");
    request.SetRoleArn(role);
    request.SetRoleSessionName(profile.Has("role_session_name") ? profile.Get("role_session_name")
                                                                : "upriver");
    if (const auto seconds = ParseInt(profile.Get("duration_seconds")))
      request.SetDurationSeconds(static_cast<int>(*seconds));
    Aws::STS::STSClientConfiguration config(config_);
    config.endpointOverride = Aws::Config::EndpointResolver::EndpointSource("sts", config.profileName);
    const auto outcome = (Aws::STS::STSClient(caller, nullptr, config).*call)(request);
    if (!outcome.IsSuccess()) {
      const std::string cause = Format("cannot assume {}: {}", role, outcome.GetError().GetMessage());
      if (outcome.GetError().ShouldRetry())
        profile.Refuse(cause, "check the network and AWS_REGION, and try again", ErrorCode::kStorage);
      profile.Refuse(cause, "check the role's trust policy, and the credentials of the profile's source");
    }
    const auto& given = outcome.GetResult().GetCredentials();
    return Require(
        profile,
        {given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken(), given.GetExpiration()},
        "STS", "check the endpoint of STS, and this machine's clock");
  }

  Aws::Client::ClientConfiguration config_;
  std::set<std::string> roles_begun_;
};

}  // namespace

bool UsesAwsProfile(const std::string& key_id) {
  ReloadProfiles();
  const AwsProfile profile(Aws::Auth::GetConfigProfileName());
  const bool is_named = profile.name() != "default";
  if (!key_id.empty()) {
    return is_named && key_id == GetEnv("AWS_ACCESS_KEY_ID") && profile.Has("role_arn") &&
           Lower(profile.Get("credential_source")) == "environment";
  }
  if (is_named) return true;
  // A pod's web identity comes before what the default profile may hold, as in the SDK's chain.
  if (!GetEnv("AWS_WEB_IDENTITY_TOKEN_FILE").empty() && !profile.Has("source_profile") &&
      !profile.Has("credential_source"))
    return false;
  constexpr std::array kSources = {"role_arn", "credential_process", "sso_session", "sso_start_url",
                                   "login_session"};
  return std::ranges::any_of(kSources, [&](const char* key) { return profile.Has(key); });
}

CredentialLease::Grant SignInWithAwsProfile(const Aws::Client::ClientConfiguration& configuration) {
  ReloadProfiles();
  const AwsProfile profile(Aws::Auth::GetConfigProfileName());
  const AWSCredentials found = ProfileSignIn(configuration).Of(profile);
  // Keys in a file do not say when they expire, and some tools replace them there.
  constexpr std::chrono::minutes kFileHolds{10};
  const auto expires = found.GetExpiration().UnderlyingTimestamp();
  const bool is_from_file = found.GetAWSAccessKeyId() == profile.keys().GetAWSAccessKeyId();
  return {
      {{Setting::kS3KeyId, found.GetAWSAccessKeyId()},
       {Setting::kS3Secret, found.GetAWSSecretKey()},
       {Setting::kS3SessionToken, found.GetSessionToken()}},
      std::chrono::floor<Duration>(is_from_file ? std::chrono::system_clock::now() + kFileHolds : expires)};
}

}  // namespace upriver
