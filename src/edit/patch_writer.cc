#include "edit/patch_writer.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/status.h"
#include "compare/sorted_entries.h"
#include "edit/file_edits.h"
#include "parquet/julian_calendar.h"
#include "write/file_format.h"

namespace upriver {

PatchWriter::PatchWriter(TableHandle table, DefinitionPtr definition, const DataWriter::Options& options,
                         DataFile source)
    : table_(std::move(table)),
      definition_(std::move(definition)),
      parallel_(options.parallel && table_.context().threads() > 1),
      source_(std::move(source)),
      statistics_(*definition_) {}

std::unique_ptr<PatchWriter> PatchWriter::Open(const TableHandle& table, const DefinitionPtr& definition,
                                               const DataWriter::Options& options, const DataFile& source) {
  if (source.deletion_vector || !IsWorthCopyingChunks(table.root(), source.size_bytes)) return nullptr;
  if (!HasCurrentFormat(*definition, source)) return nullptr;
  std::unique_ptr<PatchWriter> writer(new PatchWriter(table, definition, options, source));
  const ParquetFile file = table.files().Open(source);
  writer->layout_ = file.Layout();
  if (!writer->layout_) return nullptr;
  writer->has_julian_calendar_ = file.has_julian_calendar();

  Type columns = definition->schema();
  const int visible = static_cast<int>(columns.fields.size());
  for (const Field& field : options.hidden) columns.fields.push_back(StoredHiddenField(*definition, field));
  const std::vector<int> in_source = file.ExactColumns(columns, definition->mapping());
  std::vector<bool> always_encoded(columns.fields.size());
  for (int i = 0; i < std::ssize(columns.fields); ++i) {
    const Field& field = columns.fields[i];
    const bool is_partition = i < visible && definition->IsPartition(field);
    if (i < visible) (is_partition ? writer->partition_columns_ : writer->unpartitioned_).push_back(i);
    if (is_partition || field.type.kind == Type::kVoid) continue;
    writer->stored_.push_back({i, field, in_source[i]});
    // In a hidden column, NULL stands for a value that the old file's entry in the log gives.
    always_encoded[i] = in_source[i] < 0 || i >= visible;
  }
  // A partition column is only ever copied: to encode one counts as moving rows, and ends the copying.
  for (const Field& field : StoredPartitionFields(*definition)) {
    if (field.type.kind == Type::kVoid) continue;
    const auto index = static_cast<int>(columns.Find(field.name) - columns.fields.data());
    writer->stored_.push_back({index, field, in_source[index]});
    always_encoded[index] = in_source[index] < 0;
  }
  std::int64_t end = 0;
  for (int group = 0; group < writer->layout_->row_groups(); ++group)
    writer->groups_.push_back(
        {end += writer->layout_->RowsIn(group), always_encoded, std::vector<bool>(always_encoded.size())});
  return writer->MayCopy() ? std::move(writer) : nullptr;
}

int PatchWriter::GroupOf(std::int64_t position) const {
  const auto group = std::ranges::upper_bound(groups_, position, {}, &Group::end);
  return std::min(static_cast<int>(group - groups_.begin()), row_groups() - 1);
}

void PatchWriter::MarkDeletion(int group) {
  loses_rows_ = true;
  for (const Column& column : stored_) MarkChanged(group, column.index);
}

bool PatchWriter::IsEncodedAnywhere(const Column& column) const {
  return std::ranges::any_of(groups_, [&](const Group& group) { return group.encodes[column.index]; });
}

bool PatchWriter::IsCopiedAnywhere(const Column& column) const {
  return !std::ranges::all_of(groups_, [&](const Group& group) { return group.encodes[column.index]; });
}

bool PatchWriter::MayCopy() const {
  const auto forbids_copying = [&](const Column& column) {
    // One file has one calendar, and we write only the Gregorian.
    return has_julian_calendar_ && JulianCalendar::Affects(column.field) && IsEncodedAnywhere(column);
  };
  const auto moves_rows = [&](int index) { return IsEncodedAnywhere({index}); };
  return std::ranges::any_of(stored_, [&](const Column& column) { return IsCopiedAnywhere(column); }) &&
         std::ranges::none_of(stored_, forbids_copying) &&
         std::ranges::none_of(partition_columns_, moves_rows);
}

/// A row group's new chunks, and one of the others at a time, are held whole.
bool PatchWriter::FitsInMemory() const {
  const std::int64_t most_bytes = MemoryShare(table_.context(), 16, 256 << 20);
  for (int group = 0; group < row_groups(); ++group) {
    std::int64_t encoded = 0;
    for (const Column& column : stored_) {
      const std::int64_t bytes = column.in_source >= 0
                                     ? layout_->BytesOf(group, column.in_source)
                                     : layout_->RowsIn(group) * std::int64_t{sizeof(double)};
      if (IsChanged(group, column.index)) encoded += bytes;
      if (std::max(bytes, encoded) > most_bytes) return false;
    }
  }
  return true;
}

std::optional<std::vector<int>> PatchWriter::Plan() {
  if (!MayCopy()) return std::nullopt;
  // An empty file of the columns that change shows how we would lay them out.
  std::vector<int> changed;
  for (int i = 0; i < std::ssize(stored_); ++i) {
    if (IsEncodedAnywhere(stored_[i])) changed.push_back(i);
  }
  std::optional<FileLayout> ours;
  if (!changed.empty()) ours = TakeEncoded(*NewEncoder(changed));
  std::vector<ChunkSplicer::Part> schema;
  for (const Column& column : stored_) schema.push_back({layout_.get(), column.in_source});
  std::set<int> needed;
  for (int i = 0; ours && i < std::ssize(changed); ++i) {
    const Column& column = stored_[changed[i]];
    schema[changed[i]] = {&*ours, i};
    needed.insert(column.index);
    if (column.in_source >= 0 && std::ranges::equal(layout_->SchemaOf(column.in_source), ours->SchemaOf(i)))
      continue;
    // A column has one layout throughout a file.
    for (int group = 0; group < row_groups(); ++group) MarkChanged(group, column.index);
  }
  if (!MayCopy() || !FitsInMemory()) return std::nullopt;

  std::vector<bool> unchanged;
  for (const int index : unpartitioned_) unchanged.push_back(!needed.contains(index));
  if (!loses_rows_) statistics_.Inherit(source_.stats, groups_.back().end, unchanged);
  for (const int column : statistics_.MeasuredColumns()) needed.insert(unpartitioned_[column]);
  for (int group = 0; group < row_groups(); ++group) {
    for (const int column : needed) MarkDecoded(group, column);
  }

  name_ = NewFileName(*definition_, source_.partition_values, FileAction::kAdd);
  upload_ = table_.store().Create(JoinLocation(table_.root(), name_));
  splicer_ = std::make_unique<ChunkSplicer>(*layout_, schema, [this](std::string_view bytes) {
    table_.context().ThrowIfCancelled();
    upload_->Append(bytes);
  });
  return std::vector(needed.begin(), needed.end());
}

std::unique_ptr<ParquetOutput> PatchWriter::NewEncoder(const std::vector<int>& columns) {
  Type schema{Type::kStruct};
  for (const int column : columns) schema.fields.push_back(stored_[column].field);
  return std::make_unique<ParquetOutput>(
      std::move(schema), definition_->mapping(), [this](std::string_view bytes) { encoded_ += bytes; },
      parallel_ && columns.size() > 1, CodecOf(definition_->properties()), INT64_MAX);
}

FileLayout PatchWriter::TakeEncoded(ParquetOutput& encoder) {
  encoder.Finish();
  const auto bytes = arrow::Buffer::FromString(std::exchange(encoded_, {}));
  auto layout = FileLayout::Of(std::make_shared<arrow::io::BufferReader>(bytes), name_, false);
  if (!layout)
    throw Error(ErrorCode::kInternal, "cannot read back an encoded column", "nothing was committed");
  return std::move(*layout);
}

void PatchWriter::Write(const Batch& rows) {
  table_.context().ThrowIfCancelled();
  if (rows->num_rows() == 0) return;
  statistics_.Add(Unwrap(rows->SelectColumns(unpartitioned_)));
  const std::int64_t* positions = Longs(rows, rows->num_columns() - 1);
  for (std::int64_t first = 0; first < rows->num_rows();) {
    if (const int group = GroupOf(positions[first]); group != group_) StartGroup(group);
    const std::int64_t end =
        std::lower_bound(positions + first, positions + rows->num_rows(), groups_[group_].end) - positions;
    if (encoder_) encoder_->Write(Unwrap(rows->Slice(first, end - first)->SelectColumns(encoded_columns_)));
    first = end;
  }
}

/// A row group all of whose rows were deleted is never started.
void PatchWriter::StartGroup(int group) {
  if (group_ >= 0) EndGroup();
  group_ = group;
  std::vector<int> columns;
  encoded_columns_.clear();
  for (int i = 0; i < std::ssize(stored_); ++i) {
    if (!IsChanged(group, stored_[i].index)) continue;
    columns.push_back(i);
    encoded_columns_.push_back(stored_[i].index);
  }
  encoder_ = columns.empty() ? nullptr : NewEncoder(columns);
}

void PatchWriter::EndGroup() {
  std::optional<FileLayout> encoded;
  if (encoder_) encoded = TakeEncoded(*encoder_);
  std::vector<ChunkSplicer::Part> parts;
  int next_encoded = 0;
  for (const Column& column : stored_) {
    if (encoded && IsChanged(group_, column.index)) {
      parts.push_back({&*encoded, next_encoded++, 0, true});
    } else {
      parts.push_back({layout_.get(), column.in_source, group_, groups_[group_].was_decoded[column.index]});
    }
  }
  splicer_->AddRowGroup(parts);
}

DataFile PatchWriter::Finish() {
  EndGroup();
  splicer_->Finish();
  upload_->Finish();
  return {.path = EncodeLogPath(name_),
          .partition_values = source_.partition_values,
          .size_bytes = splicer_->size_bytes(),
          .time = table_.context().now(),
          .stats = statistics_.Json(),
          .tags = NewFileTags(*definition_)};
}

}  // namespace upriver
