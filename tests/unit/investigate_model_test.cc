// Random histories, checked against a model that keeps every version whole and compares them naively.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "base/text.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using Row = std::vector<std::string>;  // The first cell is the id.
using Bag = std::map<Row, int>;

struct Column {
  std::string name;
  int identity = 0;  ///< It survives a rename, and is never used again.
};

struct Picture {
  std::vector<Column> columns;
  std::vector<Row> rows;
  bool touched_files = true;

  Bag In(const std::vector<Column>& wanted) const {
    Bag bag;
    for (const Row& row : rows) {
      Row cells;
      for (const Column& column : wanted) {
        const auto found = std::ranges::find(columns, column.identity, &Column::identity);
        cells.push_back(found == columns.end() ? "null" : row[found - columns.begin()]);
      }
      ++bag[cells];
    }
    return bag;
  }
};

Bag Minus(Bag bag, const Bag& other) {
  for (const auto& [row, count] : other) bag[row] -= count;
  std::erase_if(bag, [](const auto& entry) { return entry.second == 0; });
  return bag;
}

std::optional<Row> WithId(const Bag& bag, const std::string& id) {
  const auto found = bag.lower_bound({id});
  return found != bag.end() && found->first[0] == id ? std::optional(found->first) : std::nullopt;
}

Rows Sorted(Rows rows) {
  std::ranges::sort(rows);
  return rows;
}

Rows NaiveDiff(const Bag& before, const Bag& after, bool by_key, const std::string& suffix = "") {
  Rows lines;
  for (const auto& [row, count] : Minus(after, before)) {
    const bool is_update = by_key && WithId(before, row[0]) && WithId(after, row[0]);
    const char* type =
        count > 0 ? (is_update ? "update_postimage" : "insert") : (is_update ? "update_preimage" : "delete");
    lines.insert(lines.end(), std::abs(count), Format("{}|{}{}", Join(row, "|"), type, suffix));
  }
  return Sorted(lines);
}

struct Reverted {
  Bag rows;
  int conflicts = 0;
  bool cannot_skip = false;
};

Reverted NaiveRevertByKey(const Bag& before, const Bag& after, const Bag& now, bool force) {
  std::set<std::string> ids;
  for (const auto& [row, count] : Minus(after, before)) ids.insert(row[0]);
  Reverted result{now};
  for (const std::string& id : ids) {
    const auto was = WithId(before, id);
    const auto became = WithId(after, id);
    auto row = WithId(now, id);
    if (row) result.rows.erase(*row);
    bool conflict = false;
    const auto merge = [&](auto& current, const auto& old_value, const auto& new_value) {
      if (old_value == new_value || current == old_value) return;
      conflict |= current != new_value;
      if (current == new_value || force) current = old_value;
    };
    if (was && became && row) {
      for (std::size_t i = 0; i < row->size(); ++i) merge((*row)[i], (*was)[i], (*became)[i]);
    } else {
      merge(row, was, became);
    }
    result.conflicts += conflict ? 1 : 0;
    if (row) result.rows[*row] = 1;
  }
  return result;
}

Reverted NaiveRevertOfRows(const Bag& before, const Bag& after, const Bag& now, bool force) {
  Reverted result{now};
  Bag since = Minus(now, after);
  bool misses_rows = false;
  bool inserts = false;
  for (const auto& [row, count] : Minus(after, before)) {
    const int opposed = std::clamp(count > 0 ? -since[row] : since[row], 0, std::abs(count));
    const int change = count > 0 ? opposed - count : -count - (force ? 0 : opposed);
    result.conflicts += opposed;
    result.rows[row] += change;
    misses_rows |= count > 0 && opposed > 0;
    inserts |= change > 0;
  }
  result.rows = Minus(result.rows, {});
  result.cannot_skip = misses_rows && inserts;
  return result;
}

/// The bits of the seed choose the kind of table.
class RandomHistory : public testing::TestWithParam<unsigned> {
 protected:
  const bool has_vectors_ = (GetParam() & 1) != 0;
  const bool has_mapping_ = (GetParam() & 2) != 0;
  const bool has_key_ = (GetParam() & 4) != 0;
  const bool has_feed_ = GetParam() % 3 == 0;
  const bool is_partitioned_ = GetParam() % 5 < 2;

  int Below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  std::string OneOf(const std::vector<std::string>& choices) { return choices[Below(choices.size())]; }
  Version latest() const { return std::ssize(versions_) - 1; }
  Table table() const { return box_.Open("t"); }
  std::vector<std::string> key() const { return has_key_ ? Rows{"id"} : Rows(); }

  void Record(bool touched_files = true) {
    const Snapshot snapshot = table().At();
    if (snapshot.version() == latest()) return;
    ASSERT_EQ(snapshot.version(), latest() + 1);
    Picture& picture = versions_.emplace_back(columns_, std::vector<Row>(), touched_files);
    for (const std::string& line : RowsOf(snapshot.Scan())) picture.rows.push_back(Split(line, '|'));
  }

