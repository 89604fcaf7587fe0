#include <filesystem>

#include "base/text.h"
#include "support/log_files.h"

namespace upriver {
namespace {

using std::chrono::hours;
using testing::HasSubstr;
namespace fs = std::filesystem;

/// Versions 0 to 6, an hour apart; version n holds n rows. Checkpoints stand at 3 and 6.
class LogTest : public testing::Test {
 protected:
  void Build(const std::string& more_properties = "") {
    const Session session = box.NewSession();
    session.Sql("CREATE TABLE t (id INT) USING DELTA TBLPROPERTIES (delta.checkpointInterval = 3" +
                more_properties + ")");
    start = box.now();
    const Batch row = Collect(session.Sql("SELECT 1 AS id"));
    for (int i = 1; i <= 6; ++i) {
      box.Advance(hours(1));
      session.Write(box.PathOf("t"), StreamOf(row->schema(), {row}));
    }
  }
  std::size_t RowsAt(const Ref& ref = {}) { return RowsOf(box.Open("t").At(ref).Scan()).size(); }
  std::string Commit(Version version) { return LogPath(box, "t", version); }
  std::string CheckpointAt(Version version) { return LogPath(box, "t", version, ".checkpoint.parquet"); }
  void TouchCommits() {
    box.Advance(hours(100));
    for (Version version = 0; version <= 6; ++version) SetModified(Commit(version), box.now());
  }
  Rows HistoryColumn(std::size_t column) {
    Rows values;
    for (const std::string& row : RowsOf(box.Open("t").History()))
      values.push_back(Split(row, '|').at(column));
    return values;
  }

