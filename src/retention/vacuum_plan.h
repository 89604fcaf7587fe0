#pragma once

#include <set>
#include <vector>

#include "table/table_handle.h"

namespace upriver {

/// What a vacuum would delete. Making one throws if anything leaves that in doubt.
struct VacuumPlan {
  std::vector<ObjectInfo> files;    ///< In order of name, relative to the table.
  std::vector<VersionRange> ended;  ///< The versions that can be read now, and could not afterwards.
  std::vector<Version> pinned;      ///< The tagged versions that it was made for.
  std::int64_t held_files = 0;      ///< Those that only a tag keeps from being deleted.
  std::set<Version> holding;        ///< The tagged versions that need one of them.

  std::int64_t size_bytes() const;
};

/// A file goes if its last use and its modification are both before the cutoff.
struct VacuumCutoffs {
  Time logged;
  Time orphan;  ///< For a file that the log never names, which a running writer may be about to commit.
};

struct VacuumListing {
  std::vector<ObjectInfo> files;  ///< In order of name.
  std::int64_t folders = 1;
};

/// The files that a vacuum may look at: none that is hidden, behind a link, or in another table.
VacuumListing ListForVacuum(const TableHandle& table, const TableState& latest);
VacuumPlan PlanVacuum(const TableHandle& table, const TableState& latest, const VacuumListing& listing,
                      VacuumCutoffs cutoffs);

}  // namespace upriver
