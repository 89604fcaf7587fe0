// Branches under crashes and races.

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "support/interleavings.h"

namespace upriver {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::IsEmpty;

class BranchFaults : public testing::Test {
 protected:
  void SetUp() override {
    // The table forgets a merge's `txn` at its next checkpoint, which is the hardest case for finding the
    // base.
    box_.Sql(
        "CREATE TABLE t TBLPROPERTIES (delta.setTransactionRetentionDuration = '1 second') AS SELECT 1 AS "
        "id");
  }

  Table table() const { return box_.Open("t"); }
  void Fork(const char* statement) {
    table().CreateBranch("b");
    box_.NewSession({.branch = "b"}).Sql(statement);
  }
  void Copy(const char* from, const char* to) const {
    std::filesystem::remove_all(box_.PathOf(to));
    std::filesystem::copy(box_.PathOf(from), box_.PathOf(to), std::filesystem::copy_options::recursive);
  }

  /// Kills `change` at each call that writes, just before it and just after, and then calls `check`.
  void Sweep(const std::function<void(const Table&)>& change, const std::function<void()>& check) {
    Copy("t", "_saved");
    for (int survived = 0; !HasFailure(); ++survived) {
      Copy("_saved", "t");
      int steps = 0;
      const auto store = box_.NewStore();
      store->before = store->after = [&](const StoreCall& call) {
        if (call.method.starts_with("Put") || call.method == "Finish" || call.method == "Delete") ++steps;
        if (steps > survived) throw Error(ErrorCode::kStorage, "injected");
      };
      SCOPED_TRACE(Format("killed after {} steps", survived));
      try {
        change(box_.NewSession({.threads = 1}, store).Open("t"));
      } catch (const Error& error) {
        EXPECT_GT(steps, survived) << error.what();
      }
      check();
      if (steps <= survived) break;
    }
  }

  Sandbox box_;
};

TEST_F(BranchFaults, ACreationLeavesAWholeBranchOrOneThatCanBeDropped) {
  Sweep([](const Table& table) { table.CreateBranch("b"); },
        [&] {
          EXPECT_THAT(RowsOf(box_.NewSession({.branch = "b"}).Sql("SELECT * FROM t")), ElementsAre("1"));
          if (!RowsOf(table().Branches()).empty()) table().DropBranch("b");
          Fork("INSERT INTO t VALUES (2)");
          EXPECT_THAT(RowsOf(table().At().Scan()), ElementsAre("1"));
        });
}

TEST_F(BranchFaults, AMergeLandsOnceWhereverItDies) {
  Fork("UPDATE t SET id = 2; INSERT INTO t VALUES (3)");
  Sweep([](const Table& table) { table.MergeBranch("b"); },
        [&] {
          const Rows seen = SortedRowsOf(table().At().Scan());
          EXPECT_THAT(seen, AnyOf(ElementsAre("1"), ElementsAre("2", "3")));
          // Against the old base, a second merge would bring this row back.
          const bool has_landed = seen.size() == 2;
          if (has_landed) box_.Sql("DELETE FROM t WHERE id = 3");
          box_.Advance(std::chrono::hours(1));
          table().Checkpoint();
          table().MergeBranch("b");
          table().DropBranch("b");
          EXPECT_EQ(SortedRowsOf(table().At().Scan()), has_landed ? Rows{"2"} : (Rows{"2", "3"}));
        });
}

TEST_F(BranchFaults, ADropCanBeRepeated) {
  table().CreateBranch("b");
  Sweep([](const Table& table) { table.DropBranch("b"); },
        [&] {
          if (!RowsOf(table().Branches()).empty()) table().DropBranch("b");
          EXPECT_THAT(RowsOf(table().Verify({.deep = true})), IsEmpty());
          EXPECT_FALSE(std::filesystem::exists(box_.PathOf("t/_branches/b")));
        });
}

TEST_F(BranchFaults, AMergeAndAWriterInEveryOrder) {
  Fork("INSERT INTO t VALUES (2)");
  Copy("t", "_saved");
  const auto actor = [&](const char* statement) {
    return [&, statement](const StorePtr& store) { box_.NewSession({.threads = 1}, store).Sql(statement); };
  };
  const int orders = TryEveryInterleaving(
      box_,
      {.reset = [&] { Copy("_saved", "t"); },
       .actors = {actor("ALTER TABLE t MERGE BRANCH b"), actor("ALTER TABLE t SET TBLPROPERTIES (a = 'b')")},
       .check_step =
           [&] {
             EXPECT_THAT(SortedRowsOf(table().At().Scan()), AnyOf(ElementsAre("1"), ElementsAre("1", "2")));
           },
       .check_end = [&] { EXPECT_THAT(SortedRowsOf(table().At().Scan()), ElementsAre("1", "2")); }});
  EXPECT_GT(orders, 1);
}

}  // namespace
}  // namespace upriver
