#include "write/data_writer.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/status.h"
#include "parquet/parquet_output.h"
#include "protocol/arrow_types.h"
#include "write/file_format.h"
#include "write/file_statistics.h"
#include "write/partitioning.h"

namespace upriver {
namespace {

/// The rows held before they are encoded, and so the most in a row group.
std::int64_t BufferBytes(const Context& context, const TableDefinition& definition) {
  constexpr std::int64_t kLeast = 1 << 20;
  const std::int64_t wanted = std::min<std::int64_t>(
      definition.partition_fields().empty() ? 32 << 20 : 128 << 20, TargetFileBytes(definition.properties()));
  const std::int64_t limit = context.options().memory_limit_bytes;
  return limit > 0 ? std::min(wanted, std::max(kLeast, limit / 16)) : wanted;
}

}  // namespace

class DataWriter::OpenFile {
 public:
  OpenFile(const DataWriter& writer, const StringPairs& partition, bool parallel)
      : is_change_(writer.options_.action == FileAction::kChange),
        name_(NewFileName(*writer.definition_, partition, writer.options_.action)),
        partition_(partition),
        tags_(is_change_ ? StringPairs() : NewFileTags(*writer.definition_)),
        statistics_(*writer.definition_),
        upload_(writer.table_.store().Create(JoinLocation(writer.table_.root(), name_))),
        output_(
            writer.stored_, writer.definition_->mapping(),
            [this](std::string_view bytes) { upload_->Append(bytes); }, parallel,
            CodecOf(writer.definition_->properties())) {
    const TableDefinition& definition = *writer.definition_;
    for (const Field& field : StoredPartitionFields(definition)) {
      const auto text = FindValue(partition, definition.PhysicalName(field));
      stored_partition_.emplace_back(field, ParsePartitionValue(text, field, writer.table_.context()));
    }
  }

  void Write(Batch batch) {
    if (!is_change_) statistics_.Add(batch);
    for (const auto& [field, value] : stored_partition_) {
      const ArrayPtr column = Repeat(value, field.type, batch->num_rows());
      batch = Unwrap(batch->AddColumn(batch->num_columns(), ToArrow(field), column));
    }
    output_.Write(batch);
  }
  ParquetOutput& output() { return output_; }

  DataFile Close(Time now) {
    output_.Finish();
    upload_->Finish();
    return {.path = EncodeLogPath(name_),
            .partition_values = partition_,
            .size_bytes = output_.size_bytes(),
            .time = now,
            .stats = is_change_ ? "" : statistics_.Json(),
            .tags = tags_};
  }

