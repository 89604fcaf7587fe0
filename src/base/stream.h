#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "upriver/types.h"

namespace upriver {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using ArrowSchemaPtr = std::shared_ptr<arrow::Schema>;
using ArrayPtr = std::shared_ptr<arrow::Array>;

/// A stream that calls `next` until it gives null. `next` may throw, and is destroyed at the end.
Stream MakeStream(ArrowSchemaPtr schema, std::function<Batch()> next);
Stream StreamOf(ArrowSchemaPtr schema, std::vector<Batch> batches);
/// The result of a statement that has none: no columns and no rows.
Stream NoResult();

/// The streams that `next` opens, one after another, until it gives null.
Stream Concatenate(ArrowSchemaPtr schema, std::function<Stream()> next);
Stream Limit(Stream stream, std::int64_t rows);

std::vector<Batch> Drain(const Stream& stream);
/// All the rows in one batch, for results known to be small.
Batch Collect(const Stream& stream);

}  // namespace upriver
