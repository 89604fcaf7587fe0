#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Three tables. A job has damaged two of them, and a good commit has landed in each since.
class Lakehouse : public testing::Test {
 protected:
  void SetUp() override {
    box_.Sql(
        "CREATE DATABASE silver; CREATE TABLE silver.a AS SELECT id, id AS n, 0 AS m FROM range(2);"
        "CREATE TABLE silver.b TBLPROPERTIES (upriver.key = 'id') AS SELECT * FROM silver.a;"
        "CREATE TABLE silver.c AS SELECT 'x' AS other");
    healthy_ = box_.now();
    box_.Advance(std::chrono::minutes(1));
    box_.session().With({.message = "nightly"}).Sql("UPDATE silver.a SET n = -1; UPDATE silver.b SET n = -1");
    box_.Sql("UPDATE silver.a SET m = 1; UPDATE silver.b SET m = 1");
  }

  Stream RevertJob(const Session& session) const {
    return session.OpenSet("silver.*")
        .RevertCommits({.where = "userMetadata = 'nightly'"}, {.keys = {{"silver.a", {"id"}}}});
  }
  Rows Contents() { return box_.Sql("SELECT * FROM silver.a UNION ALL SELECT * FROM silver.b"); }
  Rows Versions() const {
    Rows rows = Cut(box_.session().OpenSet("silver.*").History(1), 2);
    std::ranges::sort(rows);
    return rows;
  }
  static Rows Cut(const Stream& stream, std::size_t columns) {
    Rows rows = RowsOf(stream);
    for (std::string& row : rows) {
      auto cells = Split(row, '|');
      cells.resize(columns);
      row = Join(cells, "|");
    }
    return rows;
  }

  const Rows kRepaired = {"0|0|1", "0|0|1", "1|1|1", "1|1|1"};
  Sandbox box_;
  Time healthy_;
};

TEST_F(Lakehouse, MatchesNamesAndFolders) {
  box_.Sql("CREATE TABLE plain AS SELECT 1 AS id");
  const auto tables = [&](const std::string& pattern) {
    return Cut(box_.session().OpenSet(pattern).Detail(), 1);
  };
  EXPECT_THAT(tables("*.*"), ElementsAre("default.plain", "silver.a", "silver.b", "silver.c"));
  EXPECT_THAT(tables("*"), ElementsAre("default.plain"));
  EXPECT_THAT(tables("main.SIL*.*b"), ElementsAre("main.silver.b"));
  EXPECT_THAT(tables(box_.PathOf("*/a")), ElementsAre(box_.PathOf("silver.db/a")));
  EXPECT_THAT(tables(box_.PathOf("*")), ElementsAre(box_.PathOf("plain")));
  EXPECT_REFUSED(tables("silver.z*"), kNotFound, "no table");
  EXPECT_REFUSED(tables("gold.*"), kNotFound, "no database gold");
  EXPECT_REFUSED(tables("s3://*/a"), kInvalidArgument, "bucket");
  std::filesystem::rename(box_.PathOf("plain"), box_.PathOf("pl*n"));
  EXPECT_THAT(tables(box_.PathOf("pl*n")), ElementsAre("delta"));
}

TEST_F(Lakehouse, TheOtherTablesAnswerWhenOneCannotBeRead) {
  WriteFile(box_.PathOf("silver.db/b/_delta_log/00000000000000000002.json"), "{\"add\":");
  const TableSet tables = box_.session().OpenSet("silver.*");
  Rows errors;
  EXPECT_THAT(Cut(tables.OnError([&](const Error& error) { errors.emplace_back(error.what()); }).Detail(), 1),
              ElementsAre("silver.a", "silver.c"));
  EXPECT_THAT(errors, ElementsAre(testing::StartsWith("silver.b: ")));
  EXPECT_REFUSED(RowsOf(tables.Detail()), kCorrupt, "silver.b: ");
  EXPECT_REFUSED(RevertJob(box_.session()), kCorrupt, "no table was changed");
}

TEST_F(Lakehouse, RevertsAJobInEachTableThatItTouched) {
  EXPECT_THAT(RowsOf(RevertJob(box_.session())),
              ElementsAre("silver.a|2|0|0|2|0|3", "silver.b|2|0|0|2|0|3", "silver.c|0|0|0|0|0|null"));
  EXPECT_EQ(Contents(), kRepaired);
  const TableSet tables = box_.session().OpenSet("silver.*");
  EXPECT_REFUSED(tables.RevertCommits({.versions = {1}}), kInvalidArgument, "--commits");
  EXPECT_REFUSED(tables.RevertCommits({.where = "userMetadata = 'x'"}), kNotFound, "no commit matches");
  EXPECT_REFUSED(tables.RevertCommits({.where = "version = 1"}, {.keys = {{"silver.z", {"id"}}}}),
                 kInvalidArgument, "not among the tables");
}

