#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/file_diff.h"
#include "ops/branch/merge_base.h"
#include "ops/branch/share_files.h"

namespace upriver {

/// How the parent can take over the branch's files as they are.
struct FileAdoption {
  std::vector<DataFile> removes;
  std::vector<DataFile> adds;
  /// `adds`, where they can be read before `transfers` are made.
  std::vector<DataFile> readable_adds;
  /// Those of them whose Parquet file the branch wrote.
  std::vector<DataFile> written;
  std::vector<FileTransfer> transfers;
};

/// The files of a merge's three versions, matched by their names (see share_files.h).
class BranchSides {
 public:
  BranchSides(Branch branch, const MergeBase& base, const StatePtr& parent, const StatePtr& head);

  bool branch_has_changed_files() const { return !SameFiles(base_, branch_); }
  bool parent_has_changed_files() const { return !SameFiles(base_, parent_); }

  // From the base to that side. With `whole`, the files that both hold are there too. Each file is given by
  // an absolute location at which it is found, and they throw if one is nowhere.
  FileDiff BranchChanges(bool whole) const { return ChangesOf(branch_, whole); }
  FileDiff ParentChanges(bool whole) const { return ChangesOf(parent_, whole); }
  /// All the branch's files, likewise.
  VersionFiles FilesOfBranch() const;

  /// Nothing if the parent has touched a file that the branch has, or if the branch points at a foreign one.
  std::optional<FileAdoption> PlanAdoption() const { return AdoptionSince(base_); }
  /// Leaves the parent with just the branch's files. Nothing if the branch points at a foreign one.
  std::optional<FileAdoption> PlanReplacement() const { return AdoptionSince(parent_); }

 private:
  struct NamedFile {
    DataFile file;
    std::string name;
    std::optional<std::string> vector_name;
  };
  struct Side {
    Version version = 0;
    DefinitionPtr definition;
    std::map<std::string, NamedFile> files;  ///< By name, size and deletion vector.
  };

  static bool SameFiles(const Side& a, const Side& b);
  static std::vector<const NamedFile*> OnlyIn(const Side& side, const Side* other);
  std::string NameOf(const std::string& location);
  Side Read(const TableHandle& table, const TableState& state);
  /// Where each name of these files is found.
  std::map<std::string, std::string> Find(const std::vector<const NamedFile*>& files) const;
  static DataFile At(const NamedFile& named, const std::map<std::string, std::string>& found);
  FileDiff ChangesOf(const Side& side, bool whole) const;
  /// Makes the parent's files follow the step from `start` to the branch.
  std::optional<FileAdoption> AdoptionSince(const Side& start) const;

  Branch of_;
  std::vector<std::string> roots_;  ///< The base's, the branch's and the parent's, each inside the next.
  /// Where the files are that lie outside those, by name. Reading the sides fills it.
  std::map<std::string, std::string> outside_;
  Side base_;
  Side branch_;
  Side parent_;
};

}  // namespace upriver
