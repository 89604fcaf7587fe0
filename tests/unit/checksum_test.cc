#include <random>

#include "base/text.h"
#include "log/commit_metrics.h"
#include "log/version_checksum.h"
#include "support/keep_fixture.h"
#include "write/transaction.h"

// Version checksum files, a commit's metrics, and what `verify` makes of both.

namespace upriver {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

class ChecksumTest : public KeepTest {
 protected:
  Rows Problems() { return RowsOf(table().Verify()); }
  VersionChecksum ChecksumOf(Version version) { return ReadChecksum(log().log(), version).value(); }
  void RemoveChecksum(Version version) { std::filesystem::remove(ChecksumLocation(log().log(), version)); }

  /// Drops the last action of this kind from a commit.
  void LoseLine(Version version, const std::string& kind) {
    std::string text = ReadFile(log().log().CommitLocation(version));
    const std::size_t start = text.rfind("{\"" + kind + '"');
    ASSERT_NE(start, std::string::npos);
    WriteFile(log().log().CommitLocation(version), text.erase(start, text.find('\n', start) + 1 - start));
  }

  /// Version 1 adds 2,000 files that do not exist, and has a checkpoint.
  void MakeLargeTable() {
    MakeVersions(1);
    Transaction transaction(log(), log().Latest());
    for (int i = 0; i < 2000; ++i) transaction.Add({.path = Format("{}.parquet", i), .size_bytes = 10});
    transaction.Commit({"WRITE"});
    table().Checkpoint();
  }

  void ExpectTrueTotals(Version version) {
    const FileList files = log().At(version)->Files(*QuietContext(), FileDetail::kIdentity);
    EXPECT_EQ(ChecksumOf(version).totals.files, files.size());
    EXPECT_EQ(ChecksumOf(version).totals.size_bytes, files.size_bytes());
  }
};

TEST_F(ChecksumTest, EveryCommitOfARandomHistoryGetsATrueOne) {
  Sql("CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, "
      "delta.checkpointInterval = 4) AS SELECT id FROM range(30)");
  const std::vector<std::string> statements = {
      "INSERT INTO t SELECT id FROM range(30)",
      "DELETE FROM t WHERE id % 7 = 1",
      "UPDATE t SET id = id + 1 WHERE id % 5 = 2",
      "INSERT INTO t REPLACE WHERE id < 4 VALUES (1)",
      R"(MERGE INTO t USING range(28, 33) s ON t.id = s.id
         WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *)",
      "OPTIMIZE t",
      "RESTORE t TO VERSION AS OF 0",
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)",
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableInCommitTimestamps = true)"};
  std::mt19937 random(7);
  for (int step = 0; step < 30; ++step) Sql(statements[random() % statements.size()]);
  for (Version version = 0; version <= table().At().version(); ++version) {
    ExpectTrueTotals(version);
    const StatePtr state = log().At(version);
    EXPECT_TRUE(ChecksumOf(version).metadata == state->definition().metadata()) << version;
    EXPECT_EQ(ChecksumOf(version).domains, state->Domains(*QuietContext()));
    EXPECT_EQ(ChecksumOf(version).in_commit_timestamp,
              log().log().ReadCommitInfo(version)->in_commit_timestamp);
  }
  EXPECT_THAT(RowsOf(table().Verify({.all = true, .deep = true})), IsEmpty());
}

TEST_F(ChecksumTest, AnAppendToALargeTableCarriesTheTotalsOnUntilTheNextCheckpoint) {
  MakeLargeTable();
  Sql("INSERT INTO t VALUES (1)");
  ExpectTrueTotals(2);
  // Only a commit that does not count the files can inherit a wrong number.
  Edit(ChecksumLocation(log().log(), 2), R"("numFiles":2002)", R"("numFiles":5002)");
  Sql("INSERT INTO t VALUES (1)");
  EXPECT_EQ(ChecksumOf(3).totals.files, 5003);
  for (int version = 4; version <= 10; ++version) Sql("INSERT INTO t VALUES (1)");
  ExpectTrueTotals(10);
}

TEST_F(ChecksumTest, NothingIsCarriedOnFromAMissingDamagedOrForeignOne) {
  MakeLargeTable();
  RemoveChecksum(1);
  Sql("INSERT INTO t VALUES (1)");
  WriteFile(ChecksumLocation(log().log(), 1), "{");
  const std::string of_version_2 = ReadFile(ChecksumLocation(log().log(), 2));
  ExpectTrueTotals(2);
  WriteFile(ChecksumLocation(log().log(), 2), of_version_2.substr(0, 40));
  Sql("INSERT INTO t VALUES (1)");
  ExpectTrueTotals(3);
  WriteFile(ChecksumLocation(log().log(), 3), of_version_2);
  Sql("INSERT INTO t VALUES (1)");
  ExpectTrueTotals(4);
  EXPECT_THAT(Problems(), AllOf(Contains(AllOf(StartsWith("checksum|2|"), HasSubstr("damaged"))),
                                Contains(AllOf(StartsWith("checksum|3|"), HasSubstr("another commit")))));
}

