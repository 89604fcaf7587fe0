#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/context.h"
#include "catalog/http_client.h"
#include "catalog/unity_token.h"

namespace upriver {

/// Makes requests to Unity Catalog's REST API. Thread-safe.
class UnityClient {
 public:
  /// `url` is an http(s) URL or databricks://[PROFILE].
  UnityClient(ContextPtr context, const std::string& url);

  const std::string& description() const { return description_; }
  /// `path` is under the API's root, and already escaped. Gives a JSON object. Every failure becomes an
  /// `Error` that is free of the token; kNotFound is for an absent object alone. `action` completes "cannot
  /// ...".
  nlohmann::json Send(const std::string& action, const char* method, const std::string& path,
                      const std::string& body = {}) const;

 private:
  using Reply = HttpReply;

  Reply Attempt(const char* method, const std::string& path, const std::string& body) const;
  Error ErrorOf(const std::string& action, long status, const nlohmann::json& reply) const;

  ContextPtr context_;
  UnityToken token_;
  std::string description_;
  HttpClient http_;
};

}  // namespace upriver
