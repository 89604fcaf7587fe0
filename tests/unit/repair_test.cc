#include "ops/keep/repair.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "base/text.h"
#include "support/keep_fixture.h"
#include "support/log_files.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

RepairOptions AcceptLoss() { return {.accept_loss = true}; }

/// A row whose action holds `action`, and which ends with these `rows_lost|repaired`.
auto RepairRow(const std::string& action, const std::string& ending) {
  return AllOf(HasSubstr(action), EndsWith("|" + ending));
}

class RepairTest : public KeepTest {
 protected:
  /// Version 0 is empty. Each of the next `count` versions adds the row of its own number, in one file.
  void Append(int count, const std::string& properties = "owner = 'me'") {
    Sql("CREATE TABLE t (id INT) TBLPROPERTIES (" + properties + ")");
    for (int id = 1; id <= count; ++id) Sql(Format("INSERT INTO t VALUES ({})", id));
  }
  Rows Mend(const RepairOptions& options = {}) { return RowsOf(table().Repair(options)); }
  Rows Now() { return SortedRowsOf(table().At().Scan()); }
  Version Latest() { return log().log().ListTable(ListDetail::kNames).latest(); }
  std::string Added(Version version, std::size_t index = 0) {
    return ResolveLogPath(PathOf("t"), CommitOf(*this, "t", version).adds.at(index).path);
  }
  std::string InLog(Version version, const char* suffix = ".json") {
    return LogPath(*this, "t", version, suffix);
  }
  std::string CheckpointOf(Version version) { return InLog(version, ".checkpoint.parquet"); }
  std::string Pointer() { return PathOf("t/_delta_log/_last_checkpoint"); }

  /// Leaves `text` in place of the commit, and lets an hour pass.
  void Tear(Version version, const std::string& text) {
    WriteFile(InLog(version), text);
    SetModified(InLog(version), now());
    Advance(hours(1));
  }
  std::string FirstLines(Version version, int count) {
    auto lines = Split(ReadFile(InLog(version)), '\n');
    lines.resize(count);
    return Join(lines, "\n") + "\n";
  }

  /// Every file under the folder, with its bytes.
  std::map<std::string, std::string> Contents(const std::string& folder = "t") {
    std::map<std::string, std::string> files;
    for (const auto& file : fs::recursive_directory_iterator(PathOf(folder))) {
      if (file.is_regular_file()) files[file.path()] = ReadFile(file.path());
    }
    return files;
  }
  Rows KeptBytes() {
    Rows kept;
    for (const auto& [path, bytes] : Contents("t/_upriver")) kept.push_back(bytes);
    return kept;
  }

  void ExpectSound(const Rows& rows) {
    EXPECT_EQ(Now(), rows);
    EXPECT_THAT(RowsOf(table().Verify({.deep = true})), IsEmpty());
    EXPECT_THAT(Mend(), IsEmpty());
  }
  /// Gives the rows of a repair, which must change nothing.
  Rows Untouched(const RepairOptions& options = AcceptLoss()) {
    const auto before = Contents();
    Rows rows = Mend(options);
    EXPECT_EQ(Contents(), before);
    return rows;
  }
};

TEST_F(RepairTest, AMissingFileGoesOnlyWithConsentAndCanBeRestored) {
  Append(2);
  Sql("INSERT INTO t VALUES (3), (4)");
  const std::string bytes = ReadFile(Added(3));
  fs::remove(Added(3));
  EXPECT_REFUSED(Now(), kVersionUnavailable, "upriver repair");
  EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("needs --accept-loss", "2|false")));
  EXPECT_THAT(Untouched({.dry_run = true, .accept_loss = true}),
              ElementsAre(RepairRow("|take it out", "2|false")));
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("|take it out", "2|true")));
  EXPECT_EQ(Column(table().History(), "operation").at(0), "FSCK");
  EXPECT_TRUE(CommitOf(*this, "t", 4).removes.at(0).data_change);
  ExpectSound({"1", "2"});
  WriteFile(Added(3), bytes);
  table().Restore(3);
  ExpectSound({"1", "2", "3", "4"});
}

