#include <filesystem>

#include "protocol/features.h"
#include "protocol/file_key.h"
#include "support/log_files.h"

namespace upriver {
namespace {

using testing::HasSubstr;
using testing::Not;

class RestoreTest : public testing::Test {
 protected:
  /// Version 0, with the ids 0 to 9 in one file.
  void Create(const std::string& properties = "'owner' = 'ops'") {
    box.Sql("CREATE TABLE t USING DELTA TBLPROPERTIES (" + properties + ") AS SELECT id FROM range(10)");
  }
  Rows Count() { return box.Sql("SELECT count(*) FROM t"); }
  Properties PropertiesNow() { return LatestOf(box, "t")->definition().properties(); }

  Sandbox box;
};

TEST_F(RestoreTest, BringsBackRowsThatADeletionVectorHid) {
  Create("delta.enableDeletionVectors = true");
  box.Sql("DELETE FROM t WHERE id < 2");
  ASSERT_EQ(CommitOf(box, "t", 1).adds.at(0).deleted_rows(), 2);
  box.Open("t").Restore(0);
  EXPECT_EQ(Count(), Rows{"10"});
  box.Open("t").Restore(1);
  EXPECT_EQ(Count(), Rows{"8"});
}

TEST_F(RestoreTest, TakesAwayAColumnAddedSince) {
  Create();
  box.Sql("ALTER TABLE t ADD COLUMN extra INT");
  box.Open("t").Restore(0);
  EXPECT_EQ(box.Sql("SELECT * FROM t WHERE id = 1"), Rows{"1"});
}

TEST_F(RestoreTest, WritesALegacyProtocolWithoutFeatureLists) {
  Create();
  box.Sql("DELETE FROM t");
  box.Open("t").Restore(0);
  EXPECT_THAT(ReadFile(LogPath(box, "t", 2)),
              HasSubstr(R"({"protocol":{"minReaderVersion":1,"minWriterVersion":2}})"));
}

TEST_F(RestoreTest, NeverLowersTheProtocol) {
  Create();
  box.Sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)");
  box.Open("t").Restore(0);
  EXPECT_TRUE(Supports(LatestOf(box, "t")->definition().protocol(), "deletionVectors"));
  EXPECT_THAT(box.TakeNotices(),
              HasSubstr("changes the property delta.enableDeletionVectors from 'true' to unset"));
}

TEST_F(RestoreTest, KeepsTheLongerRetention) {
  Create("delta.logRetentionDuration = 'interval 900 days'");
  box.Sql(
      "ALTER TABLE t SET TBLPROPERTIES (delta.deletedFileRetentionDuration = 'interval 365 days',"
      " delta.logRetentionDuration = 'interval 400 days')");
  box.Open("t").Restore(0);
  EXPECT_EQ(PropertiesNow().at(kFileRetention), "interval 365 days");
  EXPECT_EQ(PropertiesNow().at(kLogRetention), "interval 900 days");
}

TEST_F(RestoreTest, WarnsOfAJobThatWillNotResend) {
  Create();
  const auto write = [&](const char* job, std::int64_t batch) {
    box.session().Write(box.PathOf("t"), box.session().Sql("SELECT 5L AS id"),
                        {.app_id = job, .batch = batch});
  };
  write("idle", 1);
  write("nightly", 1);
  write("nightly", 2);
  box.Open("t").Restore(2);
  const std::string notices = box.TakeNotices();
  EXPECT_THAT(notices, HasSubstr("the job 'nightly' has written up to batch 2"));
  EXPECT_THAT(notices, Not(HasSubstr("'idle'")));
}

TEST_F(RestoreTest, RefusesWhenFilesAreGoneAndNamesWhatIsReadable) {
  Create();
  box.Sql("INSERT OVERWRITE t VALUES (77)");
  box.Sql("INSERT INTO t VALUES (78)");
  std::filesystem::remove(box.PathOf("t/" + CommitOf(box, "t", 0).adds.at(0).path));
  EXPECT_REFUSED(box.Open("t").Restore(0), kVersionUnavailable, "vacuum");
  EXPECT_REFUSED(box.Open("t").Restore(0, {.dry_run = true}), kVersionUnavailable, "version is 1");
  EXPECT_EQ(box.Open("t").At().version(), 2);
}

TEST_F(RestoreTest, RefusesWhenADeletionVectorIsGone) {
  Create("delta.enableDeletionVectors = true");
  box.Sql("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2");
  std::filesystem::remove(LogOf(box, "t").files().NeededBy(CommitOf(box, "t", 1).adds.at(0)).at(1));
  EXPECT_REFUSED(box.Open("t").Restore(1), kVersionUnavailable, "vacuum");
}

TEST_F(RestoreTest, ADryRunGivesTheRealFiguresAndCommitsNothing) {
  Create();
  box.Sql("UPDATE t SET id = 0");
  const Rows planned =
      RowsOf(box.NewSession({.read_only = true}).Open(box.PathOf("t")).Restore(0, {.dry_run = true}));
  EXPECT_EQ(box.Open("t").At().version(), 1);
  EXPECT_EQ(RowsOf(box.Open("t").Restore(0)), planned);
  EXPECT_EQ(RowsOf(box.Open("t").Restore(2)), Rows{});
  EXPECT_EQ(box.Open("t").At().version(), 2);
}

TEST_F(RestoreTest, ReissuesNoIdentityValueOrColumnId) {
  box.Sql(
      "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, v STRING) USING DELTA"
      " TBLPROPERTIES (delta.columnMapping.mode = 'name');"
      "INSERT INTO t (v) VALUES ('a'); INSERT INTO t (v) VALUES ('b'); ALTER TABLE t ADD COLUMN w INT");
  box.Open("t").Restore(1);
  EXPECT_EQ(box.Sql("INSERT INTO t (v) VALUES ('c'); SELECT * FROM t"), (Rows{"1|a", "3|c"}));
  EXPECT_EQ(PropertiesNow().at(kMaxColumnId), "3");
}

TEST_F(RestoreTest, KeepsTheCurrentRecordOfInCommitTimestamps) {
  Create();
  for (const char* on : {"true", "false", "true"}) {
    box.Sql(std::string("ALTER TABLE t SET TBLPROPERTIES (delta.enableInCommitTimestamps = ") + on + ")");
  }
  box.Open("t").Restore(1);
  EXPECT_EQ(PropertiesNow().at(kInCommitTimestampsSinceVersion), "3");
  box.Open("t").Restore(0);
  EXPECT_FALSE(PropertiesNow().contains(kInCommitTimestampsSinceVersion));
  box.Open("t").Restore(1);
  EXPECT_EQ(PropertiesNow().at(kInCommitTimestampsSinceVersion), "6");
}

TEST_F(RestoreTest, ResetsClusteringAndIgnoresAppendOnly) {
  box.Sql(
      "CREATE TABLE t (a INT, b INT) USING DELTA CLUSTER BY (a) TBLPROPERTIES (delta.appendOnly = true);"
      "INSERT INTO t VALUES (1, 2); ALTER TABLE t CLUSTER BY (b)");
  box.Open("t").Restore(0);
  EXPECT_EQ(box.Sql("SELECT clusteringColumns, numFiles FROM (DESCRIBE DETAIL t)"), Rows{R"(["a"]|0)"});
}

TEST_F(RestoreTest, LosesToAnyOtherCommit) {
  Create();
  box.Sql("DELETE FROM t");
  box.store().before = [&](const StoreCall& call) {
    if (call.method == "PutIfAbsent") box.NewSession().Sql("INSERT INTO t VALUES (1)");
  };
  EXPECT_REFUSED(box.Open("t").Restore(0), kConflict, "version 2 (WRITE");
  EXPECT_EQ(Count(), Rows{"1"});
}

TEST_F(RestoreTest, NeverCleansTheLog) {
  Create("delta.checkpointInterval = 2");
  box.Sql("DELETE FROM t WHERE id = 1");
  box.Advance(std::chrono::days(100));
  box.Sql(
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableExpiredLogCleanup = false); DELETE FROM t;"
      "DELETE FROM t; ALTER TABLE t UNSET TBLPROPERTIES (delta.enableExpiredLogCleanup,  "
      "delta.checkpointInterval);"
      "INSERT INTO t VALUES (1)");
  box.Advance(std::chrono::days(100));
  box.Open("t").Restore(0);
  EXPECT_TRUE(std::filesystem::exists(LogPath(box, "t", 6, ".checkpoint.parquet")));
  EXPECT_TRUE(std::filesystem::exists(LogPath(box, "t", 0)));
}

}  // namespace
}  // namespace upriver
