#include "parquet/parquet_file.h"

#include <arrow/array/array_dict.h>
#include <arrow/io/interfaces.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/statistics.h>

#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "parquet/file_layout.h"
#include "parquet/julian_calendar.h"
#include "parquet/map_leaves.h"
#include "parquet/row_group.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"
#include "protocol/conform.h"
#include "protocol/table_definition.h"

namespace upriver {
namespace {

using parquet::arrow::SchemaField;

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties;
  // Nanoseconds, the default, cannot hold INT96 times outside the years 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

/// Runs Parquet's code, whose failures come as exceptions and as statuses, and names the file in them.
template <typename Body>
auto Guarded(const std::string& location, const Body& body) {
  try {
    try {
      return body();
    } catch (const parquet::ParquetStatusException& error) {
      Check(error.status());
      throw;
    }
  } catch (const parquet::ParquetException& error) {
    throw DamagedParquetFile(location, error.what());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal || error.code() == ErrorCode::kInvalidArgument)
      throw DamagedParquetFile(location, error.what());
    if (error.code() != ErrorCode::kUnsupported) throw;
    throw Error(error.code(), Format("cannot read {}: {}", location, error.what()), error.hint());
  }
}

arrow::FieldVector ArrowFields(const std::vector<SchemaField>& stored) {
  arrow::FieldVector fields;
  for (const SchemaField& field : stored) fields.push_back(field.field);
  return fields;
}

void AllLeaves(const SchemaField& stored, std::vector<int>& leaves) {
  if (stored.is_leaf()) leaves.push_back(stored.column_index);
  for (const SchemaField& child : stored.children) AllLeaves(child, leaves);
}

void WantedLeaves(const std::vector<SchemaField>& stored, const Type& wanted, ColumnMapping mapping,
                  std::vector<int>& leaves) {
  const StoredFieldIndex fields(ArrowFields(stored), mapping);
  for (const Field& field : wanted.fields) {
    const int index = field.type.kind == Type::kVoid ? -1 : fields.Find(field);
    if (index < 0) continue;
    const std::size_t before = leaves.size();
    if (field.type.kind == Type::kStruct && stored[index].field->type()->id() == arrow::Type::STRUCT) {
      WantedLeaves(stored[index].children, field.type, mapping, leaves);
    }
    // A struct none of whose wanted fields is stored must still be read, to tell it from a NULL.
    if (leaves.size() == before) AllLeaves(stored[index], leaves);
  }
}

void FindAbsent(const std::vector<SchemaField>& stored, const Type& wanted, ColumnMapping mapping,
                std::vector<const Field*>& path, std::vector<std::vector<const Field*>>& absent) {
  const StoredFieldIndex fields(ArrowFields(stored), mapping);
  for (const Field& field : wanted.fields) {
    if (field.type.kind == Type::kVoid) continue;
    path.push_back(&field);
    if (const int index = fields.Find(field); index < 0) {
      absent.push_back(path);
    } else if (field.type.has_columns() && stored[index].field->type()->id() == arrow::Type::STRUCT) {
      FindAbsent(stored[index].children, field.type, mapping, path, absent);
    }
    path.pop_back();
  }
}

/// `Conform`, but for the string columns that were read as dictionaries.
Batch ConformAroundDictionaries(const Batch& stored, const Type& wanted, const ArrowSchemaPtr& schema,
                                ColumnMapping mapping) {
  static const auto kEncoded = arrow::dictionary(arrow::int32(), arrow::utf8());
  const StoredFieldIndex fields(stored->schema()->fields(), mapping);
  std::vector<std::pair<int, ArrayPtr>> kept;
  for (int i = 0; i < std::ssize(wanted.fields); ++i) {
    if (wanted.fields[i].type.kind != Type::kString) continue;
    const int index = fields.Find(wanted.fields[i]);
    if (index < 0 || !stored->column(index)->type()->Equals(kEncoded)) continue;
    const auto& column = static_cast<const arrow::DictionaryArray&>(*stored->column(index));
    // This checks the indices, which Parquet's reader leaves as the file has them.
    kept.emplace_back(
        i, Unwrap(arrow::DictionaryArray::FromArrays(kEncoded, column.indices(), column.dictionary())));
  }
  if (kept.empty()) return Conform(stored, wanted, schema, mapping);
  Type others = wanted;
  for (const auto& [index, column] : kept) others.fields[index].type = {Type::kVoid};
  arrow::ArrayVector columns = Conform(stored, others, ToArrowSchema(others), mapping)->columns();
  arrow::FieldVector encoded = schema->fields();
  for (const auto& [index, column] : kept) {
    columns[index] = column;
    encoded[index] = arrow::field(wanted.fields[index].name, kEncoded);
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(encoded)), stored->num_rows(), std::move(columns));
}

