#pragma once

#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/context.h"
#include "base/fork.h"

namespace upriver {

/// Makes requests to Unity Catalog's REST API. Thread-safe.
class UnityClient {
 public:
  UnityClient(ContextPtr context, const std::string& url);

  const std::string& description() const { return description_; }
  /// `path` is under the API's root, and already escaped. Gives a JSON object. Every failure becomes an
  /// `Error` that is free of the token; kNotFound is for an absent object alone. `action` completes "cannot
  /// ...".
  nlohmann::json Send(const std::string& action, const char* method, const std::string& path,
                      const std::string& body = {}) const;

 private:
  struct Reply {
    long status = 0;
    std::string body;
  };

  Reply Attempt(const char* method, const std::string& path, const std::string& body) const;
  Error ErrorOf(const std::string& action, long status, const nlohmann::json& reply) const;

  ContextPtr context_;
  std::string root_;
  std::string description_;
  std::string token_;
  bool is_loopback_ = false;
  /// Kept for its open connection, which a forked process must not share.
  struct Channel {
    std::mutex mutex;
    std::shared_ptr<void> curl;
  };
  mutable PerProcess<Channel> channel_;
};

/// The text under `key`; empty if it is absent or anything else.
std::string TextAt(const nlohmann::json& object, const char* key);

}  // namespace upriver
