#pragma once

#include "storage/address.h"
#include "storage/settings.h"
#include "storage/store.h"

namespace upriver {

/// Serves the locations in one bucket.
class BucketStore : public Store {
 public:
  /// Has the cloud copy a remote file into this bucket. False if it will not, as for a file in another cloud
  /// or account, or one that is too large for a single request.
  virtual bool CopyOnServer(const std::string& from, const std::string& to) = 0;
};

std::shared_ptr<BucketStore> MakeObjectStore(const ContextPtr& context, const BucketAddress& address,
                                             const StorageSettings& settings);

}  // namespace upriver
