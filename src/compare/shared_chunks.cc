#include "compare/shared_chunks.h"

#include <arrow/array/array_binary.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/row_codec.h"
#include "parquet/file_layout.h"
#include "parquet/julian_calendar.h"
#include "parquet/thrift_fields.h"
#include "protocol/statistics.h"

// Footers only suggest which row groups to pair. What drops a row is that its bytes or its values are equal
// on both sides, so a wrong pairing costs time and never changes the answer.

namespace upriver {
namespace {

namespace tf = thrift_field;

/// Below this, opening a file twice more costs as much as comparing its rows.
constexpr std::int64_t kLeastComparedBytes = 256 << 10;

struct GroupPlace {
  std::size_t read = 0;
  int group = 0;

  auto operator<=>(const GroupPlace&) const = default;
};

/// A hash of what a footer says of one column in one row group.
struct ChunkMark {
  std::size_t hash = 0;
  std::int64_t bytes = 0;
};
using GroupMarks = std::vector<ChunkMark>;

/// A data file, opened for its bytes and for its rows.
struct ChunkedFile {
  ChunkedFile(const TableHandle& table, const TableDefinition& definition, const Type& stored,
              const DataFile& file)
      : parquet(table.files().Open(file)),
        layout(parquet.Layout()),
        columns(parquet.ExactColumns(stored, definition.mapping())) {}

  std::int64_t FirstRowOf(int group) const {
    std::int64_t first = 0;
    for (int earlier = 0; earlier < group; ++earlier) first += layout->RowsIn(earlier);
    return first;
  }

  ParquetFile parquet;
  std::unique_ptr<FileLayout> layout;
  std::vector<int> columns;
};

std::vector<GroupMarks> MarksOf(const ChunkedFile& file, const StringPairs& partition) {
  if (!file.layout) return {};
  std::string of_file;
  for (const auto& [name, value] : partition) of_file += Format("{}={}/", name, value.value_or(""));
  std::vector<GroupMarks> groups(file.layout->row_groups());
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (std::size_t i = 0; i < file.columns.size(); ++i) {
      if (file.columns[i] < 0) continue;
      const std::int64_t bytes = file.layout->BytesOf(group, file.columns[i]);
      std::string text = Format("{}{} {} {}", of_file, file.layout->RowsIn(group), i, bytes);
      for (const ThriftValue& chunk : file.layout->Chunks(group, file.columns[i])) {
        if (const ThriftValue* statistics = chunk.At(tf::chunk::kMetadata).Find(tf::column::kStatistics))
          text += statistics->Serialize();
      }
      groups[group].push_back({std::hash<std::string>()(text), bytes});
    }
  }
  return groups;
}

/// Pairs each later row group with the earlier one that has most of its bytes, by their marks.
std::vector<std::pair<GroupPlace, GroupPlace>> PairGroups(const std::map<GroupPlace, GroupMarks>& before,
                                                          const std::map<GroupPlace, GroupMarks>& after) {
  // A mark that several groups have, as that of a constant column, tells nothing.
  std::unordered_map<std::size_t, std::optional<GroupPlace>> owners;
  for (const auto& [place, marks] : before) {
    for (const ChunkMark& mark : marks) {
      if (const auto [owner, is_new] = owners.emplace(mark.hash, place); !is_new) owner->second.reset();
    }
  }
  std::vector<std::pair<GroupPlace, GroupPlace>> pairs;
  std::set<GroupPlace> taken;
  for (const auto& [place, marks] : after) {
    std::map<GroupPlace, std::int64_t> votes;
    std::int64_t all_bytes = 0;
    std::int64_t known_bytes = 0;
    for (const ChunkMark& mark : marks) {
      all_bytes += mark.bytes;
      const auto owner = owners.find(mark.hash);
      if (owner == owners.end()) continue;
      known_bytes += mark.bytes;
      if (const std::optional<GroupPlace>& only = owner->second) votes[*only] += mark.bytes;
    }
    if (votes.empty() || 2 * known_bytes < all_bytes) continue;
    const GroupPlace best =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    if (taken.insert(best).second) pairs.emplace_back(best, place);
  }
  return pairs;
}

/// A row group of each side, with the same number of rows.
class GroupComparer {
 public:
  GroupComparer(const ChunkedFile& before, int before_group, const ChunkedFile& after, int after_group)
      : before_(before), after_(after), before_group_(before_group), after_group_(after_group) {}

