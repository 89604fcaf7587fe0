// libFuzzer's entry point. $UPRIVER_FUZZ_TARGET names the parser. Any input must give a result or an `Error`.

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/io/memory.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/context.h"
#include "base/location.h"
#include "base/status.h"
#include "base/text.h"
#include "dialect/spark_json.h"
#include "dialect/spark_variant.h"
#include "dialect/translate.h"
#include "input/input_file.h"
#include "parquet/chunk_splicer.h"
#include "parquet/snappy.h"
#include "protocol/arrow_types.h"
#include "protocol/deletion_vector.h"
#include "protocol/file_key.h"
#include "protocol/statistics.h"
#include "protocol/unshred.h"
#include "protocol/variant_text.h"
#include "table/archive_manifest.h"
#include "table/ref_spelling.h"
#include "table/table_handle.h"

namespace upriver {
namespace {

/// Unlike an `Error`, this is a finding.
void Require(bool holds) {
  if (!holds) std::abort();
}

/// With one thread and a clock that stands still, the same input always takes the same path.
ContextPtr NewContext() {
  const auto now = [] { return Time(std::chrono::seconds(1'788'000'000)); };
  return std::make_shared<Context>(Options{.timezone = "America/New_York", .threads = 1}, now);
}

Type Columns() {
  Cursor cursor(
      "struct<i: int, l: bigint, f: double, m: decimal(20,2), s: string, b: boolean, d: date, t: timestamp, "
      "r: struct<x: int>, a: array<int>, k: map<string, int>>");
  return TakeType(cursor).type;
}

void Commit(const std::string& text) {
  ParseCommitInfo(text, "commit");
  const Actions actions = ParseActions(text, "commit");
  const std::string written = ActionsJson(actions);
  Require(ActionsJson(ParseActions(written, "commit")) == written);
  for (const DataFile& file : actions.adds) {
    FileKey(file);
    ResolveLogPath("/table", file.path);
    if (!file.deletion_vector) continue;
    DeletionVectorLocation("/table", *file.deletion_vector);
    DecodeDeletionVector(*file.deletion_vector, "", "vector");
  }
  if (actions.metadata) StatisticsType({actions.protocol.value_or(Protocol{}), *actions.metadata});
}

void Schema(const std::string& text) {
  const Type schema = ParseSchema(text);
  Require(SameShape(ParseSchema(SchemaJson(schema)), schema));
  ToArrowSchema(schema);
  DuckDbType(schema);
}

void Statistics(const std::string& text) {
  static const ContextPtr kContext = NewContext();
  static const TableDefinition kTable({}, {.schema_json = SchemaJson(Columns())});
  for (const Field& field : kTable.schema().fields) {
    if (field.type.is_nested()) continue;
    ParseValue(text, field.type);
    Value value = field.type.is_float() ? Value(1.0) : Value(Int128{1});
    if (field.type.kind == Type::kString) value = "m";
    const Predicate test =
        Predicate::Or({{Predicate::kEqual, {}, {field.name}, value}, {Predicate::kIsNull, {}, {field.name}}});
    FileFilter(kTable, test, *kContext).MayMatch({.stats = text});
  }
  StoredRows(text);
  StoredRows(LoosenStatistics(WithStoredRows(text, 10), 10, 1));
}

/// The text is the bitmap. It is given the right frame, or the checksum would turn nearly all inputs away.
void DeletionVectors(const std::string& text) {
  const auto rows = RowSet::Deserialize(text);
  const auto big_endian = [](std::uint64_t n) {
    return std::string{static_cast<char>(n >> 24), static_cast<char>(n >> 16), static_cast<char>(n >> 8),
                       static_cast<char>(n)};
  };
  const std::string data = "\xd1\xd3\x39\x64" + text;
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
  const RowSet decoded =
      DecodeDeletionVector({'u', "", 1, std::ssize(data), rows ? rows->size() : 0},
                           big_endian(data.size()) + data + big_endian(checksum), "vector");
  Require(std::ssize(decoded.RowsIn(0, 100'000)) == decoded.CountIn(0, 100'000));
  Require(decoded.Without(RowSet::Deserialize(decoded.Serialize()).value_or(RowSet())).empty());
}

void Snappy(const std::string& text) {
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  const auto block = SnappyBlock::Of(bytes);
  if (block)
    std::ignore =
        block->Decompress(std::vector<std::uint8_t>(block->size() + SnappyBlock::kSlackBytes).data());
}

void Reference(const std::string& text) {
  static const ContextPtr kContext = NewContext();
  std::string table = text;
  ParseDuration(text);
  TakeRefSuffix(table, kContext->zone());
  const ParsedRef parsed = ParseRef(text, *kContext);
  if (const auto* time = std::get_if<Time>(&parsed)) FormatTime(*time, kContext->zone());
}

void Sql(const std::string& text) {
  static const Type kColumns = Columns();
  const TranslateOptions options{.resolve = [](const TableReference&) { return "t"; },
                                 .schema_of = [](const std::string&) { return &kColumns; }};
  for (const std::string_view statement : SplitStatements(text)) TranslateQuery(statement, options);
}

/// Writes a file under the working folder, which tools/fuzz.sh makes for the purpose, and gives its path.
std::string WriteFile(const std::string& name, const std::string& bytes) {
  const std::filesystem::path path = std::filesystem::absolute(name);
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);
  Require(static_cast<bool>(std::ofstream(path, std::ios::binary) << bytes));
  return path;
}

/// The input's length decides whether the file is loaded into a new table, or into one that has columns.
void LoadText(const std::string& text, const std::string& format) {
  static const Type kColumns = Columns();
  const Type* wanted = text.size() % 2 == 0 ? nullptr : &kColumns;
  const Stream rows = ReadInputFiles(NewContext(), {WriteFile("input", text)}, {.format = format}, wanted);
  while (const Batch batch = Next(rows)) Require(batch->ValidateFull().ok());
}

void Csv(const std::string& text) { LoadText(text, "csv"); }
void Json(const std::string& text) { LoadText(text, "json"); }

/// The input is the only file of a log: a checkpoint in Parquet, or a V2 checkpoint in JSON.
void Checkpoints(const std::string& bytes) {
  const char* ending = bytes.starts_with('{') ? "80a083e8-7026-4e79-81be-64bd76c43a11.json" : "parquet";
  std::filesystem::remove_all("table");
  WriteFile(Format("table/_delta_log/{}.checkpoint.{}", VersionPrefix(1), ending), bytes);
  const ContextPtr context = NewContext();
  const StatePtr state =
      TableHandle(context, MakeStore(context), std::filesystem::absolute("table")).Latest();
  state->Transactions(*context);
  state->Domains(*context);
  state->Tombstones(*context).ForEach([](const DataFile& file) { FileKey(file); });
  state->Files(*context, FileDetail::kEverything).ForEach([](const DataFile& file) { FileKey(file); });
}

/// A file that is spliced from all the chunks of another has the same pages.
void Footers(const std::string& bytes) {
  const auto open = [](const std::string& file) {
    return FileLayout::Of(std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(file)), "f",
                          false);
  };
  auto source = open(bytes);
  if (!source || source->columns() == 0 || source->row_groups() == 0) return;
  std::vector<ChunkSplicer::Part> parts(source->columns());
  for (int column = 0; column < source->columns(); ++column) parts[column] = {&*source, column};
  std::string written;
  ChunkSplicer splicer(*source, parts, [&](std::string_view piece) { written += piece; });
  splicer.AddRowGroup(parts);
  splicer.Finish();
  auto copy = open(written);
  if (!copy) std::abort();
  for (int column = 0; column < source->columns(); ++column) {
    Require(
        std::ranges::equal(source->Chunks(0, column), copy->Chunks(0, column),
                           [&](const auto& a, const auto& b) { return source->Pages(a) == copy->Pages(b); }));
  }
}

void Manifests(const std::string& text) {
  const std::string written = ManifestJson(ParseManifest(text, "manifest"));
  Require(ManifestJson(ParseManifest(written, "manifest")) == written);
}

ArrayPtr OneBinary(std::string_view bytes) {
  arrow::BinaryBuilder builder;
  Check(builder.Append(bytes));
  return Unwrap(builder.Finish());
}

ArrayPtr StructOf(const arrow::ArrayVector& members, const std::vector<std::string>& names) {
  return Unwrap(arrow::StructArray::Make(members, names));
}

/// The first byte is the length of the metadata, and the value follows that. The variant is printed as it is,
/// and again as what is left of an object whose field `a` was shredded. Then SQL's functions read it. The
/// bytes are also tried as JSON.
void Variants(const std::string& bytes) {
  if (bytes.empty()) return;
  const std::string text = bytes.substr(1, static_cast<std::uint8_t>(bytes[0]));
  const ArrayPtr metadata = OneBinary(text);
  const ArrayPtr value = OneBinary(bytes.substr(1 + text.size()));
  const auto print = [](const ArrayPtr& variant) {
    std::string json;
    AppendFieldJson(json, *ToArrow(Field{"v", {Type::kVariant}}), *variant, 0, Zone());
  };
  if (const auto parsed = dialect::JsonAsVariant(bytes))
    Require(
        dialect::JsonAsVariant(dialect::VariantJson({parsed->metadata, parsed->value}, Zone())).has_value());
  print(StructOf({metadata, value}, {"metadata", "value"}));
  const ArrayPtr fields = StructOf({StructOf({OneBinary("shredded")}, {"typed_value"})}, {"a"});
  const ArrayPtr shredded = StructOf({metadata, value, fields}, {"metadata", "value", "typed_value"});
  print(Unshred(static_cast<const arrow::StructArray&>(*shredded)));
  const variant::View view(text, std::string_view(bytes).substr(1 + text.size()));
  dialect::Detached(view);
  dialect::VariantJson(view, Zone());
  dialect::VariantSchema(view);
}

}  // namespace
}  // namespace upriver

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::map<std::string, void (*)(const std::string&)> kTargets = {
      {"commit", upriver::Commit},
      {"schema", upriver::Schema},
      {"statistics", upriver::Statistics},
      {"deletion_vector", upriver::DeletionVectors},
      {"reference", upriver::Reference},
      {"sql", upriver::Sql},
      {"snappy", upriver::Snappy},
      {"csv", upriver::Csv},
      {"json", upriver::Json},
      {"checkpoint", upriver::Checkpoints},
      {"footer", upriver::Footers},
      {"manifest", upriver::Manifests},
      {"variant", upriver::Variants}};
  static const char* const kName = std::getenv("UPRIVER_FUZZ_TARGET");
  try {
    kTargets.at(kName != nullptr ? kName : "")(std::string(data, size));
  } catch (const upriver::Error& error) {
    upriver::Require(error.code() != upriver::ErrorCode::kInternal);
  }
  return 0;
}
