#include "table/archive_layout.h"

#include <utility>

#include "base/location.h"
#include "base/text.h"
#include "log/log_listing.h"
#include "protocol/deletion_vector.h"
#include "table/sha256.h"

namespace upriver {
namespace {

constexpr std::string_view kExternalFolder = "external";

/// Twenty hexadecimal digits, which are also a UUID as a deletion vector's descriptor encodes one.
std::string IdOfLocation(const std::string& location) { return Sha256Of(location).substr(0, 20); }

std::string ExternalPath(const std::string& location) {
  return Format("{}/{}/{}", kExternalFolder, IdOfLocation(location),
                location.substr(location.rfind('/') + 1));
}

/// Only a vector that is named by a UUID can have a relative path.
DeletionVector ExternalVector(const std::string& location, DeletionVector vector = {}) {
  vector.storage_type = 'u';
  vector.path_or_inline = std::string(kExternalFolder) + IdOfLocation(location);
  return vector;
}

bool KeepsItsPath(std::string_view root, const std::string& location) {
  const std::string prefix = JoinLocation(root, "");
  if (!location.starts_with(prefix)) return false;
  const std::string_view path = std::string_view(location).substr(prefix.size());
  return StaysInside(path) && !IsLogOrTagPath(path) && !path.starts_with("_upriver/");
}

}  // namespace

std::string ManifestPath(std::int64_t number) { return Format("{}/{:020}.json", kManifestFolder, number); }

std::string CommitName(Version version) { return VersionPrefix(version) + ".json"; }

std::string ClassicCheckpointName(Version version) { return VersionPrefix(version) + ".checkpoint.parquet"; }

std::string ArchivedLogPath(std::string_view name) { return JoinLocation("_delta_log", name); }

std::string OriginalLogPath(std::string_view name) {
  return JoinLocation("_upriver/archive/originals", name);
}

bool IsTagPath(std::string_view path) { return path.starts_with("_tags/"); }

bool IsLogOrTagPath(std::string_view path) {
  return path.starts_with(ArchivedLogPath("")) || path.starts_with(OriginalLogPath("")) || IsTagPath(path);
}

bool StaysInside(std::string_view path) {
  return !path.empty() && !path.starts_with('/') && Format("/{}/", path).find("/../") == std::string::npos;
}

bool PointAtArchive(std::string_view root, DataFile& file) {
  bool is_changed = false;
  const std::string location = ResolveLogPath(root, file.path);
  // An absolute path into the table itself is another file to the log than the relative one, and stays so.
  if (!SchemeOf(file.path).empty() || file.path.starts_with('/') || !KeepsItsPath(root, location)) {
    file.path = EncodeLogPath(ExternalPath(location));
    is_changed = true;
  }
  if (!file.deletion_vector) return is_changed;
  DeletionVector& vector = *file.deletion_vector;
  const auto stored_at = DeletionVectorLocation(root, vector);
  if (!stored_at || (vector.storage_type == 'u' && KeepsItsPath(root, *stored_at))) return is_changed;
  vector = ExternalVector(*stored_at, vector);
  return true;
}

std::vector<std::string> ArchivePathsOf(std::string_view root, const std::string& location) {
  std::vector<std::string> paths;
  if (KeepsItsPath(root, location)) paths.push_back(location.substr(JoinLocation(root, "").size()));
  paths.push_back(ExternalPath(location));
  paths.push_back(DeletionVectorLocation("/", ExternalVector(location)).value_or("/").substr(1));
  return paths;
}

}  // namespace upriver
