#include <cstdlib>

#include "base/text.h"
#include "support/keep_fixture.h"
#include "table/table_handle.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

using VacuumTest = KeepTest;
const VacuumOptions kForced = {.retain = hours(0), .force = true};

TEST_F(VacuumTest, TheDryRunIsThePlanOfTheRealRun) {
  MakeVersions(3);
  Advance(days(8));
  Overwrite(3);
  const auto bytes = static_cast<std::int64_t>(fs::file_size(FileOf(0)) + fs::file_size(FileOf(1)));
  const std::string outcome = "2 files, freeing " + FormatBytes(bytes) + " and ending versions 0 to 1";

  const Rows planned = Vacuum({.dry_run = true});
  EXPECT_THAT(planned, UnorderedElementsAre(FileOf(0), FileOf(1)));
  EXPECT_THAT(TakeNotices(), HasSubstr("would delete " + outcome));
  EXPECT_EQ(table().At().version(), 3);
  EXPECT_THAT(RowsAt(0), ElementsAre("0"));

  EXPECT_EQ(Vacuum(), planned);
  EXPECT_THAT(TakeNotices(), HasSubstr("deleted " + outcome));
  EXPECT_THAT(Column(table().History(2), "operation"), ElementsAre("VACUUM END", "VACUUM START"));
  EXPECT_THAT(RowsAt(2), ElementsAre("2"));
  EXPECT_REFUSED(RowsAt(1), kVersionUnavailable, "vacuumed");
  EXPECT_REFUSED(table().Restore(0), kVersionUnavailable, "the nearest readable version is 2");
  EXPECT_REFUSED(table().Changes({.from = 1}), kVersionUnavailable, "vacuumed");
}

TEST_F(VacuumTest, AShorterRetentionNeedsForceAndALongerOneIsHonoured) {
  MakeVersions(2);
  Advance(days(8));
  EXPECT_REFUSED(Vacuum({.retain = hours(167), .dry_run = true}), kDenied, "--force");
  EXPECT_REFUSED(Sql("VACUUM t RETAIN 0 HOURS"), kDenied, "retentionDurationCheck");
  EXPECT_THAT(Vacuum({.retain = days(9)}), IsEmpty());
  Overwrite(2);
  Sql("SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS");
  EXPECT_FALSE(fs::exists(FileOf(1)));
  EXPECT_THAT(RowsAt("latest"), ElementsAre("2"));
}

TEST_F(VacuumTest, SpellingsOfARetentionMeanTheSame) {
  MakeVersions(2);
  for (const std::string value : {"30 days", "interval 30 days", "INTERVAL 720 hours"}) {
    Sql("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '" + value + "')");
    EXPECT_EQ(Column(table().Retention(), "expires").back(), "2026-01-31T00:02:00.000Z") << value;
  }
  EXPECT_REFUSED(Sql("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'banana')"),
                 kInvalidArgument, "banana");
}

TEST_F(VacuumTest, KeepsARecentlyReplacedFileAndItsTombstoneAcrossACheckpoint) {
  MakeVersions(1, "'delta.deletedFileRetentionDuration' = '21 days'");
  Advance(days(15));
  Overwrite(1);
  Advance(days(10));
  table().Checkpoint();
  EXPECT_THAT(Vacuum(), IsEmpty());
  EXPECT_EQ(log().Latest()->Tombstones(*QuietContext()).size(), 1);
  EXPECT_THAT(RowsAt(0), ElementsAre("0"));
}

TEST_F(VacuumTest, HonoursARemoveThatTheCheckpointForgot) {
  MakeVersions(1);
  Advance(days(15));
  Overwrite(1);
  Advance(days(10));
  table().Checkpoint();
  ASSERT_EQ(log().Latest()->Tombstones(*QuietContext()).size(), 0);
  Sql("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '21 days')");
  EXPECT_THAT(Vacuum(), IsEmpty());
  Advance(days(12));
  EXPECT_THAT(Vacuum({.dry_run = true}), ElementsAre(FileOf(0)));
}

