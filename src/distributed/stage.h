#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "distributed/cluster.h"
#include "distributed/entries.h"
#include "engine/queries.h"
#include "table/table_handle.h"

// What a `Cluster` runs. The text of a stage holds all that it needs to know of the log, and no credentials.

namespace upriver {

enum class StageKind {
  kReadSteps,
  kCountUndo,
  kReadPlaces,
  kLocateChanges,
  kEditFiles,
  kReadRowIds,
  kCopyRowsWithIds,
  kArchiveFiles,
};

/// `job` is whatever that kind of stage takes.
std::string StageText(StageKind kind, const TableHandle& table, const nlohmann::json& job);
/// Gives each task a bucket of its own, which is its index.
Cluster::Data SendTasks(Cluster& cluster, std::vector<std::string> tasks);

/// Throws unless the driver can see this file, which a task says that it wrote. A path that is not a URI
/// may lead to another disk on each machine.
void RequireVisible(const TableHandle& table, const std::string& location);

/// Runs the stage on one partition, as its output is read.
Stream RunStage(const ContextPtr& context, const StorePtr& store, const EnginePtr& engine,
                std::string_view stage, Stream input);
/// The error that a stage threw, from within whatever a cluster says of the failure.
std::optional<Error> FindStageError(std::string_view failure);

}  // namespace upriver
