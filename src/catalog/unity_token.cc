#include "catalog/unity_token.h"

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/shell_word.h"
#include "base/text.h"
#include "catalog/http_client.h"
#include "catalog/remote.h"
#include "storage/bucket.h"
#include "storage/lease.h"

namespace upriver {
namespace {

CredentialLease::Grant TokenGrant(const std::string& token, Time expires) {
  return {.values = {{Setting::kCatalogToken, token}}, .expires = expires};
}

/// OAuth's client credentials flow. The endpoint is the one that Databricks documents for a workspace, and is
/// not discovered, so that no reply can send the secret to another host.
CredentialLease::Grant AskWorkspace(const ContextPtr& context, const UnityLogin& login) {
  const std::string origin = *HttpOrigin(login.url);
  const HttpClient http(context, origin, "the Databricks workspace " + origin);
  std::string scopes = login.scopes.empty() ? "all-apis" : login.scopes;
  std::ranges::replace(scopes, ',', ' ');
  std::vector<std::string> names = Split(scopes, ' ');
  std::erase(names, "");
  HttpRequest request{.method = "POST",
                      .path = "/oidc/v1/token",
                      .headers = {"Content-Type: application/x-www-form-urlencoded"},
                      .body = "grant_type=client_credentials&scope=" + PercentEncode(Join(names, " "), ""),
                      .user = login.client_id,
                      .password = login.secret};
  if (!login.group_id.empty()) request.body += "&assume_group=" + PercentEncode(login.group_id, "");
  const HttpReply reply = SendPatiently(*context, [&] { return http.Send(request); });
  const auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);

  if (const std::string token = TextAt(json, "access_token");
      reply.status / 100 == 2 && IsBearerToken(token)) {
    constexpr std::int64_t kUsualSeconds = 3600;
    const auto life = json.find("expires_in");
    const auto seconds = life == json.end()
                             ? std::nullopt
                             : ParseInt(life->is_string() ? life->get<std::string>() : life->dump());
    const std::int64_t trusted = std::clamp<std::int64_t>(seconds.value_or(kUsualSeconds), 0, kUsualSeconds);
    return TokenGrant(token, context->now() + std::chrono::seconds(trusted));
  }
  std::string text = TextAt(json, "error_description");
  if (text.empty()) text = TextAt(json, "error");
  const std::string message =
      Format("cannot sign in to {} as the service principal {} (HTTP {}){}{}", origin, login.client_id,
             reply.status, text.empty() ? "" : ": ", WithoutSecret(text, login.secret));
  if (reply.status == kHttpTryLater || reply.status >= 500)
    throw Error(ErrorCode::kStorage, message, "try again later");
  if (!text.empty() || reply.status == kHttpUnauthorized)
    throw Error(ErrorCode::kDenied, message, login.advice);
  throw Error(ErrorCode::kStorage, message,
              "give a Databricks workspace's own address, as https://host; redirects are not followed");
}

/// Databricks' command keeps the tokens of a person who signed in with a browser, and alone may renew them.
CredentialLease::Grant AskDatabricksCli(const ContextPtr& context, const UnityLogin& login) {
  // Its variables would go before the profile, and may be for another host.
  const std::string command = Format(
      "unset DATABRICKS_HOST DATABRICKS_TOKEN DATABRICKS_CLIENT_ID DATABRICKS_CLIENT_SECRET; "
      "DATABRICKS_CONFIG_FILE={} databricks auth token --profile {} </dev/null",
      ShellWord(login.profiles_file), ShellWord(login.profile));
  std::string output;
  // NOLINTNEXTLINE(bugprone-command-processor): both words are quoted.
  if (const std::unique_ptr<FILE, int (*)(FILE*)> pipe{popen(command.c_str(), "re"), pclose}) {
    output.resize(1 << 16);
    output.resize(std::fread(output.data(), 1, output.size(), pipe.get()));
  }
  const std::string token =
      TextAt(nlohmann::json::parse(output, nullptr, /*allow_exceptions=*/false), "access_token");
  if (!IsBearerToken(token)) {
    throw Error(ErrorCode::kDenied,
                Format("`databricks auth token` gave no token for the profile {}", login.profile),
                "check that the databricks command is on PATH, and " + login.advice);
  }
  // The command knows when its token is due, so it is simply asked often.
  return TokenGrant(token, context->now() + std::chrono::minutes(2));
}

}  // namespace

UnityToken::UnityToken(ContextPtr context, UnityLogin login)
    : context_(std::move(context)), login_(std::move(login)), lease_(NewLease()) {}

LeasePtr UnityToken::NewLease() const {
  using enum UnityLogin::Method;
  if (login_.method == kNone || login_.method == kToken) return nullptr;
  const auto ask = login_.method == kServicePrincipal ? AskWorkspace : AskDatabricksCli;
  return std::make_shared<CredentialLease>(context_, [this, ask] { return ask(context_, login_); });
}

LeasePtr UnityToken::lease() const {
  const std::lock_guard lock(mutex_);
  return lease_;
}

std::string UnityToken::Get() const {
  const LeasePtr current = lease();
  if (!current) return login_.secret;
  current->Renew();
  return current->values()[Setting::kCatalogToken];
}

bool UnityToken::Discard() const {
  const std::lock_guard lock(mutex_);
  lease_ = NewLease();
  return lease_ != nullptr;
}

std::string UnityToken::Redact(std::string text) const {
  if (const LeasePtr current = lease()) text = WithoutSecret(text, current->values()[Setting::kCatalogToken]);
  return WithoutSecret(text, login_.secret);
}

}  // namespace upriver