TEST_F(VacuumTest, KeepsLiveDeletionVectorsAndDeletesSupersededOnes) {
  Sql("CREATE TABLE t USING DELTA TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT * FROM "
      "range(4)");
  Sql("DELETE FROM t WHERE id = 0");
  Advance(days(10));
  EXPECT_THAT(Vacuum(), IsEmpty());
  Sql("DELETE FROM t WHERE id = 1");
  EXPECT_THAT(Vacuum(), IsEmpty());
  Advance(days(10));
  EXPECT_THAT(Vacuum(), ElementsAre(HasSubstr("deletion_vector_")));
  EXPECT_THAT(RowsAt("latest"), ElementsAre("2", "3"));
  EXPECT_THAT(RowsAt(0), ElementsAre("0", "1", "2", "3"));
  EXPECT_REFUSED(RowsAt(1), kVersionUnavailable, "the nearest readable versions are 0 and 4");
}

TEST_F(VacuumTest, ChangeFilesLastAsLongAsTheirCommitIsRetained) {
  Sql("CREATE TABLE t USING DELTA TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT * FROM "
      "range(2)");
  Sql("DELETE FROM t WHERE id = 0");
  for (const auto& file : fs::directory_iterator(PathOf("t/_change_data"))) SetModified(file.path(), Time());
  Advance(days(6));
  EXPECT_THAT(Vacuum(), IsEmpty());
  Advance(days(2));
  EXPECT_THAT(Vacuum(), UnorderedElementsAre(HasSubstr("_change_data/"), FileOf(0)));
  EXPECT_REFUSED(table().Changes({.from = 1}), kVersionUnavailable, "vacuumed");
}

