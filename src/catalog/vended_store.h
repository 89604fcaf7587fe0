#pragma once

#include <memory>
#include <string>

#include "storage/lease.h"
#include "storage/store.h"

namespace upriver {

/// Serves the table at `root` under the leases, each of which is first asked for when it is first needed. A
/// local table needs no credentials, but is still touched only once its lease is granted. Locations outside
/// the table, such as a shallow clone's source, go to `others`.
StorePtr MakeVendedStore(const ContextPtr& context, StorePtr others, std::string root, LeasePtr reading,
                         LeasePtr writing);

}  // namespace upriver
