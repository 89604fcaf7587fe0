#include "protocol/file_key.h"

#include "base/location.h"

namespace upriver {

std::string_view FileKey(std::string_view path, const DeletionVector* deletion_vector, std::string& scratch) {
  if (path.starts_with("file:/")) path.remove_prefix(path.starts_with("file:///") ? 7 : 5);
  if (deletion_vector == nullptr && path.find('%') == std::string_view::npos) return path;
  scratch = PercentDecode(path);
  if (deletion_vector != nullptr) {
    scratch += '\0';
    scratch += deletion_vector->storage_type + deletion_vector->path_or_inline;
    if (deletion_vector->offset) scratch += '@' + std::to_string(*deletion_vector->offset);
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

}  // namespace upriver
