#pragma once

#include <string>

#include "distributed/cluster.h"
#include "ops/sets/table_group.h"
#include "upriver/keep_options.h"

namespace upriver {

/// Brings the archive at `destination` up to date: that of one table, or for a pattern a warehouse of them.
/// A table of a set that fails goes to `on_error`. Without one, this throws once the others are archived.
Stream Archive(const TableGroup& tables, const std::string& destination, const ArchiveOptions& options,
               const TableGroup::OnError& on_error = {});
/// The same for one table, whose data files the cluster copies. It does not follow.
Stream ArchiveOnCluster(Cluster& cluster, const TableHandle& table, const std::string& destination,
                        const ArchiveOptions& options);

}  // namespace upriver
