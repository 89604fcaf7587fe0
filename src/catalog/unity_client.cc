#include "catalog/unity_client.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "catalog/remote.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

constexpr std::string_view kApiRoot = "/api/2.1/unity-catalog";

std::string ServerOf(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  if (url.ends_with(kApiRoot)) url.resize(url.size() - kApiRoot.size());
  return url;
}

/// Databricks answers 403 to a token that has expired or been revoked.
bool RefusesToken(long status, const std::string& message) {
  return status == kHttpUnauthorized ||
         (status == kHttpForbidden && (Lower(message).starts_with("invalid access token") ||
                                       Lower(message).starts_with("invalid token")));
}

}  // namespace

UnityClient::UnityClient(ContextPtr context, const std::string& url)
    : context_(std::move(context)),
      token_(context_, FindUnityLogin(url, context_->options().storage_options)),
      description_("Unity Catalog at " + ServerOf(token_.login().url)),
      http_(context_, ServerOf(token_.login().url).append(kApiRoot), description_) {}

UnityClient::Reply UnityClient::Attempt(const char* method, const std::string& path,
                                        const std::string& body) const {
  if (token_.login().method != UnityLogin::Method::kNone && http_.is_exposed()) {
    context_->Warn(
        Format("the token and storage credentials of {} travel unencrypted; use https", description_));
  }
  const auto send = [&] {
    HttpRequest request{
        .method = method, .path = path, .headers = {"Content-Type: application/json"}, .body = body};
    if (const std::string token = token_.Get(); !token.empty())
      request.headers.push_back("Authorization: Bearer " + token);
    return http_.Send(request);
  };
  Reply reply = send();
  if (reply.status / 100 == 2) return reply;
  // A request whose token was refused has done nothing, so any may be sent again under a new one.
  const auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  return RefusesToken(reply.status, TextAt(json, "message")) && token_.Discard() ? send() : reply;
}

nlohmann::json UnityClient::Send(const std::string& action, const char* method, const std::string& path,
                                 const std::string& body) const {
  const Reply reply = SendPatiently(*context_, [&] { return Attempt(method, path, body); });
  const bool succeeded = reply.status / 100 == 2;
  // What a DELETE answers is not specified.
  if (succeeded && method == std::string_view("DELETE")) return nlohmann::json::object();
  auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  if (succeeded && json.is_object()) return json;
  throw ErrorOf(action, reply.status, json);
}

Error UnityClient::ErrorOf(const std::string& action, long status, const nlohmann::json& reply) const {
  // The Delta API wraps its errors, and has its own names for them.
  const bool is_wrapped = reply.contains("error") && reply["error"].is_object();
  const std::string code = is_wrapped ? TextAt(reply["error"], "type") : TextAt(reply, "error_code");
  const std::string text = token_.Redact(TextAt(is_wrapped ? reply["error"] : reply, "message"));
  const auto error = [&](ErrorCode kind, std::string_view what, std::string hint = {}) {
    return Error(kind,
                 Format("cannot {}: {} {} (HTTP {}){}{}", action, description_, what, status,
                        text.empty() ? "" : ": ", text),
                 std::move(hint));
  };
  if (RefusesToken(status, text)) {
    const bool has_token = token_.login().method != UnityLogin::Method::kNone;
    return error(ErrorCode::kDenied, has_token ? "denied the token" : "denied a request without a token",
                 token_.login().advice);
  }
  if (status == kHttpForbidden) {
    return error(
        ErrorCode::kDenied, "denied it",
        "ask its owner for the grant; Databricks also wants EXTERNAL USE SCHEMA, which ALL PRIVILEGES "
        "does not include, and external data access turned on for the metastore");
  }
  if (status == kHttpTryLater || status >= 500)
    return error(ErrorCode::kStorage, "failed", "try again later");
  if (code.empty() || code == "ENDPOINT_NOT_FOUND") {
    return error(ErrorCode::kStorage, "did not answer as Unity Catalog does",
                 "give the server's own address, as https://host; redirects are not followed");
  }
  if (status == kHttpNotFound)
    return error(ErrorCode::kNotFound, "does not have it", "SHOW CATALOGS and SHOW DATABASES list the names");
  if (code.ends_with("ALREADY_EXISTS") || code == "AlreadyExistsException")
    return error(ErrorCode::kAlreadyExists, "refused");
  return error(code.ends_with("ConflictException") ? ErrorCode::kConflict : ErrorCode::kInvalidArgument,
               "refused");
}

}  // namespace upriver
