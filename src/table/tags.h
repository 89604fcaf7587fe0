#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/delta_log.h"

namespace upriver {

/// A named version, kept in `_tags/<name>.json`, where no engine's RESTORE, VACUUM or log cleanup touches it.
struct Tag {
  std::string name;
  Version version = 0;
  /// Of the commit's content, which binds the tag to that commit even if the table is copied or recreated.
  std::string commit_sha256;
  Time created;
  std::string user;
  std::string message;
};

/// Whether the name is short enough, once escaped, to name a file.
bool FitsTagFile(const std::string& name);
std::string TagLocation(const DeltaLog& log, const std::string& name);
std::string TagJson(const Tag& tag);
/// Nothing if the commit file is gone.
std::optional<std::string> CommitSha256(const DeltaLog& log, Version version);

/// Throws kCorrupt on a damaged tag, and kUnsupported on one of a later format.
std::optional<Tag> ReadTag(const DeltaLog& log, const std::string& name);
std::vector<std::string> TagNames(const DeltaLog& log);
/// Throws unless the tag's commit is there and is the one that was tagged.
void VerifyTag(const DeltaLog& log, const Tag& tag);
/// The verified version of a tag; nothing if there is no such tag.
std::optional<Version> ResolveTag(const DeltaLog& log, const std::string& name);
/// The tagged versions, in order, for whoever deletes. Throws if any tag cannot be verified.
std::vector<Version> PinnedVersions(const DeltaLog& log);

}  // namespace upriver
