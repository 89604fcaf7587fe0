#include "scan/file_reader.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/status.h"
#include "base/text.h"
#include "parquet/parquet_file.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"
#include "retention/availability.h"
#include "scan/lost_column.h"
#include "table/archive_link.h"

namespace upriver {
namespace {

/// `first`, `first + step` and so on, wherever `stored` is absent or NULL.
ArrayPtr Sequence(std::optional<std::int64_t> first, std::int64_t step, std::int64_t length,
                  const ArrayPtr& stored = nullptr) {
  if (!first) return stored ? stored : Repeat({}, {Type::kLong}, length);
  const std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(length * 8));
  auto* values = buffer->mutable_data_as<std::int64_t>();
  for (std::int64_t i = 0; i < length; ++i) values[i] = *first + i * step;
  if (stored && stored->null_count() < length) {
    const auto& known = static_cast<const arrow::Int64Array&>(*stored);
    for (std::int64_t i = 0; i < length; ++i) {
      if (known.IsValid(i)) values[i] = known.Value(i);
    }
  }
  return std::make_shared<arrow::Int64Array>(length, buffer);
}

/// Keeps the rows that are in `rows`, or those that are not. The batch starts at position `first`.
Batch Select(const Batch& batch, std::int64_t first, const RowSet& rows, bool keep_members) {
  const std::int64_t length = batch->num_rows();
  const std::int64_t members = rows.CountIn(first, first + length);
  const std::int64_t kept = keep_members ? members : length - members;
  if (kept == length) return batch;
  if (kept == 0 || batch->num_columns() == 0) return batch->Slice(0, kept);
  const auto mask = Unwrap(arrow::AllocateBitmap(length));
  std::memset(mask->mutable_data(), keep_members ? 0 : 0xFF, mask->size());
  for (const std::int64_t row : rows.RowsIn(first, first + length)) {
    arrow::bit_util::SetBitTo(mask->mutable_data(), row - first, keep_members);
  }
  return Unwrap(arrow::compute::Filter(batch, std::make_shared<arrow::BooleanArray>(length, mask)))
      .record_batch();
}

void WarnOfCarriedTypes(const Context& context, const std::string& column, const Type& type) {
  if (IsCarried(type)) {
    context.Warn(
        Format("upriver gives each {} in the column {} as {}", TypeName(type), column, CarriedForm(type)));
  }
  for (const Field& part : type.fields) WarnOfCarriedTypes(context, column, part.type);
}

}  // namespace

std::vector<FilePiece> FilePiece::Of(const DataFile& file) {
  constexpr std::int64_t kPieceBytes = 32 << 20;
  const auto count = static_cast<int>(std::clamp<std::int64_t>(file.size_bytes / kPieceBytes, 1, 256));
  std::vector<FilePiece> pieces(count);
  for (int index = 0; index < count; ++index) pieces[index] = {index, count};
  return pieces;
}

Type ScanSchema(const ScanShape& shape) {
  Type schema = shape.definition->schema();
  auto& fields = schema.fields;
  fields.insert(fields.end(), shape.stored.begin(), shape.stored.end());
  fields.insert(fields.end(), shape.constants.begin(), shape.constants.end());
  const Type number{Type::kLong};
  if (shape.row_ids) fields.insert(fields.end(), {{kRowIdField, number}, {kRowVersionField, number}});
  if (shape.positions) fields.insert(fields.end(), {{kFileField, number}, {kRowField, number}});
  return schema;
}

/// A place in one piece of one file.
class FileReader::Cursor {
 public:
  Cursor(std::shared_ptr<const FileReader> reader, std::shared_ptr<const FileRead> read, std::int64_t number,
         FilePiece piece)
      : reader_(std::move(reader)), read_(std::move(read)), number_(number), piece_(piece) {}

