#include "storage/address.h"

#include "base/location.h"
#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

Cloud CloudOf(const std::string& scheme) {
  if (scheme == "s3" || scheme == "s3a" || scheme == "s3n") return Cloud::kS3;
  if (scheme == "abfss" || scheme == "abfs" || scheme == "az" || scheme == "wasbs" || scheme == "wasb")
    return Cloud::kAzure;
  if (scheme == "gs") return Cloud::kGcs;
  if (scheme == "r2") return Cloud::kS3;
  throw Error(ErrorCode::kUnsupported, Format("cannot reach {}: locations", scheme),
              scheme == "dbfs" ? "use the table's cloud location, which DESCRIBE DETAIL shows on Databricks"
                               : "use a local path, or an s3://, s3a://, abfss://, az:// or gs:// URI");
}

bool IsName(std::string_view text) {
  return !text.empty() &&
         Lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_$") == std::string::npos;
}

bool IsSigned(std::string_view location) {
  const auto mark = location.find('?');
  const std::string query = mark == std::string_view::npos ? "" : Lower(location.substr(mark));
  return query.find("sig=") != std::string::npos || query.find("signature=") != std::string::npos;
}

}  // namespace

BucketAddress AddressOf(std::string_view location) {
  const std::string scheme = Lower(SchemeOf(location));
  BucketAddress address{.cloud = CloudOf(scheme)};
  const std::size_t authority = scheme.size() + 3;
  if (location.substr(scheme.size()).starts_with("://")) {
    address.root = location.substr(0, location.find('/', authority));
    address.name = address.root.substr(authority);
  }
  const auto at = address.name.find('@');
  const bool has_host = (address.cloud == Cloud::kAzure || scheme == "r2") && at != std::string::npos;
  if (has_host) {
    address.host = Lower(address.name.substr(at + 1));
    address.name.resize(at);
  }
  if (!IsName(address.name) || (has_host && !IsName(address.host)) || IsSigned(location)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        Format("the {}: location holds credentials, or names no valid bucket", scheme),
        Format("write {}://{}/path, and give credentials through the environment or --storage-option", scheme,
               scheme.starts_with("abfs") ? "container@account.dfs.core.windows.net" : "bucket"));
  }
  // A log may name any host, so credentials go only to Cloudflare's own.
  if (scheme == "r2" && !address.host.ends_with(".r2.cloudflarestorage.com")) {
    throw Error(ErrorCode::kInvalidArgument, "the r2: location names no account of Cloudflare R2",
                "write r2://bucket@account.r2.cloudflarestorage.com/path");
  }
  return address;
}

std::string AzureEndpointOf(const std::string& host) {
  // Before the service's name comes the account's, and for some a zone's, as in account.z12.dfs.
  for (const char* domain : {"core.windows.net", "storage.azure.net", "core.chinacloudapi.cn",
                             "core.usgovcloudapi.net", "fabric.microsoft.com"}) {
    for (const char* service : {"blob", "dfs"}) {
      const std::string suffix = Format(".{}.{}", service, domain);
      if (IsName(host) && host.ends_with(suffix))
        return Format("https://{}.blob.{}", host.substr(0, host.size() - suffix.size()), domain);
    }
  }
  // These hosts of OneLake serve both protocols.
  if (IsName(host) && host.ends_with(".onelake.fabric.microsoft.com")) return "https://" + host;
  throw Error(
      ErrorCode::kInvalidArgument, Format("{} is not an Azure storage host", host),
      "write container@account.dfs.core.windows.net, or set the storage option azure_storage_endpoint");
}

}  // namespace upriver
