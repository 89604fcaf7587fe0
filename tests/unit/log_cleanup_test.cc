#include "retention/log_cleanup.h"

#include "support/keep_fixture.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class LogCleanupTest : public KeepTest {
 protected:
  /// Versions 0 to 5, with checkpoints at 2 and 4, and all of them expired.
  void MakeExpiredLog(const std::string& properties = "owner = 'me'") {
    MakeVersions(6, "delta.checkpointInterval = 2, " + properties);
    Advance(days(32));
  }
  std::int64_t Clean() { return CleanLog(log(), *log().Latest()); }
  Version FirstCommit() { return log().log().List(ListDetail::kNames).commits.at(0).version; }
  std::string CheckpointOf(Version version) {
    return log().log().Locate(VersionPrefix(version) + ".checkpoint.parquet");
  }
};

TEST_F(LogCleanupTest, CutsAtTheLastExpiredCheckpointAndKeepsItsCommit) {
  MakeExpiredLog();
  EXPECT_EQ(Clean(), 9);
  EXPECT_EQ(FirstCommit(), 4);
  EXPECT_FALSE(fs::exists(CheckpointOf(2)));
  EXPECT_FALSE(fs::exists(PathOf("t/_upriver")));
  EXPECT_THAT(RowsAt(4), ElementsAre("4"));
  EXPECT_REFUSED(RowsAt(3), kVersionUnavailable, "log cleanup");
  EXPECT_EQ(Clean(), 0);
}

TEST_F(LogCleanupTest, KeepsExpiredCommitsThatARetainedVersionRestsOn) {
  MakeVersions(5);
  Advance(days(20));
  for (int id = 5; id < 10; ++id) Overwrite(id);
  Advance(days(12));
  table().Checkpoint();
  EXPECT_EQ(FirstCommit(), 0);
  EXPECT_THAT(RowsAt(5), ElementsAre("5"));
}

TEST_F(LogCleanupTest, KeepsTheVersionThatWasCurrentAtTheCutoff) {
  MakeVersions(4, "delta.checkpointInterval = 2");
  Advance(days(32));
  Overwrite(4);
  EXPECT_EQ(FirstCommit(), 2);
  EXPECT_THAT(RowsAt(3), ElementsAre("3"));
}

TEST_F(LogCleanupTest, FollowsTheTablesRetention) {
  MakeExpiredLog("delta.logRetentionDuration = '60 days'");
  EXPECT_EQ(Clean(), 0);
  Advance(days(29));
  EXPECT_EQ(Clean(), 9);
}

TEST_F(LogCleanupTest, CountsFromTheLaterOfACommitsTwoTimes) {
  MakeVersions(3, "delta.checkpointInterval = 2");
  for (const Version version : {0, 1, 2}) SetModified(log().log().CommitLocation(version), now() - days(40));
  EXPECT_EQ(Clean(), 0);
  Advance(days(32));
  SetModified(log().log().CommitLocation(1), now());
  EXPECT_EQ(Clean(), 0);
}

TEST_F(LogCleanupTest, KeepsAllThatATagNeedsAndStopsForOneItCannotVerify) {
  MakeExpiredLog();
  table().AddTag("audit", 3);
  const std::string damaged = Plant("_tags/damaged.json", "{");
  EXPECT_EQ(Clean(), 0);
  EXPECT_THAT(TakeNotices(), HasSubstr("the log was not cleaned: the tag " + damaged));
  table().DropTag("damaged");
  Clean();
  EXPECT_EQ(FirstCommit(), 2);
  EXPECT_THAT(RowsAt("audit"), ElementsAre("3"));
}

TEST_F(LogCleanupTest, DoesNotRestOnADamagedCheckpoint) {
  MakeExpiredLog();
  fs::resize_file(CheckpointOf(4), 100);
  Clean();
  EXPECT_EQ(FirstCommit(), 2);
  EXPECT_THAT(RowsAt(5), ElementsAre("5"));
}

TEST_F(LogCleanupTest, CanBeTurnedOff) {
  MakeExpiredLog("delta.enableExpiredLogCleanup = false");
  EXPECT_EQ(Clean(), 0);
}

TEST_F(LogCleanupTest, StopsForARetentionThatDoesNotParseAndForProtectedCheckpoints) {
  MakeExpiredLog();
  Sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableExpiredLogCleanup = false)");
  Sql("ALTER TABLE t SET TBLPROPERTIES (owner = 'you')");
  const std::string commit = log().log().CommitLocation(7);
  const std::string unreadable = R"("delta.logRetentionDuration":"banana")";
  Edit(commit, R"("delta.enableExpiredLogCleanup":"false")", unreadable);
  EXPECT_EQ(Clean(), 0);
  EXPECT_THAT(TakeNotices(), HasSubstr("banana"));
  Edit(commit, unreadable, R"("delta.requireCheckpointProtectionBeforeVersion":"6")");
  EXPECT_EQ(Clean(), 0);
  Advance(days(32));
  Clean();
  EXPECT_EQ(FirstCommit(), 6);
}

TEST_F(LogCleanupTest, ARestoreNeverTriggersIt) {
  MakeExpiredLog();
  table().Restore(0);
  EXPECT_EQ(FirstCommit(), 0);
}

TEST_F(LogCleanupTest, DeletesOnlyOldSidecarsThatNoCheckpointUses) {
  MakeVersions(3, "delta.checkpointPolicy = 'v2'");
  const Metadata metadata = log().Latest()->definition().metadata();
  table().Checkpoint();
  // The checkpoint's own file becomes the sidecar of one that another engine might have written.
  const std::string used = Plant("_delta_log/_sidecars/used.parquet", ReadFile(CheckpointOf(2)));
  fs::remove(CheckpointOf(2));
  Plant("_delta_log/" + VersionPrefix(2) + ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json",
        ActionsJson({.protocol = log().Latest()->definition().protocol(), .metadata = metadata}) +
            R"({"sidecar":{"path":"used.parquet","sizeInBytes":1,"modificationTime":1}})"
            "\n");
  const std::string unused = Plant("_delta_log/_sidecars/unused.parquet");
  const std::string checksum = Plant("_delta_log/" + VersionPrefix(1) + ".crc");
  const std::string unknown = Plant("_delta_log/" + VersionPrefix(1) + ".notes");
  Advance(days(32));
  const std::string fresh = Plant("_delta_log/_sidecars/fresh.parquet");
  EXPECT_EQ(Clean(), 5);
  for (const std::string& path : {unused, checksum}) EXPECT_FALSE(fs::exists(path)) << path;
  for (const std::string& path : {used, unknown, fresh}) EXPECT_TRUE(fs::exists(path)) << path;
  EXPECT_THAT(RowsAt(2), ElementsAre("2"));
}

}  // namespace
}  // namespace upriver
