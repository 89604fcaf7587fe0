#include "storage/connection.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "storage/lease.h"

namespace upriver {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<Bucket> MakeBucket(const BucketAddress& address, const StorageSettings& settings) {
  try {
    if (address.cloud == Cloud::kS3) return MakeS3Bucket(address, settings);
    if (address.cloud == Cloud::kAzure) return MakeAzureBucket(address, settings);
    return MakeGcsBucket(address, settings);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("cannot use the settings for {}: {}", address.root, settings.Redact(error.what())),
                "check the endpoint and credentials; docs/object-stores.md lists the options");
  }
}

bool IsThrottled(int status) { return status == kHttpTryLater || status == kHttpUnavailable; }

bool MayPass(int status) {
  if (status == kHttpNotImplemented || status == kHttpFull || status == kNotRepeatable) return false;
  return status == kNoReply || status == kHttpTimeout || status == kHttpTryLater || status >= 500;
}

}  // namespace

Connection::Connection(ContextPtr context, const BucketAddress& address, StorageSettings settings)
    : context_(std::move(context)),
      root_(address.root),
      settings_(std::move(settings)),
      max_retries_(settings_.max_retries()),
      bucket_(MakeBucket(address, settings_)) {}

std::string Connection::KeyOf(std::string_view location) const {
  return std::string(location.substr(std::min(location.size(), root_.size() + 1)));
}

bool Connection::Send(std::string_view action, std::string_view location,
                      const std::function<void()>& request, std::optional<int> expected) const {
  for (int retries = 0;; ++retries) {
    if (settings_.lease()) settings_.lease()->Renew();
    bucket_->SignIn();
    try {
      request();
      return true;
    } catch (const RequestFailure& failure) {
      if (failure.status == expected) return false;
      if (!MayPass(failure.status) || retries == max_retries_) throw ErrorOf(action, location, failure);
      Pause(retries, failure);
      context_->ThrowIfCancelled();
    }
  }
}

bool Connection::SendCreate(const std::string& location, std::string_view bytes) const {
  bucket_->SignIn();
  for (int retries = 0;; ++retries) {
    try {
      bucket_->Put(KeyOf(location), bytes, /*if_absent=*/true);
      return true;
    } catch (const RequestFailure& failure) {
      if (failure.status == kHttpExists) return false;
      if (IsThrottled(failure.status) && retries < max_retries_ && !context_->cancelled()) {
        Pause(retries, failure);
        continue;
      }
      const Error error = ErrorOf("create", location, failure);
      // A gateway may answer 503 for a request that it did pass on, so a refusal settles only a first
      // attempt.
      throw Error(retries == 0 ? error.code() : ErrorCode::kStorage, error.what(), error.hint());
    }
  }
}

void Connection::Pause(int retries_so_far, const RequestFailure& failure) const {
  constexpr int kSilentRetries = 4;
  if (!failure.hint.empty()) {
    context_->Warn(Format("{} is not answering; still trying, but {}", root_, failure.hint));
  } else if (retries_so_far == kSilentRetries) {
    context_->Warn(
        Format("{} {}; still trying", root_,
               IsThrottled(failure.status) ? "asks for fewer requests" : "is not answering properly"));
  }
  const Duration longest = std::min<Duration>(100ms * (1 << std::min(retries_so_far, 10)), 10s);
  // From half of that to all of it, so that clients that were turned away together do not return together.
  const Duration pause = longest * (256 + static_cast<unsigned char>(RandomBytes(1)[0])) / 512;
  for (Duration left = pause; left > 0ms && !context_->cancelled(); left -= 50ms) {
    std::this_thread::sleep_for(std::min<Duration>(left, 50ms));
  }
}

Error Connection::ErrorOf(std::string_view action, std::string_view location,
                          const RequestFailure& failure) const {
  const int status = failure.status;
  const std::string detail = settings_.Redact(failure.what());
  const std::string code = status == kNoReply || status == kNotRepeatable ? "" : Format(" (HTTP {})", status);
  const std::string message =
      Format("cannot {} {}: {}{}", action, location, Trim(detail.substr(0, detail.find('\n'))), code);
  if (status == kHttpNotFound) return {ErrorCode::kNotFound, message, "check the bucket's name and the path"};
  if (status == kHttpNotImplemented) {
    return {ErrorCode::kUnsupported, message, "this store lacks something that upriver needs"};
  }
  const bool is_refused = status >= 300 && status < 500 && !MayPass(status);
  if (!failure.hint.empty())
    return {is_refused ? ErrorCode::kDenied : ErrorCode::kStorage, message, failure.hint};
  if (is_refused) {
    return {ErrorCode::kDenied, message,
            "check the credentials and what they permit; docs/object-stores.md says where they come from"};
  }
  return {ErrorCode::kStorage, message,
          status == kNoReply ? "check the endpoint and the network" : "try again later"};
}

}  // namespace upriver
