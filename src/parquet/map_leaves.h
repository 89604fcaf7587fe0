#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include "base/status.h"
#include "base/stream.h"

// Changes the values of one type wherever they lie in a batch's columns.

namespace upriver {

using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

/// A copy of an array of numbers stored as `T`, with `change` applied to each.
template <typename T, typename Change>
ArrayDataPtr Mapped(const ArrayDataPtr& data, const Change& change) {
  const auto out = data->Copy();
  out->buffers[1] = Unwrap(data->buffers[1]->CopySlice(0, data->buffers[1]->size()));
  T* values = out->GetMutableValues<T>(1);
  for (std::int64_t i = 0; i < out->length; ++i) {
    if (out->IsValid(i)) values[i] = static_cast<T>(change(values[i]));
  }
  return out;
}

template <typename Change>
ArrayDataPtr MapLeaves(const ArrayDataPtr& data, arrow::Type::type kind, const Change& change) {
  if (data->length == 0) return data;
  if (data->type->id() == kind) return change(data);
  const auto out = data->Copy();
  for (ArrayDataPtr& child : out->child_data) child = MapLeaves(child, kind, change);
  return out;
}

/// `change` takes an array of that kind, at any depth, and gives one of the same type.
template <typename Change>
Batch MapLeaves(const Batch& batch, arrow::Type::type kind, const Change& change) {
  arrow::ArrayDataVector columns = batch->column_data();
  for (ArrayDataPtr& column : columns) column = MapLeaves(column, kind, change);
  return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(columns));
}

}  // namespace upriver