TEST_F(RepairTest, UnreadableFilesAreLostButOneThatOnlyDiffersFromTheLogStays) {
  Append(4);
  fs::resize_file(Added(1), 20);
  WriteFile(Added(2), std::string(fs::file_size(Added(2)), 'x'));
  Edit(InLog(3), "\"size\":", "\"size\":1");
  for (const Version version : {3, 4}) fs::remove(InLog(version, ".crc"));
  EXPECT_THAT(Mend(AcceptLoss()),
              ElementsAre(RepairRow("none: its rows may be sound", "null|false"),
                          RepairRow("take it out", "1|true"), RepairRow("take it out", "1|true")));
  EXPECT_THAT(CommitOf(*this, "t", 5).removes, SizeIs(2));
  EXPECT_TRUE(fs::exists(Added(1)));
}

TEST_F(RepairTest, AFileThatIsPutBackMeanwhileStays) {
  Append(1);
  const std::string path = Added(1);
  const std::string bytes = ReadFile(path);
  fs::remove(path);
  store().after = [&](const StoreCall& call) {
    if (call.location == path) WriteFile(path, bytes);
  };
  EXPECT_REFUSED(Mend(AcceptLoss()), kConflict, "put back meanwhile");
  store().after = nullptr;
  ExpectSound({"1"});
}

TEST_F(RepairTest, OnlyADeepRepairFindsDamagedPages) {
  Append(2);
  WriteFile(Added(1), ReadFile(Added(1)).replace(4, 16, 16, '\xff'));
  EXPECT_THAT(Untouched(), IsEmpty());
  EXPECT_THAT(RowsOf(Repair(log(), {.accept_loss = true, .deep = true})),
              ElementsAre(RepairRow("take it out", "1|true")));
  ExpectSound({"2"});
}

TEST_F(RepairTest, ALostDeletionVectorNeverBringsDeletedRowsBack) {
  Append(1, "delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true");
  Sql("INSERT INTO t VALUES (2), (3), (4); DELETE FROM t WHERE id = 3");
  fs::remove(log().files().NeededBy(CommitOf(*this, "t", 3).adds.at(0)).at(1));
  EXPECT_THAT(RowsOf(Repair(log(), AcceptLoss(), RepairScope::kMissingFiles)),
              ElementsAre(RepairRow("needs --accept-loss", "2|false")));
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("which of its rows were deleted", "2|true")));
  EXPECT_THAT(TakeNotices(), HasSubstr("change feed cannot give the rows"));
  ExpectSound({"1"});
}

TEST_F(RepairTest, RowsThatCannotBeCountedAreNullAndALargeLossIsDoubted) {
  Append(0);
  PlantCommit(R"({"add":{"path":"a","partitionValues":{},"size":9,"modificationTime":1,"dataChange":true}})");
  Sql("INSERT INTO t VALUES (1)");
  fs::remove(Added(2));
  EXPECT_THAT(Untouched({}), ElementsAre(EndsWith("|null|false"), EndsWith("|1|false")));
  EXPECT_THAT(TakeNotices(), AllOf(HasSubstr("wrong mount"), HasSubstr("at least 1 row")));
}

TEST_F(RepairTest, AShallowCloneWarnsOfItsSource) {
  Sql("CREATE TABLE s AS SELECT 1 AS id; CREATE TABLE t SHALLOW CLONE s");
  fs::remove(Added(0));
  EXPECT_THAT(Untouched({}), SizeIs(1));
  EXPECT_THAT(TakeNotices(), HasSubstr("lies outside the table"));
}

TEST_F(RepairTest, APastVersionIsOnlyReported) {
  MakeVersions(2);
  table().AddTag("old", 0);
  fs::remove(FileOf(0));
  EXPECT_THAT(Untouched({.at = 0, .accept_loss = true}),
              ElementsAre(RepairRow("past version", "null|false"), RepairRow("tag drop", "null|false")));
  EXPECT_REFUSED(Mend({.at = 9}), kVersionUnavailable, "no version 9");
}

