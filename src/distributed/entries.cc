#include "distributed/entries.h"

#include <zlib.h>

#include "base/status.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace upriver {
namespace {

constexpr std::int64_t kEntryBatchBytes = 4 << 20;

ArrowSchemaPtr EntrySchema() {
  return ToArrowSchema(
      Type::Struct({{"bucket", {Type::kLong}}, {"part", {Type::kInteger}}, {"entry", {Type::kBinary}}}));
}

}  // namespace

std::int64_t BucketOf(std::string_view bytes) {
  return static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void EntryWriter::Add(std::int64_t bucket, int part, std::string_view entry) {
  Check(buckets_.Append(bucket));
  Check(parts_.Append(part));
  Check(entries_.Append(entry));
}

bool EntryWriter::is_full() const { return entries_.value_data_length() >= kEntryBatchBytes; }

Batch EntryWriter::Take() {
  const std::int64_t count = entries_.length();
  if (count == 0) return nullptr;
  return arrow::RecordBatch::Make(
      EntrySchema(), count, {Unwrap(buckets_.Finish()), Unwrap(parts_.Finish()), Unwrap(entries_.Finish())});
}

EntrySource OnlyReport(std::string report) {
  return [report = std::move(report)](EntryWriter& output) {
    output.Report(report);
    return false;
  };
}

Stream StreamOfEntries(EntrySource source) {
  return MakeStream(EntrySchema(), [source = std::move(source)]() mutable {
    EntryWriter writer;
    while (source && !writer.is_full()) {
      if (!source(writer)) source = nullptr;
    }
    return writer.Take();
  });
}

std::optional<int> EntryReader::NextPart() {
  while (stream_ && (!parts_ || next_ == parts_->length())) {
    const Batch batch = upriver::Next(stream_);
    if (!batch) {
      stream_ = nullptr;
      break;
    }
    parts_ = std::static_pointer_cast<arrow::Int32Array>(batch->column(1));
    entries_ = std::static_pointer_cast<arrow::BinaryArray>(Conform(batch->column(2), {Type::kBinary}));
    next_ = 0;
  }
  if (!stream_) return std::nullopt;
  if (parts_->Value(next_) < part_)
    throw Error(ErrorCode::kInternal, "the cluster did not sort a stage's input");
  part_ = parts_->Value(next_);
  return part_;
}

std::optional<std::string_view> EntryReader::Next(int part) {
  while (NextPart().value_or(part) < part) ++next_;
  if (NextPart() != part) return std::nullopt;
  return entries_->GetView(next_++);
}

Stream EntryReader::Rows(int part, const RowCodec& codec) {
  const ArrowSchemaPtr schema = ToArrowSchema(codec.schema());
  return MakeStream(schema, [this, part, codec, schema]() -> Batch {
    std::vector<std::string> rows;
    for (std::int64_t bytes = 0; bytes < kEntryBatchBytes;) {
      const auto row = Next(part);
      if (!row) break;
      bytes += std::ssize(rows.emplace_back(*row));
    }
    return rows.empty() ? nullptr : arrow::RecordBatch::Make(schema, std::ssize(rows), codec.Decode(rows));
  });
}

}  // namespace upriver