  void Run(const std::string& statement, bool touches_files = true) {
    trace_ += Format("\n{}: {}", latest() + 1, statement);
    box_.Sql(statement);
    Record(touches_files);
  }

  std::string ValueOf(const Column& column) {
    if (column.identity == 1) return OneOf({"'a'", "'b'", "NULL"});
    if (column.identity == 2) return OneOf({"1.5D", "2D", "double('NaN')", "CAST(NULL AS DOUBLE)"});
    if (column.identity == 3) return OneOf({"array('x')", "array('x', NULL)", "array('', 'x')", "NULL"});
    return OneOf({"1", "2", "NULL"});
  }

  std::string Condition() {
    return OneOf({Format("id % 3 = {}", Below(3)), Format("id = {}", Below(kIds)),
                  Format("id < {}", Below(kIds)), "part = 'a'"});
  }

  void Insert() {
    Bag taken = versions_.back().In(columns_);
    std::vector<std::string> tuples;
    for (int i = 0; i < 6; ++i) {
      Row values = {std::to_string(Below(kIds))};
      if (has_key_ && WithId(taken, values[0])) continue;
      taken[values] = 1;
      for (std::size_t at = 1; at < columns_.size(); ++at) values.push_back(ValueOf(columns_[at]));
      tuples.insert(tuples.end(), has_key_ ? 1 : 1 + Below(2), "(" + Join(values) + ")");
    }
    if (!tuples.empty()) Run("INSERT INTO t VALUES " + Join(tuples));
  }

  void ChangeSchema() {
    const std::string fresh = Format("c{}", ++last_identity_);
    const int choice = has_mapping_ ? Below(3) : 0;
    if (choice == 0 || columns_.size() < 4) {
      columns_.push_back({fresh, last_identity_});
      return Run(Format("ALTER TABLE t ADD COLUMN {} INT", fresh), false);
    }
    const auto victim = columns_.begin() + 2 + Below(columns_.size() - 2);
    const std::string name = std::exchange(victim->name, fresh);
    if (choice == 1) return Run(Format("ALTER TABLE t RENAME COLUMN {} TO {}", name, fresh), false);
    columns_.erase(victim);
    Run("ALTER TABLE t DROP COLUMN " + name, false);
  }

  void Restore() {
    const Version to = std::max<Version>(latest() - 1 - Below(4), 1);
    if (to >= latest()) return;
    trace_ += Format("\n{}: restore {}", latest() + 1, to);
    columns_ = versions_[to].columns;
    const Row counts = Split(RowsOf(table().Restore(to)).at(0), '|');
    Record(counts[2] != "0" || counts[3] != "0");
  }

  void Revert() {
    const Version version = std::max<Version>(latest() - Below(5), 1);
    const auto on_conflict = static_cast<OnConflict>(Below(3));
    // What a second revert of one commit does is for revert_set_test.cc.
    if (!reverted_.insert(version).second) return;
    trace_ += Format("\n{}: revert {}, choice {}", latest() + 1, version, static_cast<int>(on_conflict));
    SCOPED_TRACE(trace_);
    const auto revert = [&] {
      return RowsOf(table().Revert(version, {.key = key(), .on_conflict = on_conflict}));
    };
    if (!std::ranges::equal(versions_[version - 1].columns, versions_[version].columns, {}, &Column::name,
                            &Column::name)) {
      EXPECT_REFUSED(revert(), kUnsupported, "restore");
      return;
    }
    const Reverted expected = (has_key_ ? NaiveRevertByKey : NaiveRevertOfRows)(
        versions_[version - 1].In(columns_), versions_[version].In(columns_), versions_.back().In(columns_),
        on_conflict == OnConflict::kForce);
    if ((expected.conflicts > 0 && on_conflict == OnConflict::kFail) ||
        (expected.cannot_skip && on_conflict == OnConflict::kSkip)) {
      EXPECT_REFUSED(revert(), kConflict, Plural(expected.conflicts, "row"));
      EXPECT_EQ(table().At().version(), latest());
      return;
    }
    EXPECT_EQ(Split(revert().at(0), '|')[1], std::to_string(expected.conflicts));
    Record();
    EXPECT_EQ(versions_.back().In(columns_), expected.rows);
  }

  void Step() {
    const int choice = Below(16);
    const Column& column = columns_[1 + Below(columns_.size() - 1)];
    if (choice < 3) return Insert();
    if (choice < 7) {
      return Run(Format("UPDATE t SET {} = {} WHERE {}", column.name, ValueOf(column), Condition()));
    }
    if (choice < 9) return Run("DELETE FROM t WHERE " + Condition());
    if (choice < 10) return Run("OPTIMIZE t");
    if (choice < 11) return Restore();
    if (choice < 13) return ChangeSchema();
    Revert();
  }