TEST_F(RepairTest, ObeysReadOnlyModeAndTheListOfUsers) {
  Append(1);
  Sql("ALTER TABLE t SET TBLPROPERTIES (upriver.restoreUsers = 'somebody-else')");
  fs::remove(Added(1));
  const Table read_only = NewSession({.read_only = true}).Open(PathOf("t"));
  EXPECT_THAT(RowsOf(read_only.Repair({.dry_run = true})), SizeIs(1));
  EXPECT_REFUSED(read_only.Repair({}), kDenied, "read-only");
  EXPECT_REFUSED(Mend(AcceptLoss()), kDenied, "somebody-else");
}

TEST_F(RepairTest, AnAppendOnlyTableUndoesACompactionButLosesNoFile) {
  Append(2, "delta.appendOnly = true");
  Sql("OPTIMIZE t; INSERT INTO t VALUES (3)");
  fs::remove(Added(3));
  fs::remove(Added(4));
  EXPECT_THAT(Mend(AcceptLoss()),
              ElementsAre(RepairRow("undo the", "0|true"), RepairRow("append-only", "1|false")));
}

TEST_F(RepairTest, UndoingACompactionKeepsVectorsAndRowIdsAndChangesNoData) {
  Append(1,
         "delta.enableDeletionVectors = true, delta.enableRowTracking = true, delta.enableChangeDataFeed = "
         "true");
  Sql("INSERT INTO t VALUES (2), (3); DELETE FROM t WHERE id = 2; OPTIMIZE t; INSERT INTO t VALUES (4)");
  const auto ids = [&](Version version) {
    std::map<std::string, std::pair<std::optional<std::int64_t>, std::optional<std::int64_t>>> by_path;
    for (const DataFile& file : log().At(version)->Files(*QuietContext(), FileDetail::kEverything).ToVector())
      by_path[file.path] = {file.base_row_id, file.default_row_commit_version};
    return by_path;
  };
  fs::remove(Added(4));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo the compaction of version 4", "0|true")));
  EXPECT_THAT(ids(6), ::testing::IsSupersetOf(ids(3)));
  EXPECT_THAT(Sql("SELECT * FROM table_changes('t', 6)"), IsEmpty());
  ExpectSound({"1", "3", "4"});
}

TEST_F(RepairTest, ACompactionFromBeforeRowTrackingGetsNewIds) {
  Append(2);
  Sql("OPTIMIZE t; ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)");
  fs::remove(Added(3));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo the compaction of version 3", "0|true")));
  EXPECT_THAT(TakeNotices(), HasSubstr("new ids"));
  ExpectSound({"1", "2"});
}

TEST_F(RepairTest, OtherPartitionsOfACompactionDoNotMatter) {
  Sql("CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
      "INSERT INTO t VALUES (3, 'a'), (4, 'b'); OPTIMIZE t; DELETE FROM t WHERE id = 2");
  fs::remove(Added(3, Added(3).find("p=a") == std::string::npos ? 1 : 0));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo", "0|true")));
  ExpectSound({"1|a", "3|a", "4|b"});
}

TEST_F(RepairTest, FollowsAChainOfCompactionsBackToFilesThatRemain) {
  Append(2);
  Sql("OPTIMIZE t; INSERT INTO t VALUES (3); OPTIMIZE t");
  fs::remove(Added(3));
  fs::remove(Added(5));
  const std::string bytes = ReadFile(Added(1));
  WriteFile(Added(1), std::string(bytes).replace(4, 16, 16, '\xff'));
  EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("is lost too", "1|false")));
  WriteFile(Added(1), bytes);
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo", "0|true")));
  ExpectSound({"1", "2", "3"});
}

TEST_F(RepairTest, TheInputsThatRemainComeBackWhenTheRestIsGivenUp) {
  Append(3);
  Sql("OPTIMIZE t");
  fs::remove(Added(2));
  fs::remove(Added(4));
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("put back 2 files", "1|true")));
  ExpectSound({"1", "3"});
}

TEST_F(RepairTest, AnOutputThatGainedAVectorIsNotUndone) {
  Append(3, "delta.enableDeletionVectors = true");
  Sql("OPTIMIZE t; DELETE FROM t WHERE id = 2");
  fs::remove(Added(4));
  EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("have changed since", "2|false")));
}

