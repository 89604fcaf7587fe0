#include "catalog/unity_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "catalog/remote.h"
#include "storage/bucket.h"

namespace upriver {
namespace {

constexpr std::string_view kApiRoot = "/api/2.1/unity-catalog";

std::string HostOf(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  if (url.find_first_of("@?#") != std::string::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK) {
    throw BadCatalogUrl();
  }
  const std::unique_ptr<char, void (*)(void*)> owned(host, curl_free);
  return Lower(host);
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

std::string TextAt(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

UnityClient::UnityClient(ContextPtr context, const std::string& url)
    : context_(std::move(context)), root_(url) {
  const std::string host = HostOf(url);
  is_loopback_ = host == "localhost" || host == "127.0.0.1" || host == "[::1]";
  while (root_.ends_with('/')) root_.pop_back();
  if (root_.ends_with(kApiRoot)) root_.resize(root_.size() - kApiRoot.size());
  description_ = "Unity Catalog at " + root_;
  if (const char* token = std::getenv("UPRIVER_CATALOG_TOKEN")) token_ = Trim(token);
  if (std::ranges::any_of(token_, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw Error(ErrorCode::kInvalidArgument,
                "UPRIVER_CATALOG_TOKEN holds a space or another character that no token has",
                "set it to the token alone, without 'Bearer'");
  }
}

UnityClient::Reply UnityClient::Attempt(const char* method, const std::string& path,
                                        const std::string& body) const {
  if (!token_.empty() && !is_loopback_ && Lower(root_).starts_with("http:")) {
    context_->Warn(
        Format("the token and storage credentials of {} travel unencrypted; use https", description_));
  }
  const std::shared_ptr<Channel> channel = channel_.Get();
  const std::lock_guard lock(channel->mutex);
  if (!channel->curl) channel->curl.reset(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = channel->curl.get();
  curl_easy_reset(curl);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  if (!token_.empty()) curl_slist_append(headers.get(), ("Authorization: Bearer " + token_).c_str());
  const std::string ca_bundle = StorageSettings(context_->options().storage_options).Get(Setting::kCaBundle);

  Reply reply;
  curl_easy_setopt(curl, CURLOPT_URL, Format("{}{}{}", root_, kApiRoot, path).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
  if (!body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, Format("upriver/{}", LibraryVersion()).c_str());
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
  return reply;
}

nlohmann::json UnityClient::Send(const std::string& action, const char* method, const std::string& path,
                                 const std::string& body) const {
  constexpr int kRetries = 3;
  Reply reply = Attempt(method, path, body);
  for (int i = 0; i < kRetries && (reply.status == kHttpTryLater || reply.status == kHttpUnavailable); ++i) {
    std::this_thread::sleep_for(Duration(250 << i));
    reply = Attempt(method, path, body);
  }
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
  std::string text = TextAt(is_wrapped ? reply["error"] : reply, "message");
  if (!token_.empty()) {
    for (auto at = text.find(token_); at != std::string::npos; at = text.find(token_, at + 3)) {
      text.replace(at, token_.size(), "***");
    }
  }
  const auto error = [&](ErrorCode kind, std::string_view what, std::string hint = {}) {
    return Error(kind,
                 Format("cannot {}: {} {} (HTTP {}){}{}", action, description_, what, status,
                        text.empty() ? "" : ": ", text),
                 std::move(hint));
  };
  if (status == kHttpUnauthorized) {
    return error(ErrorCode::kDenied, token_.empty() ? "denied a request without a token" : "denied the token",
                 "put a valid token in UPRIVER_CATALOG_TOKEN");
  }
  if (status == kHttpForbidden) return error(ErrorCode::kDenied, "denied it", "ask its owner for the grant");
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
