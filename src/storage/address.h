#pragma once

#include <string>
#include <string_view>

namespace upriver {

enum class Cloud { kS3, kAzure, kGcs };

/// The bucket or container of a remote location.
struct BucketAddress {
  Cloud cloud;
  std::string root;  ///< scheme://authority, as it was written.
  std::string name;
  std::string host;  ///< Only for Azure's container@account.dfs.core.windows.net, and R2's like it.
};

/// Throws for a scheme that no store serves, and for a location that holds credentials, without repeating it.
BucketAddress AddressOf(std::string_view location);

/// The address of the blob service behind any of an Azure account's hosts. A log may name any host, and
/// credentials may go only to Azure's own, so this throws for all others.
std::string AzureEndpointOf(const std::string& host);

}  // namespace upriver
