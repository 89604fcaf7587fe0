#include "integrity/check_copies.h"

#include <functional>

#include "integrity/check_pages.h"
#include "retention/bring_back.h"
#include "storage/undeleted_store.h"

namespace upriver {
namespace {

std::optional<std::string> DamageMetBy(const TableHandle& table, const std::string& location,
                                       const std::function<void()>& read) {
  try {
    read();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnsupported) return std::nullopt;
    if (error.code() != ErrorCode::kCorrupt) throw;
    // To Parquet's reader a failing disk looks like damage. Here it throws kStorage.
    HashAndCopy(table, location, "");
    return error.what();
  }
}

}  // namespace

std::optional<std::string> DamageInFooter(const TableHandle& table, const std::string& location,
                                          std::int64_t size_bytes) {
  return DamageMetBy(table, location,
                     [&] { table.files().Open({.path = ToUri(location), .size_bytes = size_bytes}); });
}

std::optional<std::string> DamageInVector(const TableHandle& table, const DeletionVector& vector) {
  const auto location = table.files().Locate(vector);
  if (!location) return std::nullopt;
  return DamageMetBy(table, *location, [&] { table.files().HiddenRows({.deletion_vector = vector}); });
}

std::optional<std::string> DamageInCopy(const TableHandle& table, const std::string& location,
                                        const std::string& copy, const NeededFile* user) {
  if (user == nullptr) {
    if (!location.ends_with(".parquet")) return std::nullopt;
    return DamageMetBy(table, copy, [&] { ReadPagesOfFile(table, copy); });
  }
  DataFile file = user->file;
  if (file.deletion_vector && location != table.files().Locate(file)) {
    file.deletion_vector->storage_type = 'p';
    file.deletion_vector->path_or_inline = ToUri(copy);
    return DamageInVector(table, *file.deletion_vector);
  }
  file.path = ToUri(copy);
  return DamageMetBy(table, copy, [&] { ReadAllRows(table, user->version, user->definition, file, false); });
}

std::optional<DeletedFile> FirstSoundVersion(const TableHandle& table, std::span<const DeletedFile> versions,
                                             const NeededFile& user) {
  // The table's own store outlives each view.
  const StorePtr store(StorePtr(), &table.store());
  for (const DeletedFile& version : versions) {
    const TableHandle view = table.Through(MakeUndeletedStore(store, {version}));
    const std::optional<Problem> problem = CheckFiles(view, {user}, true)[0];
    if (!problem || problem->location != version.location) return version;
  }
  return std::nullopt;
}

}  // namespace upriver