TEST_F(Lakehouse, AConditionSeesAnyKeyOfTheCommitInfo) {
  const std::string commit = box_.PathOf("silver.db/b/_delta_log/00000000000000000001.json");
  std::string text = ReadFile(commit);
  WriteFile(commit, text.insert(text.find("\"operation\""), "\"runId\":7,"));
  const auto reverted = [&](const std::string& where) {
    return Cut(box_.session().OpenSet("silver.*").RevertCommits({.where = where}, {.dry_run = true}), 2);
  };
  for (const char* where : {"runid = 7", "commit_info['runId'] = '7'",
                            "`table` = 'silver.b' AND operationParameters.set LIKE 'n = %'"}) {
    EXPECT_THAT(reverted(where), ElementsAre("silver.a|0", "silver.b|2", "silver.c|0")) << where;
  }
  EXPECT_REFUSED(reverted("runNumber = 7"), kSql, "runNumber");
}

TEST_F(Lakehouse, AConflictAnywhereCommitsNowhere) {
  box_.Sql("UPDATE silver.b SET n = 5 WHERE id = 1");
  EXPECT_REFUSED(RevertJob(box_.session()), kConflict, "of silver.b: 1 row");
  EXPECT_THAT(Versions(), ElementsAre("silver.a|2", "silver.b|3", "silver.c|0"));
}

TEST_F(Lakehouse, SoDoesACommitThatLandsWhileTheDataIsWritten) {
  bool has_raced = false;
  const auto store = box_.NewStore();
  store->before = [&](const StoreCall& call) {
    if (call.method == "Finish" && call.location.find("/b/") != std::string::npos &&
        !std::exchange(has_raced, true))
      box_.Sql("UPDATE silver.b SET n = 5");
  };
  EXPECT_REFUSED(RevertJob(box_.NewSession({.threads = 1}, store)), kConflict, "no table was changed");
  EXPECT_THAT(Versions(), ElementsAre("silver.a|2", "silver.b|3", "silver.c|0"));
}

TEST_F(Lakehouse, ARevertThatDiesAtAnyWriteIsFinishedByTheNext) {
  const std::string saved = box_.PathOf("_saved");
  std::filesystem::copy(box_.PathOf("silver.db"), saved, std::filesystem::copy_options::recursive);
  bool has_died_between = false;
  for (int survived = 0;; ++survived) {
    std::filesystem::remove_all(box_.PathOf("silver.db"));
    std::filesystem::copy(saved, box_.PathOf("silver.db"), std::filesystem::copy_options::recursive);
    const auto store = box_.NewStore();
    int writes = 0;
    store->before = [&](const StoreCall& call) {
      if (call.method.starts_with("Put") || call.method == "Finish") ++writes;
      if (writes > survived) throw Error(ErrorCode::kStorage, "injected");
    };
    try {
      RevertJob(box_.NewSession({.threads = 1}, store));
    } catch (const Error& error) {
      const bool first_landed = Versions()[0] == "silver.a|3";
      has_died_between |= first_landed;
      EXPECT_EQ(std::string(error.what()).find("committed: silver.a as version 3") != std::string::npos,
                first_landed);
    }
    RevertJob(box_.session());
    ASSERT_EQ(Contents(), kRepaired);
    ASSERT_THAT(Versions(), ElementsAre("silver.a|3", "silver.b|3", "silver.c|0"));
    if (writes <= survived) break;
  }
  EXPECT_TRUE(has_died_between);
}

TEST_F(Lakehouse, RestoresOneInstantOnce) {
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(Cut(box_.session().OpenSet("silver.*").Restore(healthy_), 1),
                ElementsAre("silver.a", "silver.b", "silver.c"));
    EXPECT_THAT(Versions(), ElementsAre("silver.a|3", "silver.b|3", "silver.c|0"));
  }
  EXPECT_THAT(Contents(), ElementsAre("0|0|0", "0|0|0", "1|1|0", "1|1|0"));
  EXPECT_REFUSED(box_.session().OpenSet("silver.*").Restore(2), kVersionUnavailable, "silver.c: ");
  EXPECT_THAT(Versions(), ElementsAre("silver.a|3", "silver.b|3", "silver.c|0"));
}

