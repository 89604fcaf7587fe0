#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/fork.h"

namespace upriver {

struct HttpRequest {
  const char* method = "GET";
  std::string path;                  ///< Already escaped.
  std::vector<std::string> headers;  ///< Each is "Name: value".
  std::string body;
  /// For basic authentication.
  std::string user;
  std::string password;
  /// Sends it on a new connection, because libcurl sends a request again if an old one closes unanswered.
  bool exactly_once = false;
};

struct HttpReply {
  long status = 0;
  std::string body;
  Duration retry_after{0};  ///< Zero unless the server asked for a wait.
};

/// Sends requests to one server of a catalog, and follows no redirect. Thread-safe.
class HttpClient {
 public:
  /// `root` is a URL that paths are added to, and `description` names the server in messages.
  HttpClient(ContextPtr context, std::string root, std::string description);

  /// Whether requests leave this machine unencrypted.
  bool is_exposed() const;
  /// Makes one attempt. Throws kStorage if no reply comes.
  HttpReply Send(const HttpRequest& request) const;

 private:
  /// Kept for its open connection, which a forked process must not share.
  struct Channel {
    std::mutex mutex;
    std::shared_ptr<void> curl;
  };

  ContextPtr context_;
  std::string root_;
  std::string description_;
  bool is_loopback_;
  mutable PerProcess<Channel> channel_;
};

/// Whether the status is 429 or 503.
bool IsBusy(const HttpReply& reply);

/// Repeats `attempt` for as long as its reply `may_pass`: three times after growing pauses, or for up to a
/// minute if the server says how long to wait. Gives the last reply.
HttpReply SendPatiently(const Context& context, const std::function<HttpReply()>& attempt,
                        const std::function<bool(const HttpReply&)>& may_pass = IsBusy);

/// The scheme, host and port of an http(s) URL, spelled alike for every URL of one server. Nothing for any
/// other text, and for a URL with a user's name in it.
std::optional<std::string> HttpOrigin(const std::string& url);

/// The text under `key`; empty if it is absent or anything else.
std::string TextAt(const nlohmann::json& object, const char* key);

}  // namespace upriver
