#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "server/call.h"
#include "server/http.h"
#include "server/ui_server.h"

namespace upriver::server {

/// The routes under /api/, for requests that have shown the token. Each takes its arguments as a JSON object,
/// and answers with `{result, notices}` or `{error}`. They are private to the page. Thread-safe.
class Api {
 public:
  Api(const Options& options, const UiOptions& ui);

  HttpResponse Answer(const HttpRequest& request);
  /// Makes all work, now and later, stop as soon as it can.
  void CancelAll() { is_stopping_ = true; }

 private:
  class Running;

  HttpResponse Dispatch(const HttpRequest& request, const std::shared_ptr<Running>& running);
  PageJson ProgressOf(const std::string& id);

  const std::chrono::milliseconds time_limit_;
  std::atomic<bool> is_stopping_ = false;
  Lake lake_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Job>>
      jobs_;  ///< Those under way, by the ids that the page gave them.
};

HttpResponse ErrorResponse(int status, const Error& error);

}  // namespace upriver::server
