#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "render/grid.h"

namespace upriver {

struct NamedCell {
  std::string name;
  GridCell cell;
  /// If it is a variant and not NULL, an array of just that value.
  std::shared_ptr<arrow::Array> variant;
};

/// One value of a batch; or of a struct, each of its fields at any depth, under a name such as
/// "address.city". The fields of a NULL struct are NULL.
std::vector<NamedCell> LeavesOf(const arrow::RecordBatch& batch, int column, std::int64_t row,
                                const Zone& zone);

bool LookAlike(const GridCell& a, const GridCell& b);
/// Quotes text that could not be seen beside an arrow, or would pass for NULL.
GridCell Visible(const GridCell& cell);
/// "city: Lyon -> Nice, zip: 69001 -> 06000", for the leaves that differ. Empty if none does.
/// Of a variant it names the paths that differ, as in "payload:user.age: 41 -> 42".
GridCell ChangedLeaves(const std::vector<NamedCell>& before, const std::vector<NamedCell>& after,
                       const Screen& screen, const Zone& zone);

}  // namespace upriver
