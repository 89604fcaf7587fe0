#include "catalog/unity_credentials.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "catalog/http_client.h"
#include "storage/address.h"

namespace upriver {
namespace {

/// Nothing unless they are whole.
SettingValues VendedFor(const std::string& location, const nlohmann::json& reply) {
  const auto text = [&](const char* group, const char* key) {
    return TextAt(reply.value(group, nlohmann::json()), key);
  };
  const auto only = [](Setting setting, const std::string& value) {
    return value.empty() ? SettingValues() : SettingValues{{setting, value}};
  };
  const Cloud cloud = AddressOf(location).cloud;
  if (cloud == Cloud::kGcs) return only(Setting::kGcsToken, text("gcp_oauth_token", "oauth_token"));
  if (cloud == Cloud::kAzure) {
    const SettingValues sas = only(Setting::kAzureSas, text("azure_user_delegation_sas", "sas_token"));
    return sas.empty() ? only(Setting::kAzureToken, text("azure_aad", "aad_token")) : sas;
  }
  const char* group = Lower(SchemeOf(location)) == "r2" ? "r2_temp_credentials" : "aws_temp_credentials";
  const std::string id = text(group, "access_key_id");
  const std::string secret = text(group, "secret_access_key");
  if (id.empty() || secret.empty()) return {};
  return {{Setting::kS3KeyId, id},
          {Setting::kS3Secret, secret},
          {Setting::kS3SessionToken, text(group, "session_token")}};
}

}  // namespace

CredentialLease::Grant GrantOf(const nlohmann::json& reply, const std::string& location) {
  CredentialLease::Grant grant;
  if (const auto expiry = reply.find("expiration_time");
      expiry != reply.end() && expiry->is_number_integer()) {
    grant.expires = FromMillis(std::max<std::int64_t>(expiry->get<std::int64_t>(), 0));
  }
  if (!IsRemote(location)) return grant;
  grant.values = VendedFor(location, reply);
  if (!grant.values.empty()) return grant;
  throw Error(ErrorCode::kDenied, Format("the catalog vended no credentials for {}", location),
              "have it set up for that storage, or give the location instead of the name to use your own");
}

}  // namespace upriver
