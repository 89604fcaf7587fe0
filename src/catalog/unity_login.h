#pragma once

#include <string>

#include "upriver/types.h"

namespace upriver {

/// Which Unity Catalog to call, and as whom.
struct UnityLogin {
  enum class Method { kNone, kToken, kServicePrincipal, kDatabricksCli };

  std::string url;
  Method method = Method::kNone;
  /// What to do if the server refuses this login, as an error's hint.
  std::string advice;

  std::string secret;  ///< The token, or the service principal's secret.
  // Only for a service principal.
  std::string client_id;
  std::string scopes;
  std::string group_id;
  // Only for Databricks' command.
  std::string profile;
  std::string profiles_file;
};

/// `catalog` is an http(s) URL or databricks://[PROFILE]. The login comes whole from one source: the options,
/// the environment or a profile. A source that names a host is used for that host alone. Makes no request.
UnityLogin FindUnityLogin(const std::string& catalog, const Properties& options);

/// Whether the text can stand in an Authorization header.
bool IsBearerToken(const std::string& text);

}  // namespace upriver
