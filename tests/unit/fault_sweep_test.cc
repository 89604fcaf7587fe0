#include <arrow/type.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "base/text.h"
#include "support/sandbox.h"

// Fails each storage call of each writing operation in turn. Without $UPRIVER_TEST_FULL, every fault is tried
// at the calls that publish something, and a fixed sample of the others.

namespace upriver {
namespace {

namespace fs = std::filesystem;

enum class Fault { kFails, kReplyLost, kCrashBefore, kCrashAfter, kDiskFull };
constexpr std::array kFaults = {Fault::kFails, Fault::kReplyLost, Fault::kCrashBefore, Fault::kCrashAfter,
                                Fault::kDiskFull};
constexpr std::size_t kSampleStep = 17;

struct Change {
  std::string name;
  std::string sql;  ///< Empty for a checkpoint.
  std::string table = "t";
};

const std::vector<Change> kChanges = {
    {"Create", "CREATE TABLE c PARTITIONED BY (p) AS SELECT * FROM t", "c"},
    {"Replace", "CREATE OR REPLACE TABLE t AS SELECT 'x' AS other"},
    {"Insert", "INSERT INTO t VALUES (7, 'a'), (8, 'c')"},
    {"Overwrite", "INSERT OVERWRITE t VALUES (7, 'a')"},
    {"ReplaceWhere", "INSERT INTO t REPLACE WHERE p = 'a' VALUES (7, 'a')"},
    {"Update", "UPDATE t SET id = id + 10 WHERE id IN (1, 4)"},
    {"Delete", "DELETE FROM t WHERE id IN (1, 4)"},
    {"Truncate", "TRUNCATE TABLE t"},
    {"Merge",
     "MERGE INTO t USING (VALUES (1, 'b'), (9, 'a')) s(id, p) ON t.id = s.id "
     "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"},
    {"AddColumn", "ALTER TABLE t ADD COLUMN note STRING"},
    {"AddConstraint", "ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)"},
    {"SetProperty", "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)"},
    {"Optimize", "OPTIMIZE t"},
    {"Restore", "RESTORE TABLE t TO VERSION AS OF 1"},
    {"Revert", "REVERT TABLE t VERSION 4"},
    {"RevertSet", "REVERT TABLE t VERSION 2, 4 KEY (id) WHERE p = 'a'"},
    {"RestoreRows", "RESTORE TABLE t TO VERSION AS OF 1 WHERE p = 'a'"},
    {"ShallowClone", "CREATE TABLE c SHALLOW CLONE t", "c"},
    {"DeepClone", "CREATE TABLE c DEEP CLONE t", "c"},
    {"AddTag", "ALTER TABLE t CREATE TAG fresh"},
    {"DropTag", "ALTER TABLE t DROP TAG kept"},
    {"Vacuum", "VACUUM t"},
    {"Checkpoint", ""},
};

bool ChangesStore(const StoreCall& call) {
  return call.method != "Stat" && call.method != "Get" && call.method != "Open" && call.method != "List";
}

void CopyWithTimes(const fs::path& from, const fs::path& to) {
  fs::remove_all(to);
  fs::copy(from, to, fs::copy_options::recursive);
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    fs::last_write_time(to / entry.path().lexically_relative(from), entry.last_write_time());
  }
}

class FaultSweep : public testing::TestWithParam<Change> {
 protected:
  /// The next commit is due a checkpoint, after which version 0 is cleaned up. A vacuum has a file to delete.
  void SetUp() override {
    box_.Sql(
        "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, "
        "delta.enableChangeDataFeed = true, delta.checkpointInterval = 5) AS SELECT 0 AS id, 'z' AS p");
    box_.Sql("INSERT OVERWRITE t VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, 'b')");
    box_.Open("t").Checkpoint();
    box_.Sql("ALTER TABLE t CREATE TAG kept; INSERT INTO t VALUES (5, 'a')");
    box_.Advance(std::chrono::days(40));
    box_.Sql("INSERT INTO t VALUES (6, 'b'); DELETE FROM t WHERE id = 2");
    box_.Advance(std::chrono::minutes(1));
    CopyWithTimes(box_.folder(), saved_.folder());
  }

