#include "support/keep_fixture.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

class VerifyTest : public KeepTest {
 protected:
  Rows Problems(const VerifyOptions& options = {}) { return RowsOf(table().Verify(options)); }
  std::string CheckpointOf(Version version) {
    return log().log().Locate(VersionPrefix(version) + ".checkpoint.parquet");
  }
};

auto Problem(const std::string& kind_and_version, const std::string& text) {
  return AllOf(StartsWith(kind_and_version + "|"), HasSubstr(text));
}

TEST_F(VerifyTest, ATableThatWasVacuumedAndCleanedByItsRulesIsSound) {
  MakeVersions(6, "delta.checkpointInterval = 2");
  table().AddTag("kept", 3);
  Advance(days(40));
  Vacuum();
  ASSERT_FALSE(fs::exists(log().log().CommitLocation(0)));
  EXPECT_THAT(Problems({.all = true, .deep = true}), IsEmpty());
  EXPECT_THAT(Problems({.at = 4}), ElementsAre(Problem("file|4", "missing")));
  EXPECT_REFUSED(Problems({.at = 99}), kVersionUnavailable, "no version 99");
}

TEST_F(VerifyTest, FindsMissingAndResizedFilesInTheVersionsAskedFor) {
  MakeVersions(3);
  fs::remove(FileOf(0));
  fs::resize_file(FileOf(1), 10);
  EXPECT_THAT(Problems(), IsEmpty());
  EXPECT_THAT(Problems({.all = true}),
              ElementsAre(Problem("file|0", "missing"), Problem("file|1", "is 10 bytes")));
}

TEST_F(VerifyTest, DeepReadsFootersAndRowCounts) {
  MakeVersions(2);
  Edit(log().log().CommitLocation(0), R"(numRecords\":1)", R"(numRecords\":2)");
  WriteFile(FileOf(1), std::string(fs::file_size(FileOf(1)), 'x'));
  EXPECT_THAT(Problems({.all = true}), IsEmpty());
  EXPECT_THAT(
      Problems({.all = true, .deep = true}),
      ElementsAre(Problem("file|0", "holds 1 row, but the log says 2"), Problem("file|1", "Parquet")));
}

TEST_F(VerifyTest, ChecksDeletionVectors) {
  Sql("CREATE TABLE t USING DELTA TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT * FROM "
      "range(4)");
  Sql("DELETE FROM t WHERE id = 0");
  std::string path;
  for (const auto& file : fs::recursive_directory_iterator(PathOf("t"))) {
    if (file.path().extension() == ".bin") path = file.path();
  }
  std::string bytes = ReadFile(path);
  bytes[bytes.size() - 5] ^= 1;
  WriteFile(path, bytes);
  EXPECT_THAT(Problems(), ElementsAre(Problem("deletion vector|1", "checksum")));
  fs::remove(path);
  EXPECT_THAT(Problems(), ElementsAre(Problem("deletion vector|1", "missing")));
}

TEST_F(VerifyTest, FindsGapsAndDamagedCommitsEvenBehindACheckpoint) {
  MakeVersions(7, "delta.checkpointInterval = 5");
  fs::remove(log().log().CommitLocation(1));
  fs::remove(log().log().CommitLocation(2));
  WriteFile(log().log().CommitLocation(6), "");
  EXPECT_THAT(Problems(),
              ElementsAre(Problem("log|1", "versions 1 to 2 are missing"), Problem("log|6", "06.json")));
}

TEST_F(VerifyTest, HoldsCheckpointsAgainstTheCommits) {
  MakeVersions(5, "delta.checkpointInterval = 2");
  fs::copy_file(CheckpointOf(2), CheckpointOf(4), fs::copy_options::overwrite_existing);
  EXPECT_THAT(Problems(),
              ElementsAre(Problem("checkpoint|4", "lacks 1 file"), Problem("checkpoint|4", "holds 1 file")));
  fs::resize_file(CheckpointOf(2), 100);
  EXPECT_THAT(Problems({.all = true}), Contains(Problem("checkpoint|2", "Parquet")));
  fs::remove(CheckpointOf(4));
  EXPECT_THAT(Problems(), Contains(Problem("checkpoint|4", "_last_checkpoint")));
}

TEST_F(VerifyTest, FindsATagWhoseFilesAnotherEngineVacuumed) {
  MakeVersions(2);
  table().AddTag("lost", 0);
  fs::remove(FileOf(0));
  EXPECT_THAT(Problems(), ElementsAre(Problem("tag|0", "can no longer be read")));
}

}  // namespace
}  // namespace upriver
