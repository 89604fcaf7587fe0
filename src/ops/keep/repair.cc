#include "ops/keep/repair.h"

namespace upriver {

Stream Repair(const TableHandle& /*table*/, const RepairOptions& /*options*/) {
  throw Error(ErrorCode::kUnsupported, "repair is not written yet");
}

}  // namespace upriver
