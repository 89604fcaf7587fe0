#include "catalog/unity_login.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/text.h"
#include "catalog/databricks_profiles.h"
#include "catalog/http_client.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

using LoginMethod = UnityLogin::Method;

constexpr const char* kHowToSignIn =
    "put a valid token in UPRIVER_CATALOG_TOKEN; docs/catalogs.md has the other ways to sign in";

/// The options, the environment or one profile, under the keys that a profile has.
struct LoginSource {
  std::string name;
  Properties values;
  std::string profile;
  std::string profiles_file;

  std::string Get(const std::string& key) const {
    const auto found = values.find(key);
    return found != values.end() ? std::string(Trim(found->second)) : "";
  }

  bool has_credentials() const { return !(Get("token") + Get("client_id") + Get("client_secret")).empty(); }

  /// Empty if it names no host. People paste a workspace's address with any path, or with no scheme.
  std::optional<std::string> Origin() const {
    const std::string host = Get("host");
    if (host.empty()) return "";
    return HttpOrigin(host.find("://") == std::string::npos ? "https://" + host : host);
  }

  std::string RequireOrigin() const {
    if (const auto origin = Origin()) return *origin;
    throw Error(ErrorCode::kInvalidArgument, Format("the host in {} is not a URL", name),
                "write the workspace's address, as https://host");
  }
};

LoginSource LoginInOptions(const Properties& options) {
  constexpr std::string_view kPrefix = "databricks_";
  LoginSource source{.name = "the storage options"};
  for (const auto& [spelling, value] : options) {
    const std::string name = Lower(spelling);
    if (name.starts_with(kPrefix)) source.values[name.substr(kPrefix.size())] = value;
    if (name == "catalog_token") source.values["token"] = value;
  }
  return source;
}

LoginSource LoginInVariables() {
  LoginSource source{.name = "the DATABRICKS_ variables"};
  for (const char* key : {"host", "token", "client_id", "client_secret", "auth_type", "group_id",
                          "config_profile", "config_file"}) {
    if (const char* value = std::getenv(("DATABRICKS_" + Upper(key)).c_str())) source.values[key] = value;
  }
  return source;
}

LoginSource LoginInProfile(const DatabricksProfiles& profiles, const std::string& name) {
  if (const auto found = profiles.by_name.find(name); found != profiles.by_name.end())
    return {Format("the profile {} of {}", name, profiles.file), found->second, name, profiles.file};
  std::vector<std::string> names;
  for (const auto& [other, values] : profiles.by_name) names.push_back(other);
  throw Error(ErrorCode::kInvalidArgument, Format("there is no profile {} in {}", name, profiles.file),
              names.empty()
                  ? "make it with `databricks configure`, or set DATABRICKS_HOST and its credentials"
                  : Format("write databricks://PROFILE with one of {}", Join(names)));
}

LoginMethod LoginMethodOf(const LoginSource& source) {
  const std::string type = source.Get("auth_type");
  const bool has_token = !source.Get("token").empty();
  const bool has_principal = !source.Get("client_id").empty() && !source.Get("client_secret").empty();
  if (type.empty() && has_token && has_principal) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("there is both a token and a service principal in {}", source.name),
                "remove one, or set auth_type to pat or oauth-m2m");
  }
  if (has_token && (type.empty() || type == "pat")) return LoginMethod::kToken;
  if (has_principal && (type.empty() || type == "oauth-m2m")) return LoginMethod::kServicePrincipal;
  if (type == "databricks-cli" && !source.profile.empty()) return LoginMethod::kDatabricksCli;
  throw Error(
      ErrorCode::kInvalidArgument,
      Format("cannot sign in with {}{}", source.name,
             type.empty() ? "" : Format(", whose auth_type is {}", type)),
      "upriver takes a token, a client_id with its client_secret, or a profile made by `databricks auth "
      "login`");
}

