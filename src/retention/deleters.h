#pragma once

#include <functional>
#include <string>
#include <vector>

#include "table/table_handle.h"

// Whoever deletes announces it, then reads the log and the tags, then deletes, then withdraws. Whoever needs
// old files publishes that need, then looks for an announcement, then for the files. So either the deleter
// sees the need, or the other sees the announcement or the loss. See docs/retention.md.

namespace upriver {

/// An announcement lapses after this long, so that a deleter that died blocks nobody for ever.
constexpr Duration kAnnouncementLife = std::chrono::hours(24);

inline const std::string kVacuumStart = "VACUUM START";
inline const std::string kVacuumEnd = "VACUUM END";
/// The parameter by which our VACUUM END names its START. Other engines' do not.
inline const std::string kStartVersion = "startVersion";

struct UnfinishedVacuum {
  Version version = 0;  ///< Of its START.
  Time started;
  std::string engine;
};

/// The vacuums, of any engine, that started within these versions and had not ended by the last.
std::vector<UnfinishedVacuum> UnfinishedVacuums(const TableHandle& table, Version first, Version last);

struct UnfinishedCleanup {
  std::string marker;  ///< The name of its side file.
  Version keeps_from = 0;
  bool lapsed = false;
};

/// Gives the marker. The cleanup may then delete only what versions from `keeps_from` on do not need.
std::string AnnounceCleanup(const TableHandle& table, Version keeps_from);
std::vector<UnfinishedCleanup> UnfinishedCleanups(const TableHandle& table);

/// Deletes in order, a batch at a time, and counts into `deleted`. Throws kConflict once the announcement
/// made at `announced` is half way to lapsing, or `stands` says that it was withdrawn.
void DeleteAsAnnounced(const TableHandle& table, const std::vector<std::string>& locations, Time announced,
                       const std::function<bool()>& stands, std::int64_t& deleted);

}  // namespace upriver
