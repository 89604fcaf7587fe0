#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "storage/bucket.h"

namespace upriver {

/// A bucket, and the rules for repeating requests to it and reporting their failures. Thread-safe.
class Connection {
 public:
  Connection(ContextPtr context, const BucketAddress& address, StorageSettings settings);

  Bucket& bucket() const { return *bucket_; }
  std::string KeyOf(std::string_view location) const;

  /// Runs `request`, and again with growing pauses while its failure may pass. Returns false if the answer
  /// was the status `expected`, and throws `Error` for any other. `action` completes "cannot ... LOCATION".
  bool Send(std::string_view action, std::string_view location, const std::function<void()>& request,
            std::optional<int> expected = {}) const;

  /// Like `Send` for a conditional create, but a lost reply is not followed by another attempt. Throws
  /// kStorage whenever the object may have been created.
  bool SendCreate(const std::string& location, std::string_view bytes) const;

 private:
  /// Returns early if the work is cancelled.
  void Pause(int retries_so_far, const RequestFailure& failure) const;
  Error ErrorOf(std::string_view action, std::string_view location, const RequestFailure& failure) const;

  ContextPtr context_;
  std::string root_;
  StorageSettings settings_;
  int max_retries_;
  std::unique_ptr<Bucket> bucket_;
};

using ConnectionPtr = std::shared_ptr<const Connection>;

}  // namespace upriver
