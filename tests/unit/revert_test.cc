#include <random>

#include "support/table_test.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Revert : public TableTest {
 protected:
  /// Gives "reverted|conflicting".
  std::string Undo(Version version, RevertOptions options = {.key = {"id"}}) {
    const auto cells = Split(RowsOf(table().Revert(version, options)).at(0), '|');
    return cells[0] + "|" + cells[1];
  }
  static RevertOptions ByKey(OnConflict on_conflict) { return {.key = {"id"}, .on_conflict = on_conflict}; }
  bool SwappedBack(Version revert, Version original) {
    return CommitOf(revert).adds.at(0).path == CommitOf(original).adds.at(0).path;
  }
};

TEST_F(Revert, SwapsUntouchedFilesAndCanItselfBeReverted) {
  Create();
  Sql("UPDATE t SET n = 0 WHERE city = 'Oslo'; INSERT INTO t VALUES (4, 'Rome', 40)");
  EXPECT_EQ(Undo(2), "2|0");
  EXPECT_TRUE(SwappedBack(4, 1));
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|30", "4|Rome|40"));
  EXPECT_EQ(Undo(2), "0|0");
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("already undone"));
  EXPECT_EQ(Undo(2, {}), "0|0");
  Sql("REVERT TABLE t VERSION 4 KEY (id)");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|0", "2|Oslo|0", "3|Lima|30", "4|Rome|40"));
}

TEST_F(Revert, UndoesAnAppendWithoutReadingIt) {
  Create();
  Sql("INSERT INTO t SELECT * FROM t; INSERT INTO t VALUES (4, 'Rome', 40)");
  EXPECT_THAT(FilesOpenedBy([&] { EXPECT_EQ(Undo(2, {}), "3|0"); }), IsEmpty());
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|30", "4|Rome|40"));
}

TEST_F(Revert, NeverTakesTheLastCopyOfARowThatWasLoadedTwice) {
  Create();
  Sql("INSERT INTO t SELECT * FROM t; INSERT OVERWRITE t SELECT DISTINCT * FROM t");
  EXPECT_EQ(Undo(2), "0|0");
  EXPECT_EQ(Undo(2, {.on_conflict = OnConflict::kForce}), "0|3");
  EXPECT_EQ(Current().size(), 3);
}

TEST_F(Revert, DoesNotSwapInAKeyThatWasInsertedAgain) {
  Create();
  Sql("DELETE FROM t WHERE city = 'Oslo'; INSERT INTO t VALUES (2, 'Rome', 21)");
  EXPECT_REFUSED(Undo(2), kConflict, "id = 2: was inserted again");
  EXPECT_EQ(Undo(2, ByKey(OnConflict::kSkip)), "1|1");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Rome|21", "3|Lima|30"));
  EXPECT_EQ(Undo(2, ByKey(OnConflict::kForce)), "1|1");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|30"));
}

TEST_F(Revert, WorksCellByCellAndListsConflicts) {
  Create();
  Sql("UPDATE t SET n = 0; UPDATE t SET city = 'Rome' WHERE id = 1; UPDATE t SET n = 5 WHERE id = 2;"
      "DELETE FROM t WHERE id = 3");
  EXPECT_REFUSED(Undo(2), kConflict,
                 "id = 2: n went from 20 to 0, and is now 5\n  id = 3: was deleted since");
  EXPECT_REFUSED(Undo(2, {.on_conflict = OnConflict::kSkip}), kConflict, "needs --key");
  EXPECT_EQ(Undo(2, {.key = {"id"}, .dry_run = true}), "1|2");
  EXPECT_EQ(table().At().version(), 5);
  EXPECT_EQ(Undo(2, ByKey(OnConflict::kSkip)), "1|2");
  EXPECT_THAT(Current(), ElementsAre("1|Rome|10", "2|Oslo|5"));
  EXPECT_EQ(Undo(2, ByKey(OnConflict::kForce)), "2|2");
  EXPECT_THAT(Current(), ElementsAre("1|Rome|10", "2|Oslo|20", "3|Lima|30"));
}

TEST_F(Revert, RecordsJustItsRowsInTheFeed) {
  Create("delta.enableChangeDataFeed = true");
  Sql("MERGE INTO t USING (SELECT * FROM VALUES (1), (2), (7) AS v(id)) s ON t.id = s.id WHEN MATCHED AND "
      "t.id = 1 THEN DELETE "
      "WHEN MATCHED THEN UPDATE SET n = 0 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)");
  Undo(2);
  EXPECT_THAT(Untimed(table().Changes({.from = 3})),
              UnorderedElementsAre("1|Oslo|10|insert|3", "2|Oslo|0|update_preimage|3",
                                   "2|Oslo|20|update_postimage|3", "7|null|null|delete|3"));
}