TEST_F(Lakehouse, ADamagedCommitStopsARevertUnlessTheConditionRulesItOut) {
  box_.Open("silver.db/b").Checkpoint();
  const std::string commit = box_.PathOf("silver.db/b/_delta_log/00000000000000000001.json");
  const std::string whole = ReadFile(commit);
  const auto written = std::filesystem::last_write_time(commit);
  const auto revert = [&](const std::string& where, bool dry_run) {
    return Cut(box_.session()
                   .OpenSet("silver.*")
                   .RevertCommits({.where = where}, {.dry_run = dry_run, .keys = {{"a", {"id"}}}}),
               2);
  };
  const std::string job = "userMetadata IS NOT NULL";
  const std::string way_out = "AND (table <> 'silver.b' OR version <> 1)";
  for (const std::string& damaged : {whole.substr(0, 50), std::string(), "garbage" + whole.substr(50)}) {
    WriteFile(commit, damaged);
    std::filesystem::last_write_time(commit, written);
    EXPECT_REFUSED(revert(job, false), kCorrupt, way_out);
  }
  const auto since = [&](Time time) {
    return Format("operation = 'UPDATE' AND timestamp > timestamp_millis({})", ToMillis(time));
  };
  EXPECT_REFUSED(revert(since(healthy_), false), kCorrupt, "cannot tell whether version 1 matches");
  EXPECT_THAT(Versions(), ElementsAre("silver.a|2", "silver.b|2", "silver.c|0"));
  EXPECT_THAT(revert(job + " " + way_out, true), ElementsAre("silver.a|2", "silver.b|0", "silver.c|0"));

  box_.Advance(std::chrono::hours(1));
  const Time later = box_.now();
  box_.Sql("UPDATE silver.b SET m = 2");
  EXPECT_THAT(revert(since(later), false), ElementsAre("silver.a|0", "silver.b|2", "silver.c|0"));
}

TEST(TableSets, ListConflictsWhateverTheKeysAreCalledAndHold) {
  Sandbox box;
  box.Sql(
      "CREATE TABLE a AS SELECT 1 AS `Table`, 2 AS _version, 3 AS id, 0 AS n;"
      "CREATE TABLE b AS SELECT DATE '2026-01-02' AS id, 0 AS n;"
      "UPDATE a SET n = 1; UPDATE a SET n = 2; UPDATE b SET n = 1; UPDATE b SET n = 2");
  Rows names;
  Rows conflicts;
  const auto keep = [&](const Stream& rows) {
    names = rows->schema()->field_names();
    conflicts = SortedRowsOf(rows);
  };
  box.session()
      .OpenSet("default.*")
      .RevertCommits({.where = "version = 1"}, {.key = {"id"},
                                                .dry_run = true,
                                                .keys = {{"a", {"table", "_version", "id"}}},
                                                .on_conflicts = keep});
  EXPECT_THAT(names, ElementsAre("table", "Table_1", "_version_1", "id", "_version", "_conflict"));
  EXPECT_THAT(conflicts, ElementsAre("default.a|1|2|3|1|n went from 0 to 1, and is now 2",
                                     "default.b|null|null|2026-01-02|1|n went from 0 to 1, and is now 2"));
}

TEST_F(Lakehouse, TagsEveryTableOrNone) {
  const TableSet tables = box_.session().OpenSet("silver.*");
  box_.store().before = [](const StoreCall& call) {
    if (call.method == "PutIfAbsent" && call.location.find("/c/") != std::string::npos)
      throw Error(ErrorCode::kDenied, "injected");
  };
  EXPECT_REFUSED(tables.AddTag("close", healthy_), kDenied, "no table was changed");
  box_.store().before = nullptr;
  EXPECT_THAT(RowsOf(tables.Tags()), IsEmpty());

  box_.Sql("ALTER TABLE silver.b CREATE TAG close AS OF VERSION 0");
  EXPECT_THAT(Cut(tables.AddTag("close", healthy_), 3),
              ElementsAre("silver.a|close|0", "silver.b|close|0", "silver.c|close|0"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("no Delta commit spans tables"));
  EXPECT_REFUSED(tables.AddTag("close"), kAlreadyExists, "on version 0");
  EXPECT_EQ(RowsOf(tables.DropTag("close")).size(), 3);
  EXPECT_REFUSED(tables.DropTag("close"), kNotFound, "none of the tables");
}

}  // namespace
}  // namespace upriver
