#include "base/stream.h"

#include <arrow/type.h>

#include "base/status.h"

namespace upriver {
namespace {

class FunctionStream : public arrow::RecordBatchReader {
 public:
  FunctionStream(ArrowSchemaPtr schema, std::function<Batch()> next)
      : schema_(std::move(schema)), next_(std::move(next)) {}

  ArrowSchemaPtr schema() const override { return schema_; }

  arrow::Status ReadNext(Batch* batch) override {
    try {
      *batch = next_ ? next_() : nullptr;
    } catch (...) {
      // A failed stream stays failed, so that reading on cannot pass it off as complete.
      *batch = nullptr;
      status_ = CurrentExceptionAsStatus();
    }
    if (!*batch) next_ = nullptr;
    return status_;
  }

 private:
  ArrowSchemaPtr schema_;
  std::function<Batch()> next_;
  arrow::Status status_;
};

}  // namespace

Batch Next(const Stream& stream) { return Unwrap(stream->Next(), "read rows", ErrorCode::kInvalidArgument); }

Stream MakeStream(ArrowSchemaPtr schema, std::function<Batch()> next) {
  return std::make_shared<FunctionStream>(std::move(schema), std::move(next));
}

Stream StreamOf(ArrowSchemaPtr schema, std::vector<Batch> batches) {
  return MakeStream(std::move(schema), [batches = std::move(batches), at = std::size_t{0}]() mutable {
    return at < batches.size() ? std::move(batches[at++]) : nullptr;
  });
}

Stream NoResult() { return StreamOf(arrow::schema(arrow::FieldVector{}), {}); }

Stream Concatenate(ArrowSchemaPtr schema, std::function<Stream()> next) {
  return MakeStream(std::move(schema), [next = std::move(next), current = Stream()]() mutable -> Batch {
    while (true) {
      if (!current) current = next();
      if (!current) return nullptr;
      if (Batch batch = Next(current)) return batch;
      current = nullptr;
    }
  });
}

Stream Limit(Stream stream, std::int64_t rows) {
  ArrowSchemaPtr schema = stream->schema();
  return MakeStream(std::move(schema), [stream = std::move(stream), left = rows]() mutable -> Batch {
    Batch batch = left > 0 ? Next(stream) : nullptr;
    if (!batch) return nullptr;
    batch = batch->Slice(0, left);
    left -= batch->num_rows();
    return batch;
  });
}

std::vector<Batch> Drain(const Stream& stream) {
  std::vector<Batch> batches;
  while (Batch batch = Next(stream)) batches.push_back(std::move(batch));
  return batches;
}

Batch Collect(const Stream& stream) {
  const std::vector<Batch> batches = Drain(stream);
  if (batches.size() == 1) return batches[0];
  if (batches.empty()) return Unwrap(arrow::RecordBatch::MakeEmpty(stream->schema()));
  return Unwrap(arrow::ConcatenateRecordBatches(batches));
}

}  // namespace upriver
