// Reverts of several commits, and of parts of them.

#include "base/stream.h"
#include "support/table_test.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class RevertSet : public TableTest {
 protected:
  /// Gives "reverted|conflicting".
  std::string Undo(std::vector<Ref> versions, const RevertOptions& options = {.key = {"id"}}) {
    const auto cells = Split(RowsOf(table().RevertCommits({std::move(versions)}, options)).at(0), '|');
    return cells[0] + "|" + cells[1];
  }

  const Rows kOriginal = {"1|Oslo|10", "2|Oslo|20", "3|Lima|30"};
};

TEST_F(RevertSet, PutsBackTheFilesOfARangeInOneCommit) {
  Create();
  Sql("UPDATE t SET n = 0; INSERT INTO t VALUES (4, 'Rome', 40); DELETE FROM t WHERE id IN (1, 4)");
  EXPECT_EQ(Undo({"2..latest"}), "3|0");
  EXPECT_EQ(Current(), kOriginal);
  EXPECT_EQ(CommitOf(5).adds.at(0).path, CommitOf(1).adds.at(0).path);
  EXPECT_EQ(FindValue(*CommitOf(5).info->parameters, "versions"), "2,3,4");
  // The range now takes in the revert itself.
  EXPECT_EQ(Undo({"2..latest"}), "0|0");
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("version 5 has already undone versions 2 to 4"));
  EXPECT_REFUSED(Undo({"4..2"}), kInvalidArgument, "holds no commit");
  EXPECT_REFUSED(Undo({"2.."}), kInvalidArgument, "both of its ends");
  EXPECT_REFUSED(Undo({"2..99"}), kVersionUnavailable, "99");
}

TEST_F(RevertSet, DoesNotTakeAForcedRevertWithoutAKeyForComplete) {
  Create();
  Sql("UPDATE t SET n = 0; UPDATE t SET city = 'Rome' WHERE id = 1");
  const RevertOptions forced{.on_conflict = OnConflict::kForce};
  EXPECT_EQ(Undo({2}, forced), "5|1");
  box_.TakeNotices();
  EXPECT_EQ(Undo({2}, forced), "0|0");
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("damaged rows that had changed again may remain"));
  EXPECT_REFUSED(Undo({2}), kConflict, "version 4 forced a revert without a key");

  EXPECT_EQ(Undo({4}, {}), "5|0");
  EXPECT_EQ(Undo({2}), "3|0");
  EXPECT_THAT(Current(), ElementsAre("1|Rome|10", "2|Oslo|20", "3|Lima|30"));
}

TEST_F(RevertSet, UndoesSeveralAppendsWithoutReadingThem) {
  Create();
  Sql("INSERT INTO t SELECT * FROM t; INSERT INTO t VALUES (4, 'Rome', 40); INSERT INTO t VALUES (5, 'Rome', "
      "0)");
  EXPECT_THAT(FilesOpenedBy([&] { EXPECT_EQ(Undo({4, 2}, {}), "4|0"); }), IsEmpty());
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|30", "4|Rome|40"));
}

TEST_F(RevertSet, TakesDoubleLoadsThatWereThenUpdated) {
  Create();
  Sql("INSERT INTO t SELECT * FROM t; UPDATE t SET n = n + 1");
  Undo({2, 3});
  EXPECT_EQ(Current(), kOriginal);
}

TEST_F(RevertSet, NeverUndoesTwiceWhatALaterCommitDidAgain) {
  Create();
  Sql("UPDATE t SET n = 0");
  EXPECT_EQ(Undo({2}, {.key = {"id"}, .where = "id = 1"}), "1|0");
  Sql("UPDATE t SET n = 0 WHERE id = 1");
  EXPECT_EQ(Undo({2}), "2|0");
  Sql("UPDATE t SET n = 0 WHERE id = 2");
  EXPECT_EQ(Undo({2}), "0|0");
  EXPECT_EQ(Undo({2}, {}), "0|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|0", "2|Oslo|0", "3|Lima|30"));
}