/// `url` is empty if the source is to say where the catalog is.
UnityLogin LoginFrom(const LoginSource& source, const std::string& url) {
  const std::string origin = source.RequireOrigin();
  if (origin.empty() && (url.empty() || !source.profile.empty())) {
    throw Error(ErrorCode::kInvalidArgument, Format("there is no host in {}", source.name),
                "give the workspace's address in the same place as its credentials");
  }
  if (!origin.empty() && !url.empty() && origin != HttpOrigin(url)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the credentials in {} are for {}, not for {}", source.name, origin, url),
                "correct the catalog, or give the credentials of that host");
  }
  UnityLogin login{.url = url.empty() ? origin : url,
                   .method = LoginMethodOf(source),
                   .advice = "put valid credentials in " + source.name,
                   .client_id = source.Get("client_id"),
                   .scopes = source.Get("scopes"),
                   .group_id = source.Get("group_id"),
                   .profile = source.profile,
                   .profiles_file = source.profiles_file};
  login.secret = source.Get(login.method == LoginMethod::kToken ? "token" : "client_secret");
  if (login.method == LoginMethod::kDatabricksCli)
    login.advice = Format("sign in to the profile {} again, with `databricks auth login`", source.profile);
  if (login.method == LoginMethod::kToken && !IsBearerToken(login.secret)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the token in {} holds a space or another character that no token has", source.name),
                "set it to the token alone, without 'Bearer'");
  }
  // Ignoring it would give the token's own rights where the group's were asked for.
  if (login.method == LoginMethod::kToken && !login.group_id.empty()) {
    throw Error(ErrorCode::kInvalidArgument, Format("the token in {} cannot act as a group", source.name),
                "remove the group_id, or use a service principal");
  }
  return login;
}

/// The preferred profile if it is for this host, or else the only one that is.
UnityLogin LoginOfHost(const DatabricksProfiles& profiles, const std::string& preferred,
                       const std::string& url) {
  std::vector<std::string> names;
  for (const auto& [name, values] : profiles.by_name) {
    if (LoginInProfile(profiles, name).Origin() == HttpOrigin(url)) names.push_back(name);
  }
  if (std::ranges::count(names, preferred) > 0) names = {preferred};
  if (names.empty()) return {.url = url, .advice = kHowToSignIn};
  if (names.size() == 1) return LoginFrom(LoginInProfile(profiles, names[0]), url);
  throw Error(ErrorCode::kInvalidArgument,
              Format("several profiles of {} are for {}: {}", profiles.file, url, Join(names)),
              "choose one with the catalog databricks://PROFILE");
}

/// What the machine has for Databricks' own tools: the variables, and beneath them the profiles.
UnityLogin AmbientLogin(const LoginSource& variables, const std::string& file, std::string url) {
  const std::string origin = variables.RequireOrigin();
  if (url.empty()) url = origin;
  // Credentials for no stated host are sent nowhere, and no profile takes their place unnoticed.
  if (variables.has_credentials() && origin.empty()) return LoginFrom(variables, "");
  if (variables.has_credentials() && origin == HttpOrigin(url)) return LoginFrom(variables, url);

  const DatabricksProfiles profiles = ReadDatabricksProfiles(file);
  const std::string named = variables.Get("config_profile");
  if (url.empty())
    return LoginFrom(LoginInProfile(profiles, named.empty() ? profiles.default_name : named), "");
  UnityLogin login = LoginOfHost(
      profiles, named.empty() ? profiles.default_name : LoginInProfile(profiles, named).profile, url);
  if (login.method == LoginMethod::kNone && variables.has_credentials())
    login.advice = Format("the credentials in {} are for {} alone; {}", variables.name, origin, login.advice);
  return login;
}

}  // namespace

bool IsBearerToken(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) { return c > ' ' && c <= '~'; });
}

UnityLogin FindUnityLogin(const std::string& catalog, const Properties& options) {
  constexpr std::string_view kScheme = "databricks://";
  const bool is_url = !Lower(catalog).starts_with(kScheme);
  if (catalog.find_first_of("@?#") != std::string::npos || (is_url && !HttpOrigin(catalog)))
    throw BadCatalogUrl();
  const LoginSource given = LoginInOptions(options);
  const LoginSource variables = LoginInVariables();
  const std::string url = is_url ? catalog : given.RequireOrigin();
  std::string file = given.Get("config_file");
  if (file.empty()) file = variables.Get("config_file");
  std::string profile = is_url ? "" : catalog.substr(kScheme.size());
  if (profile.ends_with('/')) profile.pop_back();
  if (profile.empty()) profile = given.Get("config_profile");

  if (!profile.empty() && given.has_credentials()) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("both the profile {} and credentials in {} are given", profile, given.name),
                "give one or the other");
  }
  if (!profile.empty()) return LoginFrom(LoginInProfile(ReadDatabricksProfiles(file), profile), url);
  if (given.has_credentials()) return LoginFrom(given, url);
  if (!is_url) return AmbientLogin(variables, file, url);
  if (const char* token = std::getenv("UPRIVER_CATALOG_TOKEN"); token != nullptr && !Trim(token).empty())
    return LoginFrom({.name = "UPRIVER_CATALOG_TOKEN", .values = {{"token", token}}}, url);
  try {
    return AmbientLogin(variables, file, url);
  } catch (const Error& error) {
    // The server may want no login, so a fault in the settings of Databricks is told only if it does.
    return {.url = url, .advice = Format("{}; {}", error.what(), error.hint())};
  }
}

}  // namespace upriver
