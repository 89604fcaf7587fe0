#pragma once

#include <aws/core/client/ClientConfiguration.h>

#include "storage/lease.h"

// The profiles of ~/.aws, read as the AWS CLI reads them. The SDK's default chain ignores a profile's role,
// and passes over a profile that fails, so it would go on as whoever the machine is.

namespace upriver {

/// Whether the current profile alone is to give credentials: it was named, or it says where they come from.
/// `key_id` is what the options or the environment give.
bool UsesAwsProfile(const std::string& key_id);

/// The current profile's credentials. Throws `Error` if it gives none.
CredentialLease::Grant SignInWithAwsProfile(const Aws::Client::ClientConfiguration& configuration);

}  // namespace upriver
