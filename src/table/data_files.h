#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parquet/parquet_file.h"
#include "protocol/actions.h"
#include "protocol/row_set.h"

namespace upriver {

class ArchiveLink;

/// Past this many, a listing is cheaper: it gives a thousand names per request, but of the whole table.
constexpr std::size_t kMostFilesToAskFor = 256;

/// Where a table's data, change and deletion vector files are, and whether they are there. Nothing else turns
/// a path in the log into a location. A file that has left its place is read from the table's archive.
/// Thread-safe, and the same for every caller.
class DataFiles {
 public:
  /// With no `archive`, a file is either in place or gone.
  DataFiles(StorePtr store, std::string root, std::shared_ptr<const ArchiveLink> archive = nullptr)
      : store_(std::move(store)), root_(std::move(root)), archive_(std::move(archive)) {}

  std::string Locate(const DataFile& file) const { return ResolveLogPath(root_, file.path); }
  /// Nothing for a vector that is inline.
  std::optional<std::string> Locate(const DeletionVector& vector) const;
  /// The locations that reading the file needs: its own, then its deletion vector's if that has one.
  std::vector<std::string> NeededBy(const DataFile& file) const;

  /// The size of each file, and nothing for one that upriver cannot reach. For many, it lists the table once.
  std::vector<std::optional<std::int64_t>> FindSizes(const Context& context,
                                                     const std::vector<std::string>& locations) const;
  /// The same without sizes, which on a disk is faster.
  std::vector<bool> FindMissing(const Context& context, const std::vector<std::string>& locations) const;
  /// Which are out of other engines' reach, whether or not the archive has them.
  std::vector<bool> FindOutOfPlace(const Context& context, const std::vector<std::string>& locations) const;
  /// The tier of each file, or of its copy if only the archive has it. One that is gone counts as online.
  std::vector<Tier> FindTiers(const Context& context, const std::vector<std::string>& locations) const;

  /// The bytes of any of the table's files. Throws kNotFound if it is gone.
  std::shared_ptr<arrow::io::RandomAccessFile> OpenBytes(const std::string& location) const;
  /// Throws kNotFound if it is gone, and kCorrupt if its footer cannot be read.
  ParquetFile Open(const DataFile& file) const;
  /// The rows stored in it, hidden ones included: from its statistics, or else from its footer.
  std::int64_t CountStoredRows(const DataFile& file) const;
  /// The rows that its deletion vector hides.
  RowSet HiddenRows(const DataFile& file) const;

 private:
  struct Found {
    std::int64_t size_bytes = 0;
    Tier tier = Tier::kOnline;
  };

  /// Unless `is_exact`, any number may stand for a size.
  std::vector<std::optional<std::int64_t>> Find(const Context& context,
                                                const std::vector<std::string>& locations,
                                                bool is_exact) const;
  std::vector<std::optional<Found>> FindInPlace(const Context& context,
                                                const std::vector<std::string>& locations,
                                                bool is_exact) const;
  /// For a `catch`: where the archive has the file that was not found. Rethrows any other error.
  std::string ArchivedOrRethrow(const Error& error, const std::string& location) const;

  StorePtr store_;
  std::string root_;
  std::shared_ptr<const ArchiveLink> archive_;
};

}  // namespace upriver
