#pragma once

// The numbers that parquet.thrift gives the fields we touch, by struct.

namespace upriver::thrift_field {

namespace file {
constexpr int kSchema = 2;
constexpr int kRows = 3;
constexpr int kRowGroups = 4;
constexpr int kKeyValues = 5;
constexpr int kColumnOrders = 7;
}  // namespace file

namespace key_value {
constexpr int kKey = 1;
constexpr int kValue = 2;
}  // namespace key_value

namespace schema {
constexpr int kType = 1;
constexpr int kChildren = 5;
}  // namespace schema

namespace group {
constexpr int kChunks = 1;
constexpr int kUncompressedBytes = 2;
constexpr int kRows = 3;
constexpr int kOffset = 5;
constexpr int kBytes = 6;
}  // namespace group

namespace chunk {
constexpr int kOtherFile = 1;
constexpr int kMetadataOffset = 2;
constexpr int kMetadata = 3;
constexpr int kOffsetIndex = 4;
constexpr int kOffsetIndexBytes = 5;
constexpr int kColumnIndex = 6;
constexpr int kColumnIndexBytes = 7;
}  // namespace chunk

namespace column {
constexpr int kCodec = 4;
constexpr int kValues = 5;
constexpr int kUncompressedBytes = 6;
constexpr int kBytes = 7;
constexpr int kDataPage = 9;
constexpr int kIndexPage = 10;
constexpr int kDictionaryPage = 11;
constexpr int kStatistics = 12;
constexpr int kBloomFilter = 14;
constexpr int kBloomFilterBytes = 15;
constexpr int kGeospatialStatistics = 17;
}  // namespace column

namespace page {
constexpr int kBytes = 3;
constexpr int kCrc = 4;
}  // namespace page

namespace offset_index {
constexpr int kPages = 1;
constexpr int kPageOffset = 1;  ///< In each of those.
}  // namespace offset_index

namespace bloom_filter {
constexpr int kBitsetBytes = 1;
}  // namespace bloom_filter

}  // namespace upriver::thrift_field
