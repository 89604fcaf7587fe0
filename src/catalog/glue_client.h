#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/context.h"
#include "catalog/http_client.h"
#include "protocol/json_object.h"

namespace upriver {

class AwsSession;

/// Makes signed requests to the API of AWS Glue, as the identity that reaches S3. Making one starts the AWS
/// SDK and sends no request. Thread-safe.
class GlueClient {
 public:
  /// An empty `account` is the caller's own, and an empty `region` the one that the settings name.
  GlueClient(ContextPtr context, std::string account, const std::string& region = {});

  const std::string& description() const { return description_; }
  /// Gives a JSON object. Every failure becomes an `Error`; kNotFound is for an absent object alone. `action`
  /// completes "cannot ...".
  nlohmann::json Call(const std::string& action, const std::string& operation, JsonObject request) const;

 private:
  HttpRequest Signed(const std::string& operation, const std::string& body) const;
  Error ErrorOf(const std::string& action, const HttpReply& reply) const;

  ContextPtr context_;
  std::shared_ptr<const AwsSession> session_;
  std::string account_;
  std::string region_;
  std::string description_;
  std::string endpoint_;
  HttpClient http_;
};

}  // namespace upriver