/// Version 2 is another engine's compaction, which splits the rows 1 to 4 into the files `low` and `high`.
class SplitRepairTest : public RepairTest {
 protected:
  void Split(const std::string& high_rows = "(3), (4)") {
    Append(0);
    Sql("INSERT INTO t VALUES (1), (2), (3), (4)");
    Sql("CREATE TABLE s (id INT); INSERT INTO s VALUES (1), (2); INSERT INTO s VALUES " + high_rows);
    Actions split{.removes = CommitOf(*this, "t", 1).adds};
    split.removes[0].data_change = false;
    for (const Version version : {1, 2}) {
      DataFile file = CommitOf(*this, "s", version).adds.at(0);
      const std::string bytes = ReadFile(PathOf("s/" + file.path));
      file.path = version == 1 ? "low" : "high";
      file.data_change = false;
      Plant(file.path, bytes);
      split.adds.push_back(file);
    }
    PlantCommit(ActionsJson(split));
  }
};

TEST_F(SplitRepairTest, ASoundSiblingLeavesWithTheLostOutput) {
  Split();
  fs::remove(PathOf("t/low"));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo", "0|true")));
  ExpectSound({"1", "2", "3", "4"});
}

TEST_F(SplitRepairTest, ASiblingThatWasCompactedAgainIsFollowed) {
  Split();
  Actions again{.adds = {CommitOf(*this, "t", 2).adds.at(1)},
                .removes = {CommitOf(*this, "t", 2).adds.at(1)}};
  again.adds[0].path = "higher";
  fs::rename(PathOf("t/high"), PathOf("t/higher"));
  PlantCommit(ActionsJson(again));
  fs::remove(PathOf("t/low"));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("undo", "0|true")));
  ExpectSound({"1", "2", "3", "4"});
}

TEST_F(SplitRepairTest, ASiblingThatWasRewrittenForbidsTheUndo) {
  Split();
  Sql("DELETE FROM t WHERE id = 4");
  fs::remove(PathOf("t/low"));
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("its output high have changed since", "2|true")));
  ExpectSound({"3"});
}

TEST_F(SplitRepairTest, ACompactionThatDroppedRowsIsNotBelieved) {
  Split("(3)");
  fs::remove(PathOf("t/low"));
  EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("do not hold the same rows", "2|false")));
}

TEST_F(RepairTest, ARunningVacuumDelaysTheUndoAndCostsNoRows) {
  Append(2);
  Sql("OPTIMIZE t");
  PlantOperation("VACUUM START");
  fs::remove(Added(3));
  EXPECT_THAT(Untouched(), ElementsAre(RepairRow("--unlock", "null|false")));
}

TEST_F(RepairTest, AChangeToAnOutputJustBeforeTheCommitIsAConflict) {
  Append(2);
  Sql("OPTIMIZE t");
  fs::remove(Added(3));
  const std::string removal = ActionsJson({.removes = CommitOf(*this, "t", 3).adds});
  store().before = [&](const StoreCall& call) {
    if (call.method == "PutIfAbsent" && call.location == InLog(4)) WriteFile(InLog(4), removal);
  };
  EXPECT_REFUSED(Mend(), kConflict, "version 4");
  store().before = nullptr;
  EXPECT_THAT(Now(), IsEmpty());
}

TEST_F(RepairTest, RewritesADamagedCheckpointAndKeepsItsBytes) {
  Append(5, "delta.checkpointInterval = 2, delta.checkpointPolicy = 'v2'");
  WriteFile(CheckpointOf(4), "rotten");
  const std::string hidden = Plant("_delta_log/." + VersionPrefix(4) + ".checkpoint.parquet.crc", "hadoop");
  EXPECT_THAT(Untouched({.dry_run = true}), ElementsAre(RepairRow("rewrite it", "0|false")));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("rewrite it", "0|true")));
  EXPECT_THAT(KeptBytes(),
              AllOf(Contains("rotten"), Contains("hadoop"), Contains(HasSubstr("formatVersion"))));
  EXPECT_FALSE(fs::exists(hidden));
  EXPECT_EQ(Latest(), 5);
  ExpectSound({"1", "2", "3", "4", "5"});
}

