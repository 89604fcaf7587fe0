#include <filesystem>

#include "scan/table_scan.h"
#include "support/log_files.h"

namespace upriver {
namespace {

class TransactionTest : public testing::Test {
 protected:
  /// Version 1, with a file in each of two partitions.
  void Create(const std::string& properties = "'owner' = 'ops'") {
    box.Sql("CREATE TABLE t (id INT, p STRING) USING DELTA PARTITIONED BY (p) TBLPROPERTIES (" + properties +
            "); INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b')");
  }
  /// Runs `ours`, with `theirs` landing just before it commits.
  void Race(const std::string& ours, const std::string& theirs) {
    bool raced = false;
    box.store().before = [&](const StoreCall& call) {
      if (call.method == "PutIfAbsent" && !std::exchange(raced, true)) box.NewSession().Sql(theirs);
    };
    const std::shared_ptr<void> unhook(nullptr, [&](void*) { box.store().before = nullptr; });
    box.Sql(ours);
  }
  Rows Ids() { return box.Sql("SELECT id FROM t"); }
  /// Each row's id, stable row id and row commit version.
  Rows RowIds() {
    const StatePtr state = LatestOf(box, "t");
    std::vector<FileRead> reads;
    state->Files(*QuietContext(), FileDetail::kEverything).ForEach([&](DataFile file) {
      reads.push_back({std::move(file)});
    });
    const auto source =
        FilesSource(LogOf(box, "t"), state->version(), {state->shared_definition(), {}, {}, true}, reads);
    return SortedRowsOf(ReadSource(box.NewContext(), source, {0, 2, 3}));
  }