  /// All that a reader can see of the table. The commits that mark a vacuum change none of it.
  Rows Seen() const {
    const Table table = box_.Open(GetParam().table);
    if (!fs::exists(box_.PathOf(GetParam().table + "/_delta_log/00000000000000000000.json")) &&
        GetParam().table == "c")
      return {};
    Rows seen = SortedRowsOf(table.At().Scan());
    for (const Rows& more : {SortedRowsOf(table.Tags()),
                             SortedRowsOf(box_.session().Sql("SHOW TBLPROPERTIES " + GetParam().table))}) {
      seen.insert(seen.end(), more.begin(), more.end());
    }
    std::erase_if(seen, [](const std::string& row) {
      return row.starts_with("delta.rowTracking.materialized");
    });  // Random.
    seen.push_back(table.At().schema()->ToString());
    seen.push_back(Plural(std::ssize(RowsOf(table.At().Files())), "file"));
    if (GetParam().name != "Vacuum") seen.push_back(Format("version {}", table.At().version()));
    return seen;
  }

  /// Runs the change on the table as it was, with the fault at call number `at`. Gives the error if any.
  std::optional<Error> Attempt(Fault fault, std::size_t at) {
    CopyWithTimes(saved_.folder(), box_.folder());
    calls_.clear();
    const bool lasts = fault == Fault::kCrashBefore || fault == Fault::kCrashAfter;
    const bool takes_effect = fault == Fault::kReplyLost || fault == Fault::kCrashAfter;
    store_->before = [=, this](const StoreCall& call) {
      const std::lock_guard lock(mutex_);
      const std::size_t number = calls_.size();
      calls_.push_back(call);
      const bool fails = fault == Fault::kDiskFull
                             ? number >= at && ChangesStore(call) && call.method != "Delete"
                             : (number == at && !takes_effect) || (number > at && lasts);
      if (fails) throw Error(ErrorCode::kStorage, "injected");
    };
    store_->after = [=, this](const StoreCall&) {
      const std::lock_guard lock(mutex_);
      if (takes_effect && calls_.size() == at + 1) throw Error(ErrorCode::kStorage, "injected");
    };
    try {
      RowsOf(GetParam().sql.empty() ? faulty_.Open("t").Checkpoint() : faulty_.Sql(GetParam().sql));
    } catch (const Error& error) {
      return error;
    }
    return std::nullopt;
  }

  void CheckOutcome(const std::optional<Error>& error, const Rows& before, const Rows& after) const {
    const Rows seen = Seen();
    if (!error || std::string_view(error->what()).starts_with("the table is committed")) {
      EXPECT_EQ(seen, after);
    } else if (error->code() == ErrorCode::kCommitUnknown || GetParam().name == "DropTag") {
      EXPECT_THAT(seen, testing::AnyOf(before, after));
    } else {
      EXPECT_EQ(seen, before) << error->what();
      EXPECT_THAT(error->what(), testing::HasSubstr("injected")) << "a failure was taken for something else";
    }
    EXPECT_EQ(RowsOf(box_.Open(seen.empty() ? "t" : GetParam().table).Verify({.deep = true})), Rows{});
    EXPECT_EQ(SortedRowsOf(box_.Open("t").At(1).Scan()), (Rows{"1|a", "2|a", "3|b", "4|b"}));
  }

  Sandbox box_;
  Sandbox saved_;
  std::shared_ptr<HookedStore> store_ = box_.NewStore();
  Session faulty_ = box_.NewSession({.threads = 1}, store_);
  std::mutex mutex_;
  std::vector<StoreCall> calls_;
};

TEST_P(FaultSweep, LeavesTheOldTableOrTheNew) {
  const Rows before = Seen();
  const auto failure = Attempt(Fault::kFails, SIZE_MAX);
  ASSERT_FALSE(failure) << failure.value_or(Error({}, "")).what();
  const Rows after = Seen();
  const std::vector<StoreCall> calls = calls_;
  ASSERT_TRUE(std::ranges::any_of(calls, ChangesStore));

  const bool full = std::getenv("UPRIVER_TEST_FULL") != nullptr;
  std::size_t cases = 0;
  int tried = 0;
  for (std::size_t at = 0; at < calls.size() && !HasFailure(); ++at) {
    for (const Fault fault : kFaults) {
      // Any other fault at a read is the same as one of these, or as one at the next write.
      if (!ChangesStore(calls[at]) && fault != Fault::kFails) continue;
      const bool commits = calls[at].method == "PutIfAbsent" && calls[at].location.ends_with(".json");
      if (++cases % kSampleStep != 0 && !full && !commits) continue;
      SCOPED_TRACE(Format("fault {} at call {}: {} {}", static_cast<int>(fault), at, calls[at].method,
                          calls[at].location));
      CheckOutcome(Attempt(fault, at), before, after);
      ++tried;
    }
  }
  if (full) std::cout << Format("{}: {} faults at {} calls\n", GetParam().name, tried, calls.size());
}

INSTANTIATE_TEST_SUITE_P(, FaultSweep, testing::ValuesIn(kChanges),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace upriver
