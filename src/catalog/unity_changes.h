#pragma once

#include <nlohmann/json_fwd.hpp>

#include "log/commit_log.h"

// Unity Catalog keeps its own copy of a managed table's definition, which changes in the same request as the
// commit. These functions say a commit in the words of its Delta API.

namespace upriver {

/// The members of the request that creates a table, but for its name and location.
nlohmann::json UnityCreation(const NewCommit& first);
/// A list of the updates that go with a later commit. Most commits have none.
nlohmann::json UnityUpdates(const NewCommit& commit);

}  // namespace upriver
