#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "storage/lease.h"

namespace upriver {

/// The temporary credentials in Unity Catalog's reply. Only those for the location's own cloud count, and it
/// throws if there are none: without them that cloud's SDK would go looking for others.
CredentialLease::Grant GrantOf(const nlohmann::json& reply, const std::string& location);

}  // namespace upriver