TEST_F(VacuumTest, DeletesOldOrphansButNothingHiddenOrOfAnotherTable) {
  Sql("CREATE TABLE t USING DELTA PARTITIONED BY (_p) AS SELECT 0 AS id, 1 AS _p");
  const Rows orphans = {Plant("_p=2/left.parquet"), Plant("a/b/notes.txt")};
  const Rows kept = {Plant("_SUCCESS"), Plant(".git/config"), Plant("_checkpoints/0"),
                     Plant("inner/_delta_log/00000000000000000000.json"), Plant("inner/part.parquet")};
  Advance(days(8));
  const std::string fresh = Plant("being-written.parquet");
  EXPECT_EQ(Vacuum(), orphans);
  EXPECT_THAT(TakeNotices(), HasSubstr("holds another table"));
  EXPECT_FALSE(fs::exists(PathOf("t/a")));
  EXPECT_TRUE(fs::exists(fresh));
  for (const std::string& path : kept) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(VacuumTest, SparesAWritersNewFileEvenWithNoRetention) {
  MakeVersions(2, "'delta.deletedFileRetentionDuration' = '0 hours'");
  const std::string fresh = Plant("being-written.parquet");
  Advance(std::chrono::minutes(5));
  EXPECT_THAT(Vacuum(), ElementsAre(FileOf(0)));
  EXPECT_THAT(Vacuum(kForced), ElementsAre(fresh));
}

TEST_F(VacuumTest, NeverLeavesTheTable) {
  MakeVersions(1);
  const std::string outside = Plant("../outside/old.parquet");
  fs::create_directory_symlink(PathOf("outside"), PathOf("t/folder"));
  fs::create_symlink(outside, PathOf("t/file"));
  for (const std::string& path :
       {std::string("../outside/old.parquet"), ToUri(PathOf("outside/old.parquet"))}) {
    PlantCommit(R"({"remove":{"path":")" + path + R"(","deletionTimestamp":1,"dataChange":true}})");
  }
  Advance(days(8));
  EXPECT_THAT(Vacuum(kForced), IsEmpty());
  EXPECT_TRUE(fs::exists(PathOf("t/file")));
}

TEST_F(VacuumTest, KeepsALiveFileHoweverTheLogReachesIt) {
  MakeVersions(1);
  const std::string bytes = ReadFile(FileOf(0));
  fs::create_directory_symlink(PathOf("t"), PathOf("alias"));
  for (const char* name : {"a.parquet", "b.parquet", "sub/c.parquet", "sub/d.parquet", "e f.parquet"}) {
    Plant(name, bytes);
  }
  fs::create_symlink(PathOf("t/sub/d.parquet"), PathOf("t/link.parquet"));
  for (const std::string& path : Rows{ToUri(PathOf("alias/a.parquet")), "sub/../b.parquet",
                                      "./sub//c.parquet", "link.parquet", ToUri(PathOf("t/e f.parquet"))}) {
    PlantCommit(Format(R"({{"add":{{"path":"{}","size":{},"partitionValues":{{}},"modificationTime":1,)"
                       R"("dataChange":true}}}})",
                       path, bytes.size()));
  }
  Advance(days(8));
  EXPECT_THAT(Vacuum(), IsEmpty());
  EXPECT_EQ(RowsAt("latest"), Rows(6, "0"));
}

TEST_F(VacuumTest, CountsFromTheLaterOfACommitsTwoTimes) {
  MakeVersions(1);
  Advance(days(8));
  Overwrite(1);
  SetModified(log().log().CommitLocation(1), now() - days(8));
  EXPECT_THAT(Vacuum({.dry_run = true}), IsEmpty());
  Advance(days(8));
  SetModified(log().log().CommitLocation(1), now());
  EXPECT_THAT(Vacuum({.dry_run = true}), IsEmpty());
}

TEST_F(VacuumTest, KeepsWhatAVersionBeforeARecentGapNeeds) {
  MakeVersions(1);
  Advance(days(8));
  Overwrite(1);
  Overwrite(2);
  Sql("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '0 hours')");
  Advance(hours(1));
  table().Checkpoint();
  fs::remove(log().log().CommitLocation(1));
  EXPECT_THAT(Vacuum({.retain = days(7)}), IsEmpty());
  EXPECT_THAT(RowsAt(0), ElementsAre("0"));
}

TEST_F(VacuumTest, DeletesNothingWhenInDoubt) {
  MakeVersions(3, "'delta.deletedFileRetentionDuration' = '7 days'");
  table().Checkpoint();
  Advance(days(8));
  const std::string old_file = FileOf(0);
  const auto expect_doubt = [&](const std::string& path, const std::optional<std::string>& bytes,
                                const char* cause) {
    const std::string sound = ReadFile(path);
    bytes ? WriteFile(path, *bytes) : void(fs::remove(path));
    EXPECT_THAT(ErrorOf([&] { Vacuum(kForced); }).what(), HasSubstr(cause));
    EXPECT_TRUE(fs::exists(old_file));
    EXPECT_FALSE(fs::exists(log().log().CommitLocation(3)));
    WriteFile(path, sound);
  };
  expect_doubt(log().log().CommitLocation(1), R"({"remove":{"pa)", "00001.json");
  expect_doubt(log().log().Locate("_last_checkpoint"), R"({"version":9})", "names version 9");
  expect_doubt(FileOf(2), std::nullopt, "the latest version needs");

  fs::remove(log().log().Locate("_last_checkpoint"));
  fs::remove(log().log().Locate(VersionPrefix(2) + ".checkpoint.parquet"));
  Edit(log().log().CommitLocation(0), R"(Duration":"7 days)", R"(Duration":"banana)");
  EXPECT_REFUSED(Vacuum(kForced), kDenied, "banana");
  PlantCommit(R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["novel"]}})");
  EXPECT_REFUSED(Vacuum(kForced), kUnsupported, "novel");
}

