#include "server/http.h"

// A page opens several connections at once, and the library's queue of five would make some wait a second.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include <thread>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver::server {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

class SocketSink : public ByteSink {
 public:
  explicit SocketSink(httplib::DataSink& socket) : socket_(socket) {}

  void Write(std::string_view bytes) override {
    constexpr std::size_t kChunkBytes = 1 << 16;
    buffer_ += bytes;
    if (buffer_.size() >= kChunkBytes) Flush();
  }
  void Flush() {
    if (!buffer_.empty() && !socket_.write(buffer_.data(), buffer_.size()))
      throw Error(ErrorCode::kCancelled, "the browser has stopped the download");
    buffer_.clear();
  }
  bool is_terminal() const override { return false; }

 private:
  httplib::DataSink& socket_;
  std::string buffer_;
};

HttpRequest RequestOf(const httplib::Request& given) {
  HttpRequest request{.method = given.method,
                      .path = given.path,
                      .query = {given.params.begin(), given.params.end()},
                      .body = given.body,
                      .is_abandoned = given.is_connection_closed};
  for (const auto& [name, value] : given.headers) {
    const auto [header, is_new] = request.headers.emplace(Lower(name), value);
    if (!is_new) header->second += "," + value;
  }
  return request;
}

void Send(HttpResponse ours, httplib::Response& response) {
  response.status = ours.status;
  for (const auto& [name, value] : ours.headers) response.set_header(name, value);
  if (!ours.stream) return response.set_content(std::move(ours.body), ours.content_type);
  response.set_chunked_content_provider(
      ours.content_type,
      [stream = std::move(ours.stream)](std::size_t /*offset*/, httplib::DataSink& socket) {
        try {
          SocketSink sink(socket);
          stream(sink);
          sink.Flush();
        } catch (const std::exception&) {
          return false;
        }
        socket.done();
        return true;
      });
}

}  // namespace

struct HttpListener::Running {
  httplib::Server server;
  std::thread thread;
};

HttpListener::HttpListener(int port) : running_(std::make_unique<Running>()), port_(port) {
  httplib::Server& server = running_->server;
  // The library's own choice, SO_REUSEPORT, would let a second server share the port and take its requests.
  server.set_socket_options(
      [](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(kMostRequestBytes);
  // Stopping waits for idle connections, and a download may wait for its user to choose a folder.
  server.set_keep_alive_timeout(std::chrono::seconds(1));
  server.set_read_timeout(std::chrono::seconds(5));
  server.set_write_timeout(std::chrono::seconds(60));
  if (port == 0) port_ = server.bind_to_any_port(kLoopback);
  if (port == 0 ? port_ > 0 : server.bind_to_port(kLoopback, port)) return;
  throw Error(ErrorCode::kDenied, Format("cannot listen on port {} of {}", port, kLoopback),
              "another program may have it; leave out --port to take any free one");
}

HttpListener::~HttpListener() {
  running_->server.stop();
  if (running_->thread.joinable()) running_->thread.join();
}

void HttpListener::Start(const std::map<std::string, std::string>& headers, Handler handler) {
  httplib::Server& server = running_->server;
  const auto serve = [handler = std::move(handler)](const httplib::Request& request,
                                                    httplib::Response& response) {
    Send(handler(RequestOf(request)), response);
  };
  server.set_default_headers({headers.begin(), headers.end()});
  // These patterns need no regular expression, whose matcher would recurse on each byte of a long path.
  for (const char* pattern : {"/:file", "/api/:route"}) server.Get(pattern, serve).Post(pattern, serve);
  server.Get("/", serve);
  running_->thread = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

}  // namespace upriver::server
