#include <map>

#include "base/text.h"
#include "support/keep_fixture.h"
#include "write/manifests.h"
#include "write/transaction.h"

// What a commit must refuse, do and say besides adding a version.

namespace upriver {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class CommitDuties : public KeepTest {
 protected:
  void SetProperty(const std::string& key, const std::string& value) {
    Transaction transaction(log(), log().Latest());
    Metadata metadata = transaction.definition()->metadata();
    metadata.properties[key] = value;
    transaction.Define(std::make_shared<TableDefinition>(transaction.definition()->protocol(), metadata));
    transaction.Commit({"SET TBLPROPERTIES"});
  }

  /// The folders that have a manifest, after checking that together they list just the table's files.
  Rows CheckedManifests() {
    const std::filesystem::path root = PathOf("t/_symlink_format_manifest");
    Rows folders;
    Rows listed;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      if (entry.is_directory()) {
        EXPECT_FALSE(std::filesystem::is_empty(entry)) << entry;
        continue;
      }
      folders.push_back(entry.path().parent_path().lexically_relative(root));
      for (const std::string& line : Split(ReadFile(entry.path()), '\n')) {
        if (!line.empty()) listed.push_back(line);
      }
    }
    Rows live;
    log().Latest()->Files(*QuietContext(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
      live.push_back("file:" + ResolveLogPath(PathOf("t"), file.path));
    });
    EXPECT_THAT(listed, testing::UnorderedElementsAreArray(live));
    std::ranges::sort(folders);
    return folders;
  }

  void MakeTableWithManifests() {
    Sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT * FROM VALUES (1, 'a b'), (2, 'a b'), (3, 'x/y'), "
        "(4, NULL) AS v(id, p)");
    Sql(Format("ALTER TABLE t SET TBLPROPERTIES ({} = true)", kEnableManifests));
  }

  void WriteBatch(std::int64_t batch) {
    RowsOf(session().Write(PathOf("t"), session().Sql("SELECT 7 AS id"), {.app_id = "job", .batch = batch}));
  }
};

TEST_F(CommitDuties, ManifestsFollowEveryChangeOfFiles) {
  MakeTableWithManifests();
  const Rows all = {"p=__HIVE_DEFAULT_PARTITION__", "p=a b", "p=x%2Fy"};
  EXPECT_EQ(CheckedManifests(), all);
  Sql("DELETE FROM t WHERE id IN (1, 3)");
  EXPECT_THAT(CheckedManifests(), ElementsAre(all[0], all[1]));
  RowsOf(table().Revert(2));
  EXPECT_EQ(CheckedManifests(), all);
  Sql("INSERT INTO t VALUES (5, 'a b'); OPTIMIZE t; UPDATE t SET p = 'new' WHERE id = 4");
  EXPECT_THAT(CheckedManifests(), ElementsAre(all[1], "p=new", all[2]));
  Sql("RESTORE t TO VERSION AS OF 2");
  EXPECT_THAT(CheckedManifests(), ElementsAre(all[0], all[1]));
  Sql("RESTORE t TO VERSION AS OF 0");
  EXPECT_EQ(CheckedManifests(), all);
  EXPECT_THAT(TakeNotices(), HasSubstr("later commits will not update its manifests"));
}

TEST_F(CommitDuties, AnEmptyTableWithoutPartitionsHasAnEmptyManifest) {
  MakeTableWithManifests();
  RowsOf(session().Write(PathOf("t"), session().Sql("SELECT 7 AS id"),
                         {.mode = WriteMode::kOverwrite, .overwrite_schema = true}));
  Sql("DELETE FROM t");
  EXPECT_THAT(CheckedManifests(), ElementsAre("."));
}

TEST_F(CommitDuties, ASlowWriterDoesNotPutBackAnOldManifest) {
  MakeTableWithManifests();
  bool raced = false;
  store().before = [&](const StoreCall& call) {
    if (call.method == "Put" && call.location.ends_with("/manifest") && !std::exchange(raced, true))
      RowsOf(NewSession().Sql("INSERT INTO t VALUES (8, 'a b')"));
  };
  Sql("INSERT INTO t VALUES (7, 'a b')");
  EXPECT_TRUE(raced);
  EXPECT_EQ(CheckedManifests().size(), 3);
}

