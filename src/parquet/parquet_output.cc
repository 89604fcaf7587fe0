#include "parquet/parquet_output.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/status.h"
#include "base/text.h"
#include "parquet/geospatial.h"
#include "parquet/julian_calendar.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"
#include "protocol/iceberg_compat.h"
#include "protocol/table_definition.h"

namespace upriver {
namespace {

[[noreturn]] void ThrowUnstorable(const std::string& column) {
  throw Error(ErrorCode::kInvalidArgument,
              Format("cannot store '{}', which holds only values of no type", column),
              "cast its NULLs to a type, as in CAST(NULL AS STRING)");
}

arrow::FieldVector StoredFields(const Type& type, ColumnMapping mapping, const std::string& column);

std::shared_ptr<arrow::Field> NumberedField(const std::string& name, std::shared_ptr<arrow::DataType> type,
                                            bool nullable, std::optional<std::int64_t> id) {
  return arrow::field(name, std::move(type), nullable,
                      id ? arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(*id)}) : nullptr);
}

/// `path` leads to `type` from the physical name of `column`, the nearest field of a struct.
std::shared_ptr<arrow::DataType> StoredType(const Type& type, ColumnMapping mapping, const Field& column,
                                            const std::string& path) {
  const auto part = [&](int index, const std::string& name) {
    const std::string inner = path + "." + name;
    const auto ids = NestedIds(column);
    const bool has_id = mapping != ColumnMapping::kNone && ids.contains(inner);
    return NumberedField(name, StoredType(type.fields[index].type, mapping, column, inner), name != "key",
                         has_id ? std::optional(ids.at(inner)) : std::nullopt);
  };
  if (IsNanosecondTime(type))
    return arrow::timestamp(arrow::TimeUnit::NANO, CarriedBy(type) == Carried::kNanoseconds ? "UTC" : "");
  switch (type.kind) {
    case Type::kVoid:
      ThrowUnstorable(column.name);
    case Type::kVariant:
      return arrow::struct_(
          {arrow::field("metadata", arrow::binary(), false), arrow::field("value", arrow::binary(), false)});
    case Type::kStruct:
      return arrow::struct_(StoredFields(type, mapping, column.name));
    case Type::kArray:
      return arrow::list(part(0, "element"));
    case Type::kMap:
      return std::make_shared<arrow::MapType>(part(0, "key"), part(1, "value"));
    default:
      return ToArrow(type);
  }
}

arrow::FieldVector StoredFields(const Type& type, ColumnMapping mapping, const std::string& column) {
  arrow::FieldVector fields;
  for (const Field& field : type.fields) {
    if (field.type.kind == Type::kVoid) continue;
    const std::string name = PhysicalName(field, mapping);
    const auto id = mapping != ColumnMapping::kNone ? field.Number(kColumnIdKey) : std::nullopt;
    fields.push_back(NumberedField(name, StoredType(field.type, mapping, field, name), true, id));
  }
  if (fields.empty()) ThrowUnstorable(type.fields.empty() ? column : type.fields[0].name);
  return fields;
}

void CollectLeafTypes(const Type& type, std::vector<const Type*>& leaves) {
  if (type.kind == Type::kVariant) return CollectLeafTypes(VariantLayout(), leaves);
  if (!type.is_nested() && type.kind != Type::kVoid) leaves.push_back(&type);
  for (const Field& field : type.fields) CollectLeafTypes(field.type, leaves);
}

/// Marks the geometries and geographies, which to Arrow are mere bytes. It takes the types of the node's
/// leaves from the front of `leaves`.
parquet::schema::NodePtr Annotated(const parquet::schema::NodePtr& node, std::span<const Type*>& leaves) {
  namespace schema = parquet::schema;
  if (node->is_primitive()) {
    const Type& type = *leaves.front();
    leaves = leaves.subspan(1);
    if (!IsGeospatial(type)) return node;
    return schema::PrimitiveNode::Make(node->name(), node->repetition(), GeospatialAnnotation(type),
                                       parquet::Type::BYTE_ARRAY, -1, node->field_id());
  }
  const auto& group = static_cast<const schema::GroupNode&>(*node);
  schema::NodeVector fields;
  for (int i = 0; i < group.field_count(); ++i) fields.push_back(Annotated(group.field(i), leaves));
  const auto annotation = node->logical_type()->is_none() ? nullptr : node->logical_type();
  return schema::GroupNode::Make(node->name(), node->repetition(), fields, annotation, node->field_id());
}

std::shared_ptr<parquet::schema::GroupNode> FileSchema(const Type& columns, const arrow::Schema& stored,
                                                       const parquet::WriterProperties& properties) {
  std::shared_ptr<parquet::SchemaDescriptor> plain;
  Check(parquet::arrow::ToParquetSchema(&stored, properties, &plain));
  parquet::schema::NodePtr root = plain->schema_root();
  if (AnyType(columns, IsGeospatial)) {
    std::vector<const Type*> leaves;
    CollectLeafTypes(columns, leaves);
    std::span<const Type*> unvisited = leaves;
    root = Annotated(root, unvisited);
  }
  return std::static_pointer_cast<parquet::schema::GroupNode>(root);
}

using Data = std::shared_ptr<arrow::ArrayData>;

