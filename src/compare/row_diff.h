#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compare/alignment.h"
#include "compare/commit_walk.h"
#include "compare/key_selection.h"
#include "compare/sorted_entries.h"

namespace upriver {

/// Rows to compare, and how to read both sides in the same columns.
struct Comparison {
  /// Two versions, in the columns of the later. Throws unless the files that differ exist.
  static Comparison OfVersions(const TableHandle& table, const TableState& from, const TableState& to);
  /// Files that differ, in the columns of any version.
  static Comparison InColumnsOf(const TableHandle& table, FileDiff changed, const TableDefinition& columns);

  const Type& schema() const { return after.target; }

  RowCandidates rows;
  Alignment before;
  Alignment after;
};

/// A distinct row, and how many more of it there are afterwards: never zero.
struct NetRow {
  std::string row;
  std::int64_t count = 0;
};

/// An entry to be sorted is an encoded row and one of these: that of the earlier side, or the later.
inline constexpr std::string_view kSideMarks = "-+";

/// Reads the rows of a `RowDiff`, in order of their bytes and so of their keys.
class NetRows {
 public:
  NetRows(RowCodec codec, SortedEntries::Reader entries);

  const RowCodec& codec() const { return codec_; }
  /// Null at the end.
  const NetRow* Peek() const { return next_ ? &*next_ : nullptr; }
  bool NextHasKey(std::string_view key) const { return next_ && next_->row.starts_with(key); }
  NetRow Take();

 private:
  void Advance();

  RowCodec codec_;
  SortedEntries::Reader entries_;
  std::optional<std::string_view> entry_;
  std::optional<NetRow> next_;
};

/// The exact difference between two multisets of rows, of any size. Making it reads the files. Cheap to copy.
class RowDiff {
 public:
  /// With `only`, it covers those keys, and perhaps others.
  RowDiff(const TableHandle& table, const Comparison& comparison, RowCodec codec,
          const KeySelection* only = nullptr);

  /// Of any two inputs of encoded rows, such as those of `EncodedRows`. A null one has no rows.
  RowDiff(const ContextPtr& context, RowCodec codec, std::function<Batch()> before,
          std::function<Batch()> after);

  NetRows Read() const { return {codec_, entries_.Read()}; }

 private:
  RowCodec codec_;
  SortedEntries entries_;
};

/// The rows of both sides, less most of those that were merely copied. Each entry is a row, `infix`, and the
/// mark of its side.
SortedEntries::Producer UnmatchedRows(const TableHandle& table, const Comparison& comparison,
                                      const RowCodec& codec, const KeySelection* only,
                                      std::string infix = {});

/// Batches of the encoded rows that `only` may hold, each followed by the source's columns beyond the
/// codec's. They are read and encoded ahead, on other threads. `only` must outlive the function.
std::function<Batch()> EncodedRows(const ContextPtr& context, const SourcePtr& source, const RowCodec& codec,
                                   const KeySelection* only);

/// An insert, a delete, or with both rows an update.
struct RowChange {
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::int64_t count = 1;  ///< Of equal inserts or deletes.
};

/// What to do about a key that several of the deleted rows have, or several of the inserted ones.
enum class RepeatedKeys { kRefuse, kLeaveUnpaired };

/// Pairs a delete and an insert of one key into an update, if the codec has a key.
class RowChanges {
 public:
  RowChanges(ContextPtr context, const RowDiff& diff, RepeatedKeys repeated_keys = RepeatedKeys::kRefuse);
  RowChanges(ContextPtr context, NetRows rows) : context_(std::move(context)), rows_(std::move(rows)) {}

  const RowCodec& codec() const { return rows_.codec(); }
  std::optional<RowChange> Next();

 private:
  ContextPtr context_;
  NetRows rows_;
  RepeatedKeys repeated_keys_ = RepeatedKeys::kRefuse;
  std::optional<NetRow> held_;
  std::string repeated_key_;
};

/// How many changes there are of each type, and how many updates changed each of the codec's `fields()`.
struct ChangeCounts {
  explicit ChangeCounts(const RowCodec& codec) : by_field(codec.fields().size()) {}
  void Add(const RowCodec& codec, const RowChange& change);

  std::int64_t inserts = 0;
  std::int64_t deletes = 0;
  std::int64_t updates = 0;
  std::vector<std::int64_t> by_field;
};

}  // namespace upriver
