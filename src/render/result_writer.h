#pragma once

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "render/byte_sink.h"

namespace upriver {

/// Writes one result in one format, in bounded memory.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;

  virtual void Write(const arrow::RecordBatch& batch) = 0;
  /// Hands rows that are held back to the sink, since the next may be long in coming.
  virtual void Flush() {}
  virtual void Finish() {}
};

enum class CsvDialect { kFaithful, kExcel };
enum class JsonLayout { kArray, kLines };
enum class ArrowLayout { kFile, kStream };

std::unique_ptr<ResultWriter> MakeCsvWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone,
                                            CsvDialect dialect);
std::unique_ptr<ResultWriter> MakeJsonWriter(ByteSink& sink, const arrow::Schema& schema, const Zone& zone,
                                             JsonLayout layout);
std::unique_ptr<ResultWriter> MakeParquetWriter(ByteSink& sink, const arrow::Schema& schema);
std::unique_ptr<ResultWriter> MakeArrowWriter(ByteSink& sink, const arrow::Schema& schema,
                                              ArrowLayout layout);

/// The column names, with `_2`, `_3`... after a repeated one, for formats whose readers would lose a column.
std::vector<std::string> DistinctNames(const arrow::Schema& schema);

}  // namespace upriver
