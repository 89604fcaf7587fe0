#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "support/table_test.h"

namespace upriver {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

const std::string kFeed = "delta.enableChangeDataFeed = true";

class Changes : public TableTest {
 protected:
  Rows Of(const ChangesOptions& options) { return Untimed(table().Changes(options)); }

  /// Commits a copy of version 1's file in its place, as a writer that records no change files would.
  void Rewrite(Version version, const std::string& commit_info) {
    Actions actions = CommitOf(1);
    actions.removes = actions.adds;
    WriteFile(box_.PathOf("t/copy.parquet"), ReadFile(box_.PathOf("t/" + actions.adds[0].path)));
    actions.adds[0].path = "copy.parquet";
    WriteFile(Log().log().CommitLocation(version),
              Format("{{\"commitInfo\":{}}}\n{}", commit_info, ActionsJson(actions)));
  }
};

TEST_F(Changes, AFeedThatCoversPartOfTheRangeNeverShowsCopiedRows) {
  Create();
  Sql("UPDATE t SET n = 11 WHERE id = 1; ALTER TABLE t SET TBLPROPERTIES (" + kFeed +
      "); DELETE FROM t WHERE id = 3");
  EXPECT_THAT(Of({.from = 2}), ElementsAre("1|Oslo|10|delete|2", "1|Oslo|11|insert|2", "3|Lima|30|delete|4"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("no change feed was recorded for version 2,"));
  EXPECT_THAT(Of({.from = 2, .to = 2, .key = {"id"}}),
              ElementsAre("1|Oslo|10|update_preimage|2", "1|Oslo|11|update_postimage|2"));
  EXPECT_REFUSED(Sql("SELECT * FROM table_changes('t', 2)"), kInvalidArgument, "DELTA_MISSING_CHANGE_DATA");
  EXPECT_THAT(Sql("SELECT id FROM table_changes('t', 3, 99)"), ElementsAre("3"));
}

TEST_F(Changes, AMergeThatChangesNoRowHasNoChanges) {
  Create(kFeed);
  Rewrite(2, R"({"operation":"MERGE","operationMetrics":{"numTargetRowsInserted":"0",)"
             R"("numTargetRowsUpdated":"0","numTargetRowsDeleted":"0"}})");
  EXPECT_THAT(FilesOpenedBy([&] { EXPECT_THAT(Of({.from = 2}), IsEmpty()); }), IsEmpty());
  Rewrite(2, R"({"operation":"MERGE"})");
  EXPECT_THAT(Of({.from = 2}), IsEmpty());
  Sql("MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED AND t.n < 0 THEN DELETE");
  EXPECT_THAT(Of({.from = 2}), IsEmpty());
}

TEST_F(Changes, ARestoreIsWholeFilesAsInSparkUnlessThereIsAKey) {
  Create(kFeed);
  Sql("DELETE FROM t WHERE id = 3; RESTORE TABLE t TO VERSION AS OF 1");
  EXPECT_THAT(Of({.from = 3}), SizeIs(5));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("version 3 is a RESTORE"));
  EXPECT_THAT(Of({.from = 3, .key = {"id"}}), ElementsAre("3|Lima|30|insert|3"));
}

TEST_F(Changes, TimesRoundInwardsAndAreThoseOfHistory) {
  Create(kFeed);
  const Time first = box_.now();
  Sql("INSERT INTO t VALUES (4, 'Rome', 40)");
  box_.Advance(Duration(5000));
  const auto at = [&](int millis) { return Ref(first + Duration(millis)); };
  EXPECT_THAT(RowsOf(table().Changes({.from = at(1)})),
              ElementsAre("4|Rome|40|insert|2|" + FormatTime(table().At(2).timestamp(), Zone())));
  EXPECT_THAT(Of({.from = at(0), .to = at(1)}), SizeIs(3));
  EXPECT_THAT(Of({.from = at(1), .to = at(2)}), IsEmpty());
  EXPECT_THAT(Of({.from = box_.now()}), IsEmpty());
  EXPECT_REFUSED(Of({.from = at(2), .to = at(1)}), kInvalidArgument, "before it starts");
  EXPECT_REFUSED(Of({.from = 2, .to = 1}), kInvalidArgument, "before it starts");
  EXPECT_REFUSED(Of({.from = 3}), kVersionUnavailable, "the latest is 2");
}

TEST_F(Changes, TakesTheLatestColumnsUnlessTheyCannotHoldTheRows) {
  Create(kFeed);
  Sql("ALTER TABLE t ADD COLUMN extra INT");
  EXPECT_THAT(Of({.from = 1, .to = 1}), testing::Contains("1|Oslo|10|null|insert|1"));
  Sql("REPLACE TABLE t AS SELECT id, 'x' AS n FROM t");
  EXPECT_THAT(Of({.from = 1, .to = 1}), testing::Contains("1|Oslo|10|insert|1"));
  EXPECT_REFUSED(Of({.from = 1}), kUnsupported, "n changed type");
}

TEST_F(Changes, FollowsARenameAndSaysThatADroppedColumnIsLeftOut) {
  Create(kFeed + ", delta.columnMapping.mode = 'name'");
  Sql("DELETE FROM t WHERE id = 1; ALTER TABLE t RENAME COLUMN n TO m; ALTER TABLE t DROP COLUMN city");
  EXPECT_THAT(Of({.from = 2, .to = 3}), ElementsAre("1|Oslo|10|delete|2"));
  EXPECT_THAT(box_.TakeNotices(), testing::Not(HasSubstr("left out")));
  EXPECT_THAT(Of({.from = 2}), ElementsAre("1|10|delete|2"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("columns that version 4 no longer has are left out"));
}

TEST_F(Changes, SaysFromWhereTheyCanStillBeRead) {
  Create();
  Sql("DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4, 'Rome', 40)");
  DeleteFilesAddedBy(1);
  EXPECT_REFUSED(table().Changes({.from = 0}), kVersionUnavailable, "from version 3 on");
  EXPECT_THAT(Of({.from = 3}), SizeIs(1));
}

TEST_F(Changes, AddingAFileThatIsThereChangesNothing) {
  Create();
  WriteFile(Log().log().CommitLocation(2), ActionsJson(CommitOf(1)));
  EXPECT_THAT(Of({.from = 2}), IsEmpty());
}

TEST_F(Changes, FollowsNewCommitsUntilTheEndANewColumnOrCancellation) {
  Create(kFeed);
  std::atomic<bool> stop = false;
  const Table followed = box_.NewSession({.cancelled = [&] { return stop.load(); }}).Open(box_.PathOf("t"));
  const Stream bounded = followed.Changes({.from = 2, .to = 3, .follow = true});
  const Stream endless = followed.Changes({.from = 2, .follow = true});
  Sql("DELETE FROM t WHERE id = 1");
  EXPECT_EQ(Next(endless)->num_rows(), 1);
  Sql("INSERT INTO t VALUES (4, 'Rome', 40); ALTER TABLE t ADD COLUMN extra INT");
  EXPECT_THAT(Untimed(bounded), ElementsAre("1|Oslo|10|delete|2", "4|Rome|40|insert|3"));
  EXPECT_REFUSED(Next(endless), kUnsupported, "follow again from version 3");
  const Stream idle = followed.Changes({.from = 5, .follow = true});
  stop = true;
  EXPECT_REFUSED(Next(idle), kCancelled, "");
}

class Blame : public TableTest {
 protected:
  Rows Of(const std::string& where) {
    Rows rows = Untimed(table().Blame({.key = {"id"}, .where = where}));
    const std::string user = "|" + Context::user();
    for (std::string& row : rows) {
      EXPECT_THAT(row, testing::EndsWith(user));
      row.resize(row.size() - user.size());
    }
    return rows;
  }
};

TEST_F(Blame, FollowsAKeyThatOnceMatchedAndSkipsOtherFiles) {
  Create();
  Sql("INSERT INTO t VALUES (50, 'Rome', 1), (51, 'Rome', 1); UPDATE t SET n = -1 WHERE id = 2;"
      "UPDATE t SET n = 2 WHERE id = 50; DELETE FROM t WHERE id = 2");
  EXPECT_THAT(FilesOpenedBy([&] {
                EXPECT_THAT(Of("n < 0"),
                            ElementsAre("2|Oslo|20|insert|1|WRITE", "2|Oslo|20|update_preimage|3|UPDATE",
                                        "2|Oslo|-1|update_postimage|3|UPDATE", "2|Oslo|-1|delete|5|DELETE"));
              }),
              SizeIs(3));
  EXPECT_THAT(Of("id = 99"), IsEmpty());
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("ever matched id = 99"));
}

TEST_F(Blame, ShowsAKeyThatRepeats) {
  Create();
  Sql("INSERT INTO t VALUES (3, 'Lima', 30); UPDATE t SET n = 0 WHERE id = 3");
  EXPECT_THAT(Of("id = 3"), UnorderedElementsAre("3|Lima|30|insert|1|WRITE", "3|Lima|30|insert|2|WRITE",
                                                 "3|Lima|30|delete|3|UPDATE", "3|Lima|30|delete|3|UPDATE",
                                                 "3|Lima|0|insert|3|UPDATE", "3|Lima|0|insert|3|UPDATE"));
}

TEST_F(Blame, SaysWhatItCouldNotSee) {
  Create();
  Sql("UPDATE t SET n = 11 WHERE id = 1");
  table().Checkpoint();
  Sql("UPDATE t SET n = 12 WHERE id = 1");
  DeleteFilesAddedBy(1);
  const auto expected =
      ElementsAre("1|Oslo|11|update_preimage|3|UPDATE", "1|Oslo|12|update_postimage|3|UPDATE");
  EXPECT_THAT(Of("id = 1"), expected);
  EXPECT_THAT(box_.TakeNotices(),
              AllOf(HasSubstr("versions 1 to 2 may have changed"), HasSubstr("vacuumed")));
  for (const Version version : {0, 1}) std::filesystem::remove(Log().log().CommitLocation(version));
  EXPECT_THAT(Of("id = 1"), expected);
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("changes up to version 2 are left out"));
}

}  // namespace
}  // namespace upriver
