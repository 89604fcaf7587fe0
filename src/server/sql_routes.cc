// Queries, on the screen and as downloads. `Call::session` is what keeps them to the lake's tables.

#include "compare/change_result.h"
#include "render/result_writer.h"
#include "server/routes.h"

namespace upriver::server {
namespace {

std::unique_ptr<ResultWriter> MakeDownloadWriter(const std::string& format, ByteSink& sink,
                                                 const arrow::Schema& schema, const Zone& zone) {
  // A downloaded CSV file is opened in a spreadsheet, where text must not become a formula.
  if (format == "csv") return MakeCsvWriter(sink, schema, zone, CsvDialect::kExcel);
  if (format == "jsonl") return MakeJsonWriter(sink, schema, zone, JsonLayout::kLines);
  return MakeParquetWriter(sink, schema);
}

}  // namespace

PageJson RunQuery(const Call& call) {
  constexpr std::int64_t kMostRowsOfGrid = 10'000;
  return GridJson(call.session().Sql(call.Text("sql")),
                  std::min(call.Count("limit").value_or(kMostRowsOfGrid), kMostRowsOfGrid),
                  call.context().zone(), call.Texts("key"));
}

PageJson PrepareDownload(const Call& call) {
  const Download download{.sql = call.Text("sql"), .format = call.Text("format")};
  if (download.format != "csv" && download.format != "jsonl" && download.format != "parquet") {
    throw Error(ErrorCode::kInvalidArgument, Format("there is no format '{}'", download.format),
                "choose csv, jsonl or parquet");
  }
  return call.lake().downloads.Put(std::make_shared<const Download>(download));
}

HttpResponse StartDownload(const Call& call, const std::string& id) {
  const std::shared_ptr<const Download> download = call.lake().downloads.Get(id);
  const Stream rows = Primed(call.session().Sql(download->sql));
  const auto write = [call, download, rows](ByteSink& sink) {
    try {
      const auto writer = MakeDownloadWriter(download->format, sink, *rows->schema(), call.context().zone());
      while (const Batch batch = Next(rows)) {
        call.context().ThrowIfCancelled();
        writer->Write(*batch);
      }
      writer->Finish();
    } catch (const Error& error) {
      // The browser can only say that the download failed, so the cause goes to the terminal.
      call.lake().context->Warn(Format("a download was cut short: {}", error.what()));
      throw;
    }
  };
  return {
      .content_type = "application/octet-stream",
      .headers = {{"Content-Disposition", Format("attachment; filename=\"result.{}\"", download->format)}},
      .stream = write};
}

}  // namespace upriver::server