TEST_F(RevertSet, UndoesAgainOnceTheRevertIsItselfUndone) {
  Create();
  Sql("UPDATE t SET n = 0");
  for (const char* redo :
       {"REVERT t VERSION 'latest'", "RESTORE t VERSION AS OF 2", "RESTORE t VERSION AS OF 2 WHERE true"}) {
    EXPECT_EQ(Undo({2}), "3|0");
    Sql(redo);
  }
  EXPECT_EQ(Undo({2}), "3|0");
  EXPECT_EQ(Current(), kOriginal);
}

TEST_F(RevertSet, FinishesWhatWasBegunOneCommitAtATime) {
  Create();
  Sql("INSERT INTO t VALUES (4, 'Rome', 40), (5, 'Rome', 50); DELETE FROM t WHERE id IN (1, 4)");
  EXPECT_EQ(Undo({2}), "1|0");
  EXPECT_EQ(Undo({2, 3}), "1|0");
  EXPECT_EQ(Current(), kOriginal);
}

TEST_F(RevertSet, TakesTheRestAfterAPartOfSeveralCommitsToOneRow) {
  Sql("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (0, 0), (3, 3); INSERT INTO t VALUES (0, 0), (3, "
      "1);"
      "UPDATE t SET n = 14 WHERE id = 0");
  EXPECT_EQ(Undo({2, 3}, {.where = "id = 0"}), "3|0");
  EXPECT_EQ(Undo({2, 3}, {}), "1|0");
  EXPECT_THAT(Current(), ElementsAre("0|0", "3|3"));
}

TEST_F(RevertSet, TakesTheRestAfterAPartOfADeleteAndAReload) {
  Create();
  Sql("DELETE FROM t; INSERT INTO t SELECT id, city, 0 FROM t VERSION AS OF 1;"
      "UPDATE t SET city = 'Rome' WHERE id < 3; UPDATE t SET n = 7 WHERE id = 3");
  EXPECT_EQ(Undo({2, 3}, {.key = {"id"}, .where = "id = 1"}), "1|0");
  EXPECT_EQ(Undo({2, 3}, {.key = {"id"}, .on_conflict = OnConflict::kSkip}), "1|1");
  EXPECT_EQ(Undo({2, 3}, {.key = {"id"}, .on_conflict = OnConflict::kForce}), "1|1");
  EXPECT_THAT(Current(), ElementsAre("1|Rome|10", "2|Rome|20", "3|Lima|30"));
}

TEST_F(RevertSet, ForcesWhatWasSkippedBeneathALaterBadCommit) {
  Create();
  Sql("UPDATE t SET n = 1; UPDATE t SET n = 2; UPDATE t SET n = 3 WHERE id = 1; DELETE FROM t WHERE id = 2");
  EXPECT_EQ(Undo({2, 4, 5}, {.key = {"id"}, .on_conflict = OnConflict::kSkip}), "2|3");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|2", "2|Oslo|2", "3|Lima|2"));
  EXPECT_EQ(Undo({2, 4, 5}, {.key = {"id"}, .on_conflict = OnConflict::kForce}), "3|3");
  EXPECT_EQ(Current(), kOriginal);
}

TEST_F(RevertSet, TheSameConditionTakesOtherRowsInAnotherZoneOrOnAnotherDay) {
  Sql("CREATE TABLE t AS SELECT id, timestampadd(DAY, CAST(id AS INT), TIMESTAMP '2020-01-01 23:00:00Z') AS "
      "ts, "
      "date_add(current_date(), CAST(id AS INT) - 2) AS day, 1 AS n FROM range(4); UPDATE t SET n = 0");
  const auto reverted = [&](const std::string& where, const std::string& zone) {
    box_.NewSession({.timezone = zone}).Open("t").Revert(1, {.key = {"id"}, .where = where});
    return Sql("SELECT id FROM t WHERE n = 1");
  };
  EXPECT_THAT(reverted("date(ts) = '2020-01-02'", "Asia/Tokyo"), ElementsAre("0"));
  EXPECT_THAT(reverted("date(ts) = '2020-01-02'", "UTC"), ElementsAre("0", "1"));
  box_.TakeNotices();
  reverted("date(ts) = '2020-01-02'", "UTC");
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("version 3 has already undone version 1"));

  EXPECT_THAT(reverted("day = current_date()", "UTC"), ElementsAre("0", "1", "2"));
  Sql("UPDATE t SET n = 0 WHERE id = 2");
  EXPECT_THAT(reverted("day = current_date()", "UTC"), ElementsAre("0", "1"));
  box_.Advance(std::chrono::days(1));
  EXPECT_THAT(reverted("day = current_date()", "UTC"), ElementsAre("0", "1", "3"));
}

