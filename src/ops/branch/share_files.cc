#include "ops/branch/share_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "storage/places.h"
#include "table/sha256.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;

/// A link that is already there is no error.
std::error_code TryLink(const FileTransfer& transfer) {
  std::error_code error;
  fs::create_directories(ParentOf(transfer.to), error);
  // A link to a symbolic link would lead nowhere from another folder.
  if (!error &&
      linkat(AT_FDCWD, transfer.from.c_str(), AT_FDCWD, transfer.to.c_str(), AT_SYMLINK_FOLLOW) != 0)
    error = {errno, std::generic_category()};
  return error == std::errc::file_exists ? std::error_code() : error;
}

void LinkFile(const FileTransfer& transfer, bool look_new) {
  std::error_code error = TryLink(transfer);
  if (error) {
    throw Error(
        error == std::errc::no_such_file_or_directory ? ErrorCode::kVersionUnavailable : ErrorCode::kStorage,
        Format("cannot link {} to {}: {}", transfer.from, transfer.to, error.message()),
        "`upriver branch create --copy` makes a branch that needs no links");
  }
  // Only its owner may set a file's time. It is a precaution, and the link stands without it.
  if (look_new) fs::last_write_time(transfer.to, fs::file_time_type::clock::now(), error);
}

/// Makes the new names durable, and the folders that were made for them.
void SyncFolders(const std::vector<FileTransfer>& transfers, const std::string& root) {
  std::set<std::string> folders;
  for (const FileTransfer& transfer : transfers) {
    for (std::string_view folder = ParentOf(transfer.to); folder.size() >= root.size();
         folder = ParentOf(folder))
      folders.emplace(folder);
  }
  for (const std::string& folder : folders) {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const std::error_code error(descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno,
                                std::generic_category());
    if (descriptor >= 0) close(descriptor);
    if (error) throw Error(ErrorCode::kStorage, Format("cannot sync {}: {}", folder, error.message()));
  }
}

}  // namespace

std::string NameFromOutside(const std::string& location) {
  const fs::path path(location);
  fs::path name = Format("outside-{}{}", Sha256Of(location).substr(0, 32), path.extension().string());
  for (fs::path folder = path.parent_path(); folder.filename().string().find('=') != std::string::npos;
       folder = folder.parent_path())
    name = folder.filename() / name;
  return name.string();
}

DataFile PointingAt(DataFile file, const std::string& location,
                    const std::optional<std::string>& vector_location) {
  file.path = ToUri(location);
  if (vector_location) {
    file.deletion_vector->storage_type = 'p';
    file.deletion_vector->path_or_inline = ToUri(*vector_location);
  }
  return file;
}

std::vector<DataFile> PointingAt(const TableHandle& table, std::vector<DataFile> files) {
  for (DataFile& file : files) {
    const auto vector = file.deletion_vector ? table.files().Locate(*file.deletion_vector) : std::nullopt;
    file = PointingAt(file, table.files().Locate(file), vector);
  }
  return files;
}

bool HasHardLinks(const TableHandle& table, const std::string& existing_file) {
  if (IsRemote(table.root())) return false;
  const std::string trial = Format("{}.{}.link", existing_file, RandomUuid());
  std::error_code error;
  fs::create_hard_link(existing_file, trial, error);
  return !error && fs::remove(trial, error);
}

std::int64_t ShareFiles(const TableHandle& from, const TableHandle& to, std::vector<DataFile>& files,
                        bool links) {
  std::map<std::string, std::string> sources;  // By name.
  std::set<std::string> left_outside;
  // Gives the file's name in `to`, or nothing if it stays where it is.
  const auto share = [&](const std::string& location) -> std::optional<std::string> {
    const std::optional<std::string> inside = NameUnder(from.root(), location);
    const std::string name = inside ? *inside : NameFromOutside(location);
    // It may be on another disk, or another user's.
    if (!inside && links && (IsRemote(location) || TryLink({location, JoinLocation(to.root(), name)}))) {
      left_outside.insert(location);
      return std::nullopt;
    }
    sources[name] = inside ? JoinLocation(from.root(), name) : location;
    return name;
  };
  for (DataFile& file : files) {
    const std::string location = from.files().Locate(file);
    const auto name = share(location);
    if (!name) file.path = ToUri(location);
    if (name && to.files().Locate(file) != JoinLocation(to.root(), *name)) file.path = EncodeLogPath(*name);
    const auto vector = file.deletion_vector ? from.files().Locate(*file.deletion_vector) : std::nullopt;
    const auto vector_name = vector ? share(*vector) : std::nullopt;
    if (vector_name && file.deletion_vector->storage_type == 'p')
      file.deletion_vector->path_or_inline = ToUri(JoinLocation(to.root(), *vector_name));
  }
  std::vector<FileTransfer> transfers;
  for (const auto& [name, source] : sources) transfers.push_back({source, JoinLocation(to.root(), name)});
  Transfer(to, transfers, links, false);
  return std::ssize(left_outside);
}

void Transfer(const TableHandle& table, const std::vector<FileTransfer>& transfers, bool links,
              bool look_new) {
  ProgressMeter progress(table.context(), links ? "linking files" : "copying files", std::ssize(transfers));
  ParallelFor(transfers.size(), table.io_threads(), [&](std::size_t i) {
    links ? LinkFile(transfers[i], look_new) : table.store().Copy(transfers[i].from, transfers[i].to);
    progress.Advance();
  });
  if (links) SyncFolders(transfers, table.root());
}

}  // namespace upriver
