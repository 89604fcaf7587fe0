#include "sql/file_metadata.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "dialect/translate.h"
#include "retention/availability.h"
#include "scan/file_reader.h"

namespace upriver {
namespace {

/// A location as Hadoop prints it, which leaves most punctuation and all letters as they are.
std::string HadoopUri(const std::string& location) {
  constexpr std::string_view kKept = "_-!.~'()*,;:$&+=/@";
  std::string uri = location.starts_with('/') ? "file:" : "";
  for (const unsigned char byte : location) {
    const bool is_kept = std::isalnum(byte) != 0 || byte >= 0x80 ||
                         kKept.find(static_cast<char>(byte)) != std::string_view::npos;
    uri += is_kept ? std::string(1, static_cast<char>(byte)) : Format("%{:02X}", byte);
  }
  return uri;
}

std::string ScanColumnOf(std::string_view field) { return Format("_upriver_{}", field); }

/// The fields that are the same throughout a file, in the order of `FileConstants`.
std::vector<Field> FileConstantFields() {
  return {{ScanColumnOf("file_path"), {Type::kString}},
          {ScanColumnOf("file_name"), {Type::kString}},
          {ScanColumnOf("file_size"), {Type::kLong}},
          {ScanColumnOf("file_block_start"), {Type::kLong}},
          {ScanColumnOf("file_block_length"), {Type::kLong}},
          {ScanColumnOf("file_modification_time"), {Type::kTimestamp}},
          {ScanColumnOf("base_row_id"), {Type::kLong}},
          {ScanColumnOf("default_row_commit_version"), {Type::kLong}}};
}

std::vector<std::optional<Value>> FileConstants(const TableHandle& table, const DataFile& file) {
  const auto number = [](std::optional<std::int64_t> value) {
    return value ? std::optional<Value>(Int128{*value}) : std::nullopt;
  };
  const std::string uri = HadoopUri(table.files().Locate(file));
  return {uri,
          uri.substr(uri.rfind('/') + 1),
          number(file.size_bytes),
          number(0),
          number(file.size_bytes),
          Int128{ToMillis(file.time)} * 1000,
          number(file.base_row_id),
          number(file.default_row_commit_version)};
}

class FileMetadataScan : public Source {
 public:
  FileMetadataScan(TableHandle table, StatePtr state)
      : table_(std::move(table)),
        state_(std::move(state)),
        plain_(TableSource(table_, state_)),
        shape_{.definition = state_->shared_definition(),
               .constants = FileConstantFields(),
               .row_ids = state_->definition().preserves_row_ids(),
               .positions = true},
        schema_(ScanSchema(shape_)) {}

  const Type& schema() const override { return schema_; }
  std::int64_t EstimatedRows() const override { return plain_->EstimatedRows(); }
  bool is_remote() const override { return plain_->is_remote(); }
  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    return FilesFor(predicate)->Plan(columns, predicate);
  }
  std::vector<Part> PlanEncoded(const std::vector<int>& columns, const Predicate& predicate) const override {
    return FilesFor(predicate)->PlanEncoded(columns, predicate);
  }

 private:
  SourcePtr FilesFor(const Predicate& predicate) const {
    std::vector<FileRead> reads;
    state_->Files(table_.context(), FileDetail::kEverything, predicate).ForEach([&](DataFile file) {
      auto constants = FileConstants(table_, file);
      const auto bounds_of = [&](const std::vector<std::string>& column) {
        const auto field = std::ranges::find(shape_.constants, column[0], &Field::name);
        return field == shape_.constants.end() ? Bounds()
                                               : Bounds::Exactly(constants[field - shape_.constants.begin()]);
      };
      if (predicate.MayMatch(bounds_of))
        reads.push_back({std::move(file), std::nullopt, std::move(constants)});
    });
    if (!table_.IsLatest(*state_)) {
      std::vector<const DataFile*> needed(reads.size());
      std::ranges::transform(reads, needed.begin(), [](const FileRead& read) { return &read.file; });
      RequireFiles(table_, state_->version(), needed, "read");
    }
    return FilesSource(table_, state_->version(), shape_, std::move(reads));
  }

  TableHandle table_;
  StatePtr state_;
  SourcePtr plain_;
  ScanShape shape_;
  Type schema_;
};

}  // namespace

RowsWithFileMetadata ScanWithFileMetadata(const TableHandle& table, const StatePtr& state) {
  RowsWithFileMetadata rows{std::make_shared<FileMetadataScan>(table, state), state->definition().schema()};
  const auto add = [&](std::string_view name, const std::string& scan_column = {}) {
    Field field = rows.source->schema().Get(scan_column.empty() ? ScanColumnOf(name) : scan_column);
    field.SetText(kFileMetadataKey, name);
    rows.columns.fields.push_back(std::move(field));
  };
  for (const char* name : {"file_path", "file_name", "file_size", "file_block_start", "file_block_length",
                           "file_modification_time"}) {
    add(name);
  }
  add("row_index", kRowField);
  if (!state->definition().preserves_row_ids()) return rows;
  add("row_id", kRowIdField);
  add("base_row_id");
  add("default_row_commit_version");
  add("row_commit_version", kRowVersionField);
  return rows;
}

}  // namespace upriver
