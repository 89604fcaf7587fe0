#include "base/location.h"

#include <cctype>
#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

/// The path of file:/a, file:///a or file://localhost/a.
std::string_view FileUriPath(std::string_view uri) {
  uri.remove_prefix(std::string_view("file:").size());
  if (!uri.starts_with("//")) return uri;
  const auto path = uri.find('/', 2);
  const std::string_view host = uri.substr(2, path - 2);
  if (path == std::string_view::npos || (!host.empty() && host != "localhost")) {
    throw Error(ErrorCode::kInvalidArgument, Format("file:{} names a host, not a local path", uri),
                "a file URI has three slashes, as in file:///data/table");
  }
  return uri.substr(path);
}

}  // namespace

std::string_view SchemeOf(std::string_view location) {
  const auto end = location.find_first_of(":/");
  if (end == std::string_view::npos || end == 0 || !location.substr(end).starts_with(":/")) return {};
  return location.substr(0, end);
}

std::string NormalizeLocation(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) {
    throw Error(ErrorCode::kInvalidArgument, "the location is empty or holds a NUL character",
                "give a path, a URI or a table name");
  }
  std::string location(text);
  if (SchemeOf(text) == "file") {
    // Spark takes the characters of a file: URI literally; Python's as_uri() escapes them.
    location = FileUriPath(text);
    std::error_code ignored;
    if (!std::filesystem::exists(location, ignored)) location = PercentDecode(location);
  }
  if (!IsRemote(location)) {
    std::filesystem::path path = std::filesystem::absolute(location);
    // Dropping "x/.." by its spelling would be wrong where x is a link.
    const bool climbs = (location + "/").find("../") != std::string::npos;
    location = climbs ? std::filesystem::weakly_canonical(path) : path.lexically_normal();
  }
  // The AWS SDK drops an empty folder name from a key, as Spark does, but not from the prefix of a listing.
  if (const std::string scheme = Lower(SchemeOf(location)); scheme.starts_with("s3") || scheme == "r2") {
    const std::size_t key = location.find('/', SchemeOf(location).size() + 4);
    for (auto at = location.find("//", key); at != std::string::npos; at = location.find("//", at))
      location.erase(at, 1);
  }
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  return location;
}

std::string JoinLocation(std::string_view folder, std::string_view name) {
  std::string out;
  out.reserve(folder.size() + name.size() + 1);
  out += folder;
  if (!out.ends_with('/')) out += '/';
  out += name;
  return out;
}

std::string_view ParentOf(std::string_view location) {
  const auto slash = location.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : location.substr(0, slash == 0 ? 1 : slash);
}

std::string ResolveLogPath(std::string_view root, std::string_view log_path) {
  const std::string_view scheme = SchemeOf(log_path);
  if (scheme == "file") return PercentDecode(FileUriPath(log_path));
  if (!scheme.empty()) return PercentDecode(log_path);
  if (!log_path.starts_with('/')) return JoinLocation(root, PercentDecode(log_path));
  // An absolute path with no scheme lies in the table's own store.
  const auto key = IsRemote(root) ? root.find('/', SchemeOf(root).size() + 3) : 0;
  return std::string(root.substr(0, key)) + PercentDecode(log_path);
}

std::string EncodeLogPath(std::string_view name) { return PercentEncode(name, "/=:@!$&'()+,;"); }

std::string ToUri(std::string_view location) {
  return (IsRemote(location) ? "" : "file://") + EncodeLogPath(location);
}

std::string PercentEncode(std::string_view text, std::string_view keep) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool unreserved =
        (byte < 128 && std::isalnum(byte) != 0) || c == '-' || c == '.' || c == '_' || c == '~';
    if (unreserved || keep.find(c) != std::string_view::npos) {
      out += c;
    } else {
      out += Format("%{:02X}", byte);
    }
  }
  return out;
}

std::string PercentDecode(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    out += text.substr(0, at);
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = '%';
    const bool escape =
        digits.size() == 2 && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    out += escape ? static_cast<char>(byte) : '%';
    text.remove_prefix(at + (escape ? 3 : 1));
  }
  return out += text;
}

}  // namespace upriver
