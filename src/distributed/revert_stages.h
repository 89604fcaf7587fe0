#pragma once

#include <nlohmann/json_fwd.hpp>

#include "distributed/entries.h"
#include "distributed/undo_job.h"

// A `RowUndo` on a cluster. What it does for one key depends on no other key, so each partition takes the
// keys of some buckets. The changes then go to the partitions that have their files.
//
//   ReadSteps ──by key──┬── CountUndo
//                       └── LocateChanges ──by file── EditFiles
//   ReadPlaces ──by key─────┘
//
// Each takes an `UndoJob`. The input must outlive what it gives.

namespace upriver {

/// Tasks are shares of steps. Gives their `LedgerEntries`, and for the bad steps reports the corners of the
/// keys.
EntrySource ReadStepsStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);
/// Gives an `UndoReport`.
EntrySource CountUndoStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);
/// Tasks are numbered files. Gives their `RowPlaces`.
EntrySource ReadPlacesStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);
/// Gives each update and delete in the bucket that is the number of its file, and the inserts.
EntrySource LocateChangesStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);
/// Takes those, and the tasks of `ReadPlacesStage`. Writes files, and gives an `EditReport`.
EntrySource EditFilesStage(const TableHandle& table, const nlohmann::json& job, EntryReader& input);

}  // namespace upriver
