#include "storage/lease.h"

#include <algorithm>

namespace upriver {

void CredentialLease::Renew() {
  const std::lock_guard lock(mutex_);
  if (context_->now() < due_) return;
  try {
    grant_ = request_();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kStorage || grant_.expires <= context_->now()) throw;
  }
  // The floor keeps a clock that runs ahead of the issuer's from causing a request each time.
  const Time now = context_->now();
  due_ = grant_.expires ? now + std::max<Duration>((*grant_.expires - now) / 2, std::chrono::seconds(1))
                        : Time::max();
}

SettingValues CredentialLease::values() const {
  const std::lock_guard lock(mutex_);
  return grant_.values;
}

}  // namespace upriver
