#include <filesystem>

#include "scan/table_scan.h"
#include "support/table_test.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Branches : public TableTest {
 protected:
  void Fork(const std::string& properties = "") {
    Create(properties);
    table().CreateBranch("b");
  }
  Rows OnBranch(const std::string& statements) {
    box_.Advance(std::chrono::minutes(1));
    return SortedRowsOf(box_.NewSession({.branch = "b"}).Sql(statements));
  }
  /// Gives "merged|conflicting".
  std::string Merge(const MergeOptions& options = {.key = {"id"}}) {
    const auto cells = Split(RowsOf(table().MergeBranch("b", options)).at(0), '|');
    return cells[0] + "|" + cells[1];
  }
  /// Gives "ahead|behind".
  std::string Distance() {
    const auto cells = Split(RowsOf(table().Branches()).at(0), '|');
    return cells[3] + "|" + cells[4];
  }
  Version Latest() const { return table().At().version(); }
  std::string Folder() const { return box_.PathOf("t/_branches/b"); }
  /// Tears the last commit of the table in this folder, and has a repair set it aside.
  void LoseLastCommit(const std::string& folder = "t") {
    const Table damaged = box_.Open(folder);
    const std::string commit =
        Log().Sibling(box_.PathOf(folder)).log().CommitLocation(damaged.At().version());
    box_.store().Put(commit, ReadFile(commit).substr(0, 100));
    box_.Advance(std::chrono::days(1));
    RowsOf(box_.Open(folder).Repair({.accept_loss = true}));
  }
  /// The distinct ones.
  std::size_t CountRowIds() {
    const StatePtr latest = Log().Latest();
    std::vector<FileRead> reads;
    latest->Files(*QuietContext(), FileDetail::kEverything).ForEach([&](const DataFile& file) {
      reads.push_back({file});
    });
    const SourcePtr rows =
        FilesSource(Log(), Latest(), {.definition = latest->shared_definition(), .row_ids = true}, reads);
    const int column = static_cast<int>(latest->definition().schema().fields.size());
    const Rows ids = RowsOf(ReadSource(QuietContext(), rows, {column}));
    return std::set(ids.begin(), ids.end()).size();
  }
  void DropAll() {
    table().DropBranch("b", true);
    Sql("DROP TABLE t PURGE");
  }
  void ExpectSoundWithoutBranch() {
    const Rows rows = Current();
    table().DropBranch("b");
    EXPECT_EQ(Current(), rows);
    EXPECT_THAT(RowsOf(table().Verify({.all = true, .deep = true})), IsEmpty());
    EXPECT_FALSE(std::filesystem::exists(box_.PathOf("t/_branches")));
  }
};

TEST_F(Branches, LinksItsFilesAndLeavesTheTableAlone) {
  Fork();
  EXPECT_EQ(Latest(), 1);
  const std::string file = CommitOf(1).adds.at(0).path;
  EXPECT_TRUE(std::filesystem::equivalent(box_.PathOf("t/" + file), Folder() + "/" + file));
  EXPECT_THAT(OnBranch("DELETE FROM t WHERE id > 1; SELECT id FROM t"), ElementsAre("1"));
  EXPECT_EQ(Current().size(), 3);
  EXPECT_EQ(Distance(), "1|0");
  EXPECT_REFUSED(table().CreateBranch("b"), kAlreadyExists, "already has");
  EXPECT_REFUSED(table().CreateBranch("../x"), kInvalidArgument, "cannot name");
  EXPECT_REFUSED(table().Branch("b").CreateBranch("c"), kInvalidArgument, "no branches of its own");
  EXPECT_REFUSED(table().DropBranch("b"), kDenied, "1 unmerged commit");
  EXPECT_REFUSED(Sql("DROP TABLE t"), kDenied, "has branches (b)");
  table().DropBranch("b", true);
  EXPECT_REFUSED(Merge(), kNotFound, "no branch 'b'");
}

