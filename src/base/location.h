#pragma once

#include <string>
#include <string_view>

// A location is an absolute local path, or scheme://authority/key for an object store. It is never
// percent-encoded and has no trailing slash. Paths in the Delta log are URIs, and so are encoded.

namespace upriver {

/// The location that a user's path or URI names. `file:` URIs become paths, relative paths become absolute.
std::string NormalizeLocation(std::string_view text);
/// "s3" for s3://bucket/key; empty for a local path.
std::string_view SchemeOf(std::string_view location);
inline bool IsRemote(std::string_view location) { return !SchemeOf(location).empty(); }

std::string JoinLocation(std::string_view folder, std::string_view name);
std::string_view ParentOf(std::string_view location);

/// The location of a file that the log of the table at `root` names by a relative or absolute URI.
std::string ResolveLogPath(std::string_view root, std::string_view log_path);
/// A file's name as the log spells it. It escapes exactly what delta-rs does, which decodes a path and
/// encodes it again for its remove, and then matches the two as text. Spark gives back any spelling
/// unchanged.
std::string EncodeLogPath(std::string_view name);

/// The URI by which a log names a location, such as file:///data/a%20b.
std::string ToUri(std::string_view location);

/// Escapes all but unreserved characters and those in `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep);
/// Decodes once. A plus is not a space, and a percent sign that starts no escape stands for itself.
std::string PercentDecode(std::string_view text);

}  // namespace upriver
