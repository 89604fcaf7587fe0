#include "protocol/file_key.h"

#include "base/location.h"
#include "protocol/deletion_vector.h"

namespace upriver {

std::string_view FileKey(std::string_view path, const DeletionVector* deletion_vector, std::string& scratch) {
  if (path.starts_with("file:/")) path.remove_prefix(path.starts_with("file:///") ? 7 : 5);
  if (deletion_vector == nullptr && path.find('%') == std::string_view::npos) return path;
  scratch = PercentDecode(path);
  if (deletion_vector != nullptr) {
    ((scratch += '\0') += deletion_vector->storage_type) += deletion_vector->path_or_inline;
    if (deletion_vector->offset) (scratch += '@') += std::to_string(*deletion_vector->offset);
  }
  return scratch;
}

std::string FileKey(const DataFile& file) {
  std::string scratch;
  return std::string(FileKey(file.path, file.deletion_vector ? &*file.deletion_vector : nullptr, scratch));
}

std::string PathKey(const DataFile& file) {
  std::string scratch;
  return std::string(FileKey(file.path, nullptr, scratch));
}

std::vector<std::string> NeededLocations(std::string_view root, const DataFile& file) {
  std::vector<std::string> locations = {ResolveLogPath(root, file.path)};
  if (file.deletion_vector) {
    if (auto location = DeletionVectorLocation(root, *file.deletion_vector))
      locations.push_back(std::move(*location));
  }
  return locations;
}

}  // namespace upriver
