#pragma once

#include <memory>

#include "distributed/cluster.h"
#include "edit/revert_workers.h"

namespace upriver {

/// The driver's side of distributed/revert_stages.h. The cluster must outlive them.
std::unique_ptr<RevertWorkers> MakeClusterWorkers(Cluster& cluster, TableHandle table);

}  // namespace upriver