TEST_F(ChecksumTest, CountsOnceAFileThatTheWinnerOfARaceAlsoAdded) {
  MakeLargeTable();
  const StatePtr read = log().Latest();
  for (int twice = 0; twice < 2; ++twice) {
    Transaction transaction(log(), read);
    transaction.Add({.path = "same.parquet", .size_bytes = 7});
    ExpectTrueTotals(transaction.Commit({"WRITE"}));
  }
}

TEST_F(ChecksumTest, ACommitStandsWithoutIt) {
  MakeVersions(1);
  store().before = [](const StoreCall& call) {
    if (call.method == "PutIfAbsent" && call.location.ends_with(".crc"))
      throw Error(ErrorCode::kStorage, "full");
  };
  Overwrite(1);
  EXPECT_THAT(TakeNotices(), HasSubstr("version 1 is committed, but its checksum file was not written"));
  EXPECT_THAT(RowsAt(1), ElementsAre("1"));
}

TEST_F(ChecksumTest, OneLeftByADeletedCommitDoesNotOutliveTheNextCommit) {
  MakeVersions(2);
  std::filesystem::remove(log().log().CommitLocation(1));
  Sql("INSERT INTO t VALUES (5)");
  EXPECT_FALSE(ReadChecksum(log().log(), 1));
  EXPECT_THAT(TakeNotices(), HasSubstr("described an earlier commit"));
}

TEST_F(ChecksumTest, VerifyMissesNoLostFileActionEvenWithoutChecksums) {
  for (const char* vectors : {"false", "true"}) {
    Sql(Format(
        "CREATE OR REPLACE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = {}, "
        "delta.enableChangeDataFeed = true) AS SELECT id, id % 2 AS p FROM range(20)",
        vectors));
    Sql("INSERT INTO t REPLACE WHERE id < 4 VALUES (1, 1); DELETE FROM t WHERE id = 7; "
        "UPDATE t SET id = 50 WHERE id IN (1, 8); OPTIMIZE t; "
        "MERGE INTO t USING range(9, 11) s ON t.id = s.id WHEN MATCHED THEN DELETE; "
        "RESTORE t TO VERSION AS OF 1");
    RowsOf(table().Revert(table().At().version()));
  }
  const Version latest = table().At().version();
  for (Version version = 0; version <= latest; ++version) RemoveChecksum(version);
  ASSERT_THAT(Problems(), IsEmpty());
  for (Version version = 0; version <= latest; ++version) {
    const std::string whole = ReadFile(log().log().CommitLocation(version));
    for (const std::string kind : {"add", "remove", "cdc"}) {
      if (whole.find("{\"" + kind + '"') == std::string::npos) continue;
      LoseLine(version, kind);
      EXPECT_THAT(Problems(), Contains(StartsWith(Format("log|{}|", version)))) << kind << " of " << whole;
      WriteFile(log().log().CommitLocation(version), whole);
    }
  }
}

TEST_F(ChecksumTest, VerifyBlamesOnlyTheCommitThatLostItsRemove) {
  MakeVersions(4);
  LoseLine(1, "remove");
  EXPECT_THAT(Problems(), ElementsAre(AllOf(StartsWith("log|1|"), HasSubstr("lacks 1 remove action")),
                                      AllOf(StartsWith("checksum|1|"), HasSubstr("gives it 2 files"))));
  EXPECT_THAT(RowsAt(3), ElementsAre("0", "3"));
  TakeNotices();
  RowsOf(NewSession().Open("t").At().Scan());
  EXPECT_THAT(TakeNotices(), HasSubstr("may have the wrong rows"));
  // What we write afterwards is true of the log as it is.
  Sql("INSERT INTO t VALUES (9)");
  ExpectTrueTotals(4);
}

TEST_F(ChecksumTest, VerifyFindsLostActionsThatNoMetricCounts) {
  MakeVersions(1, "delta.enableRowTracking = true");
  Sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableChangeDataFeed = true)");
  Transaction transaction(log(), log().Latest());
  transaction.SetBatch("job", 1);
  transaction.Commit({"WRITE"});
  const std::vector<std::pair<Version, std::string>> lines = {
      {0, "domainMetadata"}, {1, "metaData"}, {1, "protocol"}, {2, "txn"}};
  for (const auto& [version, kind] : lines) {
    const std::string whole = ReadFile(log().log().CommitLocation(version));
    LoseLine(version, kind);
    EXPECT_THAT(Problems(), ElementsAre(StartsWith(Format("checksum|{}|", version)))) << kind;
    WriteFile(log().log().CommitLocation(version), whole);
  }
}

