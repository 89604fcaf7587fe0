#pragma once

#include <mutex>
#include <string>

#include "base/context.h"
#include "catalog/unity_login.h"
#include "storage/settings.h"

namespace upriver {

/// The bearer token of a login. One that is issued for a time is renewed half way to its expiry. Thread-safe.
class UnityToken {
 public:
  UnityToken(ContextPtr context, UnityLogin login);

  const UnityLogin& login() const { return login_; }
  /// Empty if there is no login. May make a request.
  std::string Get() const;
  /// Forgets a token that the server has refused. False if no other can be had.
  bool Discard() const;
  /// `text` without the token or the secret, for a message from a server.
  std::string Redact(std::string text) const;

 private:
  LeasePtr NewLease() const;
  LeasePtr lease() const;

  ContextPtr context_;
  UnityLogin login_;
  mutable std::mutex mutex_;
  mutable LeasePtr lease_;  ///< Null unless the token is issued for a time.
};

}  // namespace upriver
