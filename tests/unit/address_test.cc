#include "storage/address.h"

#include <gtest/gtest.h>

#include "upriver/error.h"

namespace upriver {
namespace {

TEST(AzureHosts, LeadToTheirBlobService) {
  for (const auto& [host, endpoint] : {
           std::pair{"lake.dfs.core.windows.net", "https://lake.blob.core.windows.net"},
           {"lake.blob.core.usgovcloudapi.net", "https://lake.blob.core.usgovcloudapi.net"},
           {"lake.z12.dfs.storage.azure.net", "https://lake.z12.blob.storage.azure.net"},
           {"westus-onelake.dfs.fabric.microsoft.com", "https://westus-onelake.blob.fabric.microsoft.com"},
           {"c047b3e3.zc0.dfs.fabric.microsoft.com", "https://c047b3e3.zc0.blob.fabric.microsoft.com"},
           {"api.onelake.fabric.microsoft.com", "https://api.onelake.fabric.microsoft.com"},
       }) {
    EXPECT_EQ(AzureEndpointOf(host), endpoint);
  }
}

TEST(AzureHosts, AreTheOnlyOnesThatGetCredentials) {
  for (const char* host :
       {"lake.dfs.core.windows.net.example.test", "lake.web.core.windows.net",
        "example.test/.dfs.core.windows.net", "example.test#.onelake.fabric.microsoft.com"}) {
    EXPECT_THROW(AzureEndpointOf(host), Error) << host;
  }
}

}  // namespace
}  // namespace upriver