TEST_F(RevertSet, TheSameNamesMeanOtherColumnsAfterARename) {
  Sql("CREATE TABLE t TBLPROPERTIES (delta.columnMapping.mode = 'name') AS "
      "SELECT id, id AS a, 1 - id AS b FROM range(2); UPDATE t SET a = a + 10, b = b + 10");
  const RevertOptions by_row{.key = {"id"}, .where = "a = 0", .columns = {"b"}};
  const RevertOptions by_column{.key = {"id"}, .columns = {"b"}};
  const std::string swap =
      "ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t RENAME COLUMN b TO a; ALTER TABLE t RENAME COLUMN c "
      "TO b";
  EXPECT_EQ(Undo({1}, by_row), "1|0");
  Sql(swap);
  EXPECT_EQ(Undo({1}, by_row), "1|0");
  EXPECT_THAT(Current(), ElementsAre("0|10|1", "1|1|10"));
  EXPECT_EQ(Undo({1}, by_column), "1|0");
  Sql(swap);
  EXPECT_EQ(Undo({1}, by_column), "1|0");
  EXPECT_THAT(Current(), ElementsAre("0|0|1", "1|1|0"));
}

TEST_F(RevertSet, ListsEachConflictOnceWithItsVersion) {
  Create();
  Sql("UPDATE t SET n = 1; UPDATE t SET n = 2; UPDATE t SET n = 9 WHERE id = 2; UPDATE t SET n = 30 WHERE id "
      "= 3");
  Rows conflicts;
  RevertOptions options{.key = {"id"}, .on_conflicts = [&](const Stream& rows) { conflicts = RowsOf(rows); }};
  EXPECT_REFUSED(Undo({2, 3}, options), kConflict, "1 row that they changed was changed again");
  EXPECT_THAT(conflicts, ElementsAre("2|3|n went from 20 to 2, and is now 9"));
  options.on_conflict = OnConflict::kSkip;
  EXPECT_EQ(Undo({2, 3}, options), "1|1");
  options.on_conflict = OnConflict::kForce;
  EXPECT_EQ(Undo({2, 3}, options), "1|1");
  EXPECT_EQ(Current(), kOriginal);
}

TEST_F(RevertSet, TakesAChangeWhoseRowMatchesOnEitherSide) {
  Create();
  Sql("UPDATE t SET city = CASE id WHEN 1 THEN 'Rome' WHEN 3 THEN 'Oslo' ELSE 'Bern' END, n = 0");
  EXPECT_REFUSED(Undo({2}, {.where = "city = 'Rome'"}), kInvalidArgument, "cut updates in half");
  EXPECT_EQ(Undo({2}, {.key = {"id"}, .where = "city IN ('Rome', 'Lima')"}), "2|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Bern|0", "3|Lima|30"));
  EXPECT_REFUSED(Undo({2}, {.key = {"id"}, .where = "town = 'x'"}), kSql, "town");
}

TEST_F(RevertSet, TakesNoPartWithoutAKeyIfRowsMovedAcrossTheCondition) {
  Create();
  Sql("UPDATE t SET n = n + 10");
  EXPECT_REFUSED(Undo({2}, {.where = "n = 20"}), kInvalidArgument, "cut updates in half");
  EXPECT_EQ(Undo({2}, {.where = "city = 'Oslo'"}), "4|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|40"));
}

