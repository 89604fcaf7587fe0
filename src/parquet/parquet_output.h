#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/stream.h"
#include "protocol/properties.h"
#include "protocol/schema.h"

namespace parquet::arrow {
class FileWriter;
}

namespace upriver {

struct ParquetCodec {
  std::string_view name;
  std::string_view suffix;  ///< What Spark puts before ".parquet".
  arrow::Compression::type type;
};
/// The codec that a table asks for. As in Spark it is Snappy by default, and also in place of an unknown one.
const ParquetCodec& CodecOf(const Properties& properties);

/// Encodes one Parquet file as Spark lays it out: physical names, field ids, and no `void` columns.
class ParquetOutput {
 public:
  using Sink = std::function<void(std::string_view bytes)>;

  static constexpr std::int64_t kUsualGroupRows = 1 << 20;

  /// `parallel` encodes columns on several threads. A row group ends by itself at `most_group_rows`.
  ParquetOutput(Type schema, ColumnMapping mapping, Sink sink, bool parallel,
                const ParquetCodec& codec = CodecOf({}), std::int64_t most_group_rows = kUsualGroupRows);
  ~ParquetOutput();

  /// Takes columns in the forms of `ToArrow`.
  void Write(const Batch& batch);
  /// The rows that follow start a new row group.
  void EndRowGroup() { in_row_group_ = false; }
  void Finish();
  /// Passed to the sink so far.
  std::int64_t size_bytes() const;

 private:
  class Output;

  Type schema_;
  ArrowSchemaPtr stored_;
  std::shared_ptr<Output> output_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  bool in_row_group_ = false;
};

}  // namespace upriver