TEST_F(VacuumTest, AFailedOrCancelledRunSaysThatItEnded) {
  MakeVersions(2);
  Advance(days(8));
  store().before = [](const StoreCall& call) {
    if (call.method == "Delete") throw Error(ErrorCode::kStorage, "disk on fire");
  };
  EXPECT_REFUSED(Vacuum(), kStorage, "disk on fire");
  store().before = nullptr;
  const std::string start = log().log().CommitLocation(4);
  const Session impatient = NewSession({.cancelled = [&] { return fs::exists(start); }});
  EXPECT_EQ(ErrorOf([&] { impatient.Open("t").Vacuum(); }).code(), ErrorCode::kCancelled);
  EXPECT_THAT(Column(table().History(3), "operationParameters"),
              ElementsAre(HasSubstr("FAILED"), HasSubstr("retentionCheckEnabled"), HasSubstr("FAILED")));
  table().Restore(0);
  EXPECT_THAT(RowsAt("latest"), ElementsAre("0"));
}

TEST_F(VacuumTest, ReadOnlyModeRefusesEveryWrite) {
  MakeVersions(2);
  table().AddTag("kept");
  const auto watched = NewStore();
  watched->before = [](const StoreCall& call) {
    EXPECT_THAT(call.method, ::testing::AnyOf("Stat", "Get", "Open", "List")) << call.location;
  };
  const Session session = NewSession({.read_only = true}, watched);
  const Table t = session.Open("t");
  EXPECT_REFUSED(t.Vacuum(), kDenied, "read-only");
  EXPECT_REFUSED(t.Vacuum({.unlock = true}), kDenied, "read-only");
  EXPECT_REFUSED(t.AddTag("new"), kDenied, "read-only");
  EXPECT_REFUSED(t.DropTag("kept"), kDenied, "read-only");
  EXPECT_REFUSED(t.Restore(0), kDenied, "read-only");
  EXPECT_REFUSED(t.Revert(1), kDenied, "read-only");
  EXPECT_REFUSED(t.Checkpoint(), kDenied, "read-only");
  EXPECT_REFUSED(t.Optimize(), kDenied, "read-only");
  for (const char* statement :
       {"INSERT INTO t VALUES (1)", "DELETE FROM t", "UPDATE t SET id = 2", "DROP TABLE t",
        "CREATE DATABASE d", "CREATE TABLE c SHALLOW CLONE t", "CREATE TABLE c DEEP CLONE t",
        "CREATE TABLE c AS SELECT 1 AS a", "ALTER TABLE t RENAME TO u", "ALTER TABLE t ADD COLUMN b INT"}) {
    EXPECT_REFUSED(session.Sql(statement), kDenied, "read-only");
  }
  EXPECT_THAT(RowsOf(t.Vacuum({.dry_run = true})), IsEmpty());
}

TEST_F(VacuumTest, OnlyListedUsersRestoreRevertOrVacuumAndARestoreKeepsTheList) {
  MakeVersions(2);
  Sql("ALTER TABLE t SET TBLPROPERTIES ('upriver.restoreUsers' = 'ops, oncall')");
  setenv("UPRIVER_USER", "oncall", 1);
  table().Restore(0);
  setenv("UPRIVER_USER", "op", 1);
  EXPECT_REFUSED(table().Restore(1), kDenied, "'op' is not in the property upriver.restoreUsers");
  EXPECT_REFUSED(table().Revert(3), kDenied, "restoreUsers");
  EXPECT_REFUSED(Vacuum(kForced), kDenied, "restoreUsers");
  EXPECT_REFUSED(Vacuum({.unlock = true}), kDenied, "restoreUsers");
  unsetenv("UPRIVER_USER");
  EXPECT_THAT(Sql("SELECT version, userName FROM (DESCRIBE HISTORY t) WHERE operation = 'RESTORE'"),
              ElementsAre("3|oncall"));
}

}  // namespace
}  // namespace upriver
