#pragma once

#include <vector>

#include "storage/store.h"

namespace upriver {

/// A view of `store` in which these deleted files are there again. It reads each of them whole, and refuses
/// to write.
StorePtr MakeUndeletedStore(StorePtr store, const std::vector<DeletedFile>& files);

}  // namespace upriver