TEST_F(CommitDuties, ACheckpointWritesTheManifestsThatACommitCouldNot) {
  MakeTableWithManifests();
  store().before = [](const StoreCall& call) {
    if (call.location.ends_with("/manifest")) throw Error(ErrorCode::kStorage, "full");
  };
  Sql("DELETE FROM t WHERE id = 1");
  EXPECT_THAT(TakeNotices(), HasSubstr("version 2 is committed, but its symlink manifests are out of date"));
  store().before = nullptr;
  table().Checkpoint();
  EXPECT_EQ(CheckedManifests().size(), 3);
}

TEST_F(CommitDuties, ManifestsExcludeDeletionVectorsAndColumnMapping) {
  MakeTableWithManifests();
  EXPECT_REFUSED(Sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)"), kUnsupported,
                 "deletion vectors");
  EXPECT_REFUSED(Sql("ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name')"), kUnsupported,
                 "column mapping");
  SetProperty(kEnableManifests, "false");
  Sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true); DELETE FROM t WHERE id = 1; "
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = false)");
  EXPECT_REFUSED(SetProperty(kEnableManifests, "true"), kUnsupported, "deletion vectors");
}

TEST_F(CommitDuties, NoRepairCleansTheLog) {
  MakeVersions(4, "delta.checkpointInterval = 1");
  Sql("CREATE TABLE other TBLPROPERTIES (delta.checkpointInterval = 1) AS SELECT 9 AS id");
  Advance(days(40));
  RowsOf(table().Revert(3));
  Sql("RESTORE t TO VERSION AS OF 1; CREATE OR REPLACE TABLE t DEEP CLONE other");
  PlantOperation("VACUUM START");
  Vacuum({.unlock = true});
  EXPECT_THAT(RowsAt(0), ElementsAre("0"));
  Overwrite(5);
  EXPECT_REFUSED(RowsAt(0), kVersionUnavailable, "log cleanup");
  EXPECT_FALSE(std::filesystem::exists(log().log().Locate(VersionPrefix(0) + ".crc")));
}

TEST_F(CommitDuties, NothingIsWrittenThatCouldNotBeRead) {
  MakeVersions(1);
  const std::string huge(std::size_t{65} << 20, 'x');
  EXPECT_REFUSED(NewSession({.message = huge}).Sql("INSERT INTO t VALUES (1)"), kInvalidArgument, "limit");
  EXPECT_REFUSED(NewSession({.message = huge}).Open("t").AddTag("big"), kInvalidArgument, "limit");
  EXPECT_REFUSED(SetProperty("note", huge), kInvalidArgument, "limit");

  const std::string latin = "caf\xe9";
  EXPECT_REFUSED(NewSession({.message = latin}).Sql("INSERT INTO t VALUES (1)"), kInvalidArgument, "UTF-8");
  EXPECT_REFUSED(SetProperty("note", latin), kInvalidArgument, "UTF-8");
  Transaction transaction(log(), log().Latest());
  Operation operation{"DELETE"};
  operation.parameters.Add("predicate", latin);
  EXPECT_REFUSED(transaction.Commit(operation), kInvalidArgument, "UTF-8");
  transaction.SetBatch(latin, 1);
  EXPECT_REFUSED(transaction.Commit({"WRITE"}), kInvalidArgument, "application id");
  EXPECT_EQ(table().At().version(), 0);
  EXPECT_THAT(Vacuum({.retain = hours(0), .dry_run = true, .force = true}), IsEmpty());
}