TEST_F(Revert, KeepsTheRulesThatTheTableHasNow) {
  Create();
  Sql("DELETE FROM t WHERE id = 1; UPDATE t SET n = 99 WHERE id = 2; ALTER TABLE t ADD CONSTRAINT big CHECK "
      "(n > 25)");
  EXPECT_REFUSED(Undo(2), kConstraint, "big");
  EXPECT_REFUSED(Undo(3), kConstraint, "big");
  EXPECT_REFUSED(Undo(4), kUnsupported, "ALTER TABLE");
  Sql("ALTER TABLE t SET TBLPROPERTIES (delta.appendOnly = true); INSERT INTO t VALUES (8, 'Rome', 80)");
  EXPECT_REFUSED(Undo(6), kConstraint, "appendOnly");
  Sql("ALTER TABLE t SET TBLPROPERTIES (upriver.restoreUsers = 'somebody-else')");
  EXPECT_REFUSED(Undo(6), kDenied, "somebody-else");
  EXPECT_EQ(table().At().version(), 7);
}

TEST_F(Revert, ComputesGeneratedColumnsAfresh) {
  Sql("CREATE TABLE t (id INT, a INT, b INT, total INT GENERATED ALWAYS AS (a + b));"
      "INSERT INTO t (id, a, b) VALUES (1, 1, 1); UPDATE t SET a = 100; UPDATE t SET b = 5");
  EXPECT_EQ(Undo(2), "1|0");
  EXPECT_THAT(Current(), ElementsAre("1|1|5|6"));
}

TEST_F(Revert, RefusesWhatItCannotUndo) {
  Create();
  Sql("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD COLUMN extra INT");
  EXPECT_REFUSED(Undo(0), kUnsupported, "created the table");
  EXPECT_REFUSED(Undo(3), kUnsupported, "restore --to 2");
  EXPECT_REFUSED(Undo(2, {.key = {"extra"}}), kInvalidArgument, "added after");
  EXPECT_REFUSED(box_.NewSession({.read_only = true}).Open(box_.PathOf("t")).Revert(2), kDenied, "read-only");
  DeleteFilesAddedBy(1);
  EXPECT_REFUSED(Undo(2), kVersionUnavailable, "vacuumed");
  Sql("REPLACE TABLE t AS SELECT 'x' AS id");
  EXPECT_REFUSED(Undo(2), kUnsupported, "replaced since");
}

TEST_F(Revert, LosesToACommitThatRacesItForAKey) {
  Create();
  Sql("DELETE FROM t WHERE id = 1");
  // First where it would swap files, then where it would insert the row.
  for (const char* statement : {"UPDATE t SET n = 0 WHERE id = 3", "INSERT INTO t VALUES (1, 'Rome', 11)"}) {
    bool has_raced = false;
    box_.store().before = [&](const StoreCall& call) {
      if (call.method == "PutIfAbsent" && !std::exchange(has_raced, true)) box_.NewSession().Sql(statement);
    };
    EXPECT_REFUSED(Undo(2), kConflict, "");
    box_.store().before = nullptr;
  }
  EXPECT_THAT(Current(), ElementsAre("1|Rome|11", "2|Oslo|20", "3|Lima|0"));
}

class Twins : public testing::TestWithParam<unsigned> {};

TEST_P(Twins, ARevertedTableEqualsOneThatNeverHadTheCommit) {
  Sandbox box;
  std::mt19937 random(GetParam());
  const auto both = [&](const std::string& statement) {
    for (const char* name : {"t", "twin"}) box.Sql(Join(Split(statement, '#'), name));
  };
  both(
      Format("CREATE TABLE # PARTITIONED BY (part) TBLPROPERTIES (delta.enableDeletionVectors = {}, "
             "delta.columnMapping.mode = 'name') AS SELECT id, id % 3 AS part, id * 10 AS hurt, 0 AS other "
             "FROM range(300)",
             GetParam() % 2 == 0));
  // Nothing later reads `hurt`, or touches the ids that this deletes or inserts.
  box.Sql(
      "MERGE INTO t USING (SELECT id FROM range(-20, 200)) s ON t.id = s.id WHEN MATCHED AND t.id < 20 THEN "
      "DELETE "
      "WHEN MATCHED THEN UPDATE SET hurt = -1 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)");
  for (int step = 0; step < 6; ++step) {
    const std::vector<std::string> statements = {
        Format("UPDATE # SET other = other + 1 WHERE id >= 20 AND id % 7 = {}", random() % 7),
        Format("UPDATE # SET part = 9 WHERE id >= 20 AND id % 5 = {}", random() % 5),
        Format("DELETE FROM # WHERE id >= 200 AND id % 9 = {}", random() % 9),
        Format("INSERT INTO # (id, part, other) VALUES ({}, 1, 1)", 1000 + step),
        Format("ALTER TABLE # ADD COLUMN c{} INT", step),
        "OPTIMIZE #"};
    both(statements[random() % statements.size()]);
  }
  both("ALTER TABLE # RENAME COLUMN hurt TO healed");
  box.Open("t").Revert(1, {.key = {"id"}});
  EXPECT_EQ(box.Sql("SELECT * FROM t"), box.Sql("SELECT * FROM twin"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Twins, testing::Range(0U, 4U));

}  // namespace
}  // namespace upriver
