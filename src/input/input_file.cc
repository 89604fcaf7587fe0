#include "input/input_file.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>

#include <algorithm>
#include <filesystem>

#include "base/name_index.h"
#include "base/status.h"
#include "base/text.h"
#include "input/csv.h"
#include "input/folders.h"
#include "input/json.h"
#include "parquet/parquet_file.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using input::Bytes;
using input::Refuse;

struct InputFile {
  std::string name;
  std::function<Stream()> open;
};

/// The format that a binary file's first bytes name. Empty for any other file.
std::string BinaryFormat(const Bytes& bytes) {
  const std::string_view start = bytes.view();
  if (start.starts_with("PAR1\x15") || start.starts_with("PAR1PAR1")) return "parquet";
  if (start.starts_with("ARROW1") || start.starts_with("\xff\xff\xff\xff")) return "arrow";
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xd0\xcf\x11\xe0")) {
    Refuse(bytes.name, "this is a workbook or a zip archive", "save the sheet as CSV, or unpack it");
  }
  return {};
}

std::string FormatOfName(const std::string& name) {
  fs::path path = Lower(name);
  if (path.extension() == ".gz" || path.extension() == ".zst") path = path.stem();
  const std::string extension = path.extension();
  if (extension == ".ndjson") return "jsonl";
  for (const char* format : {"csv", "tsv", "json", "jsonl", "parquet", "arrow"}) {
    if (extension == Format(".{}", format)) return format;
  }
  return {};
}

bool LooksLikeJson(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('[')) text = Trim(text.substr(1));
  return text.starts_with('{') || text == "]";
}

Stream ReadParquet(const ContextPtr& context, const Bytes& bytes) {
  const auto file = std::make_shared<ParquetFile>(*MakeStore(context), bytes.location, bytes.buffer->size());
  const Type schema = file->Schema();
  return Concatenate(ToArrowSchema(schema), [=, owner = bytes.buffer, group = 0]() mutable -> Stream {
    return group < file->row_groups() ? file->Read(group++, schema, ColumnMapping::kNone) : nullptr;
  });
}

Stream ReadArrow(const Bytes& bytes) {
  const auto valid = [action = "read " + bytes.name + " as Arrow"](auto result) {
    auto value = Unwrap(std::move(result), action, ErrorCode::kInvalidArgument);
    if constexpr (std::is_same_v<decltype(value), Batch>) {
      if (value) Check(value->ValidateFull(), action, ErrorCode::kInvalidArgument);
    }
    return value;
  };
  const auto source = std::make_shared<arrow::io::BufferReader>(bytes.buffer);
  if (!bytes.view().starts_with("ARROW1")) {
    // The marker is optional in the format, but without it a writer that died looks like one that finished.
    if (!bytes.view().ends_with(std::string_view("\xff\xff\xff\xff\0\0\0\0", 8))) {
      Refuse(bytes.name, "this is not a whole Arrow stream", "check that its writer finished");
    }
    const auto reader = valid(arrow::ipc::RecordBatchStreamReader::Open(source));
    return ConformStream(MakeStream(reader->schema(), [=] { return valid(reader->Next()); }));
  }
  const auto reader = valid(arrow::ipc::RecordBatchFileReader::Open(source));
  return ConformStream(MakeStream(reader->schema(), [=, next = 0]() mutable -> Batch {
    return next < reader->num_record_batches() ? valid(reader->ReadRecordBatch(next++)) : nullptr;
  }));
}

std::shared_ptr<input::TextColumn> MakeTextColumns(const ContextPtr& context, const InputOptions& options,
                                                   const Type* wanted) {
  input::TextRules rules{context, input::DateFormatOf(options.date_format), 0};
  if (!options.decimal.empty() && options.decimal != "." && options.decimal != ",") {
    throw Error(ErrorCode::kInvalidArgument, Format("--decimal cannot be '{}'", options.decimal),
                "give . or ,");
  }
  rules.allowed = input::kBoolean | input::kYearFirst;
  if (options.decimal != ",") rules.allowed |= input::kPoint;
  if (options.decimal != ".") rules.allowed |= input::kComma;
  rules.allowed |= options.date_format.empty() ? input::kDayFirst | input::kMonthFirst : input::kGivenDate;
  const Type any{Type::kStruct};
  return std::make_shared<input::TextColumn>(std::make_shared<input::TextRules>(rules), "", "",
                                             wanted != nullptr ? wanted : &any);
}

