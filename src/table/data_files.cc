#include "table/data_files.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/status.h"
#include "protocol/deletion_vector.h"
#include "protocol/statistics.h"
#include "table/archive_link.h"

namespace upriver {

std::optional<std::string> DataFiles::Locate(const DeletionVector& vector) const {
  return DeletionVectorLocation(root_, vector);
}

std::vector<std::string> DataFiles::NeededBy(const DataFile& file) const {
  std::vector<std::string> locations = {Locate(file)};
  if (auto vector = file.deletion_vector ? Locate(*file.deletion_vector) : std::nullopt)
    locations.push_back(std::move(*vector));
  return locations;
}

std::vector<std::optional<std::int64_t>> DataFiles::FindSizes(
    const Context& context, const std::vector<std::string>& locations) const {
  return Find(context, locations, true);
}

std::vector<bool> DataFiles::FindMissing(const Context& context,
                                         const std::vector<std::string>& locations) const {
  std::vector<bool> missing;
  for (const auto& size : Find(context, locations, false)) missing.push_back(!size);
  return missing;
}

std::vector<bool> DataFiles::FindOutOfPlace(const Context& context,
                                            const std::vector<std::string>& locations) const {
  std::vector<bool> is_out;
  for (const auto& found : FindInPlace(context, locations, false)) is_out.push_back(!found);
  return is_out;
}

std::vector<Tier> DataFiles::FindTiers(const Context& context,
                                       const std::vector<std::string>& locations) const {
  std::vector<Tier> tiers(locations.size(), Tier::kOnline);
  const bool has_archive = archive_ && archive_->has_found_any();
  if (!has_archive && std::ranges::none_of(locations, IsRemote)) return tiers;

  const auto found = FindInPlace(context, locations, false);
  ParallelFor(locations.size(), IoThreads(context, root_), [&](std::size_t i) {
    if (const auto& file = found[i]) tiers[i] = file->tier;
    if (tiers[i] != Tier::kUnknown) return;
    context.ThrowIfCancelled();
    tiers[i] = store_->Stat(locations[i]).value_or(ObjectInfo()).tier;
  });
  if (!has_archive) return tiers;

  std::vector<std::size_t> absent;
  std::vector<std::string> absent_locations;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (found[i]) continue;
    absent.push_back(i);
    absent_locations.push_back(locations[i]);
  }
  if (absent.empty()) return tiers;
  struct Copies {
    std::vector<std::size_t> of;
    std::vector<std::string> locations;
  };
  std::map<std::string, Copies> by_archive;
  auto next = absent.begin();
  for (const auto& copy : archive_->FindCopies(context, absent_locations)) {
    const std::size_t original = *next++;
    if (!copy) continue;
    by_archive[copy->archive].of.push_back(original);
    by_archive[copy->archive].locations.push_back(copy->location());
  }
  for (const auto& [archive, copies] : by_archive) {
    const std::vector<Tier> theirs = DataFiles(store_, archive).FindTiers(context, copies.locations);
    for (std::size_t i = 0; i < theirs.size(); ++i) tiers[copies.of[i]] = theirs[i];
  }
  return tiers;
}

std::vector<std::optional<std::int64_t>> DataFiles::Find(const Context& context,
                                                         const std::vector<std::string>& locations,
                                                         bool is_exact) const {
  const auto found = FindInPlace(context, locations, is_exact);
  std::vector<std::optional<std::int64_t>> sizes(locations.size());
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (const auto& file = found[i]) {
      sizes[i] = file->size_bytes;
    } else {
      missing.push_back(locations[i]);
    }
  }
  if (missing.empty() || !archive_) return sizes;
  const auto copies = archive_->FindCopies(context, missing);
  auto next = copies.begin();
  for (std::optional<std::int64_t>& size : sizes) {
    if (size) continue;
    if (const auto& copy = *next++) size = copy->size_bytes;
  }
  if (std::ranges::any_of(copies, [](const auto& copy) { return copy.has_value(); }))
    archive_->NoteUse(context);
  return sizes;
}

std::vector<std::optional<DataFiles::Found>> DataFiles::FindInPlace(const Context& context,
                                                                    const std::vector<std::string>& locations,
                                                                    bool is_exact) const {
  const bool many = locations.size() > kMostFilesToAskFor;
  const bool remote = IsRemote(root_);
  // A listing of a disk saves nothing where sizes are wanted, as it gives only names for free.
  const bool lists = many && (remote || !is_exact);
  const std::string prefix = JoinLocation(root_, "");
  std::vector<ObjectInfo> listed;
  if (lists) {
    const auto enter = [](std::string_view folder) { return folder != "_delta_log"; };
    listed = store_->List(root_, {.recursive = true, .names_only = !is_exact, .enter = enter});
  }
  std::vector<std::optional<Found>> files(locations.size());
  ParallelFor(locations.size(), remote || many ? IoThreads(context, root_) : 1, [&](std::size_t i) {
    const std::string_view location = locations[i];
    if (lists && location.starts_with(prefix)) {
      const std::string_view name = location.substr(prefix.size());
      const auto found = std::ranges::lower_bound(listed, name, std::less<>(), &ObjectInfo::name);
      if (found != listed.end() && found->name == name) files[i] = Found{found->size_bytes, found->tier};
      // On a disk, a path may also lead through a link, which no listing enters.
      if (files[i] || remote) return;
    }
    if (const auto object = store_->Stat(locations[i])) files[i] = Found{object->size_bytes, object->tier};
  });
  return files;
}

ParquetFile DataFiles::Open(const DataFile& file) const {
  const auto size_bytes = file.size_bytes > 0 ? std::optional(file.size_bytes) : std::nullopt;
  try {
    return {*store_, Locate(file), size_bytes};
  } catch (const Error& error) {
    return {*store_, ArchivedOrRethrow(error, Locate(file)), size_bytes};
  }
}

std::shared_ptr<arrow::io::RandomAccessFile> DataFiles::OpenBytes(const std::string& location) const {
  try {
    return store_->Open(location, std::nullopt);
  } catch (const Error& error) {
    return store_->Open(ArchivedOrRethrow(error, location), std::nullopt);
  }
}

std::string DataFiles::ArchivedOrRethrow(const Error& error, const std::string& location) const {
  const bool may_be_archived = archive_ && error.code() == ErrorCode::kNotFound;
  const auto copy = may_be_archived ? archive_->FindCopy(location) : std::nullopt;
  if (!copy) throw Error(error);
  return copy->location();
}

std::int64_t DataFiles::CountStoredRows(const DataFile& file) const {
  if (const auto rows = StoredRows(file.stats)) return *rows;
  return Open(file).rows();
}

RowSet DataFiles::HiddenRows(const DataFile& file) const {
  if (!file.deletion_vector) return {};
  const DeletionVector& vector = *file.deletion_vector;
  const auto location = Locate(vector);
  if (!location) return DecodeDeletionVector(vector, {}, "the log's entry for " + file.path);
  const ByteRange range = DeletionVectorRange(vector);
  const auto stored = OpenBytes(*location);
  // A damaged log may give any range; what is short of it fails to decode.
  const std::int64_t size = Unwrap(stored->GetSize(), "read " + *location, ErrorCode::kStorage);
  const std::int64_t offset = std::clamp<std::int64_t>(range.offset, 0, size);
  const auto bytes = Unwrap(stored->ReadAt(offset, std::clamp<std::int64_t>(range.length, 0, size - offset)),
                            "read " + *location, ErrorCode::kStorage);
  return DecodeDeletionVector(vector, std::string_view(*bytes), *location);
}

}  // namespace upriver
