#include "ops/branch/share_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/parallel.h"
#include "base/text.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;

void LinkFile(const FileTransfer& transfer, bool look_new) {
  std::error_code error;
  fs::create_directories(ParentOf(transfer.to), error);
  // A link to a symbolic link would lead nowhere from another folder.
  if (!error &&
      linkat(AT_FDCWD, transfer.from.c_str(), AT_FDCWD, transfer.to.c_str(), AT_SYMLINK_FOLLOW) != 0)
    error = {errno, std::generic_category()};
  if (error && error != std::errc::file_exists) {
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

std::optional<std::string> NameUnder(const std::string& root, const std::string& location) {
  const std::string prefix = JoinLocation(CanonicalLocation(root), "");
  const std::string canonical = CanonicalLocation(location);
  if (!canonical.starts_with(prefix) || canonical.find("/../") != std::string::npos) return std::nullopt;
  return canonical.substr(prefix.size());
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

void ShareFiles(const TableHandle& from, const TableHandle& to, std::vector<DataFile>& files, bool links) {
  std::set<std::string> names;
  for (DataFile& file : files) {
    const std::string location = from.files().Locate(file);
    const auto name = NameUnder(from.root(), location);
    if (name) names.insert(*name);
    if (!name) file.path = ToUri(location);
    if (name && to.files().Locate(file) != JoinLocation(to.root(), *name)) file.path = EncodeLogPath(*name);
    if (file.deletion_vector && file.deletion_vector->storage_type == 'u')
      names.insert(NameUnder(from.root(), *from.files().Locate(*file.deletion_vector)).value());
  }
  std::vector<FileTransfer> transfers;
  for (const std::string& name : names)
    transfers.push_back({JoinLocation(from.root(), name), JoinLocation(to.root(), name)});
  Transfer(to, transfers, links, false);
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
