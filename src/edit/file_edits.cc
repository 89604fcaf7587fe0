#include "edit/file_edits.h"

#include <arrow/array/data.h>

#include <algorithm>

#include "edit/row_edit.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "write/data_writer.h"

namespace upriver {

Stream Conformed(const Stream& rows, const Type& type) {
  const ArrowSchemaPtr schema = ToArrowSchema(type);
  return MakeStream(schema, [rows, type, schema]() -> Batch {
    const Batch batch = Next(rows);
    return batch ? Conform(batch, type, schema) : nullptr;
  });
}

bool IsDelete(const Batch& edits, std::int64_t i) {
  return edits->column_data(EditQueue::kAction)->GetValues<std::int32_t>(1)[i] ==
         static_cast<int>(RowAction::kDelete);
}

const std::int64_t* Longs(const Batch& batch, int column) {
  return batch->column_data(column)->GetValues<std::int64_t>(1);
}

bool EditQueue::Refill() {
  while (!rest_ || rest_->num_rows() == 0) {
    rest_ = upriver::Next(edits_);
    if (!rest_) return false;
  }
  return true;
}

std::optional<EditQueue::FileEdits> EditQueue::NextFile() {
  std::unique_lock lock(mutex_);
  if (!Refill()) return std::nullopt;
  return FileEdits(*this, std::move(lock), Longs(rest_, kFile)[0]);
}

EditQueue::FileEdits::FileEdits(EditQueue& queue, std::unique_lock<std::mutex> lock, std::int64_t file)
    : queue_(&queue), lock_(std::move(lock)), file_(file), ready_(Pull()) {}

Batch EditQueue::FileEdits::Next() { return ready_ ? std::exchange(ready_, nullptr) : Pull(); }

Batch EditQueue::FileEdits::PeekAll(std::int64_t most_bytes) {
  std::vector<Batch> runs = {ready_};
  for (std::int64_t bytes = BytesOf(ready_); lock_ && bytes < most_bytes;) {
    if (Batch run = Pull()) bytes += BytesOf(runs.emplace_back(std::move(run)));
  }
  if (runs.size() > 1) ready_ = Collect(StreamOf(ready_->schema(), runs));
  return lock_ ? nullptr : ready_;
}

Batch EditQueue::FileEdits::Pull() {
  constexpr std::int64_t kRunBytes = 32 << 20;
  std::vector<Batch> run;
  for (std::int64_t bytes = 0; lock_ && bytes < kRunBytes;) {
    Batch& rest = queue_->rest_;
    if (!queue_->Refill() || Longs(rest, kFile)[0] != file_) {
      lock_.unlock();
      break;
    }
    const std::int64_t* files = Longs(rest, kFile);
    const std::int64_t count = std::upper_bound(files, files + rest->num_rows(), file_) - files;
    bytes += BytesOf(run.emplace_back(rest->Slice(0, count)));
    rest = rest->Slice(count);
  }
  return run.empty() ? nullptr : Collect(StreamOf(run[0]->schema(), run));
}

}  // namespace upriver