/// Makes `all` hold `more` too. Where neither type is the wider, `Conform` judges each value.
void Widen(Type& all, const Type& more, const std::string& file) {
  if (all.kind == Type::kVoid || (!all.is_nested() && IsWidening(all, more))) all = more;
  if (all.kind != more.kind) return;
  const NameIndex known(all.fields);
  NameIndex seen;
  for (const Field& field : more.fields) {
    if (!seen.Add(field.name)) {
      Refuse(file, Format("it has the column '{}' twice", field.name),
             "names must differ in more than letter case");
    }
    const auto position = known.Find(field.name);
    Field& target = position ? all.fields[*position] : all.fields.emplace_back(field);
    Widen(target.type, field.type, file);
  }
}

Stream Together(const ContextPtr& context, std::vector<InputFile> files) {
  Type type{Type::kStruct};
  for (const InputFile& file : files) Widen(type, FromArrowSchema(*file.open()->schema()), file.name);
  if (type.fields.empty()) Refuse(files[0].name, "it has no columns", "check the file");
  const ArrowSchemaPtr schema = ToArrowSchema(type);
  return Concatenate(schema, [=, files = std::move(files), next = std::size_t{0}]() mutable -> Stream {
    if (next == files.size()) return nullptr;
    const InputFile file = std::move(files[next++]);
    return MakeStream(schema, [=, name = file.name, rows = file.open()]() -> Batch {
      context->ThrowIfCancelled();
      const Batch batch = Next(rows);
      try {
        return batch ? Conform(batch, type, schema) : nullptr;
      } catch (const Error& error) {
        Refuse(name, error.what(), "its types differ from the other files'; load it by itself");
      }
    });
  });
}

}  // namespace

Stream ReadInputFiles(const ContextPtr& context, const std::vector<std::string>& paths,
                      const InputOptions& options, const Type* wanted) {
  if (paths.empty()) throw Error(ErrorCode::kInvalidArgument, "no file was given", "name the files to load");
  if (!options.format.empty() && FormatOfName("a." + options.format) != options.format) {
    throw Error(ErrorCode::kInvalidArgument, Format("unknown input format '{}'", options.format),
                "use csv, tsv, json, jsonl, parquet or arrow");
  }
  const auto columns = MakeTextColumns(context, options, wanted);
  std::vector<InputFile> files;
  for (const input::FoundFile& found : input::FindFiles(paths)) {
    const std::string& name = found.path;
    Bytes bytes = input::LoadBytes(*context, name);
    InputOptions own = options;
    if (own.format.empty()) own.format = BinaryFormat(bytes);
    if (own.format.empty()) own.format = FormatOfName(name);
    std::function<Stream()>& open = files.emplace_back(bytes.name).open;
    if (own.format == "parquet") {
      if (!bytes.view().starts_with("PAR1") || !bytes.view().ends_with("PAR1")) {
        Refuse(bytes.name, "this is not a whole Parquet file", "check that its writer finished");
      }
      open = [=] { return ReadParquet(context, bytes); };
    } else if (own.format == "arrow") {
      open = [=] { return ReadArrow(bytes); };
    } else {
      bytes = input::AsUtf8(*context, bytes, options.encoding);
      const bool is_json = own.format.empty() ? LooksLikeJson(bytes.view()) : own.format.starts_with("json");
      open = is_json ? input::SurveyJson(context, bytes, columns)
                     : input::SurveyCsv(context, bytes, own, wanted, columns);
    }
    open = [open, add_partition = input::SurveyPartition(found, columns)] { return add_partition(open()); };
  }
  columns->Settle();
  Stream rows = Together(context, std::move(files));
  input::WarnOfLostPartitions(*context, paths, FromArrowSchema(*rows->schema()));
  return rows;
}

}  // namespace upriver
