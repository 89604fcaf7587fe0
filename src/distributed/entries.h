#pragma once

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "compare/row_codec.h"

// The entries of a `Cluster`, as batches of three columns. `bucket`, a long, says where an entry goes.
// `part`, an integer, says what it is. `entry` is a binary.

namespace upriver {

/// For the driver. Later stages pass over these.
inline constexpr int kReportPart = -1;
/// From the driver: one task each.
inline constexpr int kTaskPart = 0;

/// The same in every process.
std::int64_t BucketOf(std::string_view bytes);

class EntryWriter {
 public:
  void Add(std::int64_t bucket, int part, std::string_view entry);
  void Report(std::string_view report) { Add(0, kReportPart, report); }
  bool is_full() const;
  /// What was added since the last call. Null if that is nothing.
  Batch Take();

 private:
  arrow::Int64Builder buckets_;
  arrow::Int32Builder parts_;
  arrow::BinaryBuilder entries_;
};

/// Adds some entries each time, and gives false once it has added the last.
using EntrySource = std::function<bool(EntryWriter&)>;
EntrySource OnlyReport(std::string report);
Stream StreamOfEntries(EntrySource source);

/// Reads entries that are in order of part.
class EntryReader {
 public:
  explicit EntryReader(Stream entries) : stream_(std::move(entries)) {}

  /// That of the next entry, or nothing at the end.
  std::optional<int> NextPart();
  /// Passes over earlier parts, and gives nothing at a later one. The entry is valid until the next call.
  std::optional<std::string_view> Next(int part);
  /// A part whose entries are rows, decoded. This reader must outlive the stream.
  Stream Rows(int part, const RowCodec& codec);

 private:
  Stream stream_;
  std::shared_ptr<arrow::Int32Array> parts_;
  std::shared_ptr<arrow::BinaryArray> entries_;
  std::int64_t next_ = 0;
  int part_ = kReportPart;
};

}  // namespace upriver