  Sandbox box;
  Time start;
};

TEST_F(LogTest, SaysWhatIsNotATableOrAVersion) {
  EXPECT_REFUSED(box.Open("t").At(), kNotFound, box.PathOf("t"));
  Build();
  EXPECT_REFUSED(RowsAt(7), kVersionUnavailable, "0 to 6");
  EXPECT_REFUSED(RowsAt("latest~7"), kVersionUnavailable, "0 to 6");
  EXPECT_REFUSED(RowsAt("2026-13-45"), kInvalidArgument, "2 hours ago");
}

TEST_F(LogTest, TakesEverySpellingOfAReference) {
  Build();
  for (const char* ref :
       {"4", "v4", "latest~2", "2 hours ago", "2026-01-01 04:30", "2026-01-01T06:00:00+02:00"}) {
    EXPECT_EQ(RowsAt(ref), 4) << ref;
  }
  EXPECT_EQ(box.Open("t@v4").At().version(), 4);
  EXPECT_EQ(box.Open("t@20260101040000000").At().version(), 4);
  EXPECT_EQ(box.NewSession({.timezone = "Asia/Tokyo"}).Open(box.PathOf("t")).At("2026-01-01 13:00").version(),
            4);
}

TEST_F(LogTest, RefusesTimesOutsideTheTablesLife) {
  Build();
  box.Advance(hours(5));
  EXPECT_REFUSED(RowsAt(start - Duration(1)), kVersionUnavailable,
                 "version 0, committed at 2026-01-01T00:00:00");
  EXPECT_REFUSED(RowsAt(box.now() + hours(1)), kVersionUnavailable, "in the future");
  EXPECT_EQ(RowsAt(box.now()), 6);
}

TEST_F(LogTest, ACopiedTableKeepsItsTimes) {
  Build();
  TouchCommits();
  EXPECT_EQ(RowsAt(start + hours(2)), 2);
  EXPECT_THAT(box.TakeNotices(), HasSubstr("looks copied"));
  EXPECT_REFUSED(box.NewSession({.clock = Clock::kFile}).Open(box.PathOf("t")).At(start + hours(2)),
                 kVersionUnavailable, "before the first commit");
}

TEST_F(LogTest, OneSlowCommitIsNotACopy) {
  Build();
  SetModified(Commit(5), start + hours(5) + std::chrono::minutes(30));
  EXPECT_EQ(RowsAt(start + hours(5)), 4);
}

TEST_F(LogTest, InCommitTimestampsDecide) {
  Build(", delta.enableInCommitTimestamps = true");
  TouchCommits();
  EXPECT_EQ(box.NewSession({.clock = Clock::kFile}).Open(box.PathOf("t")).At(start + hours(2)).version(), 2);
}

TEST_F(LogTest, ATimeFromHistoryNamesThatVersion) {
  Build();
  SetModified(Commit(3), start + hours(2));
  SetModified(Commit(4), start + hours(1));
  Version version = 6;
  for (const std::string& time : HistoryColumn(1))
    EXPECT_EQ(box.Open("t").At(time).version(), version--) << time;
  EXPECT_EQ(version, -1);
}

TEST_F(LogTest, DoesNotTrustTheLastCheckpointFile) {
  Build();
  for (const char* hint :
       {R"({"version":3,"size":1})", R"({"version":99,"size":1})", R"({"version":5})", "\x01 garbage", ""}) {
    WriteFile(box.PathOf("t/_delta_log/_last_checkpoint"), hint);
    EXPECT_EQ(RowsAt(), 6) << hint;
    EXPECT_EQ(RowsAt(4), 4) << hint;
  }
}

TEST_F(LogTest, ReplaysCommitsPastADamagedCheckpointAndRepairsIt) {
  Build();
  fs::resize_file(CheckpointAt(6), 100);
  fs::remove(CheckpointAt(3));
  EXPECT_EQ(RowsAt(), 6);
  EXPECT_THAT(box.TakeNotices(), HasSubstr(CheckpointAt(6) + " is damaged"));
  box.Open("t").Checkpoint();
  for (Version version = 0; version < 6; ++version) fs::remove(Commit(version));
  EXPECT_EQ(RowsAt(), 6);
}

TEST_F(LogTest, NamesACommitThatIsEmptyOrCut) {
  Build();
  for (const auto size : {fs::file_size(Commit(5)) - 20, std::uintmax_t{0}}) {
    fs::resize_file(Commit(5), size);
    EXPECT_REFUSED(RowsAt(5), kCorrupt, Commit(5));
    EXPECT_EQ(RowsAt(4), 4);
  }
}

TEST_F(LogTest, NamesAMissingCommit) {
  Build();
  fs::remove(Commit(4));
  EXPECT_THAT(ErrorOf([&] { RowsAt(5); }).what(), HasSubstr("version 4"));
  EXPECT_EQ(RowsAt(3), 3);
}

TEST_F(LogTest, HistoryTakesVersionsFromFileNames) {
  Build();
  fs::remove(Commit(0));
  fs::remove(Commit(2));
  const std::string text = ReadFile(Commit(5));
  WriteFile(Commit(5), text.substr(text.find('\n') + 1));
  EXPECT_EQ(HistoryColumn(0), (Rows{"6", "5", "4", "3", "1"}));
  EXPECT_EQ(HistoryColumn(4), (Rows{"WRITE", "null", "WRITE", "WRITE", "WRITE"}));
}

TEST_F(LogTest, RefusesAnUnknownFeatureByName) {
  Build();
  WriteFile(Commit(7),
            R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["novel"]}})");
  EXPECT_EQ(RowsAt(), 6);
  EXPECT_REFUSED(box.Open("t").Restore(1), kUnsupported, "novel");
  EXPECT_REFUSED(box.Open("t").Checkpoint(), kUnsupported, "novel");
  WriteFile(
      Commit(8),
      R"({"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["odd"],"writerFeatures":["odd"]}})");
  EXPECT_REFUSED(RowsAt(), kUnsupported, "odd");
}

TEST(Read, GivesPartitionValuesUnderLogicalNames) {
  Sandbox box;
  box.Sql(
      "CREATE TABLE t (id INT, day STRING) USING DELTA PARTITIONED BY (day) TBLPROPERTIES "
      "(delta.columnMapping.mode = 'name');"
      "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a'), (4, 'b'), (5, NULL), (6, NULL);"
      "ALTER TABLE t RENAME COLUMN day TO region");
  EXPECT_EQ(box.Sql("SELECT count(*) FROM t"), Rows{"6"});
  EXPECT_EQ(RowsOf(box.Open("t").At().Scan({.columns = {"REGION", "id"}, .where = "region = 'b'"})),
            Rows{"b|4"});
  EXPECT_THAT(RowsOf(box.Open("t").At().Files("region = 'b'")),
              testing::ElementsAre(HasSubstr(R"({"region":"b"}|0)")));
}

}  // namespace
}  // namespace upriver