  /// The rows that differ, counted from the group's first. Nothing if so many do that it gave up.
  std::optional<std::vector<std::int64_t>> DifferingRows(const Context& context, const Type& stored,
                                                         ColumnMapping mapping) const {
    Type differing{Type::kStruct};
    for (std::size_t i = 0; i < stored.fields.size(); ++i) {
      if (!HasSameBytes(before_.columns[i], after_.columns[i], stored.fields[i]))
        differing.fields.push_back(stored.fields[i]);
    }
    std::vector<std::int64_t> rows;
    if (differing.fields.empty()) return rows;
    const RowCodec codec(differing, {});
    const auto read = [&](const ChunkedFile& file, int group) {
      return file.parquet.Read(group, differing, mapping, 0, false, Nanoseconds::kCut);
    };
    const Stream old_rows = read(before_, before_group_);
    const Stream new_rows = read(after_, after_group_);
    const auto encode = [&](const Batch& batch) {
      return std::static_pointer_cast<arrow::BinaryArray>(codec.Encode(*batch));
    };
    std::shared_ptr<arrow::BinaryArray> olds;
    std::int64_t next_old = 0;
    std::int64_t position = 0;
    while (const Batch batch = Next(new_rows)) {
      context.ThrowIfCancelled();
      const auto news = encode(batch);
      for (std::int64_t row = 0; row < news->length(); ++row, ++position) {
        while (!olds || next_old == olds->length()) {
          const Batch more = Next(old_rows);
          if (!more) return std::nullopt;
          olds = encode(more);
          next_old = 0;
        }
        if (olds->GetView(next_old++) != news->GetView(row)) rows.push_back(position);
      }
      if (2 * std::ssize(rows) > position) return std::nullopt;
    }
    return rows;
  }

 private:
  bool HasSameBytes(int old_column, int new_column, const Field& field) const {
    if (old_column < 0 || new_column < 0) return false;
    FileLayout& before = *before_.layout;
    FileLayout& after = *after_.layout;
    const bool is_julian = before_.parquet.has_julian_calendar() || after_.parquet.has_julian_calendar();
    if (is_julian && JulianCalendar::Affects(field)) return false;
    const auto is_same = [&](const ThriftValue& old_chunk, const ThriftValue& new_chunk) {
      const auto agree_in = [&](int number) {
        return old_chunk.At(tf::chunk::kMetadata).NumberOr(number, -1) ==
               new_chunk.At(tf::chunk::kMetadata).NumberOr(number, -1);
      };
      return agree_in(tf::column::kCodec) && agree_in(tf::column::kValues) && agree_in(tf::column::kBytes) &&
             before.Pages(old_chunk) == after.Pages(new_chunk);
    };
    return std::ranges::equal(before.SchemaOf(old_column), after.SchemaOf(new_column)) &&
           std::ranges::equal(before.Chunks(before_group_, old_column),
                              after.Chunks(after_group_, new_column), is_same);
  }

  const ChunkedFile& before_;
  const ChunkedFile& after_;
  int before_group_;
  int after_group_;
};

class CopiedRowFinder {
 public:
  CopiedRowFinder(const TableHandle& table, RowCandidates& rows, const Predicate& filter)
      : table_(table),
        rows_(rows),
        definition_(*rows.after.definition),
        predicate_(filter),
        filter_(definition_, filter, table.context()) {
    for (const Field& field : definition_.schema().fields) {
      if (!definition_.IsPartition(field) && field.type.kind != Type::kVoid) stored_.fields.push_back(field);
    }
  }

  void Narrow() {
    const auto before = MarkSide(rows_.before);
    if (before.empty()) return;
    // The pairs of one earlier and one later file are compared together, so that each is opened once for
    // them.
    std::map<std::pair<std::size_t, std::size_t>, std::vector<std::pair<int, int>>> by_files;
    for (const auto& [old_place, new_place] : PairGroups(before, MarkSide(rows_.after)))
      by_files[{old_place.read, new_place.read}].emplace_back(old_place.group, new_place.group);
    const std::vector tasks(by_files.begin(), by_files.end());
    std::vector<std::array<EqualRows, 2>> found(tasks.size());
    ParallelFor(tasks.size(), table_.context().threads(), [&](std::size_t i) {
      const auto& [files, groups] = tasks[i];
      found[i] =
          FindEqualRows(rows_.before.reads[files.first].file, rows_.after.reads[files.second].file, groups);
    });
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      Drop(rows_.before.reads[tasks[i].first.first], found[i][0]);
      Drop(rows_.after.reads[tasks[i].first.second], found[i][1]);
    }
  }

