#include "base/result_builder.h"
#include "ops/change/optimize.h"
#include "retention/log_cleanup.h"
#include "write/checkpoint_writer.h"
#include "write/manifests.h"

namespace upriver {

Stream CheckpointLatest(const DeltaLog& log) {
  const StatePtr state = TableState::Load(log);
  WriteCheckpoint(*state);
  // This is how manifests catch up after a failure, or after commits by an engine that ignores them.
  try {
    if (KeepsManifests(state->definition())) WriteAllManifests(log);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    log.context().Warn(error.what());
  }
  return CountsResult({{"version", state->version()},
                       {"num_files", state->Files(FileDetail::kIdentity).size()},
                       {"num_deleted_log_files", CleanLog(*state)}});
}

}  // namespace upriver