template <typename Statistics, typename Convert>
void SetRange(const parquet::Statistics& statistics, Bounds& bounds, const Convert& convert) {
  const auto& typed = static_cast<const Statistics&>(statistics);
  bounds.min = convert(typed.min());
  bounds.max = convert(typed.max());
}

/// Sets the range where the stored numbers or bytes mean just what the table's type does.
void ReadRange(const parquet::Statistics& statistics, const arrow::DataType& stored, const Type& type,
               Bounds& bounds) {
  const bool same =
      stored.Equals(*ToArrow(type)) || (arrow::is_signed_integer(stored.id()) && type.is_integer());
  if (!same || !statistics.HasMinMax()) return;
  const auto integer = [](auto value) { return Value(Int128{value}); };
  const auto real = [](auto value) {
    return std::isnan(value) ? std::nullopt : std::optional<Value>(double{value});
  };
  switch (statistics.physical_type()) {
    case parquet::Type::INT32:
      return SetRange<parquet::Int32Statistics>(statistics, bounds, integer);
    case parquet::Type::INT64:
      return SetRange<parquet::Int64Statistics>(statistics, bounds, integer);
    case parquet::Type::FLOAT:
      return SetRange<parquet::FloatStatistics>(statistics, bounds, real);
    case parquet::Type::DOUBLE:
      return SetRange<parquet::DoubleStatistics>(statistics, bounds, real);
    case parquet::Type::BYTE_ARRAY:
      if (type.kind != Type::kString) return;
      return SetRange<parquet::ByteArrayStatistics>(
          statistics, bounds, [](auto bytes) { return Value(parquet::ByteArrayToString(bytes)); });
    default:
      return;
  }
}

void MarkInt96(const SchemaField& stored, const parquet::SchemaDescriptor& columns, Type& type) {
  if (stored.is_leaf() && columns.Column(stored.column_index)->physical_type() == parquet::Type::INT96) {
    type.kind = Type::kTimestamp;
  }
  const auto& children = type.kind == Type::kMap ? stored.children.at(0).children : stored.children;
  for (std::size_t i = 0; i < std::min(children.size(), type.fields.size()); ++i) {
    MarkInt96(children[i], columns, type.fields[i].type);
  }
}

bool IsStoredExactly(const Type& stored, const Type& wanted, ColumnMapping mapping) {
  // A shredded variant has a third part.
  if (wanted.kind == Type::kVariant) return stored.kind == Type::kStruct && stored.fields.size() == 2;
  if (!wanted.is_nested()) return SameShape(stored, wanted);
  if (stored.kind != wanted.kind) return false;
  return std::ranges::equal(stored.fields, wanted.fields, [&](const Field& part, const Field& field) {
    return (wanted.kind != Type::kStruct || part.name == PhysicalName(field, mapping)) &&
           IsStoredExactly(part.type, field.type, mapping);
  });
}

Batch CutNanoseconds(const Batch& stored) {
  return MapLeaves(stored, arrow::Type::TIMESTAMP, [](const ArrayDataPtr& times) {
    if (static_cast<const arrow::TimestampType&>(*times->type).unit() != arrow::TimeUnit::NANO) return times;
    return Mapped<std::int64_t>(times, [](std::int64_t nanos) { return nanos - nanos % 1000; });
  });
}

