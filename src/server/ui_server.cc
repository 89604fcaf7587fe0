#include "server/ui_server.h"

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "render/web_assets.h"
#include "server/api.h"
#include "server/http.h"

// Who may ask. Any program on the machine can connect, and any page in the browser can send requests, so data
// needs the token. The token is never in a cookie, which the browser would also send to every other port of
// this host. The check of `Host` defeats a foreign name that resolves to 127.0.0.1.

namespace upriver {
namespace {

using server::HttpRequest;
using server::HttpResponse;

constexpr std::string_view kShell = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>upriver</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/app.css">
<script defer src="/app.js"></script>
<body><noscript>upriver's pages need JavaScript.</noscript>
)";

constexpr std::string_view kIcon =
    R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="3" fill="#0b62c4"/>)"
    R"(<path d="M7 4 3 8l4 4M13 4 9 8l4 4" fill="none" stroke="#fff" stroke-width="1.8"/></svg>)";

std::map<std::string, std::string> SafetyHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
          {"Cache-Control", "no-store"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "no-referrer"},
          {"X-Content-Type-Options", "nosniff"}};
}

std::string NewSecret() {
  constexpr std::size_t kSecretBytes = 24;
  std::string hex;
  for (const unsigned char byte : RandomBytes(kSecretBytes)) hex += Format("{:02x}", byte);
  return hex;
}

/// Takes as long wherever they differ.
bool IsSecret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= given[i] ^ secret[i];
  return difference == 0;
}

/// The port may be any, as it is through an SSH tunnel.
bool IsLoopbackHost(std::string_view host) {
  const std::size_t colon = host.find(':');
  const std::string_view name = host.substr(0, colon);
  return (name == "127.0.0.1" || name == "localhost") &&
         (colon == std::string_view::npos || ParseInt(host.substr(colon + 1)));
}

HttpResponse Refuse(int status, const std::string& message) {
  return server::ErrorResponse(
      status, Error(ErrorCode::kDenied, message, "open the address that `upriver ui` printed"));
}

}  // namespace

class UiServer::Site {
 public:
  Site(const Options& options, const UiOptions& ui) : api_(options, ui), listener_(ui.port) {
    listener_.Start(SafetyHeaders(), [this](const HttpRequest& request) { return Answer(request); });
  }
  Site(const Site&) = delete;
  ~Site() { api_.CancelAll(); }

  std::string Address(std::string_view target) const {
    return Format("http://127.0.0.1:{}{}", listener_.port(), target);
  }
  std::string PageTarget() const { return "/?token=" + token_; }
  std::string OneTimeTarget() const { return "/open?once=" + one_time_key_; }

 private:
  HttpResponse Answer(const HttpRequest& request) {
    const std::string host = request.Header("host");
    if (!IsLoopbackHost(host)) return Refuse(403, "this server answers only to 127.0.0.1 and localhost");
    if (request.headers.contains("origin") && request.Header("origin") != "http://" + host)
      return Refuse(403, "this server answers only to its own page");

    // The application's own files hold nothing of any table.
    if (request.path == "/") return {.content_type = "text/html; charset=utf-8", .body = std::string(kShell)};
    if (request.path == "/icon.svg") return {.content_type = "image/svg+xml", .body = std::string(kIcon)};
    if (request.path == "/app.js") return Asset("app.js", "text/javascript; charset=utf-8");
    if (request.path == "/app.css") return Asset("app.css", "text/css; charset=utf-8");
    if (request.path == "/open") {
      if (!IsSecret(request.Query("once"), one_time_key_) || was_opened_.exchange(true))
        return Refuse(401, "this address works only once");
      return {.status = 303, .content_type = "text/plain", .headers = {{"Location", PageTarget()}}};
    }

    // A download is a plain link, which cannot set a header.
    if (!IsSecret(request.Header("authorization"), "Bearer " + token_) &&
        !IsSecret(request.Query("token"), token_))
      return Refuse(401, "this address lacks the token, or has that of an earlier run");
    return api_.Answer(request);
  }

  static HttpResponse Asset(std::string_view name, const char* content_type) {
    return {.content_type = content_type, .body = std::string(WebAsset(name))};
  }

  const std::string token_ = NewSecret();
  const std::string one_time_key_ = NewSecret();
  std::atomic<bool> was_opened_ = false;
  server::Api api_;
  server::HttpListener listener_;  ///< Last, so that its requests end before the rest goes.
};

UiServer::UiServer(const Options& options, const UiOptions& ui)
    : site_(std::make_unique<Site>(options, ui)) {}

UiServer::~UiServer() = default;

std::string UiServer::address() const { return site_->Address(site_->PageTarget()); }

std::string UiServer::one_time_address() const { return site_->Address(site_->OneTimeTarget()); }

}  // namespace upriver
