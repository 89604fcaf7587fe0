#include "cli/output.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/stream.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/interrupt.h"
#include "protocol/variant_text.h"

namespace upriver::cli {
namespace {

std::string FormatOfFile(const std::string& path) {
  if (path.empty() || path == "-") return "table";
  const std::map<std::string, std::string> formats = {
      {".txt", "table"},   {".csv", "csv"},      {".json", "json"},
      {".jsonl", "jsonl"}, {".ndjson", "jsonl"}, {".parquet", "parquet"},
      {".arrow", "arrow"}, {".arrows", "arrow"}, {".feather", "arrow"}};
  const auto found = formats.find(Lower(std::filesystem::path(path).extension().string()));
  if (found != formats.end()) return found->second;
  throw UsageError(Format("cannot tell the format from the name '{}'", path),
                   "end it in .csv, .json, .jsonl, .parquet, .arrow or .txt, or give --format");
}

bool IsBinary(std::string_view format) { return format == "parquet" || format == "arrow"; }

bool NeedsZone(const arrow::FieldVector& fields) {
  return std::ranges::any_of(fields, [](const auto& field) {
    return field->type()->id() == arrow::Type::TIMESTAMP || IsVariant(*field) ||
           NeedsZone(field->type()->fields());
  });
}

/// Like `Next`, but an interrupt ends a stream that is being followed.
Batch NextUntilInterrupted(const Stream& rows, bool follow) {
  try {
    ThrowIfInterrupted();
    return Next(rows);
  } catch (const Error& error) {
    if (!follow || error.code() != ErrorCode::kCancelled) throw;
    return nullptr;
  }
}

}  // namespace

Output::Output(const std::string& format, const std::string& path, ContextPtr context, Console& console,
               std::optional<Screen> screen)
    : format_(format.empty() ? FormatOfFile(path) : format),
      format_given_(!format.empty()),
      arrow_layout_(path.empty() || path == "-" || path.ends_with(".arrows") ? ArrowLayout::kStream
                                                                             : ArrowLayout::kFile),
      context_(std::move(context)),
      sink_(path, console),
      screen_(screen) {
  if (IsBinary(format_) && sink_.screen().is_terminal()) {
    throw UsageError(Format("{} is binary, and this is a terminal", format_), "give -o FILE, or use a pipe");
  }
}

bool Output::holds_one_result() const { return !sink_.is_standard_output() || IsBinary(format_); }

std::unique_ptr<ResultWriter> Output::MakeWriter(const arrow::Schema& schema, const PrintOptions& options) {
  if (format_ == "parquet") return MakeParquetWriter(sink_, schema);
  if (format_ == "arrow") return MakeArrowWriter(sink_, schema, arrow_layout_);
  // Finding the host's zone loads the zone database, which a quick command would notice.
  const Zone zone = NeedsZone(schema.fields()) ? context_->zone() : Zone();
  if (format_ == "json") return MakeJsonWriter(sink_, schema, zone, JsonLayout::kArray);
  if (format_ == "jsonl") return MakeJsonWriter(sink_, schema, zone, JsonLayout::kLines);
  if (format_ == "csv") return MakeCsvWriter(sink_, schema, zone, CsvDialect::kFaithful);
  if (format_ == "excel-csv") return MakeCsvWriter(sink_, schema, zone, CsvDialect::kExcel);
  const Canvas canvas{sink_, screen(), schema, zone, context_->now()};
  const bool uses_view = options.view && (shows_views() || (options.is_page && !format_given_));
  return uses_view ? options.view(canvas) : PlainView(canvas);
}

std::int64_t Output::Print(const Stream& rows, const PrintOptions& options) {
  const ArrowSchemaPtr schema = rows->schema();
  if (schema->num_fields() == 0 && (format_ == "table" || !holds_one_result())) {
    sink_.Publish();
    return 0;
  }
  sink_.set_discarding(false);
  if (std::exchange(printed_, true) && format_ == "table" && !screen().is_terminal()) sink_.Write("\n");
  const std::unique_ptr<ResultWriter> writer = MakeWriter(*schema, options);
  std::int64_t count = 0;
  try {
    if (options.follow) sink_.Publish();
    while (const Batch batch = NextUntilInterrupted(rows, options.follow)) {
      count += batch->num_rows();
      writer->Write(*batch);
      if (options.follow) writer->Flush();
      sink_.Flush();
      if (sink_.reader_left()) break;
    }
    writer->Finish();
    sink_.Publish();
  } catch (...) {
    sink_.set_discarding(true);
    throw;
  }
  return count;
}

void Output::PrintDocument(std::string_view text) {
  sink_.Write(text);
  sink_.Publish();
}

}  // namespace upriver::cli
