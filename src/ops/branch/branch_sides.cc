#include "ops/branch/branch_sides.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "storage/places.h"

namespace upriver {

BranchSides::BranchSides(Branch branch, const MergeBase& base, const StatePtr& parent, const StatePtr& head)
    : of_(std::move(branch)),
      roots_{base.table.root(), of_.table.root(), of_.parent.root()},
      base_(Read(base.table, *base.state)),
      branch_(Read(of_.table, *head)),
      parent_(Read(of_.parent, *parent)) {}

std::string BranchSides::NameOf(const std::string& location) {
  // Nearly every file is spelled as one of the roots is, which saves asking the disk about links.
  for (const std::string& root : roots_) {
    if (!location.starts_with(JoinLocation(root, ""))) continue;
    if (auto name = NameUnder(root, location)) return std::move(*name);
  }
  for (const std::string& root : roots_) {
    if (auto name = NameUnder(root, location)) return std::move(*name);
  }
  return outside_.emplace(NameFromOutside(location), location).first->first;
}

BranchSides::Side BranchSides::Read(const TableHandle& table, const TableState& state) {
  Side side{state.version(), state.shared_definition()};
  state.Files(table.context(), FileDetail::kEverything).ForEach([&](DataFile file) {
    NamedFile named{.name = NameOf(table.files().Locate(file))};
    std::string key = Format("{}\n{}", named.name, file.size_bytes);
    if (const auto& vector = file.deletion_vector) {
      if (const auto location = table.files().Locate(*vector)) named.vector_name = NameOf(*location);
      key +=
          Format("\n{}\n{}", named.vector_name.value_or(vector->path_or_inline), vector->offset.value_or(0));
    }
    named.file = std::move(file);
    side.files.emplace(std::move(key), std::move(named));
  });
  return side;
}

bool BranchSides::SameFiles(const Side& a, const Side& b) {
  return std::ranges::equal(a.files | std::views::keys, b.files | std::views::keys);
}

std::vector<const BranchSides::NamedFile*> BranchSides::OnlyIn(const Side& side, const Side* other) {
  std::vector<const NamedFile*> files;
  for (const auto& [key, named] : side.files) {
    if (other == nullptr || !other->files.contains(key)) files.push_back(&named);
  }
  // In the order in which they were written, which is the likeliest order of the other side's copies.
  std::ranges::stable_sort(files, {}, [](const NamedFile* named) { return named->file.time; });
  return files;
}

std::map<std::string, std::string> BranchSides::Find(const std::vector<const NamedFile*>& files) const {
  std::set<std::string> wanted;
  for (const NamedFile* named : files) {
    wanted.insert(named->name);
    if (named->vector_name) wanted.insert(*named->vector_name);
  }
  std::map<std::string, std::string> found;
  const auto look = [&](const TableHandle& holder, const auto& locate) {
    const std::vector<std::string> names(wanted.begin(), wanted.end());
    std::vector<std::string> locations;
    for (const std::string& name : names) locations.push_back(locate(name));
    const std::vector<bool> is_missing = holder.files().FindMissing(holder.context(), locations);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!is_missing[i]) found.emplace(wanted.extract(names[i]).value(), locations[i]);
    }
  };
  for (const std::string& root : {roots_[0], roots_[1]})
    look(of_.parent.Sibling(root), [&](const std::string& name) { return JoinLocation(root, name); });
  look(of_.parent, [&](const std::string& name) {
    return outside_.contains(name) ? outside_.at(name) : JoinLocation(of_.parent.root(), name);
  });
  if (wanted.empty()) return found;
  throw Error(
      ErrorCode::kVersionUnavailable,
      Format("cannot merge the branch '{}' of {}: {} that it needs {} vacuumed or deleted, such as {}",
             of_.record.name, of_.parent.root(), Plural(std::ssize(wanted), "file"),
             wanted.size() == 1 ? "was" : "were", PropertyOr(outside_, *wanted.begin(), *wanted.begin())),
      "if the branch can still be read, bring its rows over with MERGE INTO");
}

DataFile BranchSides::At(const NamedFile& named, const std::map<std::string, std::string>& found) {
  return PointingAt(named.file, found.at(named.name),
                    named.vector_name ? std::optional(found.at(*named.vector_name)) : std::nullopt);
}

FileDiff BranchSides::ChangesOf(const Side& side, bool whole) const {
  const auto before = OnlyIn(base_, whole ? nullptr : &side);
  const auto after = OnlyIn(side, whole ? nullptr : &base_);
  std::vector<const NamedFile*> all = before;
  all.insert(all.end(), after.begin(), after.end());
  const auto found = Find(all);
  FileDiff diff{{base_.version, base_.definition}, {side.version, side.definition}};
  for (const NamedFile* named : before) diff.before.files.push_back(At(*named, found));
  for (const NamedFile* named : after) diff.after.files.push_back(At(*named, found));
  return diff;
}

VersionFiles BranchSides::FilesOfBranch() const {
  const auto all = OnlyIn(branch_, nullptr);
  const auto found = Find(all);
  VersionFiles side{branch_.version, branch_.definition};
  for (const NamedFile* named : all) side.files.push_back(At(*named, found));
  return side;
}

std::optional<FileAdoption> BranchSides::AdoptionSince(const Side& start) const {
  std::map<std::string, const DataFile*> live;
  for (const auto& [key, named] : parent_.files) live[named.name] = &named.file;
  FileAdoption adoption;
  std::set<std::string> leaving;
  for (const auto& [key, named] : start.files) {
    if (branch_.files.contains(key)) continue;
    if (!parent_.files.contains(key)) return std::nullopt;
    adoption.removes.push_back(parent_.files.at(key).file);
    leaving.insert(named.name);
  }

  const auto coming = OnlyIn(branch_, &start);
  const auto found = Find(coming);
  std::set<std::string> names;
  for (const NamedFile* named : coming) {
    DataFile add = named->file;
    add.data_change = true;
    if (leaving.contains(named->name)) {
      // Only its deletion vector is new.
      const DataFile& own = *live.at(named->name);
      add.path = own.path;
      add.base_row_id = own.base_row_id;
      add.default_row_commit_version = own.default_row_commit_version;
    } else {
      if (live.contains(named->name) || outside_.contains(named->name)) return std::nullopt;
      if (of_.parent.files().Locate(add) != JoinLocation(of_.parent.root(), named->name))
        add.path = EncodeLogPath(named->name);
      add.base_row_id = add.default_row_commit_version = std::nullopt;
      names.insert(named->name);
      adoption.written.push_back(At(*named, found));
    }
    if (named->vector_name && add.deletion_vector->storage_type != 'u') return std::nullopt;
    if (named->vector_name) names.insert(*named->vector_name);
    adoption.adds.push_back(std::move(add));
    adoption.readable_adds.push_back(At(*named, found));
  }
  for (const std::string& name : names) {
    const std::string to = JoinLocation(of_.parent.root(), name);
    if (found.at(name) != to) adoption.transfers.push_back({found.at(name), to});
  }
  return adoption;
}

}  // namespace upriver
