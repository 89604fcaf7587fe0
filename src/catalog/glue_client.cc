#include "catalog/glue_client.h"

#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "base/text.h"
#include "catalog/remote.h"
#include "storage/aws_session.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

/// A region becomes part of a host's name.
std::string RequireRegion(std::string region) {
  if (!region.empty() &&
      region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos)
    return region;
  throw Error(ErrorCode::kInvalidArgument,
              region.empty() ? "AWS Glue has a catalog in each region, and no region is set"
                             : Format("'{}' is not an AWS region", region),
              "set AWS_REGION or the storage option aws_region, as to eu-west-1");
}

std::string GlueEndpoint(const Context& context, const AwsSession& session, const std::string& region) {
  std::string endpoint = StorageSettings(context.options().storage_options).Get(Setting::kGlueEndpoint);
  if (endpoint.empty())
    endpoint = Aws::Config::EndpointResolver::EndpointSource("glue", session.configuration().profileName);
  if (endpoint.empty())
    return Format("https://glue.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  if (!HttpOrigin(endpoint)) {
    throw Error(ErrorCode::kInvalidArgument, "the endpoint of AWS Glue is not a URL",
                "set AWS_ENDPOINT_URL_GLUE to https://host, or unset it");
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

struct GlueFault {
  std::string type;  ///< Empty if the reply is not one of Glue's errors.
  std::string message;
};

GlueFault FaultOf(const HttpReply& reply) {
  const auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  // The type may be spelled namespace#Name:more, and the message's key in either case.
  std::string type = TextAt(json, "__type");
  type = type.substr(0, type.find(':'));
  return {type.substr(type.rfind('#') + 1), TextAt(json, "Message") + TextAt(json, "message")};
}

/// Glue says this with status 400, and has then done nothing.
bool IsTurnedAway(const HttpReply& reply) {
  const std::string type = FaultOf(reply).type;
  return reply.status == kHttpTryLater || type == "ThrottlingException" ||
         type == "ConcurrentModificationException";
}

bool HasFailed(const HttpReply& reply) {
  const std::string type = FaultOf(reply).type;
  return reply.status >= 500 || type == "InternalServiceException" || type == "OperationTimeoutException";
}

}  // namespace

GlueClient::GlueClient(ContextPtr context, std::string account, const std::string& region)
    : context_(std::move(context)),
      session_(std::make_shared<AwsSession>(StorageSettings(context_->options().storage_options))),
      account_(std::move(account)),
      region_(RequireRegion(region.empty() ? session_->region() : region)),
      description_(
          Format("the Glue catalog {}in {}", account_.empty() ? "" : "of " + account_ + " ", region_)),
      endpoint_(GlueEndpoint(*context_, *session_, region_)),
      http_(context_, endpoint_, Format("{}, at {},", description_, endpoint_)) {}

HttpRequest GlueClient::Signed(const std::string& operation, const std::string& body) const {
  session_->SignIn();
  Aws::Http::Standard::StandardHttpRequest message(endpoint_ + "/", Aws::Http::HttpMethod::HTTP_POST);
  message.SetContentType("application/x-amz-json-1.1");
  message.SetHeaderValue("x-amz-target", "AWSGlue." + operation);
  message.AddContentBody(std::make_shared<std::stringstream>(body));
  const Aws::Client::AWSAuthV4Signer signer(session_->credentials(), "glue", region_,
                                            Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Always);
  // With no credentials, the signer succeeds and signs nothing.
  if (!signer.SignRequest(message) || !message.HasAwsAuthorization()) {
    throw Error(ErrorCode::kDenied,
                Format("there are no AWS credentials with which to call {}", description_),
                "docs/object-stores.md says where they come from");
  }
  HttpRequest request{.method = "POST", .path = "/", .body = body};
  for (const auto& [name, value] : message.GetHeaders()) request.headers.push_back(name + ": " + value);
  return request;
}

nlohmann::json GlueClient::Call(const std::string& action, const std::string& operation,
                                JsonObject request) const {
  if (!account_.empty()) request.Add("CatalogId", account_);
  // A change that failed may still have been made, and would then be refused the second time.
  const bool is_read = operation.starts_with("Get");
  const HttpReply reply = SendPatiently(
      *context_,
      [&] {
        HttpRequest message = Signed(operation, request.str());
        message.exactly_once = !is_read;
        return http_.Send(message);
      },
      [&](const HttpReply& last) {
        return last.status / 100 != 2 && (IsTurnedAway(last) || (is_read && HasFailed(last)));
      });
  if (reply.status / 100 != 2) throw ErrorOf(action, reply);
  auto json = nlohmann::json::parse(reply.body.empty() && !is_read ? "{}" : reply.body, nullptr,
                                    /*allow_exceptions=*/false);
  if (!json.is_object()) throw ErrorOf(action, reply);
  return json;
}

Error GlueClient::ErrorOf(const std::string& action, const HttpReply& reply) const {
  const GlueFault fault = FaultOf(reply);
  const std::string& type = fault.type;
  // The message for a wrong signature quotes the request, with its session token, after the first line.
  const std::string text = WithoutSecret(fault.message.substr(0, fault.message.find('\n')),
                                         session_->credentials()->GetAWSCredentials().GetSessionToken());
  const auto error = [&](ErrorCode code, std::string_view what, std::string hint = {}) {
    return Error(
        code,
        Format("cannot {}: {} {} ({}){}{}", action, description_, what,
               type.empty() ? Format("HTTP {}", reply.status) : type, text.empty() ? "" : ": ", text),
        std::move(hint));
  };
  if (IsTurnedAway(reply) || HasFailed(reply)) return error(ErrorCode::kStorage, "failed", "try again later");
  if (type == "EntityNotFoundException") {
    return error(ErrorCode::kNotFound, "does not have it",
                 "check the region; SHOW DATABASES and SHOW TABLES list the names");
  }
  if (type == "AlreadyExistsException") return error(ErrorCode::kAlreadyExists, "refused");
  if (type == "AccessDeniedException" || type == "GlueEncryptionException") {
    return error(ErrorCode::kDenied, "denied it",
                 "ask for the permission in IAM, and in Lake Formation if that governs the database; "
                 "docs/catalogs.md lists them");
  }
  if (type == "UnrecognizedClientException" || type == "InvalidSignatureException" ||
      type == "ExpiredTokenException" || reply.status == kHttpUnauthorized ||
      reply.status == kHttpForbidden) {
    return error(ErrorCode::kDenied, "denied the credentials",
                 "check them and this machine's clock; docs/object-stores.md says where they come from");
  }
  if (type.empty()) {
    return error(
        ErrorCode::kStorage, "did not answer as Glue does",
        Format("check that {} is Glue's; AWS_ENDPOINT_URL_GLUE goes before AWS_ENDPOINT_URL", endpoint_));
  }
  return error(ErrorCode::kInvalidArgument, "refused");
}

}  // namespace upriver
