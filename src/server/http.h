#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "render/byte_sink.h"

// All that the server needs of HTTP, so that only one file includes cpp-httplib.

namespace upriver::server {

inline constexpr std::size_t kMostRequestBytes = 1 << 20;

struct HttpRequest {
  /// Empty if absent. `name` is in lower case. A repeated header gives its values joined by commas.
  std::string Header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
  std::string Query(const std::string& name) const { return query.contains(name) ? query.at(name) : ""; }

  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;
  std::string body;
  /// Whether the client has hung up. Valid until the response has been sent.
  std::function<bool()> is_abandoned;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
  /// In place of `body`. If it throws, the connection is cut, so that a part never passes for the whole.
  std::function<void(ByteSink&)> stream;
};

/// Serves GET and POST on 127.0.0.1, on threads of its own, for as long as it lives.
class HttpListener {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// Takes the port, or any free one for zero. Throws if another program has it.
  explicit HttpListener(int port);
  HttpListener(const HttpListener&) = delete;
  /// Waits for the requests that are under way.
  ~HttpListener();

  int port() const { return port_; }
  /// `headers` go with every response.
  void Start(const std::map<std::string, std::string>& headers, Handler handler);

 private:
  struct Running;
  std::unique_ptr<Running> running_;
  int port_;
};

}  // namespace upriver::server
