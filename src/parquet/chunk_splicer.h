#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "parquet/file_layout.h"
#include "parquet/parquet_output.h"

namespace upriver {

/// Makes a Parquet file of column chunks from other files, byte for byte, with their statistics, page indexes
/// and bloom filters. It checks each page by its CRC, or else by decompressing it.
class ChunkSplicer {
 public:
  /// A column of a file, and for `AddRowGroup` one row group of that.
  struct Part {
    FileLayout* file = nullptr;
    int column = 0;
    int group = 0;
    bool is_known_sound = false;  ///< The caller has just decoded or encoded it, so it is not checked again.
  };

  /// `columns` give the schema. The footer takes the writer's name and the calendar from `origin`, as readers
  /// need both to understand its chunks.
  ChunkSplicer(const FileLayout& origin, const std::vector<Part>& columns, ParquetOutput::Sink sink);

  /// Takes a part for each column, of that column's schema. All have the same number of rows.
  void AddRowGroup(const std::vector<Part>& parts);
  void Finish();
  std::int64_t size_bytes() const { return size_bytes_; }

 private:
  struct PageIndexes {
    std::string columns;
    std::string offsets;
  };

  ThriftValue CopyPages(const Part& part, const ThriftValue& chunk);
  void CopyBloomFilter(FileLayout& file, const ThriftValue& chunk, ThriftValue& copy);
  void WritePageIndexes(std::string PageIndexes::* kind, int offset_field, int bytes_field);
  void Append(std::string_view bytes);

  ParquetOutput::Sink sink_;
  std::int64_t size_bytes_ = 0;
  std::int64_t rows_ = 0;
  ThriftValue footer_;
  std::vector<ThriftValue> groups_;
  std::vector<PageIndexes> indexes_;  ///< Of every chunk so far.
};

}  // namespace upriver
