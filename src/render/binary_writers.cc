#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "base/status.h"
#include "render/result_writer.h"

namespace upriver {
namespace {

class SinkStream : public arrow::io::OutputStream {
 public:
  explicit SinkStream(ByteSink& sink) : sink_(sink) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      sink_.Write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      return CurrentExceptionAsStatus();
    }
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  ByteSink& sink_;
  std::int64_t position_ = 0;
};

class ParquetWriter : public ResultWriter {
 public:
  ParquetWriter(ByteSink& sink, const arrow::Schema& schema)
      : schema_(Unwrap(schema.WithNames(DistinctNames(schema)))) {
    writer_ =
        Unwrap(parquet::arrow::FileWriter::Open(
                   *schema_, arrow::default_memory_pool(), std::make_shared<SinkStream>(sink),
                   parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build(),
                   parquet::ArrowWriterProperties::Builder().store_schema()->build()),
               kAction, ErrorCode::kUnsupported);
  }

  void Write(const arrow::RecordBatch& batch) override {
    // A row group is held in memory until it is complete.
    constexpr std::int64_t kRowGroupBytes = 128 << 20;
    if (held_bytes_ > kRowGroupBytes) {
      Check(writer_->NewBufferedRowGroup(), kAction, ErrorCode::kStorage);
      held_bytes_ = 0;
    }
    held_bytes_ += arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
    Check(writer_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, batch.num_rows(), batch.columns())),
          kAction, ErrorCode::kStorage);
  }

  void Finish() override { Check(writer_->Close(), kAction, ErrorCode::kStorage); }

 private:
  static constexpr std::string_view kAction = "write the result as Parquet";

  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t held_bytes_ = 0;
};

class ArrowWriter : public ResultWriter {
 public:
  ArrowWriter(ByteSink& sink, const arrow::Schema& schema, ArrowLayout layout) {
    const auto stream = std::make_shared<SinkStream>(sink);
    const auto copy = std::make_shared<arrow::Schema>(schema);
    writer_ = Unwrap(layout == ArrowLayout::kFile ? arrow::ipc::MakeFileWriter(stream, copy)
                                                  : arrow::ipc::MakeStreamWriter(stream, copy),
                     kAction);
  }

  void Write(const arrow::RecordBatch& batch) override { Check(writer_->WriteRecordBatch(batch), kAction); }
  void Finish() override { Check(writer_->Close(), kAction); }

 private:
  static constexpr std::string_view kAction = "write the result as Arrow";

  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeParquetWriter(ByteSink& sink, const arrow::Schema& schema) {
  return std::make_unique<ParquetWriter>(sink, schema);
}

std::unique_ptr<ResultWriter> MakeArrowWriter(ByteSink& sink, const arrow::Schema& schema,
                                              ArrowLayout layout) {
  return std::make_unique<ArrowWriter>(sink, schema, layout);
}

}  // namespace upriver