  Batch Advance() {
    const TableHandle& table = reader_->table_;
    try {
      if (!parquet_) Open();
      while (true) {
        table.context().ThrowIfCancelled();
        if (!group_ && !OpenNextGroup()) return nullptr;
        const Batch stored = Next(group_);
        if (!stored) {
          group_ = nullptr;
          continue;
        }
        Batch batch = Select(Assemble(*stored), position_, rows_, read_->only_rows.has_value());
        position_ += stored->num_rows();
        if (batch->num_rows() > 0) return batch;
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kNotFound)
        RequireFiles(table, reader_->version_, {&read_->file}, "read");
      throw;
    }
  }

 private:
  const TableDefinition& definition() const { return *reader_->shape_.definition; }

  void Open() {
    const TableHandle& table = reader_->table_;
    const DataFile& file = read_->file;
    const std::string location = table.files().Locate(file);
    parquet_.emplace(table.files().Open(file));
    if (parquet_->location() != location) table.archive().NoteUse(table.context());
    if (const auto lost = FindLostColumn(*parquet_, file, reader_->stored_, definition()))
      throw DamagedParquetFile(location, *lost);
    rows_ = read_->only_rows ? *read_->only_rows : table.files().HiddenRows(file);
    if (rows_.CountIn(0, parquet_->rows()) != rows_.size()) {
      throw Error(ErrorCode::kCorrupt,
                  Format("the deletion vector of {} names a row past its {}", location,
                         Plural(parquet_->rows(), "row")),
                  "`upriver verify --deep` lists the damaged files of a table");
    }
    repeated_.resize(reader_->columns_.size());
  }

  bool OpenNextGroup() {
    const int groups = parquet_->row_groups();
    while (next_group_ < groups) {
      const int group = next_group_++;
      position_ = group_end_;
      group_end_ += parquet_->RowsIn(group);
      if (std::int64_t{group} * piece_.count / groups != piece_.index) continue;
      const std::int64_t members = rows_.CountIn(position_, group_end_);
      if (members == (read_->only_rows ? 0 : group_end_ - position_) || position_ == group_end_) continue;
      if (!reader_->predicate_.MayMatch([&](const auto& column) { return BoundsOf(group, column); }))
        continue;
      group_ = parquet_->Read(group, reader_->stored_, definition().mapping(), 0, reader_->keep_dictionaries_,
                              Nanoseconds::kCut);
      return true;
    }
    return false;
  }

  Bounds BoundsOf(int group, const std::vector<std::string>& name) const {
    const std::vector<const Field*> path = FindStructPath(reader_->schema_, name);
    if (path.empty() || path.back()->type.kind >= Type::kVariant) return {};
    const Column column = reader_->Locate(static_cast<int>(path[0] - reader_->schema_.fields.data()));
    switch (column.origin) {
      case Origin::kStored:
        return parquet_->BoundsOf(group, path, definition().mapping());
      case Origin::kPartition:
      case Origin::kConstant:
      case Origin::kFile:
        return path.size() == 1 ? Bounds::Exactly(ValueOf(column)) : Bounds();
      default:
        return {};
    }
  }

  /// For a column that is the same throughout the file.
  std::optional<Value> ValueOf(const Column& column) const {
    if (column.origin == Origin::kFile) return Int128{number_};
    if (column.origin == Origin::kConstant) return read_->constants.at(column.index);
    return ParsePartitionValue(
        FindValue(read_->file.partition_values, definition().PhysicalName(*column.field)), *column.field,
        reader_->table_.context());
  }