TEST_F(RepairTest, ReplacesCheckpointsOfOtherFormsByTheClassicOne) {
  Append(4, "delta.checkpointInterval = 2");
  fs::rename(CheckpointOf(4), InLog(4, ".checkpoint.0000000001.0000000002.parquet"));
  WriteFile(InLog(4, ".checkpoint.0000000002.0000000002.parquet"), "");
  WriteFile(Pointer(), R"({"version":4,"size":6,"parts":2})");
  WriteFile(InLog(3, ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"), "{\"checkpointMetadata\":{");
  EXPECT_THAT(Mend(), AllOf(SizeIs(2), Each(RepairRow("rewrite it", "0|true"))));
  EXPECT_THAT(ReadFile(Pointer()), Not(HasSubstr("parts")));
  EXPECT_THAT(RowsOf(table().Verify({.all = true})), IsEmpty());
  ExpectSound({"1", "2", "3", "4"});
}

TEST_F(RepairTest, MendsAllThatInheritedAWrongCheckpoint) {
  Append(4, "delta.checkpointInterval = 2");
  fs::copy_file(CheckpointOf(2), CheckpointOf(4), fs::copy_options::overwrite_existing);
  RowsOf(NewSession().Sql("INSERT INTO t VALUES (5); INSERT INTO t VALUES (6)"));
  ASSERT_EQ(Now(), (Rows{"1", "2", "5", "6"}));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("4.checkpoint", "0|true"), RepairRow("6.checkpoint", "0|true"),
                                  RepairRow("5.crc", "0|true"), RepairRow("6.crc", "0|true")));
  EXPECT_THAT(TakeNotices(), HasSubstr("writers that read its wrong checkpoint"));
  ExpectSound({"1", "2", "3", "4", "5", "6"});
}

TEST_F(RepairTest, ACheckpointThatKnowsWhatACommitLostIsNotRewrittenLightly) {
  Append(4, "delta.checkpointInterval = 2");
  Tear(3, FirstLines(3, 1));
  EXPECT_THAT(Untouched(), Contains(RepairRow("version 3, which is in doubt", "null|false")));
  // Now nothing but the checkpoint shows the loss.
  Tear(3, "{\"commitInfo\":{}}\n");
  for (const Version version : {3, 4}) fs::remove(InLog(version, ".crc"));
  EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("needs --accept-loss: rewrite it", "null|false")));
  EXPECT_EQ(Now(), (Rows{"1", "2", "3", "4"}));
}

TEST_F(RepairTest, ACheckpointWithNoLogBeforeItStays) {
  Append(3, "delta.checkpointInterval = 2");
  for (const Version version : {0, 1}) fs::remove(InLog(version));
  WriteFile(CheckpointOf(2), "rotten");
  EXPECT_THAT(Untouched(), AllOf(Contains(HasSubstr("cannot be rebuilt")), Each(EndsWith("|false"))));
}

TEST_F(RepairTest, MendsAFalseOrGarbledPointer) {
  Append(3, "delta.checkpointInterval = 2");
  const std::string sound = ReadFile(Pointer());
  for (const char* text :
       {"", R"({"version":2,"si)", R"({"version":2,"size":4,"parts":3})", R"({"version":9})"}) {
    WriteFile(Pointer(), text);
    EXPECT_THAT(Mend(), ElementsAre(RepairRow("checkpoint of version 2", "0|true"))) << text;
    EXPECT_EQ(ReadFile(Pointer()), sound);
  }
  EXPECT_THAT(TakeNotices(), HasSubstr("later commits may have been lost"));
  fs::remove(CheckpointOf(2));
  EXPECT_THAT(Mend(), ElementsAre(RepairRow("set it aside", "0|true")));
  ExpectSound({"1", "2", "3"});
}

TEST_F(RepairTest, ADamagedChecksumGoesButOneThatContradictsNeedsConsent) {
  Append(3);
  WriteFile(InLog(1, ".crc"), "{");
  Edit(InLog(3, ".crc"), "\"numFiles\":3", "\"numFiles\":4");
  EXPECT_THAT(Mend(),
              ElementsAre(RepairRow("1.crc", "0|true"), RepairRow("needs --accept-loss", "null|false")));
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("trust the commits", "null|true")));
  ExpectSound({"1", "2", "3"});
}

