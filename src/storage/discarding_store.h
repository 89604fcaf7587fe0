#pragma once

#include "storage/store.h"

namespace upriver {

/// Reads from `store`, and throws away the files that it is given. It refuses to publish or to delete, since
/// whoever does that acts on the outcome.
StorePtr MakeDiscardingStore(StorePtr store);

}  // namespace upriver
