#include "catalog/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "catalog/remote.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

/// Empty if the URL lacks that part or does not parse. The scheme's usual port counts as absent.
std::string UrlPart(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), which, &part, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) {
    return "";
  }
  const std::unique_ptr<char, void (*)(void*)> owned(part, curl_free);
  return Lower(part);
}

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

std::size_t Receive(char* data, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > kMaxCatalogReplyBytes) return 0;
  text.append(data, size);
  return size;
}

int StopIfCancelled(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<int>(static_cast<const Context*>(context)->cancelled());
}

}  // namespace

HttpClient::HttpClient(ContextPtr context, std::string root, std::string description)
    : context_(std::move(context)),
      root_(std::move(root)),
      description_(std::move(description)),
      is_loopback_(IsLoopback(UrlPart(root_, CURLUPART_HOST))) {}

bool HttpClient::is_exposed() const { return !is_loopback_ && Lower(root_).starts_with("http:"); }

HttpReply HttpClient::Send(const HttpRequest& request) const {
  const std::shared_ptr<Channel> channel = channel_.Get();
  const std::lock_guard lock(channel->mutex);
  if (!channel->curl) channel->curl.reset(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = channel->curl.get();
  curl_easy_reset(curl);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, Format("User-Agent: upriver/{}", LibraryVersion()).c_str()),
      curl_slist_free_all);
  for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());
  const std::string ca_bundle = StorageSettings(context_->options().storage_options).Get(Setting::kCaBundle);

  HttpReply reply;
  curl_easy_setopt(curl, CURLOPT_URL, (root_ + request.path).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  if (!request.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!request.user.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.password.c_str());
  }
  if (request.exactly_once) curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L);
  if (!ca_bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_bundle.c_str());
  if (is_loopback_) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, static_cast<long>(kCatalogConnectTimeout.count()));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(kCatalogReplyTimeout.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, StopIfCancelled);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, context_.get());
  const CURLcode result = curl_easy_perform(curl);
  if (result == CURLE_ABORTED_BY_CALLBACK) context_->ThrowIfCancelled();
  if (result == CURLE_WRITE_ERROR) {
    throw Error(ErrorCode::kStorage,
                Format("{} sent a reply of over {}", description_, FormatBytes(kMaxCatalogReplyBytes)));
  }
  if (result != CURLE_OK) {
    throw Error(ErrorCode::kStorage,
                Format("{} is unreachable: {}", description_, curl_easy_strerror(result)),
                result == CURLE_PEER_FAILED_VERIFICATION
                    ? "name its certificate authority's file in SSL_CERT_FILE or the storage option ca_bundle"
                    : "check the URL and the network");
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  constexpr curl_off_t kSecondsInADay = 86400;
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  reply.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, kSecondsInADay));
  return reply;
}

bool IsBusy(const HttpReply& reply) {
  return reply.status == kHttpTryLater || reply.status == kHttpUnavailable;
}

HttpReply SendPatiently(const Context& context, const std::function<HttpReply()>& attempt,
                        const std::function<bool(const HttpReply&)>& may_pass) {
  constexpr int kUnaskedRetries = 3;
  constexpr Duration kFirstPause{250};
  constexpr Duration kStep{50};
  Duration patience = std::chrono::minutes(1);
  for (int unasked = 0;;) {
    HttpReply reply = attempt();
    if (!may_pass(reply)) return reply;
    Duration pause = reply.retry_after;
    if (pause == Duration::zero()) {
      if (unasked == kUnaskedRetries) return reply;
      pause = kFirstPause * (1 << unasked++);
    }
    if (pause > patience) return reply;
    patience -= pause;
    for (; pause > Duration::zero(); pause -= kStep) {
      std::this_thread::sleep_for(kStep);
      context.ThrowIfCancelled();
    }
  }
}

std::optional<std::string> HttpOrigin(const std::string& url) {
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  if ((scheme != "http" && scheme != "https") || url.find('@') != std::string::npos) return std::nullopt;
  const std::string port = UrlPart(url, CURLUPART_PORT);
  return Format("{}://{}{}", scheme, UrlPart(url, CURLUPART_HOST), port.empty() ? "" : ":" + port);
}

std::string TextAt(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace upriver