  Rows NaiveChanges(Version version, bool by_key) const {
    if (!versions_[version].touched_files) return {};
    return NaiveDiff(versions_[version - 1].In(columns_), versions_[version].In(columns_), by_key,
                     Format("|{}", version));
  }

  /// Without the columns after `_commit_version`.
  Rows UpToVersion(const Stream& stream) const {
    Rows lines = RowsOf(stream);
    for (std::string& line : lines) {
      Row cells = Split(line, '|');
      cells.resize(columns_.size() + 2);
      line = Join(cells, "|");
    }
    return lines;
  }

  void CheckDiff() {
    const int from = Below(versions_.size());
    const int to = Below(versions_.size());
    const bool by_key = has_key_ && Below(2) == 0;
    const auto& columns = versions_[std::max(from, to)].columns;
    EXPECT_EQ(SortedRowsOf(table().Diff({.from = from, .to = to, .key = by_key ? key() : Rows()})),
              NaiveDiff(versions_[from].In(columns), versions_[to].In(columns), by_key))
        << "diff from " << from << " to " << to;
  }

  void CheckChanges() {
    const Rows lines = UpToVersion(table().Changes({.from = 0, .key = has_feed_ ? Rows() : key()}));
    std::vector<Rows> by_version(versions_.size());
    for (const std::string& line : lines) by_version.at(*ParseInt(Split(line, '|').back())).push_back(line);
    for (Version version = 1; version <= latest(); ++version) {
      if (!has_feed_) {
        EXPECT_EQ(Sorted(by_version[version]), NaiveChanges(version, has_key_)) << "changes of " << version;
        continue;
      }
      // A recorded feed may hold images that cancel out.
      std::array<Bag, 2> sides;
      for (const std::string& line : by_version[version]) {
        Row cells = Split(line, '|');
        const std::string type = cells[columns_.size()];
        cells.resize(columns_.size());
        ++sides[type == "insert" || type == "update_postimage" ? 1 : 0][cells];
      }
      EXPECT_EQ(NaiveDiff(sides[0], sides[1], false, Format("|{}", version)), NaiveChanges(version, false))
          << "feed of " << version;
    }
  }

  void CheckBlame(const std::string& where, const std::function<bool(const Row&)>& matches) {
    std::set<std::string> ids;
    for (const Picture& picture : versions_) {
      for (const Row& row : picture.rows) {
        if (matches(row)) ids.insert(row[0]);
      }
    }
    Rows expected;
    for (Version version = 1; version <= latest(); ++version) {
      std::ranges::copy_if(NaiveChanges(version, has_key_), std::back_inserter(expected),
                           [&](const std::string& line) { return ids.contains(Split(line, '|')[0]); });
    }
    Rows lines = UpToVersion(table().Blame({.key = {"id"}, .where = where}));
    EXPECT_TRUE(std::ranges::is_sorted(lines, {},
                                       [](const auto& line) { return ParseInt(Split(line, '|').back()); }));
    for (std::string& line : lines) {
      // Where ids repeat, only some changes can be paired.
      Row cells = Split(line, '|');
      std::string& type = cells[columns_.size()];
      if (!has_key_ && type.starts_with("update")) type = type == "update_preimage" ? "delete" : "insert";
      line = Join(cells, "|");
    }
    EXPECT_EQ(Sorted(lines), Sorted(expected)) << "blame where " << where;
  }

  static constexpr int kIds = 16;
  Sandbox box_;
  std::mt19937 random_{GetParam()};
  std::vector<Column> columns_ = {{"id", 0}, {"part", 1}, {"x", 2}, {"tags", 3}};
  int last_identity_ = 3;
  std::vector<Picture> versions_;
  std::set<Version> reverted_;
  std::string trace_;
};

TEST_P(RandomHistory, AgreesWithTheModel) {
  Run(Format(
      "CREATE TABLE t (id INT, part STRING, x DOUBLE, tags ARRAY<STRING>) {} TBLPROPERTIES ("
      "delta.enableDeletionVectors = {}, delta.enableChangeDataFeed = {}, delta.columnMapping.mode = '{}')",
      is_partitioned_ ? "PARTITIONED BY (part)" : "", has_vectors_, has_feed_,
      has_mapping_ ? "name" : "none"));
  Insert();
  Insert();
  for (int step = 0; step < 22 && !HasFailure(); ++step) Step();
  SCOPED_TRACE(trace_);
  for (int i = 0; i < 20 && !HasFailure(); ++i) CheckDiff();
  CheckChanges();
  const std::string id = std::to_string(Below(kIds));
  CheckBlame("id = " + id, [&](const Row& row) { return row[0] == id; });
  CheckBlame("part = 'b'", [](const Row& row) { return row[1] == "b"; });
}

/// $UPRIVER_SEEDS asks for a longer run.
unsigned SeedCount() {
  const char* count = std::getenv("UPRIVER_SEEDS");
  return count != nullptr ? ParseInt(count).value_or(0) : 8;
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, testing::Range(0U, SeedCount()));

}  // namespace
}  // namespace upriver
