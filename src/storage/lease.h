#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "base/context.h"
#include "storage/settings.h"
#include "storage/store.h"

namespace upriver {

/// Temporary credentials, asked for at first use and again half way to their expiry. Thread-safe.
class CredentialLease {
 public:
  struct Grant {
    SettingValues values;
    std::optional<Time> expires;
  };

  CredentialLease(ContextPtr context, std::function<Grant()> request)
      : context_(std::move(context)), request_(std::move(request)) {}

  /// Makes a request if one is due. Rides out an issuer that is down while the last grant holds.
  void Renew();
  /// The last grant's. Never makes a request, so an SDK may call it.
  SettingValues values() const;

 private:
  ContextPtr context_;
  std::function<Grant()> request_;
  mutable std::mutex mutex_;
  Grant grant_{.expires = Time::min()};
  Time due_ = Time::min();
};

/// A store whose every request, even one for a file that is already open, bears the lease's credentials of
/// that moment. The lease must have been renewed once before the store is used.
StorePtr MakeLeasedStore(const ContextPtr& context, LeasePtr lease);

}  // namespace upriver
