#include "parquet/row_group.h"

#include <arrow/array/array_base.h>
#include <arrow/io/caching.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "base/status.h"
#include "parquet/flat_column.h"
#include "parquet/snappy_pages.h"

namespace upriver {
namespace {

/// Whether the column is strings that all come from one small dictionary.
bool HasSmallDictionary(const parquet::ColumnChunkMetaData& chunk) {
  constexpr std::int64_t kMostBytes = 16 << 10;
  const auto is_plain = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
           pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
  };
  // Compression can hide a dictionary of any size behind few bytes.
  return chunk.type() == parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         chunk.data_page_offset() - chunk.dictionary_page_offset() <= kMostBytes &&
         chunk.total_uncompressed_size() <= 4 * chunk.num_values() + 8 * kMostBytes &&
         !chunk.encoding_stats().empty() && std::ranges::none_of(chunk.encoding_stats(), is_plain);
}

parquet::ReaderProperties CheckingPages() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return properties;
}

std::unique_ptr<parquet::PageReader> OpenPages(const RowGroupRead& read, parquet::ParquetFileReader& file,
                                               int leaf) {
  const auto chunk = read.footer->RowGroup(read.row_group)->ColumnChunk(leaf);
  // Only Parquet's reader can reach the ranges that it fetched ahead. Old Arrow wrote pages that need its
  // care.
  if (read.is_remote || chunk->compression() != parquet::Compression::SNAPPY || chunk->crypto_metadata() ||
      read.footer->writer_version().VersionLt(
          parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())) {
    return file.RowGroup(read.row_group)->GetColumnPageReader(leaf);
  }
  const auto ranges = Unwrap(file.GetReadRanges({read.row_group}, {leaf}));
  const arrow::io::ReadRange range = ranges.empty() ? arrow::io::ReadRange{0, 0} : ranges[0];
  auto stored =
      parquet::PageReader::Open(CheckingPages().GetStream(read.file, range.offset, range.length),
                                chunk->num_values(), parquet::Compression::UNCOMPRESSED, CheckingPages());
  return DecompressPages(std::move(stored));
}

/// Joins readers of some columns each, whose batches need not end at the same rows.
class ColumnJoin {
 public:
  explicit ColumnJoin(std::int64_t rows) : left_(rows) {}

  void Add(const arrow::FieldVector& fields, std::function<Batch()> next) {
    fields_.insert(fields_.end(), fields.begin(), fields.end());
    readers_.push_back({std::move(next)});
  }

  Batch Take(std::int64_t most_rows) {
    if (!schema_) schema_ = arrow::schema(fields_);
    std::int64_t rows = std::min(left_, most_rows);
    for (Reader& reader : readers_) {
      if (!reader.rest) reader.rest = reader.next();
      if ((reader.rest != nullptr) != (left_ > 0))
        throw parquet::ParquetException("a row group has ", left_ > 0 ? "fewer" : "more",
                                        " rows than its footer says");
      if (reader.rest) rows = std::min(rows, reader.rest->num_rows());
    }
    if (left_ <= 0) return nullptr;
    left_ -= rows;
    arrow::ArrayVector columns;
    for (Reader& reader : readers_) {
      const bool is_all = reader.rest->num_rows() == rows;
      const Batch taken = is_all ? reader.rest : reader.rest->Slice(0, rows);
      columns.insert(columns.end(), taken->columns().begin(), taken->columns().end());
      reader.rest = is_all ? nullptr : reader.rest->Slice(rows);
    }
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

 private:
  struct Reader {
    std::function<Batch()> next;
    Batch rest;
  };

  std::int64_t left_;
  arrow::FieldVector fields_;
  ArrowSchemaPtr schema_;
  std::vector<Reader> readers_;
};

}  // namespace

std::function<Batch()> ReadRowGroup(const RowGroupRead& read, parquet::ArrowReaderProperties properties) {
  properties.set_batch_size(read.batch_rows);
  properties.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.Open(read.file, CheckingPages(), read.footer));
  std::shared_ptr<parquet::arrow::FileReader> file = Unwrap(builder.properties(properties)->Build());
  if (read.is_remote) {
    file->parquet_reader()->PreBuffer({read.row_group}, read.leaves, arrow::io::default_io_context(),
                                      arrow::io::CacheOptions::Defaults());
  }
  const auto group = read.footer->RowGroup(read.row_group);
  const parquet::RowGroupMetaData& footer = *group;
  const std::int64_t rows = std::clamp<std::int64_t>(footer.num_rows(), 1, read.batch_rows);
  ColumnJoin join(footer.num_rows());
  std::vector<int> others;
  for (const int leaf : read.leaves) {
    std::shared_ptr<arrow::Field> field = file->manifest().column_index_to_field.at(leaf)->field;
    const bool is_top = footer.schema()->GetColumnRoot(leaf)->is_primitive();
    auto type = is_top ? FlatType(*footer.schema()->Column(leaf), field->type()) : nullptr;
    if (!type) {
      others.push_back(leaf);
      continue;
    }
    if (read.keep_dictionaries && HasSmallDictionary(*footer.ColumnChunk(leaf)))
      type = arrow::dictionary(arrow::int32(), type);
    field = field->WithType(type);
    join.Add({field}, [next = ReadFlatColumn(*footer.schema()->Column(leaf),
                                             OpenPages(read, *file->parquet_reader(), leaf), type, rows),
                       schema = arrow::schema({field})] {
      const ArrayPtr array = next();
      return array ? arrow::RecordBatch::Make(schema, array->length(), {array}) : nullptr;
    });
  }
  if (!others.empty()) {
    const Stream stored = Unwrap(file->GetRecordBatchReader({read.row_group}, others));
    join.Add(stored->schema()->fields(), [stored] { return Next(stored); });
  }
  // Unlike a lambda's captures, these have an order: the columns are freed before the file that they borrow.
  struct OpenGroup {
    std::shared_ptr<parquet::arrow::FileReader> file;
    ColumnJoin columns;
  };
  return [open = OpenGroup{std::move(file), std::move(join)}, rows]() mutable {
    return open.columns.Take(rows);
  };
}

}  // namespace upriver