TEST_F(RevertSet, SetsBackOnlyTheChosenCellsAndWhatFollowsFromThem) {
  Sql("CREATE TABLE t (id INT, a INT, b INT, total INT GENERATED ALWAYS AS (a + b));"
      "INSERT INTO t (id, a, b) VALUES (1, 1, 1), (2, 2, 2);"
      "MERGE INTO t USING (VALUES (1), (2), (3)) s(id) ON t.id = s.id WHEN MATCHED AND t.id = 2 THEN DELETE "
      "WHEN MATCHED THEN UPDATE SET a = 50, b = 5 WHEN NOT MATCHED THEN INSERT (id, a, b) VALUES (3, 3, 3)");
  EXPECT_REFUSED(Sql("REVERT t VERSION 2 COLUMNS (a)"), kInvalidArgument, "needs a key");
  EXPECT_REFUSED(Sql("REVERT t VERSION 2 KEY (id) COLUMNS (id)"), kInvalidArgument, "part of the key");
  EXPECT_REFUSED(Sql("REVERT t VERSION 2 KEY (id) COLUMNS (total)"), kInvalidArgument, "generated");
  Sql("REVERT TABLE t VERSION 2 TO 2, 2 KEY (id) COLUMNS (A) WHERE b = 5 ON CONFLICT FAIL");
  EXPECT_THAT(Current(), ElementsAre("1|1|5|6", "3|3|3|6"));
}

TEST_F(RevertSet, ARehearsalFailsAsTheRevertWould) {
  Create();
  Sql("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD CONSTRAINT big CHECK (n > 15)");
  const Table read_only = box_.NewSession({.read_only = true}).Open("t");
  EXPECT_THAT(RowsOf(read_only.Revert(2, {.dry_run = true})), ElementsAre("1|0|1|0|0|null"));
  EXPECT_REFUSED(read_only.Revert(2, {.dry_run = true, .rehearse = true}), kConstraint, "big");
}

TEST_F(RevertSet, SpillsAndStillFindsEveryRow) {
  Sql("CREATE TABLE t AS SELECT id * 7919 % 20011 AS id, repeat('x', CAST(id % 50 AS INT)) AS s, 0 AS n FROM "
      "range(20011);"
      "UPDATE t SET s = 'bad' WHERE id % 2 = 0; UPDATE t SET n = 1");
  const Session small = box_.NewSession({.memory_limit_bytes = 32 << 20});
  small.Open("t").Revert(1, {.key = {"id"}});
  EXPECT_THAT(Sql("SELECT id, s, n FROM t EXCEPT ALL SELECT id, s, 1 FROM t VERSION AS OF 0"), IsEmpty());
}

class RestorePart : public TableTest {};

TEST_F(RestorePart, ARowThatMovedEndsUpOnceWithAKey) {
  Create();
  Sql("UPDATE t SET city = IF(city = 'Oslo', 'Rome', 'Oslo') WHERE id <> 2; INSERT INTO t VALUES (2, 'Oslo', "
      "1), "
      "(2, 'Oslo', 2), (7, 'Bern', 70)");
  const std::string restore = "RESTORE TABLE t TO VERSION AS OF 1 KEY (id) WHERE city = 'Oslo'";
  EXPECT_THAT(Sql(restore + " DRY RUN"), ElementsAre("4|0|2|2|null"));
  EXPECT_THAT(Sql(restore), ElementsAre("4|0|2|2|4"));
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "3|Lima|30", "7|Bern|70"));
  EXPECT_THAT(Sql(restore), ElementsAre("0|0|0|0|null"));
}

TEST_F(RestorePart, AKeyMatchesByARowThatNeverChanged) {
  Create();
  Sql("INSERT INTO t VALUES (3, 'Rome', 0), (2, 'Rome', 0), (4, 'Rome', 0)");
  for (const char* statement : {"SELECT 1", "OPTIMIZE t"}) {
    Sql(statement);
    EXPECT_THAT(Sql("RESTORE t VERSION AS OF 1 KEY (id) WHERE city = 'Lima' DRY RUN"),
                ElementsAre("1|0|0|1|null"));
    EXPECT_REFUSED(Sql("RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (n)"), kInvalidArgument,
                   "another row with id = 2");
  }
  EXPECT_THAT(Sql("RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (n) WHERE id = 4"),
              ElementsAre("0|0|0|0|null"));
  Sql("RESTORE t VERSION AS OF 1 KEY (id) WHERE city = 'Lima'");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|20", "2|Rome|0", "3|Lima|30", "4|Rome|0"));
}