TEST_F(ChecksumTest, AVacuumKeepsAFileWhoseAddWasLost) {
  MakeVersions(1);
  Sql("INSERT INTO t VALUES (1)");
  LoseLine(1, "add");
  Advance(days(10));
  EXPECT_THAT(Vacuum(), IsEmpty());
  EXPECT_THAT(TakeNotices(), HasSubstr("keeping 1 file that the log does not name"));
}

TEST_F(ChecksumTest, DeepVerifyFindsEveryFlippedBitThatFailsARead) {
  Sql("CREATE TABLE t TBLPROPERTIES (delta.enableChangeDataFeed = true) AS "
      "SELECT id, 'city ' || id % 7 AS city, array(id) AS list FROM range(200)");
  Sql("UPDATE t SET city = 'x' WHERE id < 50");
  table().Checkpoint();
  Sql("ALTER TABLE t SET TBLPROPERTIES (owner = 'me')");
  const Actions update = log().log().ReadCommit(1);
  std::mt19937 random(1);
  int failed_reads = 0;
  for (const std::string& path :
       {PathOf("t/" + update.adds[0].path), PathOf("t/" + update.change_files[0].path),
        log().log().Locate(VersionPrefix(1) + ".checkpoint.parquet")}) {
    const std::string whole = ReadFile(path);
    for (int flip = 0; flip < 25; ++flip) {
      std::string bytes = whole;
      const std::size_t at = random() % bytes.size();
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
      WriteFile(path, bytes);
      TakeNotices();
      try {
        RowsOf(table().At().Scan());
        RowsOf(table().Changes({.from = 1}));
        if (TakeNotices().find("is damaged") == std::string::npos) continue;
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
      }
      ++failed_reads;
      EXPECT_THAT(RowsOf(table().Verify({.deep = true})), Not(IsEmpty())) << path << " at " << at;
    }
    WriteFile(path, whole);
  }
  EXPECT_GT(failed_reads, 15);
}

TEST_F(ChecksumTest, VerifyFindsAMissingChangeFile) {
  Sql("CREATE TABLE t TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT id FROM range(3)");
  Sql("UPDATE t SET id = 7 WHERE id = 1");
  std::filesystem::remove_all(PathOf("t/_change_data"));
  EXPECT_THAT(Problems(), ElementsAre(AllOf(StartsWith("file|1|"), HasSubstr("missing"))));
  Advance(days(8));
  EXPECT_THAT(Problems(), IsEmpty());
}

/// "inserted updated deleted", from metrics written as "name=count name=count".
std::string RowsByMetrics(const std::string& text) {
  StringPairs metrics;
  for (const std::string& pair : Split(text, ' '))
    metrics.emplace_back(Split(pair, '=')[0], Split(pair, '=')[1]);
  const CommitRows rows = CountCommitRows(metrics);
  return Format("{} {} {}", rows.inserted.value_or(0), rows.updated.value_or(0), rows.deleted.value_or(0));
}

TEST(CommitMetrics, CopiedRowsAreNotInserts) {
  EXPECT_EQ(RowsByMetrics("numFiles=4 numCopiedRows=85 numDeletedRows=15 numOutputRows=90"), "5 0 15");
  EXPECT_EQ(RowsByMetrics("numCopiedRows=82 numUpdatedRows=3"), "0 3 0");
  EXPECT_EQ(RowsByMetrics("numTargetRowsCopied=78 numTargetRowsDeleted=1 numTargetRowsUpdated=2 "
                          "numTargetRowsInserted=4 numOutputRows=84"),
            "4 2 1");
  EXPECT_EQ(RowsByMetrics("num_output_rows=89 num_target_rows_copied=87 num_target_rows_inserted=0 "
                          "num_target_rows_updated=2"),
            "0 2 0");
  EXPECT_EQ(RowsByMetrics("num_added_files=2 num_added_rows=5"), "5 0 0");
  EXPECT_EQ(RowsByMetrics("numInsertedRows=1 numUpdatedRows=2 numDeletedRows=3 numCopiedRows=9"), "1 2 3");
  EXPECT_EQ(RowsByMetrics("numOutputRows=-1 numAddedFiles=1"), "0 0 0");
}

}  // namespace
}  // namespace upriver
