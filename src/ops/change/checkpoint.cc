#include "ops/change/checkpoint.h"
#include "base/result_builder.h"
#include "retention/log_cleanup.h"
#include "write/checkpoint_writer.h"
#include "write/manifests.h"

namespace upriver {

Stream CheckpointLatest(const TableHandle& table) {
  const StatePtr state = table.Latest();
  WriteCheckpoint(table, *state);
  // This is how manifests catch up after a failure, or after commits by an engine that ignores them.
  try {
    if (KeepsManifests(state->definition())) WriteAllManifests(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    table.context().Warn(error.what());
  }
  return CountsResult({{"version", state->version()},
                       {"num_files", state->Files(table.context(), FileDetail::kIdentity).size()},
                       {"num_deleted_log_files", CleanLog(table, *state)}});
}

}  // namespace upriver