  Sandbox box;
};

TEST_F(TransactionTest, AnAppendRetriesPastOtherCommits) {
  Create();
  Race("INSERT INTO t VALUES (9, 'a')", "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (8, 'a')");
  EXPECT_EQ(Ids(), (Rows{"2", "3", "8", "9"}));
  EXPECT_EQ(CommitOf(box, "t", 4).info->is_blind_append, true);
}

TEST_F(TransactionTest, ChangesToOtherPartitionsDoNotConflict) {
  Create();
  Race("UPDATE t SET id = id + 10 WHERE p = 'a'",
       "DELETE FROM t WHERE p = 'b'; INSERT INTO t VALUES (4, 'c')");
  EXPECT_EQ(Ids(), (Rows{"11", "12", "4"}));
}

TEST_F(TransactionTest, RefusesWhatItsReadNoLongerSupports) {
  Create();
  EXPECT_REFUSED(Race("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (1, 'c')"), kConflict,
                 "added files");
  EXPECT_REFUSED(Race("INSERT INTO t SELECT * FROM t", "DELETE FROM t WHERE p = 'c'"), kConflict,
                 "version 3 (DELETE");
  EXPECT_REFUSED(Race("INSERT OVERWRITE t VALUES (5, 'z')", "INSERT INTO t VALUES (4, 'c')"), kConflict,
                 "added files");
  EXPECT_REFUSED(Race("INSERT INTO t VALUES (5, 'z')", "ALTER TABLE t SET TBLPROPERTIES (a = 'b')"),
                 kConflict, "properties");
  EXPECT_EQ(Ids(), (Rows{"1", "2", "3", "4"}));
}

TEST_F(TransactionTest, TwoDeletionVectorsForOneFileConflict) {
  Create("delta.enableDeletionVectors = true, delta.isolationLevel = 'WriteSerializable'");
  EXPECT_REFUSED(Race("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2"), kConflict, "version 2");
  EXPECT_EQ(Ids(), (Rows{"1", "3"}));
}

TEST_F(TransactionTest, WriteSerializableOverlooksBlindAppends) {
  Create("delta.isolationLevel = 'WriteSerializable'");
  Race("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (7, 'a')");
  EXPECT_EQ(Ids(), (Rows{"2", "3", "7"}));
}

TEST_F(TransactionTest, OptimizeYieldsOnlyToRemoves) {
  Create();
  box.Sql("INSERT INTO t VALUES (4, 'a')");
  Race("OPTIMIZE t", "INSERT INTO t VALUES (5, 'a')");
  EXPECT_REFUSED(Race("OPTIMIZE t", "DELETE FROM t WHERE id = 5"), kConflict, "DELETE");
  EXPECT_EQ(Ids(), (Rows{"1", "2", "3", "4"}));
}

TEST_F(TransactionTest, ARetryTakesFreshRowIdsAndALaterTime) {
  Create("delta.enableRowTracking = true, delta.enableInCommitTimestamps = true");
  Race("INSERT INTO t VALUES (9, 'a')", "INSERT INTO t VALUES (8, 'a')");
  EXPECT_EQ(RowIds(), (Rows{"1|0|1", "2|1|1", "3|2|1", "8|3|2", "9|4|3"}));
  EXPECT_GT(CommitOf(box, "t", 3).info->in_commit_timestamp, CommitOf(box, "t", 2).info->in_commit_timestamp);
}

TEST_F(TransactionTest, RowsKeepTheirIdsThroughEveryRewrite) {
  Create();
  box.Sql(
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true); UPDATE t SET id = 10 WHERE id = 1");
  EXPECT_EQ(RowIds(), (Rows{"10|0|3", "2|1|2", "3|2|2"}));
  box.Sql(
      "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true); UPDATE t SET p = 'b' WHERE id = "
      "2; OPTIMIZE t");
  EXPECT_EQ(RowIds(), (Rows{"10|0|3", "2|1|5", "3|2|2"}));
  box.Sql("RESTORE t TO VERSION AS OF 2");
  EXPECT_EQ(RowIds(), (Rows{"1|0|2", "2|1|2", "3|2|2"}));
}

TEST_F(TransactionTest, NeverCommitsIntoAGapThatLogCleanupLeft) {
  Create("delta.checkpointInterval = 4");
  bool cleaned = false;
  box.store().after = [&](const StoreCall& call) {
    if (call.method != "Finish" || std::exchange(cleaned, true)) return;
    for (int i = 0; i < 3; ++i) box.NewSession().Sql("INSERT INTO t VALUES (4, 'c')");
    for (Version version = 0; version < 4; ++version) std::filesystem::remove(LogPath(box, "t", version));
  };
  EXPECT_REFUSED(box.Sql("INSERT INTO t VALUES (9, 'a')"), kConflict, "has left the log");
}

TEST_F(TransactionTest, AFailedCheckpointDoesNotFailItsCommit) {
  Create("delta.checkpointInterval = 2");
  box.store().before = [](const StoreCall& call) {
    if (call.location.ends_with(".checkpoint.parquet")) throw Error(ErrorCode::kStorage, "the disk is full");
  };
  box.Sql("INSERT INTO t VALUES (9, 'a')");
  EXPECT_THAT(box.TakeNotices(), testing::HasSubstr("version 2 is committed, but"));
}

TEST_F(TransactionTest, ACheckpointHoldsTheWholeState) {
  Create("delta.checkpointPolicy = 'v2', delta.enableRowTracking = true, delta.enableDeletionVectors = true");
  box.session().Write(box.PathOf("t"), box.session().Sql("SELECT 4 AS id"), {.app_id = "job", .batch = 7});
  box.Sql("DELETE FROM t WHERE id IN (1, 3)");
  const auto describe = [&] {
    const StatePtr state = LatestOf(box, "t");
    Actions all{.protocol = state->definition().protocol(), .metadata = state->definition().metadata()};
    all.transactions = {state->Transactions(*QuietContext()).at("job")};
    all.adds = state->Files(*QuietContext(), FileDetail::kEverything).ToVector();
    for (DataFile& file : all.adds) file.data_change = false;
    return ActionsJson(all) + PropertiesJson(state->Domains(*QuietContext())) +
           std::to_string(state->Tombstones(*QuietContext()).size());
  };
  const std::string replayed = describe();
  box.Open("t").Checkpoint();
  for (Version version = 0; version < 3; ++version) std::filesystem::remove(LogPath(box, "t", version));
  EXPECT_EQ(describe(), replayed);
  EXPECT_EQ(LatestOf(box, "t")->Tombstones(*QuietContext()).size(), 2);
}

TEST_F(TransactionTest, ACheckpointHoldsTypedStatisticsWhereAsked) {
  Create("delta.checkpoint.writeStatsAsStruct = true");
  box.Sql(
      "ALTER TABLE t ADD COLUMN d DECIMAL(30, 9); INSERT INTO t VALUES (-4, NULL, "
      "12345678901234567890.123456789)");
  box.Open("t").Checkpoint();
  EXPECT_EQ(box.Sql("SELECT add.partitionValues_parsed.p, add.stats_parsed.numRecords, "
                    "add.stats_parsed.maxValues FROM parquet.`" +
                    LogPath(box, "t", 3, ".checkpoint.parquet") + "` WHERE add IS NOT NULL"),
            (Rows{R"(a|2|{"id":2,"d":null})", R"(b|1|{"id":3,"d":null})",
                  R"(null|1|{"id":-4,"d":12345678901234567890.123456789})"}));
}

}  // namespace
}  // namespace upriver