TEST_F(RestorePart, WarnsOfTheFieldsThatItEmpties) {
  Sql("CREATE TABLE t AS SELECT 1 AS id, 1 AS n, named_struct('x', 1) AS s, array(named_struct('x', 1)) AS a;"
      "ALTER TABLE t ADD COLUMNS (s.y INT, a.element.y INT, z INT); UPDATE t SET n = 2, s.y = 5");
  const auto notices = [&](const std::string& part) {
    box_.TakeNotices();
    Sql(Format("RESTORE t VERSION AS OF 0 KEY (id) {} DRY RUN", part));
    return box_.TakeNotices();
  };
  EXPECT_THAT(notices("WHERE id = 1"), HasSubstr("version 0 did not have s.y, a.element.y, z, so"));
  EXPECT_THAT(notices("COLUMNS (S)"), HasSubstr("version 0 did not have s.y, so"));
  EXPECT_THAT(notices("COLUMNS (n)"), testing::Not(HasSubstr("did not have")));
}

TEST_F(RestorePart, NeedsOnlyTheFilesThatMayMatch) {
  Create();
  Sql("INSERT INTO t VALUES (8, 'Bern', 80); DELETE FROM t");
  DeleteFilesAddedBy(1);
  Sql("RESTORE t VERSION AS OF 2 WHERE id > 5");
  EXPECT_THAT(Current(), ElementsAre("8|Bern|80"));
  EXPECT_REFUSED(Sql("RESTORE t VERSION AS OF 2 WHERE id = 1"), kVersionUnavailable, "vacuumed");
}

TEST_F(RestorePart, BringsBackADroppedColumnWithItsValues) {
  Create("delta.columnMapping.mode = 'name'");
  Sql("ALTER TABLE t DROP COLUMN city; UPDATE t SET n = 0 WHERE id = 1; DELETE FROM t WHERE id = 2;"
      "INSERT INTO t VALUES (4, 40); ALTER TABLE t RENAME COLUMN n TO m");
  EXPECT_REFUSED(Sql("RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (n)"), kInvalidArgument, "renamed");
  EXPECT_REFUSED(Sql("RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (town)"), kInvalidArgument,
                 "no column town");
  Sql("RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (city)");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|0", "3|Lima|30", "4|null|40"));
  // Also where someone has added it again, empty.
  Sql("ALTER TABLE t DROP COLUMN city; ALTER TABLE t ADD COLUMN city STRING;"
      "RESTORE t VERSION AS OF 1 KEY (id) COLUMNS (city, m)");
  EXPECT_THAT(Current(), ElementsAre("1|10|Oslo", "3|30|Lima", "4|40|null"));
}

TEST_F(RestorePart, BringsBackAColumnThatAnOverwriteLeftOut) {
  Create("upriver.key = 'id'");
  Sql("CREATE OR REPLACE TABLE t TBLPROPERTIES (upriver.key = 'id') AS SELECT id, n + 1 AS n FROM t;"
      "RESTORE t VERSION AS OF 1 COLUMNS (city)");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|11", "2|Oslo|21", "3|Lima|31"));
}

TEST_F(RestorePart, ADryRunOfAWholeRestoreSaysWhatWouldBeLost) {
  Create();
  Sql("UPDATE t SET n = 0 WHERE id = 1; INSERT INTO t VALUES (4, 'Rome', 40), (5, 'Rome', 50)");
  box_.TakeNotices();
  table().Restore(1, {.dry_run = true, .key = {"id"}});
  EXPECT_THAT(
      box_.TakeNotices(),
      testing::AllOf(
          HasSubstr("undoes 2 commits"), HasSubstr("version 2, UPDATE by "), HasSubstr("version 3, WRITE"),
          HasSubstr(
              "3 rows would be lost (2 inserted since, and the updates of 1), and 1 row would come back")));
  DeleteFilesAddedBy(2);
  table().Restore(1, {.dry_run = true});
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("cannot be counted"));
}

}  // namespace
}  // namespace upriver