std::optional<JulianCalendar> CalendarOf(const parquet::FileMetaData& footer) {
  const auto& keys = footer.key_value_metadata();
  if (!keys) return std::nullopt;
  bool has_int96 = false;
  for (int i = 0; i < footer.num_columns(); ++i)
    has_int96 |= footer.schema()->Column(i)->physical_type() == parquet::Type::INT96;
  return JulianCalendar::Of(*keys, has_int96);
}

}  // namespace

Error DamagedParquetFile(const std::string& location, std::string_view cause) {
  return {ErrorCode::kCorrupt, Format("cannot read the Parquet file {}: {}", location, cause),
          "`upriver verify --deep` lists the damaged files of a table"};
}

ParquetFile::ParquetFile(Store& store, std::string location, std::optional<std::int64_t> size_bytes)
    : location_(std::move(location)),
      file_(store.Open(location_, size_bytes)),
      manifest_(std::make_shared<parquet::arrow::SchemaManifest>()) {
  try {
    ReadFooter();
  } catch (const Error&) {
    if (!size_bytes) throw;
    file_ = store.Open(location_, std::nullopt);
    if (file_->GetSize().ValueOr(*size_bytes) == *size_bytes) throw;
    ReadFooter();
  }
}

void ParquetFile::ReadFooter() {
  Guarded(location_, [&] {
    footer_ = parquet::ReadMetaData(file_);
    Check(parquet::arrow::SchemaManifest::Make(footer_->schema(), footer_->key_value_metadata(),
                                               ArrowProperties(), manifest_.get()));
  });
}

int ParquetFile::row_groups() const { return footer_->num_row_groups(); }
std::int64_t ParquetFile::rows() const { return footer_->num_rows(); }
std::int64_t ParquetFile::RowsIn(int row_group) const { return footer_->RowGroup(row_group)->num_rows(); }

Type ParquetFile::Schema() const {
  Type schema{Type::kStruct};
  for (const SchemaField& stored : manifest_->schema_fields) {
    MarkInt96(stored, *footer_->schema(), schema.fields.emplace_back(FromArrow(*stored.field)).type);
  }
  return schema;
}

Stream ParquetFile::Read(int row_group, const Type& wanted, ColumnMapping mapping, std::int64_t batch_rows,
                         bool keep_dictionaries, Nanoseconds nanoseconds) const {
  return Guarded(location_, [&] {
    std::vector<int> leaves;
    WantedLeaves(manifest_->schema_fields, wanted, mapping, leaves);
    std::ranges::sort(leaves);
    const auto group = footer_->RowGroup(row_group);
    if (batch_rows == 0) {
      constexpr std::int64_t kBatchBytes = 16 << 20;
      constexpr std::int64_t kMostRows = 32'768;
      std::int64_t bytes = 0;
      for (const int leaf : leaves) bytes += group->ColumnChunk(leaf)->total_uncompressed_size();
      batch_rows =
          std::clamp<std::int64_t>(kBatchBytes / (bytes / (group->num_rows() + 1) + 1), 1, kMostRows);
    }
    auto next =
        ReadRowGroup({file_, footer_, row_group, leaves, batch_rows, IsRemote(location_), keep_dictionaries},
                     ArrowProperties());
    const ArrowSchemaPtr schema = ToArrowSchema(wanted);
    const bool cuts = nanoseconds == Nanoseconds::kCut && !AnyType(wanted, IsNanosecondTime);
    return MakeStream(schema, [next = std::move(next), location = location_, wanted, schema, mapping,
                               keep_dictionaries, cuts, calendar = CalendarOf(*footer_)] {
      return Guarded(location, [&]() -> Batch {
        Batch batch = next();
        if (!batch) return nullptr;
        if (cuts) batch = CutNanoseconds(batch);
        if (calendar) batch = calendar->CorrectDates(batch);
        batch = keep_dictionaries ? ConformAroundDictionaries(batch, wanted, schema, mapping)
                                  : Conform(batch, wanted, schema, mapping);
        return calendar ? calendar->CorrectTimestamps(batch) : batch;
      });
    });
  });
}

