#include "base/take.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>

#include "base/status.h"

namespace upriver {

ArrayPtr TakeAscending(const ArrayPtr& array, const std::vector<std::int32_t>& rows) {
  const std::int64_t count = std::ssize(rows);
  if (rows.back() - rows.front() + 1 == count) return array->Slice(rows.front(), count);
  return Unwrap(arrow::compute::Take(*array, arrow::Int32Array(count, arrow::Buffer::Wrap(rows))));
}

}  // namespace upriver