/// The same buffers under the stored type.
Data Relabel(const Data& data, const Type& type, const std::shared_ptr<arrow::DataType>& stored) {
  if (type.kind < Type::kVariant && !IsNanosecondTime(type)) return data;
  Data out = data->Copy();
  out->type = stored;
  if (type.kind == Type::kVariant) {
    // Its parts are required, and NULL only where the variant is.
    for (Data& part : out->child_data) {
      part = part->Copy();
      part->buffers[0] = nullptr;
      part->null_count = 0;
    }
  } else if (type.kind == Type::kMap) {
    out->child_data = {Relabel(data->child_data[0], Type::Struct(type.fields), stored->field(0)->type())};
  } else {
    out->child_data.clear();
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      if (type.fields[i].type.kind == Type::kVoid) continue;
      const auto& field = stored->field(static_cast<int>(out->child_data.size()));
      out->child_data.push_back(Relabel(data->child_data[i], type.fields[i].type, field->type()));
    }
  }
  return out;
}

/// Parquet leaves NaN out of a column's bounds, and Spark, for which NaN is the greatest value, would skip
/// the rows that hold one. The bounds in the log stay, as they are left out only where there is a NaN.
void OmitFloatBounds(parquet::WriterProperties::Builder& builder, const arrow::FieldVector& fields,
                     const std::string& prefix = {}) {
  for (const auto& field : fields) {
    const arrow::Type::type kind = field->type()->id();
    if (kind == arrow::Type::FLOAT || kind == arrow::Type::DOUBLE)
      builder.disable_statistics(prefix + field->name());
    if (kind == arrow::Type::STRUCT)
      OmitFloatBounds(builder, field->type()->fields(), prefix + field->name() + ".");
  }
}

std::shared_ptr<parquet::WriterProperties> FileProperties(const arrow::Schema& stored,
                                                          const ParquetCodec& codec,
                                                          std::int64_t most_group_rows) {
  // A column that outgrows this has too many values to gain from a dictionary, and gives it up early.
  constexpr std::int64_t kDictionaryBytes = 128 << 10;
  constexpr std::int64_t kValuesAtOnce = 4096;
  parquet::WriterProperties::Builder builder;
  OmitFloatBounds(builder, stored.fields());
  return builder.compression(codec.type)
      ->dictionary_pagesize_limit(kDictionaryBytes)
      ->max_row_group_length(most_group_rows)
      ->write_batch_size(kValuesAtOnce)
      ->enable_store_decimal_as_integer()
      ->enable_page_checksum()
      ->build();
}

}  // namespace

const ParquetCodec& CodecOf(const Properties& properties) {
  // Arrow's LZ4 is Parquet's LZ4_RAW. The deprecated "lz4" is left out, because Spark cannot read a large
  // page that Arrow wrote in it.
  static constexpr auto kCodecs = std::to_array<ParquetCodec>({
      {"snappy", ".snappy", arrow::Compression::SNAPPY},
      {"zstd", ".zstd", arrow::Compression::ZSTD},
      {"gzip", ".gz", arrow::Compression::GZIP},
      {"lz4_raw", ".lz4raw", arrow::Compression::LZ4},
      {"none", "", arrow::Compression::UNCOMPRESSED},
      {"uncompressed", "", arrow::Compression::UNCOMPRESSED},
  });
  const std::string name = Lower(PropertyOr(properties, kCompressionCodec, ""));
  const auto* codec = std::ranges::find(kCodecs, name, &ParquetCodec::name);
  return codec != kCodecs.end() ? *codec : kCodecs.front();
}

class ParquetOutput::Output : public arrow::io::OutputStream {
 public:
  explicit Output(Sink sink) : sink_(std::move(sink)) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (sink_) sink_({static_cast<const char*>(data), static_cast<std::size_t>(size)});
      position_ += size;
    } catch (...) {
      // Parquet would reduce the error to text, so it waits here.
      failure_ = std::current_exception();
      sink_ = nullptr;
    }
    return arrow::Status::OK();
  }
  arrow::Status Close() override {
    sink_ = nullptr;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  bool closed() const override { return false; }

  void Settle(const arrow::Status& status) const {
    if (failure_) std::rethrow_exception(failure_);
    Check(status, "write a Parquet file");
  }

 private:
  Sink sink_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

ParquetOutput::ParquetOutput(Type schema, ColumnMapping mapping, Sink sink, bool parallel,
                             const ParquetCodec& codec, std::int64_t most_group_rows)
    : schema_(std::move(schema)),
      stored_(arrow::schema(StoredFields(schema_, mapping, "the table"))),
      output_(std::make_shared<Output>(std::move(sink))) {
  const auto properties = FileProperties(*stored_, codec, most_group_rows);
  Check(parquet::arrow::FileWriter::Make(
      arrow::default_memory_pool(),
      parquet::ParquetFileWriter::Open(output_, FileSchema(schema_, *stored_, *properties), properties),
      stored_, parquet::ArrowWriterProperties::Builder().set_use_threads(parallel)->build(), &writer_));
  Check(
      writer_->AddKeyValueMetadata(arrow::key_value_metadata({kSparkVersionKey}, {kGregorianSparkVersion})));
}

// Parquet's destructor writes a footer, which an abandoned file must not get.
ParquetOutput::~ParquetOutput() { std::ignore = output_->Close(); }

void ParquetOutput::Write(const Batch& batch) {
  if (!std::exchange(in_row_group_, true)) output_->Settle(writer_->NewBufferedRowGroup());
  arrow::ArrayVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    const Type& type = schema_.fields[i].type;
    if (type.kind == Type::kVoid) continue;
    const auto& field = stored_->field(static_cast<int>(columns.size()));
    columns.push_back(arrow::MakeArray(Relabel(batch->column_data(i), type, field->type())));
  }
  output_->Settle(writer_->WriteRecordBatch(*arrow::RecordBatch::Make(stored_, batch->num_rows(), columns)));
}

void ParquetOutput::Finish() { output_->Settle(writer_->Close()); }

std::int64_t ParquetOutput::size_bytes() const { return *output_->Tell(); }

}  // namespace upriver
