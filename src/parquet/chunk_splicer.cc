#include "parquet/chunk_splicer.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "parquet/julian_calendar.h"
#include "parquet/parquet_file.h"
#include "parquet/snappy_pages.h"
#include "parquet/thrift_fields.h"

namespace upriver {
namespace {

namespace tf = thrift_field;

constexpr std::string_view kParquetMagic = "PAR1";

/// Checks that the pages fill the chunk and match their CRCs. False if one has no CRC.
bool CheckPageCrcs(std::string_view pages) {
  bool all_have_one = true;
  while (!pages.empty()) {
    const ThriftValue header = ThriftValue::Take(pages);
    const std::int64_t bytes = header.At(tf::page::kBytes).number;
    if (bytes < 0 || bytes > std::ssize(pages))
      throw Error(ErrorCode::kCorrupt, "a page reaches past the end of its column");
    const ThriftValue* crc = header.Find(tf::page::kCrc);
    all_have_one &= crc != nullptr;
    if (crc != nullptr && static_cast<std::uint32_t>(crc->number) !=
                              crc32_z(0, reinterpret_cast<const Bytef*>(pages.data()), bytes)) {
      throw Error(ErrorCode::kCorrupt, "a page does not match its checksum");
    }
    pages.remove_prefix(bytes);
  }
  return all_have_one;
}

/// Where there is no CRC, this is how damage shows.
void RequireDecompressible(std::string_view pages, const ThriftValue& column) {
  using Codec = parquet::Compression;
  // In the order in which the format numbers them.
  constexpr std::array kCodecs = {Codec::UNCOMPRESSED, Codec::SNAPPY,     Codec::GZIP, Codec::LZO,
                                  Codec::BROTLI,       Codec::LZ4_HADOOP, Codec::ZSTD, Codec::LZ4};
  const auto number = static_cast<std::size_t>(column.At(tf::column::kCodec).number);
  if (number >= kCodecs.size()) throw Error(ErrorCode::kCorrupt, "a column's compression is unknown");
  const bool is_snappy = kCodecs[number] == Codec::SNAPPY;
  try {
    auto reader = parquet::PageReader::Open(
        std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(pages)),
        column.At(tf::column::kValues).number, is_snappy ? Codec::UNCOMPRESSED : kCodecs[number]);
    if (is_snappy) reader = DecompressPages(std::move(reader));
    while (reader->NextPage()) {
    }
  } catch (const parquet::ParquetException& error) {
    throw Error(ErrorCode::kCorrupt, error.what());
  }
}

/// `chunk` is the one that the index describes.
std::string MovedOffsetIndex(std::string_view stored, const ThriftValue& chunk, std::int64_t distance) {
  if (stored.empty()) return {};
  const std::int64_t start = FileLayout::StartOf(chunk);
  const std::int64_t end = start + chunk.At(tf::chunk::kMetadata).At(tf::column::kBytes).number;
  ThriftValue index = ThriftValue::Take(stored);
  for (ThriftValue& page : index.At(tf::offset_index::kPages).items) {
    std::int64_t& offset = page.At(tf::offset_index::kPageOffset).number;
    if (offset < start || offset >= end) return {};
    offset += distance;
  }
  return index.Serialize();
}

/// Other entries describe the old file, as its writer's schema does.
std::vector<ThriftValue> EntriesAfter(const FileLayout& origin) {
  std::vector<ThriftValue> entries = origin.CalendarEntries();
  const auto key = [](const ThriftValue& entry) { return entry.At(tf::key_value::kKey).bytes; };
  if (std::ranges::count(entries, kSparkVersionKey, key) == 0) {
    entries.emplace_back(ThriftValue::Struct())
        .Set(tf::key_value::kKey, ThriftValue::Text(kSparkVersionKey))
        .Set(tf::key_value::kValue, ThriftValue::Text(kGregorianSparkVersion));
  }
  return entries;
}

/// Runs code that reads the file, and names it in any damage.
template <typename Body>
void NamingDamage(const FileLayout& file, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    throw DamagedParquetFile(file.location(), error.what());
  }
}

}  // namespace

ChunkSplicer::ChunkSplicer(const FileLayout& origin, const std::vector<Part>& columns,
                           ParquetOutput::Sink sink)
    : sink_(std::move(sink)), footer_(ThriftValue::Struct()) {
  for (const ThriftValue& field : origin.footer().items) {
    if (field.id != tf::file::kRowGroups && field.id != tf::file::kColumnOrders) footer_.Set(field.id, field);
  }
  footer_.Set(tf::file::kKeyValues, ThriftValue::ListOfStructs(EntriesAfter(origin)));

  std::vector<ThriftValue>& schema = footer_.At(tf::file::kSchema).items;
  schema.resize(1);
  schema[0].Set(tf::schema::kChildren, ThriftValue::Int32(std::ssize(columns)));
  std::vector<ThriftValue> orders;
  bool has_orders = true;
  for (const Part& part : columns) {
    std::ranges::copy(part.file->SchemaOf(part.column), std::back_inserter(schema));
    const ThriftValue* list = part.file->footer().Find(tf::file::kColumnOrders);
    has_orders &= list != nullptr;
    if (has_orders) std::ranges::copy(part.file->OfLeaves(*list, part.column), std::back_inserter(orders));
  }
  if (has_orders) footer_.Set(tf::file::kColumnOrders, ThriftValue::ListOfStructs(std::move(orders)));
  Append(kParquetMagic);
}

