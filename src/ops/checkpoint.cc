#include "base/result_builder.h"
#include "ops/optimize.h"
#include "write/checkpoint_writer.h"
#include "write/log_cleanup.h"

namespace upriver {

Stream CheckpointLatest(const DeltaLog& log) {
  const StatePtr state = TableState::Load(log);
  WriteCheckpoint(*state);
  return CountsResult({{"version", state->version()},
                       {"num_files", state->Files(FileDetail::kIdentity).size()},
                       {"num_deleted_log_files", CleanLog(*state)}});
}

}  // namespace upriver