const SchemaField* ParquetFile::Find(const std::vector<const Field*>& path, ColumnMapping mapping) const {
  const SchemaField* found = nullptr;
  for (const Field* field : path) {
    const auto& level = found != nullptr ? found->children : manifest_->schema_fields;
    const int index = StoredFieldIndex(ArrowFields(level), mapping).Find(*field);
    if (index < 0) return nullptr;
    found = &level[index];
  }
  return found;
}

Bounds ParquetFile::BoundsOf(int row_group, const std::vector<const Field*>& path,
                             ColumnMapping mapping) const {
  return Guarded(location_, [&]() -> Bounds {
    const SchemaField* stored = Find(path, mapping);
    if (stored == nullptr) return Bounds::Exactly(std::nullopt);
    if (!stored->is_leaf()) return {};
    const auto chunk = footer_->RowGroup(row_group)->ColumnChunk(stored->column_index);
    const auto statistics = chunk->statistics();
    if (!statistics) return {};
    const Type& type = path.back()->type;
    Bounds bounds{.may_have_nan = type.is_float()};
    // Some writers record zero where they did not count, so zero proves nothing.
    bounds.may_have_value = !statistics->HasNullCount() || statistics->null_count() < chunk->num_values();
    const bool is_time = type.kind >= Type::kDate && type.kind <= Type::kTimestampNtz;
    if (!is_time || !CalendarOf(*footer_)) ReadRange(*statistics, *stored->field->type(), type, bounds);
    return bounds;
  });
}

std::vector<std::vector<const Field*>> ParquetFile::AbsentFields(const Type& wanted,
                                                                 ColumnMapping mapping) const {
  std::vector<const Field*> path;
  std::vector<std::vector<const Field*>> absent;
  Guarded(location_, [&] { FindAbsent(manifest_->schema_fields, wanted, mapping, path, absent); });
  return absent;
}

std::unique_ptr<FileLayout> ParquetFile::Layout() const {
  // These versions of parquet-mr left a page header out of each chunk's size.
  if (footer_->writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION()))
    return nullptr;
  auto layout = FileLayout::Of(file_, location_, IsRemote(location_));
  return layout ? std::make_unique<FileLayout>(std::move(*layout)) : nullptr;
}

std::vector<int> ParquetFile::ExactColumns(const Type& wanted, ColumnMapping mapping) const {
  const auto is_exact = [&](int column, const Field& field) {
    const SchemaField& stored = manifest_->schema_fields[column];
    const int id = footer_->schema()->group_node()->field(column)->field_id();
    if (stored.field->name() != PhysicalName(field, mapping)) return false;
    if (mapping != ColumnMapping::kNone && id != field.Number(kColumnIdKey).value_or(id)) return false;
    try {
      Type type = FromArrow(*stored.field).type;
      MarkInt96(stored, *footer_->schema(), type);
      return IsStoredExactly(type, field.type, mapping);
    } catch (const Error&) {
      return false;  // It has a type that Delta lacks.
    }
  };
  const StoredFieldIndex fields(ArrowFields(manifest_->schema_fields), mapping);
  std::vector<int> columns;
  for (const Field& field : wanted.fields) {
    const int column = fields.Find(field);
    columns.push_back(column >= 0 && is_exact(column, field) ? column : -1);
  }
  return columns;
}

bool ParquetFile::has_julian_calendar() const { return CalendarOf(*footer_).has_value(); }

std::int64_t ParquetFile::ValuesUnder(int row_group, const std::vector<std::string>& path) const {
  return Guarded(location_, [&]() -> std::int64_t {
    std::vector<Field> fields;
    for (const std::string& name : path) fields.push_back({name});
    std::vector<const Field*> along;
    for (const Field& field : fields) along.push_back(&field);
    std::vector<int> leaves;
    if (const SchemaField* stored = Find(along, ColumnMapping::kNone)) AllLeaves(*stored, leaves);
    std::int64_t values = 0;
    for (const int leaf : leaves) {
      const auto chunk = footer_->RowGroup(row_group)->ColumnChunk(leaf);
      const auto statistics = chunk->statistics();
      const std::int64_t nulls = statistics && statistics->HasNullCount() ? statistics->null_count() : 0;
      values = std::max(values, chunk->num_values() - nulls);
    }
    return values;
  });
}

}  // namespace upriver