void ChunkSplicer::Append(std::string_view bytes) {
  sink_(bytes);
  size_bytes_ += std::ssize(bytes);
}

ThriftValue ChunkSplicer::CopyPages(const Part& part, const ThriftValue& chunk) {
  FileLayout& file = *part.file;
  const std::int64_t start = FileLayout::StartOf(chunk);
  const std::int64_t distance = size_bytes_ - start;
  ThriftValue column = chunk.At(tf::chunk::kMetadata);
  if (column.NumberOr(tf::column::kDictionaryPage, 0) == start) {
    column.At(tf::column::kDictionaryPage).number += distance;
  } else {
    column.Erase(tf::column::kDictionaryPage);
  }
  column.At(tf::column::kDataPage).number += distance;
  for (const int field : {tf::column::kIndexPage, tf::column::kBloomFilter, tf::column::kBloomFilterBytes})
    column.Erase(field);

  indexes_.push_back(
      {std::string(file.ColumnIndex(chunk)), MovedOffsetIndex(file.OffsetIndex(chunk), chunk, distance)});
  const std::string_view pages = file.Pages(chunk);
  if (!part.is_known_sound && !CheckPageCrcs(pages)) RequireDecompressible(pages, column);
  Append(pages);
  ThriftValue copy = ThriftValue::Struct();
  copy.Set(tf::chunk::kMetadataOffset, ThriftValue::Int64(0)).Set(tf::chunk::kMetadata, std::move(column));
  return copy;
}

void ChunkSplicer::CopyBloomFilter(FileLayout& file, const ThriftValue& chunk, ThriftValue& copy) {
  const std::string_view filter = file.BloomFilter(chunk);
  if (filter.empty()) return;
  copy.At(tf::chunk::kMetadata)
      .Set(tf::column::kBloomFilter, ThriftValue::Int64(size_bytes_))
      .Set(tf::column::kBloomFilterBytes, ThriftValue::Int32(std::ssize(filter)));
  Append(filter);
}

void ChunkSplicer::AddRowGroup(const std::vector<Part>& parts) {
  const auto for_each_chunk = [&](const auto& body) {
    for (const Part& part : parts) {
      for (const ThriftValue& chunk : part.file->Chunks(part.group, part.column))
        NamingDamage(*part.file, [&] { body(part, chunk); });
    }
  };
  const std::int64_t start = size_bytes_;
  std::int64_t uncompressed = 0;
  std::vector<ThriftValue> copies;
  for_each_chunk([&](const Part& part, const ThriftValue& chunk) {
    copies.push_back(CopyPages(part, chunk));
    uncompressed += chunk.At(tf::chunk::kMetadata).At(tf::column::kUncompressedBytes).number;
  });
  const std::int64_t bytes = size_bytes_ - start;
  auto copy = copies.begin();
  for_each_chunk(
      [&](const Part& part, const ThriftValue& chunk) { CopyBloomFilter(*part.file, chunk, *copy++); });

  const std::int64_t rows = parts.at(0).file->RowsIn(parts[0].group);
  rows_ += rows;
  groups_.emplace_back(ThriftValue::Struct())
      .Set(tf::group::kChunks, ThriftValue::ListOfStructs(std::move(copies)))
      .Set(tf::group::kUncompressedBytes, ThriftValue::Int64(uncompressed))
      .Set(tf::group::kRows, ThriftValue::Int64(rows))
      .Set(tf::group::kOffset, ThriftValue::Int64(start))
      .Set(tf::group::kBytes, ThriftValue::Int64(bytes));
}

void ChunkSplicer::WritePageIndexes(std::string PageIndexes::* kind, int offset_field, int bytes_field) {
  std::string written;
  auto indexes = indexes_.begin();
  for (ThriftValue& group : groups_) {
    for (ThriftValue& chunk : group.At(tf::group::kChunks).items) {
      const std::string& index = *indexes++.*kind;
      if (index.empty()) continue;
      chunk.Set(offset_field, ThriftValue::Int64(size_bytes_ + std::ssize(written)))
          .Set(bytes_field, ThriftValue::Int32(std::ssize(index)));
      written += index;
    }
  }
  Append(written);
}

void ChunkSplicer::Finish() {
  // A reader that skips the pages of one column needs the offsets of all the others' pages.
  if (std::ranges::none_of(indexes_, [](const PageIndexes& chunk) { return chunk.offsets.empty(); })) {
    WritePageIndexes(&PageIndexes::columns, tf::chunk::kColumnIndex, tf::chunk::kColumnIndexBytes);
    WritePageIndexes(&PageIndexes::offsets, tf::chunk::kOffsetIndex, tf::chunk::kOffsetIndexBytes);
  }
  std::string end = footer_.Set(tf::file::kRows, ThriftValue::Int64(rows_))
                        .Set(tf::file::kRowGroups, ThriftValue::ListOfStructs(std::move(groups_)))
                        .Serialize();
  const auto footer_bytes = static_cast<std::uint32_t>(end.size());
  end.append(reinterpret_cast<const char*>(&footer_bytes), sizeof footer_bytes).append(kParquetMagic);
  Append(end);
}

}  // namespace upriver