TEST_F(Branches, AWriteNeverReachesATableThatLacksTheBranch) {
  Fork();
  Sql("CREATE TABLE other AS SELECT 7 AS id");
  EXPECT_THAT(OnBranch("SELECT * FROM other"), ElementsAre("7"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("other has no branch 'b', so it can only be read as it is"));
  for (const char* statement : {"DELETE FROM other", "CREATE TABLE fresh (id INT)", "DROP TABLE t",
                                "DROP TABLE other", "ALTER TABLE t RENAME TO u",
                                "ALTER TABLE other CREATE TAG x", "CREATE OR REPLACE TABLE other (id INT)"}) {
    EXPECT_REFUSED(OnBranch(statement), kDenied, "branch");
  }
  const Table other = box_.NewSession({.branch = "b"}).Open("other");
  EXPECT_REFUSED(OnBranch("SET upriver.branch = ''"), kInvalidArgument, "cannot name a branch");
  EXPECT_REFUSED(other.Checkpoint(), kDenied, "has no branch 'b'");
  EXPECT_REFUSED(other.AddTag("x"), kDenied, "has no branch 'b'");
  EXPECT_EQ(box_.Open("other").At().version(), 0);
}

TEST_F(Branches, SqlHasItAll) {
  Create();
  Sql("DELETE FROM t WHERE id = 3; ALTER TABLE t CREATE BRANCH fix AS OF VERSION 1; SET upriver.branch = fix;"
      "UPDATE t SET n = 0 WHERE id = 1");
  EXPECT_THAT(Sql("SELECT count(*) FROM t"), ElementsAre("3"));
  EXPECT_THAT(Sql("SHOW BRANCHES t"), ElementsAre(HasSubstr("/_branches/fix|1|1|1|")));
  EXPECT_THAT(RowsOf(box_.session().SqlWith("ALTER TABLE t MERGE BRANCH fix KEY (id)", {.dry_run = true})),
              ElementsAre("1|0|0|1|0|null"));
  EXPECT_THAT(
      Sql("ALTER TABLE t MERGE BRANCH fix KEY (id); ALTER TABLE t DROP BRANCH fix; RESET upriver.branch;"
          "SELECT id, n FROM t"),
      ElementsAre("1|0", "2|20"));
}

TEST_F(Branches, TakesTheBranchsFilesWhereTheTableLeftThemAlone) {
  Fork("delta.enableChangeDataFeed = true");
  OnBranch("UPDATE t SET n = 0 WHERE id = 1");
  Sql("INSERT INTO t VALUES (4, 'Rome', 40)");
  EXPECT_EQ(Merge(), "1|0");
  const std::string file = CommitOf(3).adds.at(0).path;
  EXPECT_TRUE(std::filesystem::equivalent(box_.PathOf("t/" + file), Folder() + "/" + file));
  EXPECT_THAT(Untimed(table().Changes({.from = 3})),
              UnorderedElementsAre("1|Oslo|10|update_preimage|3", "1|Oslo|0|update_postimage|3"));
  EXPECT_EQ(FindValue(*CommitOf(3).info->parameters, "branch"), "b");
  EXPECT_EQ(Distance(), "0|1");
  ExpectSoundWithoutBranch();
}

TEST_F(Branches, MergesByCellAndListsConflicts) {
  Fork();
  OnBranch("UPDATE t SET n = 0; INSERT INTO t VALUES (4, 'Rome', 1), (5, 'Bern', 5)");
  Sql("UPDATE t SET city = 'Nice' WHERE id = 1; UPDATE t SET n = 7 WHERE id = 2; DELETE FROM t WHERE id = 3;"
      "INSERT INTO t VALUES (4, 'Rome', 2), (5, 'Bern', 5); OPTIMIZE t");
  EXPECT_REFUSED(Merge(), kConflict,
                 "id = 2: n was 20, and is 0 on the branch and 7 in the table\n"
                 "  id = 3: was changed on the branch, and deleted from the table\n"
                 "  id = 4: was inserted on both sides");
  EXPECT_EQ(Merge({.key = {"id"}, .on_conflict = OnConflict::kSkip, .dry_run = true}), "1|3");
  EXPECT_EQ(Merge({.key = {"id"}, .on_conflict = OnConflict::kForce}), "4|3");
  EXPECT_THAT(Current(), ElementsAre("1|Nice|0", "2|Oslo|0", "3|Lima|0", "4|Rome|1", "5|Bern|5"));
}

TEST_F(Branches, WithNoKeyTellsTheSameChangeFromTwoUpdates) {
  Fork();
  const std::string same = "DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4, 'Rome', 40)";
  OnBranch(same + "; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (5, 'Bern', 50)");
  Sql(same + "; DELETE FROM t WHERE id = 2");
  EXPECT_EQ(Merge({}), "1|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "4|Rome|40", "5|Bern|50"));
  OnBranch("UPDATE t SET n = 1 WHERE id = 1");
  Sql("UPDATE t SET n = 2 WHERE id = 1");
  EXPECT_REFUSED(Merge({}), kConflict, "changed or deleted on both sides");
  EXPECT_REFUSED(Merge({.on_conflict = OnConflict::kForce}), kConflict, "give --key");
}

TEST_F(Branches, WithNoKeyTheSameUpdateAndDeleteAreNoConflict) {
  Fork();
  const std::string same = "UPDATE t SET n = 1 WHERE id = 1; DELETE FROM t WHERE id = 2";
  OnBranch(same + "; DELETE FROM t WHERE id = 3");
  // This row could be what the table made of row 2, which the branch deleted.
  Sql("UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET n = 2 WHERE id = 2");
  EXPECT_REFUSED(Merge({}), kConflict, "changed or deleted on both sides");
  Sql(same);
  EXPECT_EQ(Merge({}), "1|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|1"));
}

TEST_F(Branches, BringsOnlyWhatIsNewAndCanBeReverted) {
  Fork();
  OnBranch("UPDATE t SET n = 0 WHERE id = 1");
  Merge();
  EXPECT_EQ(Merge(), "0|0");
  Sql("UPDATE t SET n = 10 WHERE id = 1");
  OnBranch("ALTER TABLE t ADD COLUMN note STRING; UPDATE t SET n = 0, note = 'x' WHERE id = 2");
  EXPECT_EQ(RowsOf(table().DiffBranch("b", {.key = {"id"}})).size(), 2);
  EXPECT_EQ(Merge(), "1|0");
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10|null", "2|Oslo|0|x", "3|Lima|30|null"));
  table().Revert("latest", {.key = {"id"}});
  EXPECT_THAT(Current(), ElementsAre("1|Oslo|10|null", "2|Oslo|20|null", "3|Lima|30|null"));
}

TEST_F(Branches, KeepsItsBaseThroughAnyVacuumAndCleanup) {
  Fork();
  OnBranch("UPDATE t SET n = 0 WHERE id = 1");
  Sql("UPDATE t SET n = 0 WHERE id = 2");
  box_.Advance(std::chrono::days(40));
  for (const Table& side : {table(), table().Branch("b")}) {
    side.Checkpoint();
    side.Vacuum();
    EXPECT_REFUSED(RowsOf(side.At(0).Scan()), kVersionUnavailable, "");
  }
  EXPECT_EQ(RowsOf(table().DiffBranch("b")).size(), 2);
  EXPECT_EQ(Merge({.key = {"id"}, .dry_run = true}), "1|0");
  std::filesystem::remove(Folder() + "/_base/0/" +
                          Log().Sibling(Folder() + "/_base/0").log().ReadCommit(0).adds.at(0).path);
  EXPECT_REFUSED(Merge(), kVersionUnavailable, "vacuumed or deleted");
  EXPECT_THAT(RowsOf(table().Verify()), ElementsAre(testing::StartsWith("branch|")));
}

TEST_F(Branches, RefusesATableThatWasMadeAnew) {
  Fork();
  OnBranch("DELETE FROM t");
  Sql("CREATE TABLE u AS SELECT * FROM t; INSERT INTO u SELECT * FROM t");
  std::filesystem::remove_all(box_.PathOf("t/_delta_log"));
  std::filesystem::rename(box_.PathOf("u/_delta_log"), box_.PathOf("t/_delta_log"));
  EXPECT_REFUSED(Merge(), kVersionUnavailable, "made anew");
}

TEST_F(Branches, ColumnsAddedOnBothSidesMergeUnderAnyMapping) {
  for (const char* mode : {"none", "name", "id"}) {
    SCOPED_TRACE(mode);
    Fork(Format("delta.columnMapping.mode = '{}'", mode));
    OnBranch("ALTER TABLE t ADD COLUMNS (b INT, shared INT); UPDATE t SET b = 1, shared = 1 WHERE id = 1");
    Sql("ALTER TABLE t ADD COLUMNS (p INT, shared INT); UPDATE t SET p = 2, shared = 2 WHERE id = 2");
    Merge();
    OnBranch("UPDATE t SET b = 3, shared = 3 WHERE id = 3");
    Merge();
    EXPECT_THAT(Sql("SELECT id, p, shared, b FROM t"), ElementsAre("1|null|1|1", "2|2|2|null", "3|null|3|3"));
    ExpectSoundWithoutBranch();
    Sql("DROP TABLE t PURGE");
  }
}

TEST_F(Branches, AColumnIsFollowedByWhatItIsAndNotByItsName) {
  Fork("delta.columnMapping.mode = 'name'");
  OnBranch("ALTER TABLE t ADD COLUMN x STRUCT<a: INT>; UPDATE t SET x = named_struct('a', 1) WHERE id = 1");
  Sql("ALTER TABLE t ADD COLUMN x STRUCT<a: INT>");
  Merge();
  Sql("ALTER TABLE t RENAME COLUMN x TO y; ALTER TABLE t DROP COLUMN n; ALTER TABLE t ADD COLUMN n INT");
  OnBranch("UPDATE t SET x.a = 7 WHERE id = 1; INSERT INTO t VALUES (4, 'Rome', 40, named_struct('a', 4))");
  Merge();
  EXPECT_THAT(Sql("SELECT id, y.a, n FROM t WHERE id IN (1, 4)"), ElementsAre("1|7|null", "4|4|null"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("the table has dropped the column n"));
}

TEST_F(Branches, OneSidesChangeOfSchemaMergesWithTheOthersRows) {
  Fork();
  OnBranch(
      "ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name', owner2 = 'b');"
      "ALTER TABLE t RENAME COLUMN city TO town; UPDATE t SET town = 'Nice' WHERE id = 1");
  Sql("ALTER TABLE t ADD COLUMN p INT; INSERT INTO t VALUES (4, 'Rome', 40, 4); ALTER TABLE t SET "
      "TBLPROPERTIES (owner2 = 't')");
  EXPECT_REFUSED(Merge(), kConflict, "both sides changed the property owner2");
  Merge({.key = {"id"}, .on_conflict = OnConflict::kSkip});
  EXPECT_THAT(Sql("SELECT town, p FROM t"), ElementsAre("Lima|null", "Nice|null", "Oslo|null", "Rome|4"));
  EXPECT_THAT(Sql("SHOW TBLPROPERTIES t ('owner2')"), ElementsAre("owner2|t"));
}

TEST_F(Branches, EachSidesRowsMustMeetTheOthersRules) {
  Fork();
  OnBranch("ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0); INSERT INTO t VALUES (5, NULL, 5)");
  Sql("INSERT INTO t VALUES (4, 'Rome', -4)");
  EXPECT_REFUSED(Merge(), kConflict, "positive");
  Sql("DELETE FROM t WHERE id = 4; ALTER TABLE t ALTER COLUMN city SET NOT NULL");
  EXPECT_REFUSED(Merge(), kConflict, "city");
  OnBranch("UPDATE t SET city = 'Bern' WHERE id = 5");
  EXPECT_EQ(Merge(), "1|0");
  EXPECT_REFUSED(Sql("INSERT INTO t VALUES (6, 'Rome', -6)"), kConstraint, "positive");
}

TEST_F(Branches, ANewLayoutMergesOnlyIntoRowsThatStoodStill) {
  Fork();
  OnBranch(
      "CREATE OR REPLACE TABLE t PARTITIONED BY (city) AS SELECT id, city, CAST(n AS STRING) AS n FROM t");
  Sql("INSERT INTO t VALUES (4, 'Rome', 40)");
  EXPECT_REFUSED(Merge(), kConflict, "changed the partitioning");
  table().Restore(1);
  EXPECT_EQ(Merge(), "6|0");
  EXPECT_THAT(Sql("SELECT n || '!' FROM t WHERE city = 'Lima'"), ElementsAre("30!"));
  ExpectSoundWithoutBranch();
}

TEST_F(Branches, ACompactionIsNoConflictWithANewLayout) {
  for (const bool branch_replaces : {true, false}) {
    SCOPED_TRACE(branch_replaces);
    Create();
    Sql("INSERT INTO t VALUES (4, 'Rome', 40); ALTER TABLE t CREATE BRANCH b");
    const std::string replace =
        "CREATE OR REPLACE TABLE t PARTITIONED BY (city) AS SELECT id, city, n || '!' AS n FROM t";
    OnBranch(branch_replaces ? replace : "OPTIMIZE t");
    Sql(branch_replaces ? "OPTIMIZE t" : replace);
    // As many rows as before, but not the same.
    const auto on_other_side = [&](const char* statement) {
      branch_replaces ? Sql(statement) : OnBranch(statement);
    };
    on_other_side("UPDATE t SET n = 0 WHERE id = 1");
    EXPECT_REFUSED(Merge(), kConflict, "has changed its rows");
    on_other_side("UPDATE t SET n = 10 WHERE id = 1");
    EXPECT_EQ(Merge(), branch_replaces ? "8|0" : "0|0");
    EXPECT_THAT(Current(), ElementsAre("1|Oslo|10!", "2|Oslo|20!", "3|Lima|30!", "4|Rome|40!"));
    ExpectSoundWithoutBranch();
    Sql("DROP TABLE t PURGE");
  }
}

TEST_F(Branches, ANewLayoutIsWrittenAnewIfTheTableCannotTakeItsFiles) {
  const std::string properties = "delta.enableRowTracking = true, delta.columnMapping.mode = 'name'";
  Fork(properties);
  OnBranch(
      Format("CREATE OR REPLACE TABLE t PARTITIONED BY (city) TBLPROPERTIES ({}) AS SELECT * FROM t;"
             "UPDATE t SET n = 0 WHERE id = 1; ALTER TABLE t ADD COLUMN x INT; UPDATE t SET x = id",
             properties));
  Sql("ALTER TABLE t ADD COLUMN p INT");
  EXPECT_EQ(Merge({.dry_run = true}), "6|0");
  EXPECT_REFUSED(Merge({.checks = {"min(n) > 0"}}), kDenied, "fails the check");
  EXPECT_EQ(Merge(), "6|0");
  EXPECT_THAT(Sql("SELECT id, n, p, x FROM t WHERE city = 'Oslo'"), ElementsAre("1|0|null|1", "2|20|null|2"));
  EXPECT_EQ(CommitOf(Latest()).adds.size(), 2);
  EXPECT_EQ(CountRowIds(), 3);
  ExpectSoundWithoutBranch();
}

TEST_F(Branches, AMergeThatARepairSetAsideIsNoMerge) {
  for (const char* properties : {"", "delta.setTransactionRetentionDuration = '1 second'"}) {
    SCOPED_TRACE(properties);
    Fork(properties);
    OnBranch("UPDATE t SET n = 0 WHERE id = 1");
    Merge();
    LoseLastCommit();
    EXPECT_EQ(Distance(), "1|0");
    Sql("UPDATE t SET n = 2 WHERE id = 2");  // It takes the merge's version.
    EXPECT_EQ(Distance(), "1|1");
    EXPECT_REFUSED(table().DropBranch("b"), kDenied, "1 unmerged commit");
    EXPECT_EQ(Merge(), "1|0");

    // Against the first base, the merge after this would set row 1 to 0 again.
    Sql("UPDATE t SET n = 10 WHERE id = 1");
    OnBranch("UPDATE t SET n = 3 WHERE id = 3");
    Merge();
    LoseLastCommit();
    OnBranch("INSERT INTO t VALUES (4, 'Rome', 4)");
    EXPECT_EQ(Merge(), "2|0");
    EXPECT_EQ(Distance(), "0|2");

    // A merge that needs no commit rests on the table's own.
    OnBranch("DELETE FROM t WHERE id = 4");
    Sql("DELETE FROM t WHERE id = 4");
    EXPECT_EQ(Merge(), "0|0");
    LoseLastCommit();
    EXPECT_EQ(Merge(), "1|0");
    EXPECT_THAT(Current(), ElementsAre("1|Oslo|10", "2|Oslo|2", "3|Lima|3"));
    ExpectSoundWithoutBranch();
    Sql("DROP TABLE t PURGE");
  }
}

TEST_F(Branches, ALostMergeIsNotTakenForOneThatTheLogHasOutlived) {
  for (const bool is_lost : {false, true}) {
    Fork();
    OnBranch("UPDATE t SET n = 0 WHERE id = 1");
    Merge();
    if (is_lost) LoseLastCommit();
    Sql("DELETE FROM t WHERE id = 2; DELETE FROM t WHERE id = 3");
    table().Checkpoint();
    box_.Advance(std::chrono::days(40));
    table().Checkpoint();
    ASSERT_FALSE(Log().log().StatCommit(2));
    if (is_lost) {
      EXPECT_REFUSED(table().DropBranch("b"), kVersionUnavailable, "no longer shows that merge");
    } else {
      EXPECT_EQ(Distance(), "0|2");
    }
    DropAll();
  }
}

TEST_F(Branches, ACommitInThePlaceOfAMergedOneIsNotTakenForMerged) {
  Fork();
  OnBranch("UPDATE t SET n = 0 WHERE id = 1");
  Merge();
  LoseLastCommit("t/_branches/b");
  OnBranch("UPDATE t SET n = 0 WHERE id = 2");
  EXPECT_REFUSED(table().DropBranch("b"), kVersionUnavailable, "log was replaced");
}

TEST_F(Branches, AMergeCleansNoLog) {
  Fork("delta.checkpointInterval = 1");
  OnBranch("DELETE FROM t WHERE id = 1");
  box_.Advance(std::chrono::days(40));
  Merge();
  EXPECT_TRUE(Log().log().StatCommit(0));
  Sql("DELETE FROM t WHERE id = 2");
  EXPECT_FALSE(Log().log().StatCommit(0));
}

TEST_F(Branches, ABranchOfAShallowCloneOutlivesTheClonesSource) {
  for (const bool copy : {false, true}) {
    SCOPED_TRACE(copy);
    Sql("CREATE TABLE s PARTITIONED BY (city) TBLPROPERTIES (delta.enableDeletionVectors = true) AS "
        "SELECT id, IF(id < 4, 'a b%', 'Lima') AS city, 0 AS n FROM range(6);"
        "DELETE FROM s WHERE id = 0; CREATE TABLE t SHALLOW CLONE s");
    table().CreateBranch("b", {.copy = copy});
    std::filesystem::rename(box_.PathOf("s"), box_.PathOf("away"));
    EXPECT_THAT(OnBranch("DELETE FROM t WHERE id = 1; UPDATE t SET n = 1 WHERE id = 4; SELECT id FROM t"),
                ElementsAre("2", "3", "4", "5"));
    std::filesystem::rename(box_.PathOf("away"), box_.PathOf("s"));
    EXPECT_EQ(Merge(), "2|0");
    OnBranch("UPDATE t SET n = 2 WHERE id = 2");
    Sql("UPDATE t SET n = 3 WHERE id = 3");
    EXPECT_EQ(Merge(), "1|0");
    EXPECT_THAT(Sql("SELECT id, n FROM t"), ElementsAre("2|2", "3|3", "4|1", "5|0"));
    ExpectSoundWithoutBranch();
    Sql("DROP TABLE t PURGE; DROP TABLE s PURGE");
  }
}

TEST_F(Branches, AUsersTagIsNeverTakenForAPin) {
  Fork();
  table().AddTag("branch-b");
  table().Branch("b").AddTag("merge-base-0");
  OnBranch("DELETE FROM t WHERE id = 1");
  Merge();
  EXPECT_REFUSED(table().DropBranch("b"), kDenied, "the tags merge-base-0");
  table().Branch("b").DropTag("merge-base-0");
  table().DropBranch("b");
  EXPECT_EQ(RowsOf(table().Tags()).size(), 1);
}

TEST_F(Branches, AColumnThatBothAddedHasWhatEitherSaidOfIt) {
  for (const char* mode : {"none", "name"}) {
    SCOPED_TRACE(mode);
    Fork(Format("delta.feature.allowColumnDefaults = 'supported', delta.columnMapping.mode = '{}'", mode));
    OnBranch(
        "ALTER TABLE t ADD COLUMN x INT COMMENT 'theirs'; UPDATE t SET x = 1;"
        "ALTER TABLE t ALTER COLUMN x SET NOT NULL; ALTER TABLE t ALTER COLUMN x SET DEFAULT 5");
    Sql("ALTER TABLE t ADD COLUMN x INT COMMENT 'ours'; INSERT INTO t (id) VALUES (4)");
    EXPECT_REFUSED(Merge(), kConflict, "both sides changed the column x's comment");
    const MergeOptions force{.key = {"id"}, .on_conflict = OnConflict::kForce};
    EXPECT_REFUSED(Merge(force), kConflict, "'x' is NOT NULL");
    Sql("UPDATE t SET x = 4 WHERE id = 4");
    Merge(force);
    EXPECT_THAT(Sql("INSERT INTO t (id) VALUES (5); SELECT x FROM t"), ElementsAre("1", "1", "1", "4", "5"));
    EXPECT_REFUSED(Sql("UPDATE t SET x = NULL"), kConstraint, "NOT NULL");
    EXPECT_EQ(Log().Latest()->definition().schema().Get("x").Text(kCommentKey), "theirs");
    OnBranch("ALTER TABLE t ADD COLUMN y VARCHAR(3)");
    Sql("ALTER TABLE t ADD COLUMN y STRING");
    EXPECT_REFUSED(Merge(force), kConflict, "a new column y, and they differ");
    DropAll();
  }
}

TEST_F(Branches, WhatNamesAColumnNeverMovesToAnother) {
  const std::string mapped = "delta.columnMapping.mode = 'name'";
  const std::string swap = "ALTER TABLE t RENAME COLUMN n TO old; ALTER TABLE t ADD COLUMN n INT";
  const std::string drop = "ALTER TABLE t DROP COLUMN n; ALTER TABLE t ADD COLUMN n INT";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ALTER TABLE t ADD CONSTRAINT c CHECK (n IS NULL OR n < 50)", swap},
      {"ALTER TABLE t ADD CONSTRAINT c CHECK (n IS NULL OR n < 50)", drop},
      {"ALTER TABLE t SET TBLPROPERTIES (delta.dataSkippingStatsColumns = 'id, n')", swap},
      {"ALTER TABLE t SET TBLPROPERTIES (upriver.key = 'n')", swap},
      {"ALTER TABLE t CLUSTER BY (n)", drop},
      {"CREATE OR REPLACE TABLE t (id INT, city STRING, n INT, g INT GENERATED ALWAYS AS (n + 1))", swap}};
  for (const auto& [names, moves] : cases) {
    for (const bool table_names : {true, false}) {
      SCOPED_TRACE(Format("{}; {}; {}", names, moves, table_names));
      Fork(mapped);
      Sql(table_names ? names : moves);
      OnBranch(table_names ? moves : names);
      EXPECT_REFUSED(Merge({.key = {"id"}, .on_conflict = OnConflict::kForce}), kConflict, "dropped");
      DropAll();
    }
  }
}

TEST_F(Branches, AConstraintThatOneSideMovedHoldsForTheOthersRows) {
  Create("delta.columnMapping.mode = 'name'");
  const std::string add = "ALTER TABLE t ADD CONSTRAINT c CHECK (n < 50)";
  Sql(add + "; ALTER TABLE t CREATE BRANCH b");
  OnBranch(
      "ALTER TABLE t DROP CONSTRAINT c; ALTER TABLE t RENAME COLUMN n TO old; ALTER TABLE t RENAME COLUMN id "
      "TO n;" +
      add);
  Sql("INSERT INTO t VALUES (100, 'Rome', 1)");
  EXPECT_REFUSED(Merge({}), kConflict, "n = 100 breaks the CHECK constraint c");
  Sql("UPDATE t SET id = 4 WHERE id = 100");
  Merge({});
  EXPECT_THAT(Sql("SELECT max(n), max(old) FROM t"), ElementsAre("4|30"));
}

TEST_F(Branches, IdsThatBothSidesIssuedEndUpOnce) {
  Sql("CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, name STRING, twice STRING GENERATED ALWAYS AS "
      "(name || name)) TBLPROPERTIES (delta.enableRowTracking = true); INSERT INTO t (name) VALUES ('a')");
  table().CreateBranch("b");
  OnBranch("INSERT INTO t (name) VALUES ('b'); INSERT INTO t (name) VALUES ('c'); OPTIMIZE t");
  Sql("INSERT INTO t (name) VALUES ('p')");
  EXPECT_REFUSED(Merge(), kConflict, "id = 2: was inserted on both sides");
  Merge({});
  Sql("INSERT INTO t (name) VALUES ('q')");
  EXPECT_THAT(Current(), ElementsAre("1|a|aa", "2|p|pp", "3|c|cc", "4|b|bb", "5|q|qq"));
  OnBranch("UPDATE t SET name = 'x' WHERE name = 'b'");
  EXPECT_REFUSED(Merge(), kInvalidArgument, "id cannot be the key");
  EXPECT_EQ(CountRowIds(), 5);
}

TEST_F(Branches, AJobGoesOnFromItsLastBatchOnEitherSide) {
  Create();
  const auto write = [&](const Session& session, std::int64_t batch) {
    session.Write("t", box_.NewSession().Sql("SELECT 9 AS id"), {.app_id = "job", .batch = batch});
  };
  write(box_.session(), 1);
  table().CreateBranch("b");
  for (const int batch : {1, 2}) write(box_.NewSession({.branch = "b"}), batch);
  Merge({});
  write(box_.session(), 2);
  EXPECT_THAT(Sql("SELECT count(*) FROM t WHERE id = 9"), ElementsAre("2"));
}

TEST_F(Branches, ChecksJudgeTheMergedTableAgainAfterARace) {
  Fork();
  OnBranch("UPDATE t SET n = 0 WHERE id = 1");
  Sql("UPDATE t SET n = 5 WHERE id = 2");
  const auto files = [&] { return box_.store().List(box_.PathOf("t"), {.recursive = true}).size(); };
  const std::size_t before = files();
  EXPECT_REFUSED(Merge({.key = {"id"}, .checks = {"count(*) = 3", "min(n) > 0"}}), kDenied,
                 "fails the check min(n) > 0");
  EXPECT_EQ(Merge({.key = {"id"}, .checks = {"SELECT sum(n) = 35 FROM t"}, .dry_run = true}), "1|0");
  EXPECT_EQ(files(), before);

  const auto race = [&](const char* statement) {
    box_.store().before = [&, statement, has_raced = false](const StoreCall& call) mutable {
      const bool commits =
          call.method == "PutIfAbsent" && call.location.starts_with(box_.PathOf("t/_delta_log"));
      if (commits && !std::exchange(has_raced, true)) box_.NewSession().Sql(statement);
    };
  };
  race("INSERT INTO t VALUES (4, 'Rome', 40)");
  EXPECT_REFUSED(Merge({.key = {"id"}, .checks = {"count(*) = 3"}}), kDenied, "fails the check");
  race("UPDATE t SET city = 'Nice' WHERE id = 1");
  EXPECT_EQ(Merge(), "1|0");
  EXPECT_THAT(Current(), ElementsAre("1|Nice|0", "2|Oslo|5", "3|Lima|30", "4|Rome|40"));
}

TEST_F(Branches, ASetMergesEverywhereOrNowhere) {
  Create();
  Sql("CREATE TABLE u AS SELECT * FROM t");
  const TableSet tables = box_.session().OpenSet("*");
  tables.CreateBranch("b");
  OnBranch("UPDATE t SET n = 0; UPDATE u SET n = 0");
  Sql("UPDATE u SET n = 1 WHERE id = 1; CREATE TABLE v AS SELECT 1 AS id");
  const TableSet all = box_.session().OpenSet("*");
  EXPECT_REFUSED(all.MergeBranch("b", {.key = {"id"}}), kConflict, "of default.u");
  EXPECT_EQ(Latest(), 1);
  EXPECT_THAT(RowsOf(all.MergeBranch("b", {.key = {"id"}, .on_conflict = OnConflict::kSkip})),
              ElementsAre("default.t|3|0|0|3|0|2", "default.u|2|1|0|2|0|2"));
  EXPECT_EQ(RowsOf(all.DropBranch("b")).size(), 2);
}

}  // namespace
}  // namespace upriver