 private:
  struct EqualRows {
    RowSet rows;
    std::int64_t stored_rows = 0;  ///< Of their file.
  };

  static void Drop(FileRead& read, const EqualRows& equal) {
    if (equal.rows.empty()) return;
    read.only_rows = read.only_rows.value_or(RowSet::Range(0, equal.stored_rows)).Without(equal.rows);
  }

  bool MayMatch(const ParquetFile& file, int group) const {
    return predicate_.MayMatch([&](const std::vector<std::string>& name) {
      const std::vector<const Field*> path = FindStructPath(stored_, name);
      const bool has_bounds = !path.empty() && path.back()->type.kind < Type::kVariant;
      return has_bounds ? file.BoundsOf(group, path, definition_.mapping()) : Bounds();
    });
  }

  std::map<GroupPlace, GroupMarks> MarkSide(const VersionRows& side) const {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < side.reads.size(); ++i) {
      const DataFile& file = side.reads[i].file;
      if (!side.reads[i].only_rows && !file.deletion_vector && file.size_bytes >= kLeastComparedBytes &&
          IsWorthCopyingChunks(table_.root(), file.size_bytes) && filter_.MayMatch(file)) {
        chosen.push_back(i);
      }
    }
    std::vector<std::vector<GroupMarks>> marks(chosen.size());
    ParallelFor(chosen.size(), table_.io_threads(), [&](std::size_t i) {
      table_.context().ThrowIfCancelled();
      const DataFile& file = side.reads[chosen[i]].file;
      const ChunkedFile opened(table_, definition_, stored_, file);
      marks[i] = MarksOf(opened, file.partition_values);
      for (int group = 0; group < std::ssize(marks[i]); ++group) {
        if (!MayMatch(opened.parquet, group)) marks[i][group].clear();
      }
    });
    std::map<GroupPlace, GroupMarks> groups;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      for (int group = 0; group < std::ssize(marks[i]); ++group)
        groups[{chosen[i], group}] = std::move(marks[i][group]);
    }
    return groups;
  }

  std::array<EqualRows, 2> FindEqualRows(const DataFile& old_file, const DataFile& new_file,
                                         const std::vector<std::pair<int, int>>& groups) const {
    const ChunkedFile before(table_, definition_, stored_, old_file);
    const ChunkedFile after(table_, definition_, stored_, new_file);
    std::array<EqualRows, 2> equal = {{{{}, before.parquet.rows()}, {{}, after.parquet.rows()}}};
    if (!before.layout || !after.layout || old_file.partition_values != new_file.partition_values)
      return equal;
    for (const auto& [old_group, new_group] : groups) {
      const std::int64_t count = before.layout->RowsIn(old_group);
      if (count != after.layout->RowsIn(new_group)) continue;
      const auto differing = GroupComparer(before, old_group, after, new_group)
                                 .DifferingRows(table_.context(), stored_, definition_.mapping());
      if (!differing) continue;
      const auto add = [&](RowSet& rows, std::int64_t first) {
        std::vector<std::int64_t> positions = *differing;
        for (std::int64_t& position : positions) position += first;
        rows = rows.Union(RowSet::Range(first, first + count).Without(RowSet(positions)));
      };
      add(equal[0].rows, before.FirstRowOf(old_group));
      add(equal[1].rows, after.FirstRowOf(new_group));
    }
    return equal;
  }

  const TableHandle& table_;
  RowCandidates& rows_;
  const TableDefinition& definition_;
  const Predicate& predicate_;
  FileFilter filter_;
  Type stored_{Type::kStruct};
};

}  // namespace

RowCandidates WithoutCopiedRows(const TableHandle& table, const Comparison& comparison,
                                const Predicate& filter) {
  RowCandidates rows = comparison.rows;
  if (rows.is_one_sided() || comparison.before.source != comparison.after.source) return rows;
  const TableDefinition& before = *rows.before.definition;
  const TableDefinition& after = *rows.after.definition;
  if (before.schema() != after.schema() || before.mapping() != after.mapping() ||
      before.metadata().partition_columns != after.metadata().partition_columns) {
    return rows;
  }
  try {
    CopiedRowFinder(table, rows, comparison.after.ToStored(filter)).Narrow();
  } catch (const Error& error) {
    // Reading the rows will say why a file is gone.
    if (error.code() != ErrorCode::kNotFound) throw;
  }
  return rows;
}

}  // namespace upriver
