#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table_handle.h"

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
std::string TagLocation(const TableHandle& table, const std::string& name);
std::string TagJson(const Tag& tag);
/// Nothing if the commit file is gone.
std::optional<std::string> CommitSha256(const TableHandle& table, Version version);

/// Throws kCorrupt on a damaged tag, and kUnsupported on one of a later format.
std::optional<Tag> ReadTag(const TableHandle& table, const std::string& name);
std::vector<std::string> TagNames(const TableHandle& table);
/// Throws unless the tag's commit is there and is the one that was tagged.
void VerifyTag(const TableHandle& table, const Tag& tag);
/// The verified version of a tag; nothing if there is no such tag.
std::optional<Version> ResolveTag(const TableHandle& table, const std::string& name);
/// The tagged versions, in order, for whoever deletes. Throws if any tag cannot be verified.
std::vector<Version> PinnedVersions(const TableHandle& table);

}  // namespace upriver