TEST_F(RepairTest, SetsAsideACommitHoweverItWasTorn) {
  Append(1);
  for (int way = 0; way < 4; ++way) {
    Sql("INSERT INTO t VALUES (2), (3)");
    const std::string whole = ReadFile(InLog(2));
    const Rows texts = {"", std::string(50, '\0'), whole.substr(0, whole.size() - 9), FirstLines(2, 1)};
    const std::string rows = way < 2 ? "null" : "2";
    Tear(2, texts[way]);
    EXPECT_THAT(Untouched({}), ElementsAre(RepairRow("needs --accept-loss", rows + "|false")));
    EXPECT_THAT(RowsOf(Repair(log(), AcceptLoss(), RepairScope::kMissingFiles)), Each(EndsWith("|false")));
    EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(RepairRow("set aside the torn commit", rows + "|true")));
    EXPECT_THAT(TakeNotices(), HasSubstr("will be version 2 again"));
    EXPECT_THAT(KeptBytes(), Contains(texts[way]));
    EXPECT_FALSE(fs::exists(InLog(2, ".crc")));
    ExpectSound({"1"});
  }
}

TEST_F(RepairTest, SeveralTornCommitsGoWithTheirCheckpointAndTheirTagIsReported) {
  Append(4, "delta.checkpointInterval = 2");
  table().AddTag("last");
  WriteFile(CheckpointOf(4), "");
  Tear(3, "");
  Tear(4, "");
  EXPECT_THAT(Mend(AcceptLoss()),
              ElementsAre(RepairRow("version 4", "null|true"), RepairRow("version 3", "null|true"),
                          RepairRow("tag drop", "null|false")));
  table().DropTag("last");
  ExpectSound({"1", "2"});
}

TEST_F(RepairTest, AYoungCommitIsLeftAndNothingIsCommittedOverIt) {
  Append(2);
  fs::remove(Added(1));
  Tear(2, FirstLines(2, 1));
  SetModified(InLog(2), now() - std::chrono::minutes(9));
  EXPECT_THAT(Untouched(), ElementsAre(RepairRow("may still be being written", "null|false"),
                                       RepairRow("once the torn commit is set aside", "1|false")));
}

TEST_F(RepairTest, ACommitThatIsWholeOrNotLastOrInACheckpointStays) {
  Append(3);
  const std::string second = ReadFile(InLog(2));
  const std::string third = ReadFile(InLog(3));
  Tear(3, "{\"add\":{\"path\":7}}\n");
  EXPECT_THAT(Untouched(), ElementsAre(RepairRow("none: put it back", "null|false")));
  Tear(3, third);
  Tear(2, "");
  EXPECT_THAT(Untouched(), ElementsAre(RepairRow("from version 1 with `upriver clone`", "null|false")));
  Tear(2, second);
  table().Checkpoint();
  Tear(3, "");
  EXPECT_THAT(Untouched(), ElementsAre(RepairRow("from 3 on are read from a checkpoint", "null|false")));
  Tear(2, "");
  Tear(3, third);
  WriteFile(CheckpointOf(3), "rotten");
  EXPECT_THAT(Untouched(),
              AllOf(Contains(HasSubstr("`upriver clone`")), Each(Not(HasSubstr("read from a checkpoint")))));
}

TEST_F(RepairTest, ACommitThatIsFinishedOrFollowedMeanwhileStays) {
  Append(2);
  const std::string whole = ReadFile(InLog(2));
  for (const Version written : {2, 3}) {
    Tear(2, "");
    store().after = [&](const StoreCall& call) {
      if (call.method == "Put" && call.location.ends_with(VersionPrefix(2) + ".json"))
        WriteFile(InLog(written), whole);
    };
    EXPECT_REFUSED(Mend(AcceptLoss()), kConflict, written == 2 ? "has changed meanwhile" : "has followed");
    store().after = nullptr;
    EXPECT_TRUE(fs::exists(InLog(2)));
  }
}

