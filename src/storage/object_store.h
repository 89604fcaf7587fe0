#pragma once

#include "storage/address.h"
#include "storage/settings.h"
#include "storage/store.h"

namespace upriver {

/// Serves the locations in one bucket.
StorePtr MakeObjectStore(const ContextPtr& context, const BucketAddress& address,
                         const StorageSettings& settings);

}  // namespace upriver