 private:
  bool is_change_;
  std::string name_;
  StringPairs partition_;
  std::vector<std::pair<Field, std::optional<Value>>> stored_partition_;
  StringPairs tags_;
  FileStatistics statistics_;
  std::unique_ptr<Upload> upload_;
  ParquetOutput output_;
};

DataWriter::DataWriter(TableHandle table, DefinitionPtr definition, Options options)
    : table_(std::move(table)),
      definition_(std::move(definition)),
      options_(std::move(options)),
      stored_{Type::kStruct} {
  options_.parallel &= table_.context().threads() > 1;
  int index = 0;
  for (const Field& field : definition_->schema().fields) {
    if (!definition_->IsPartition(field)) {
      stored_.fields.push_back(field);
      stored_columns_.push_back(index);
    }
    ++index;
  }
  for (const Field& field : options_.hidden) {
    stored_.fields.push_back(StoredHiddenField(*definition_, field));
    stored_columns_.push_back(index++);
  }
  std::ranges::move(StoredPartitionFields(*definition_), std::back_inserter(stored_.fields));
}

DataWriter::~DataWriter() {
  std::vector<std::string> locations;
  for (const DataFile& file : files_) locations.push_back(table_.files().Locate(file));
  try {
    if (!locations.empty()) table_.store().Delete(locations);
  } catch (...) {
    table_.context().Warn("could not delete the files of a failed write; a vacuum will");
  }
}

void DataWriter::Write(const Batch& batch) {
  table_.context().ThrowIfCancelled();
  if (batch->num_rows() == 0) return;
  rows_ += batch->num_rows();
  pending_.push_back(batch);
  pending_bytes_ += BytesOf(batch);
  if (pending_bytes_ >= BufferBytes(table_.context(), *definition_)) Flush(false);
}

void DataWriter::SpellPartitionsAs(const DataFile& source) {
  // The rows in hand are written in the spellings that they came with.
  const PartitionSpellings own(*definition_, source, table_.context());
  if (spellings_.Contradicts(own)) Flush(true);
  spellings_.Add(own);
}

std::vector<DataFile> DataWriter::Finish() {
  Flush(true);
  return std::exchange(files_, {});
}

void DataWriter::WriteGroup(std::unique_ptr<OpenFile>& file, const StringPairs& partition,
                            const std::vector<Batch>& batches, bool parallel,
                            std::vector<DataFile>& closed) const {
  if (file) file->output().EndRowGroup();
  for (const Batch& batch : batches) {
    table_.context().ThrowIfCancelled();
    if (!file) file = std::make_unique<OpenFile>(*this, spellings_.Respell(partition), parallel);
    file->Write(batch);
    if (file->output().size_bytes() < TargetFileBytes(definition_->properties())) continue;
    closed.push_back(file->Close(table_.context().now()));
    file.reset();
  }
}

void DataWriter::Flush(bool is_last) {
  constexpr std::size_t kMostOpenFiles = 200;
  std::vector<Batch> batches = std::exchange(pending_, {});
  pending_bytes_ = 0;
  std::map<StringPairs, std::vector<std::int64_t>> partitions;
  if (!batches.empty() && definition_->partition_fields().empty()) {
    partitions[{}];
  } else if (!batches.empty()) {
    batches = {Collect(StreamOf(batches[0]->schema(), batches))};
    partitions = SplitByPartition(*definition_, batches[0]);
    if (HasEmptyPartitionValue(*definition_, batches[0])) {
      table_.context().Warn("an empty string in a partition column is stored as NULL, as Delta requires");
    }
  }
  for (Batch& batch : batches) batch = Unwrap(batch->SelectColumns(stored_columns_));

  for (const auto& [partition, rows] : partitions) open_[partition];
  std::vector<decltype(open_)::pointer> slots;
  for (auto& slot : open_) slots.push_back(&slot);
  std::vector<std::vector<DataFile>> closed(slots.size());
  const bool is_single = partitions.size() == 1;
  ParallelFor(slots.size(), options_.parallel ? table_.context().threads() : 1, [&](std::size_t i) {
    auto& [partition, file] = *slots[i];
    const auto rows = partitions.find(partition);
    if (rows != partitions.end()) {
      WriteGroup(file, partition, is_single ? batches : std::vector{TakeRows(batches[0], rows->second)},
                 options_.parallel && is_single, closed[i]);
    }
    // A partition that got no rows this time has most likely had its last.
    if (file && (is_last || rows == partitions.end() || i >= kMostOpenFiles)) {
      closed[i].push_back(file->Close(table_.context().now()));
      file.reset();
    }
  });
  std::erase_if(open_, [](const auto& slot) { return !slot.second; });
  for (auto& files : closed) std::ranges::move(files, std::back_inserter(files_));
}

Batch TakeRows(const Batch& batch, const std::vector<std::int64_t>& rows) {
  const auto indexes = std::make_shared<arrow::Int64Array>(std::ssize(rows), arrow::Buffer::Wrap(rows));
  return Unwrap(arrow::compute::Take(arrow::Datum(batch), arrow::Datum(ArrayPtr(indexes)))).record_batch();
}

std::int64_t BytesOf(const Batch& batch) { return Unwrap(arrow::util::ReferencedBufferSize(*batch)); }

}  // namespace upriver