TEST_F(RepairTest, TwoRepairsDoNotBothDeleteACommit) {
  Append(2);
  Tear(2, "");
  store().before = [&](const StoreCall& call) {
    if (call.method != "Delete" || call.location != InLog(2)) return;
    EXPECT_REFUSED(Repair(log(), AcceptLoss()), kConflict, "another repair");
  };
  EXPECT_THAT(Mend(AcceptLoss()), ElementsAre(EndsWith("|true")));
  store().before = nullptr;
  ExpectSound({"1"});
}

/// A table that needs every step. It is rebuilt from a copy for each fault.
class RepairSweep : public RepairTest {
 protected:
  void SetUp() override {
    Append(2, "delta.checkpointInterval = 2");
    Sql("OPTIMIZE t; INSERT INTO t VALUES (3); INSERT INTO t VALUES (4)");
    fs::remove(Added(3));
    fs::remove(Added(4));
    WriteFile(CheckpointOf(4), "rotten");
    WriteFile(Pointer(), "garbled");
    WriteFile(InLog(1, ".crc"), "cut");
    Tear(5, "{\"torn");
    damaged_ = Contents();
  }

  /// Repairs with a fault at call number `at`, after which the process is dead if `crashes`.
  std::optional<Error> Attempt(std::size_t at, bool takes_effect, bool crashes) {
    fs::remove_all(PathOf("t"));
    fs::create_directories(PathOf("t/_delta_log"));
    for (const auto& [path, bytes] : damaged_) {
      WriteFile(path, bytes);
      SetModified(path, now() - hours(1));
    }
    calls_.clear();
    const auto faulty = NewStore();
    faulty->before = [&](const StoreCall& call) {
      const std::lock_guard lock(mutex_);
      const std::size_t number = calls_.size();
      calls_.push_back(call);
      if ((number == at && !takes_effect) || (number > at && crashes))
        throw Error(ErrorCode::kStorage, "injected");
    };
    faulty->after = [&](const StoreCall&) {
      const std::lock_guard lock(mutex_);
      if (takes_effect && calls_.size() == at + 1) throw Error(ErrorCode::kStorage, "injected");
    };
    try {
      EXPECT_THAT(RowsOf(Repair({NewContext({.threads = 1}), faulty, PathOf("t")}, AcceptLoss())),
                  AllOf(SizeIs(6), Each(EndsWith("|true"))));
    } catch (const Error& error) {
      return error;
    }
    return std::nullopt;
  }

  void ExpectNoByteDestroyed() {
    Rows present;
    for (const auto& [path, bytes] : Contents()) present.push_back(bytes);
    for (const auto& [path, bytes] : damaged_) EXPECT_THAT(present, Contains(bytes)) << path;
  }

  std::map<std::string, std::string> damaged_;
  std::mutex mutex_;
  std::vector<StoreCall> calls_;
};

TEST_F(RepairSweep, NoFaultIsTakenForDamageAndASecondRunFinishes) {
  ASSERT_FALSE(Attempt(SIZE_MAX - 1, false, false));
  ExpectSound({"1", "2"});
  const std::vector<StoreCall> calls = calls_;
  const bool full = std::getenv("UPRIVER_TEST_FULL") != nullptr;
  for (std::size_t at = 0; at < calls.size() && !HasFailure(); ++at) {
    const bool writes = calls[at].method.starts_with("Put") || calls[at].method == "Delete";
    const bool deletes_commit = calls[at].method == "Delete" && calls[at].location == InLog(5);
    if (!full && !deletes_commit && at % (writes ? 3 : 11) != 0) continue;
    for (const bool crashes : {false, true}) {
      if (crashes && !writes) continue;
      SCOPED_TRACE(Format("call {}, {} {}, crash {}", at, calls[at].method, calls[at].location, crashes));
      if (const auto error = Attempt(at, crashes, crashes);
          error && error->code() != ErrorCode::kCommitUnknown) {
        EXPECT_THAT(error->what(), HasSubstr("injected"));
      }
      ExpectNoByteDestroyed();
      Advance(hours(1));
      EXPECT_THAT(Mend(AcceptLoss()), Each(EndsWith("|true")));
      EXPECT_EQ(Now(), (Rows{"1", "2"}));
      EXPECT_THAT(RowsOf(table().Verify({})), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace upriver