TEST_F(CommitDuties, ARiseOfTheProtocolNamesWhoIsShutOut) {
  MakeVersions(2);
  Sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)");
  EXPECT_THAT(TakeNotices(), AllOf(HasSubstr("checkConstraints"), HasSubstr("can still read")));
  RowsOf(session().Write(PathOf("t"), session().Sql("SELECT 1 AS id, TIMESTAMP_NTZ '2026-01-01' AS seen"),
                         {.merge_schema = true}));
  EXPECT_THAT(TakeNotices(), AllOf(HasSubstr("adding timestampNtz"), HasSubstr("Readers and writers"),
                                   HasSubstr("Delta Lake before 2.4")));
  Sql("ALTER TABLE t ALTER COLUMN id SET DEFAULT 3");
  EXPECT_THAT(TakeNotices(), AllOf(HasSubstr("allowColumnDefaults"), HasSubstr("deltalake")));
  RowsOf(session().Write(PathOf("t"), session().Sql("SELECT 1 AS id"),
                         {.properties = {{"delta.feature.rowTracking", "supported"}}}));
  Sql("ALTER TABLE t SET TBLPROPERTIES (delta.feature.deletionVectors = 'supported')");
  Sql("CREATE TABLE fresh AS SELECT TIMESTAMP_NTZ '2026-01-01' AS seen");
  EXPECT_THAT(TakeNotices(), Not(HasSubstr("protocol")));
}

TEST_F(CommitDuties, ABatchIsForgottenAfterTheTablesRetention) {
  MakeVersions(1, "delta.setTransactionRetentionDuration = 'interval 2 days'");
  WriteBatch(1);
  Advance(days(1));
  WriteBatch(1);
  EXPECT_EQ(table().At().version(), 1);
  Advance(days(1));
  WriteBatch(1);
  EXPECT_EQ(table().At().version(), 2);
  PlantCommit(R"({"txn":{"appId":"job","version":5}})");
  WriteBatch(2);
  EXPECT_EQ(table().At().version(), 4);
}

TEST_F(CommitDuties, AnImplausibleRecordedTimeIsNoEvidence) {
  MakeVersions(1);
  const std::vector<std::function<std::int64_t(std::int64_t)>> mistakes = {
      [](auto millis) { return millis / 1000; },
      [](auto millis) { return millis * 1000; },
      [](auto millis) { return millis * 1'000'000; },
      [](auto) { return 0; },
      [](auto) { return -1; },
      [](auto millis) { return millis * 2; }};
  for (const auto& mistake : mistakes) {
    std::map<Version, Time> times;
    for (int commit = 0; commit < 3; ++commit) {
      Advance(hours(1));
      PlantCommit(Format(R"({{"commitInfo":{{"timestamp":{}}}}})", mistake(ToMillis(now()))));
      times[table().At().version()] = now();
    }
    Advance(hours(1));
    Overwrite(1);
    for (const Clock clock : {Clock::kAuto, Clock::kRecorded}) {
      for (const auto& [version, time] : times)
        EXPECT_EQ(NewSession({.clock = clock}).Open("t").At(time + std::chrono::minutes(30)).version(),
                  version);
    }
  }
  EXPECT_THAT(TakeNotices(), Not(HasSubstr("looks copied")));
}

TEST_F(CommitDuties, ATimeInMicrosecondsDoesNotHoldBackCleanupOrTagsForEver) {
  MakeVersions(1, "delta.checkpointInterval = 2");
  PlantCommit(
      Format(R"({{"commitInfo":{{"operation":"VACUUM START","timestamp":{}000}}}})", ToMillis(now())));
  Overwrite(2);
  Advance(days(40));
  EXPECT_EQ(Vacuum({.dry_run = true}).size(), 1);
  EXPECT_EQ(RowsOf(table().AddTag("kept")).size(), 1);
  table().Checkpoint();
  EXPECT_REFUSED(RowsAt(1), kVersionUnavailable, "log cleanup");
}

TEST_F(CommitDuties, TagsSayWhatTheyDoNotPromiseAndWhatTheyHoldBack) {
  MakeVersions(2);
  table().AddTag("current");
  EXPECT_THAT(TakeNotices(), HasSubstr("other engines ignore tags"));
  table().AddTag("audit", 0);
  Advance(hours(1));
  EXPECT_THAT(Vacuum({.retain = hours(0), .force = true}), IsEmpty());
  EXPECT_THAT(TakeNotices(),
              HasSubstr("hold back 1 file, so rows deleted or changed since remain readable at "
                        "'audit';"));
  table().DropTag("audit");
  EXPECT_EQ(Vacuum({.retain = hours(0), .force = true}).size(), 1);
  EXPECT_THAT(TakeNotices(), Not(HasSubstr("hold back")));
}

}  // namespace
}  // namespace upriver