  Batch Assemble(const arrow::RecordBatch& stored) {
    const std::int64_t length = stored.num_rows();
    const DataFile& file = read_->file;
    arrow::ArrayVector arrays;
    for (const Column& column : reader_->columns_) {
      const auto in_file = [&] { return column.index < 0 ? nullptr : stored.column(column.index); };
      if (column.origin == Origin::kStored) {
        arrays.push_back(in_file());
      } else if (column.origin == Origin::kRow) {
        arrays.push_back(Sequence(position_, 1, length));
      } else if (column.origin == Origin::kRowId) {
        const auto first = file.base_row_id ? std::optional(*file.base_row_id + position_) : std::nullopt;
        arrays.push_back(Sequence(first, 1, length, in_file()));
      } else if (column.origin == Origin::kRowVersion) {
        arrays.push_back(Sequence(file.default_row_commit_version, 0, length, in_file()));
      } else {
        ArrayPtr& copies = repeated_[arrays.size()];
        if (!copies || copies->length() < length)
          copies = Repeat(ValueOf(column), column.field->type, length);
        arrays.push_back(copies->Slice(0, length));
      }
    }
    arrow::FieldVector fields = reader_->arrow_schema_->fields();
    bool has_dictionary = false;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i]->type_id() != arrow::Type::DICTIONARY) continue;
      fields[i] = fields[i]->WithType(arrays[i]->type());
      has_dictionary = true;
    }
    const ArrowSchemaPtr schema = has_dictionary ? arrow::schema(std::move(fields)) : reader_->arrow_schema_;
    return arrow::RecordBatch::Make(schema, length, std::move(arrays));
  }

  std::shared_ptr<const FileReader> reader_;
  std::shared_ptr<const FileRead> read_;
  std::int64_t number_;
  FilePiece piece_;

  std::optional<ParquetFile> parquet_;
  RowSet rows_;  ///< The only rows if the read names them, else the hidden ones.
  arrow::ArrayVector repeated_;
  int next_group_ = 0;
  Stream group_;
  std::int64_t position_ = 0;
  std::int64_t group_end_ = 0;
};

FileReader::FileReader(TableHandle table, Version version, ScanShape shape, const std::vector<int>& columns,
                       Predicate predicate, bool keep_dictionaries)
    : table_(std::move(table)),
      version_(version),
      shape_(std::move(shape)),
      predicate_(std::move(predicate)),
      keep_dictionaries_(keep_dictionaries),
      schema_(ScanSchema(shape_)) {
  Type wanted{Type::kStruct};
  std::unordered_map<std::string, int> stored_at;
  const auto store = [&](Field field) {
    const auto [entry, is_new] = stored_at.emplace(field.name, static_cast<int>(stored_.fields.size()));
    if (is_new) stored_.fields.push_back(std::move(field));
    return entry->second;
  };
  for (const int index : columns) {
    Column& column = columns_.emplace_back(Locate(index));
    wanted.fields.push_back(*column.field);
    WarnOfCarriedTypes(table_.context(), column.field->name, column.field->type);
    if (column.origin == Origin::kStored) column.index = store(*column.field);
    if (column.origin != Origin::kRowId && column.origin != Origin::kRowVersion) continue;
    // A rewrite keeps these in hidden columns, which the table's properties name.
    const std::string name =
        PropertyOr(shape_.definition->properties(),
                   column.origin == Origin::kRowId ? kRowIdColumn : kRowVersionColumn, "");
    if (!name.empty()) column.index = store({name, {Type::kLong}});
  }
  arrow_schema_ = ToArrowSchema(wanted);
}

FileReader::Column FileReader::Locate(int column) const {
  const Field* field = &schema_.fields.at(column);
  const auto within = [&](std::size_t count) {
    if (column < static_cast<int>(count)) return true;
    column -= static_cast<int>(count);
    return false;
  };
  if (within(shape_.definition->schema().fields.size())) {
    return {shape_.definition->IsPartition(*field) ? Origin::kPartition : Origin::kStored, field};
  }
  if (within(shape_.stored.size())) return {Origin::kStored, field};
  if (within(shape_.constants.size())) return {Origin::kConstant, field, column};
  if (within(shape_.row_ids ? 2 : 0)) return {column == 0 ? Origin::kRowId : Origin::kRowVersion, field};
  return {column == 0 ? Origin::kFile : Origin::kRow, field};
}

Stream FileReader::Read(std::shared_ptr<const FileRead> file, std::int64_t number, FilePiece piece) const {
  const auto cursor = std::make_shared<Cursor>(shared_from_this(), std::move(file), number, piece);
  return MakeStream(arrow_schema_, [cursor] { return cursor->Advance(); });
}

}  // namespace upriver
