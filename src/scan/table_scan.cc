#include "scan/table_scan.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <mutex>

#include "base/status.h"
#include "protocol/deletion_vector.h"
#include "protocol/statistics.h"
#include "retention/availability.h"
#include "scan/file_reader.h"

namespace upriver {
namespace {

using FileReads = std::shared_ptr<const std::vector<FileRead>>;

std::int64_t GuessRows(std::string_view stats, std::int64_t size_bytes) {
  constexpr std::int64_t kTypicalRowBytes = 50;
  return StoredRows(stats).value_or(size_bytes / kTypicalRowBytes + 1);
}

/// The parts for those of `files` that `wanted` accepts.
std::vector<Source::Part> PartsOf(const TableHandle& table, const std::shared_ptr<const FileReader>& reader,
                                  const FileReads& files,
                                  const std::function<bool(const FileRead&)>& wanted) {
  std::vector<std::pair<std::int64_t, FilePiece>> pieces;
  for (std::int64_t number = 0; number < std::ssize(*files); ++number) {
    const FileRead& read = (*files)[number];
    if (!wanted(read)) continue;
    for (const FilePiece piece : FilePiece::Of(read.file)) pieces.emplace_back(number, piece);
  }
  const auto meter = std::make_shared<ProgressMeter>(table.context(), "reading", std::ssize(pieces));
  std::vector<Source::Part> parts;
  parts.reserve(pieces.size());
  for (const auto& [number, piece] : pieces) {
    parts.emplace_back([reader, files, meter, number, piece] {
      const Stream rows = reader->Read({files, &(*files)[number]}, number, piece);
      return MakeStream(rows->schema(), [rows, meter] {
        Batch batch = Next(rows);
        if (!batch) meter->Advance();
        return batch;
      });
    });
  }
  return parts;
}

/// A source that plans both ways in one place.
class ParquetSource : public Source {
 public:
  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const final {
    return PlanParts(columns, predicate, false);
  }
  std::vector<Part> PlanEncoded(const std::vector<int>& columns, const Predicate& predicate) const final {
    return PlanParts(columns, predicate, true);
  }

 private:
  virtual std::vector<Part> PlanParts(const std::vector<int>& columns, const Predicate& predicate,
                                      bool encoded) const = 0;
};

class VersionScan : public ParquetSource {
 public:
  VersionScan(TableHandle table, StatePtr state) : table_(std::move(table)), state_(std::move(state)) {}

  const Type& schema() const override { return state_->definition().schema(); }
  bool is_remote() const override { return IsRemote(state_->root()); }

  std::int64_t EstimatedRows() const override {
    std::call_once(estimated_, [this] {
      constexpr std::size_t kSamplesPerChunk = 8;
      for (const FileColumns& chunk : state_->Files(table_.context(), FileDetail::kStatistics).chunks) {
        const std::size_t step = chunk.rows.size() / kSamplesPerChunk + 1;
        for (std::size_t i = 0; i < chunk.rows.size(); i += step) {
          const auto files = static_cast<std::int64_t>(std::min(step, chunk.rows.size() - i));
          rows_ += files * GuessRows(chunk.stats(chunk.rows[i]), chunk.size_bytes(chunk.rows[i]));
        }
      }
    });
    return rows_;
  }

  std::vector<Part> PlanParts(const std::vector<int>& columns, const Predicate& predicate,
                              bool encoded) const override {
    const auto files = std::make_shared<std::vector<FileRead>>();
    for (DataFile& file : FilesToRead(table_, *state_, predicate)) files->push_back({std::move(file)});
    const auto reader = std::make_shared<FileReader>(
        table_, state_->version(), ScanShape{state_->shared_definition()}, columns, predicate, encoded);
    return PartsOf(table_, reader, files, [](const FileRead&) { return true; });
  }

 private:
  TableHandle table_;
  StatePtr state_;
  mutable std::once_flag estimated_;
  mutable std::int64_t rows_ = 0;
};

class FileScan : public ParquetSource {
 public:
  FileScan(TableHandle table, Version version, ScanShape shape, std::vector<FileRead> files)
      : table_(std::move(table)),
        version_(version),
        shape_(std::move(shape)),
        schema_(ScanSchema(shape_)),
        files_(std::make_shared<std::vector<FileRead>>(std::move(files))) {
    for (const FileRead& read : *files_) {
      rows_ += read.only_rows ? read.only_rows->size() : GuessRows(read.file.stats, read.file.size_bytes);
    }
  }

  const Type& schema() const override { return schema_; }
  bool is_remote() const override { return IsRemote(table_.root()); }
  std::int64_t EstimatedRows() const override { return rows_; }

  std::vector<Part> PlanParts(const std::vector<int>& columns, const Predicate& predicate,
                              bool encoded) const override {
    const FileFilter filter(*shape_.definition, predicate, table_.context());
    const auto reader = std::make_shared<FileReader>(table_, version_, shape_, columns, predicate, encoded);
    return PartsOf(table_, reader, files_, [&](const FileRead& read) {
      if (read.only_rows && read.only_rows->empty()) return false;
      // Statistics need not cover the rows that a deletion vector hides, and those may be the ones asked for.
      return (read.only_rows && read.file.deletion_vector) || filter.MayMatch(read.file);
    });
  }

 private:
  TableHandle table_;
  Version version_;
  ScanShape shape_;
  Type schema_;
  FileReads files_;
  std::int64_t rows_ = 0;
};

}  // namespace

SourcePtr TableSource(const TableHandle& table, StatePtr state) {
  return std::make_shared<VersionScan>(table, std::move(state));
}

SourcePtr FilesSource(TableHandle table, Version version, ScanShape shape, std::vector<FileRead> files) {
  return std::make_shared<FileScan>(std::move(table), version, std::move(shape), std::move(files));
}

std::vector<DataFile> FilesToRead(const TableHandle& table, const TableState& state,
                                  const Predicate& predicate) {
  std::vector<DataFile> files;
  state.Files(table.context(), FileDetail::kIdentity, predicate).ForEach([&](DataFile file) {
    std::string().swap(file.stats);
    files.push_back(std::move(file));
  });
  if (!table.IsLatest(state)) {
    std::vector<const DataFile*> needed;
    needed.reserve(files.size());
    for (const DataFile& file : files) needed.push_back(&file);
    RequireFiles(table, state.version(), needed, "read");
  }
  return files;
}

}  // namespace upriver
