#include <chrono>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "base/text.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SqlDryRunTest : public testing::Test {
 protected:
  void SetUp() override {
    box_.Sql(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT * FROM VALUES (1, 'a'), (2, 'a'), (3, 'b') AS v(id, p);"
        "INSERT INTO t VALUES (4, 'b'); CREATE TABLE u AS SELECT 1 AS id; UPDATE u SET id = 2;"
        "CREATE DATABASE d; CREATE TABLE d.x (id INT); CREATE TABLE tagged (id INT);"
        "ALTER TABLE tagged CREATE TAG old; CREATE TABLE gone (id INT); DROP TABLE gone");
    box_.Advance(std::chrono::days(8));
  }

  /// Every file and folder of the warehouse, with its bytes.
  std::map<std::string, std::string> Contents() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(box_.folder()))
      contents[entry.path()] = entry.is_regular_file() ? ReadFile(entry.path()) : "";
    return contents;
  }

  Rows DryRun(const std::string& script) { return RowsOf(reader_.SqlWith(script, {.dry_run = true})); }

  Sandbox box_;
  Session reader_ = box_.NewSession({.read_only = true});
};

TEST_F(SqlDryRunTest, EveryChangeSaysWhatItWouldDoAndChangesNoByte) {
  const std::vector<std::pair<std::string, std::string>> statements = {
      {"INSERT INTO t VALUES (5, 'c'), (6, 'c')", "2|0|2"},
      {"INSERT OVERWRITE t VALUES (5, 'c')", "5|4|1"},
      {"INSERT INTO t REPLACE WHERE id = 1 VALUES (1, 'c')", "2|1|1"},
      {"INSERT INTO t REPLACE WHERE p = 'a' VALUES (1, 'a')", "3|2|1"},
      {"SET spark.sql.sources.partitionOverwriteMode = dynamic; INSERT OVERWRITE t VALUES (5, 'b')", "3|2|1"},
      {"UPDATE t SET id = 0 WHERE id > 1", "3"},
      {"DELETE FROM t WHERE id = 1", "1"},
      {"TRUNCATE TABLE t", "4|4|0"},
      {"MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE", "1|0|1|0"},
      {"CREATE TABLE n AS SELECT * FROM t", "4|0|4"},
      {"REPLACE TABLE t (a INT)", "4|4|0"},
      {"CREATE TABLE n LOCATION '" + box_.PathOf("t") + "'", "the name main.default.n"},
      {"CREATE TABLE IF NOT EXISTS t (a INT)", "change nothing"},
      {"CREATE TABLE n SHALLOW CLONE t", "|3|0|0|0|0"},
      {"CREATE TABLE n DEEP CLONE t", "|3|0|3|0|"},
      {"ALTER TABLE t ADD COLUMN c INT", "alter main.default.t"},
      {"COMMENT ON COLUMN t.id IS 'key'", "alter main.default.t"},
      {"ALTER TABLE t RENAME TO d.n", "rename main.default.t to main.d.n"},
      {"ALTER TABLE t CREATE TAG x", "tag version 1 of main.default.t as 'x'"},
      {"ALTER TABLE tagged DROP TAG old", "drop the tag 'old'"},
      {"OPTIMIZE t", "\"numFilesRemoved\":2"},
      {"VACUUM u", ".parquet|"},
      {"DROP TABLE t", "keep it until 2026-01-16"},
      {"DROP TABLE t PURGE", "delete it with its history"},
      {"UNDROP TABLE gone", "bring back main.default.gone"},
      {"PURGE TABLE gone", "delete the dropped table"},
      {"VACUUM DROPPED TABLES", "|gone|"},
      {"CREATE DATABASE e", "create the database main.e"},
      {"DROP DATABASE d CASCADE", "drop the database main.d"},
  };
  const auto before = Contents();
  for (const auto& [statement, wanted] : statements) {
    EXPECT_THAT(Join(DryRun(statement), "\n"), HasSubstr(wanted)) << statement;
    ASSERT_EQ(Contents(), before) << statement;
  }
}

TEST_F(SqlDryRunTest, FailsWhereTheRealRunWould) {
  EXPECT_REFUSED(DryRun("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 3)"), kConstraint, "small");
  EXPECT_REFUSED(DryRun("ALTER TABLE tagged CREATE TAG old"), kAlreadyExists, "already has a tag");
  EXPECT_REFUSED(DryRun("ALTER TABLE t DROP TAG old"), kNotFound, "has no tag");
  EXPECT_REFUSED(DryRun("DROP TABLE tagged"), kDenied, "1 tag");
  EXPECT_REFUSED(DryRun("DROP DATABASE d"), kDenied, "CASCADE");
  EXPECT_REFUSED(DryRun("CREATE DATABASE `a-b`"), kInvalidArgument, "cannot name");
}

TEST_F(SqlDryRunTest, RefusesAStatementThatDependsOnAnEarlierOneBeforeGivingAnyResult) {
  std::filesystem::create_directory_symlink(box_.PathOf("t"), box_.PathOf("link"));
  const std::vector<std::string> scripts = {
      "DELETE FROM t; UPDATE T SET id = 1",
      "DELETE FROM t; INSERT INTO u SELECT id FROM spark_catalog.default.t",
      "DELETE FROM t; SELECT * FROM link",
      "DELETE FROM t; SELECT * FROM delta.`file://" + box_.PathOf("u/../t/") + "`",
      "DELETE FROM t; SELECT * FROM parquet.`" + box_.PathOf("t/p=a") + "`",
      "CREATE TEMP VIEW v AS SELECT * FROM t; DELETE FROM t; DELETE FROM u WHERE id IN (SELECT id FROM v)",
      "DELETE FROM t; SELECT * FROM table_diff('t', 0)",
      "DELETE FROM t; DESCRIBE HISTORY t",
      "DELETE FROM t; CREATE TABLE n CLONE t",
      "RESTORE t TO VERSION AS OF 0 DRY RUN; DELETE FROM t; RESTORE t TO VERSION AS OF 0",
      "CREATE TABLE n (id INT); INSERT INTO n VALUES (1)",
      "CREATE TABLE n (id INT); SHOW TABLES",
      "DROP TABLE u; CREATE TABLE IF NOT EXISTS u (id INT)",
      "DROP TABLE u; UNDROP TABLE u",
      "UNDROP TABLE gone; SELECT * FROM gone",
      "ALTER TABLE u RENAME TO n; DROP TABLE IF EXISTS n",
      "ALTER TABLE t CREATE TAG x; SELECT * FROM t VERSION AS OF 'x'",
      "CREATE TABLE n SHALLOW CLONE u; VACUUM u",
      "CREATE DATABASE e; CREATE TABLE e.n (id INT)",
      "CREATE DATABASE e; SHOW DATABASES",
      "DROP TABLE d.x; DROP DATABASE d",
  };
  for (const std::string& script : scripts) {
    SCOPED_TRACE(script);
    const auto consume = [](const Stream&) { ADD_FAILURE() << "a result was given"; };
    EXPECT_REFUSED(reader_.SqlWith(script, {.dry_run = true}, consume), kInvalidArgument, "would change");
  }
}

TEST_F(SqlDryRunTest, RunsIndependentStatementsAndThenLeavesTheSessionAsItWas) {
  const Session& session = box_.session();
  box_.TakeNotices();
  EXPECT_THAT(RowsOf(session.SqlWith("ALTER TABLE t CREATE TAG before; VACUUM u DRY RUN; SELECT * FROM t;"
                                     "DELETE FROM t WHERE id IN (SELECT id FROM u); DELETE FROM u",
                                     {.dry_run = true})),
              ElementsAre("1"));
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("statement 4 would give num_affected_rows = 1"));
  EXPECT_THAT(box_.Sql("DELETE FROM t; SELECT * FROM t"), IsEmpty());
}

class SqlAtTest : public testing::Test {
 protected:
  /// At 00:02:30, `a` is at version 1 and `b` at version 0.
  void SetUp() override {
    box_.Sql(
        "CREATE TABLE a TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 AS id;"
        "CREATE TABLE b AS SELECT 10 AS id; CREATE TEMP VIEW both AS SELECT a.id, b.id AS other FROM a, b");
    box_.Sql("UPDATE a SET id = 2; ALTER TABLE a CREATE TAG close; ALTER TABLE b CREATE TAG close");
    box_.Sql(
        "UPDATE a SET id = 3; UPDATE b SET id = 20; ALTER TABLE b ADD COLUMN late INT; CREATE TABLE c (id "
        "INT)");
  }

  Rows At(const Ref& ref, const std::string& script) {
    return SortedRowsOf(box_.session().SqlWith(script, {.at = ref}));
  }

  Sandbox box_;
};

TEST_F(SqlAtTest, AppliesToWhateverNamesNoVersion) {
  for (const Ref& ref : {Ref("2026-01-01 00:02:30"), Ref("close")}) {
    EXPECT_THAT(At(ref, "SELECT * FROM both"), ElementsAre("2|10"));
    EXPECT_THAT(At(ref, "SELECT * FROM a VERSION AS OF 'latest' UNION ALL SELECT * FROM a@v0"),
                ElementsAre("1", "3"));
    EXPECT_THAT(At(ref, "SHOW COLUMNS IN b"), ElementsAre("id"));
    EXPECT_THAT(At(ref, "DESCRIBE HISTORY a"), SizeIs(2));
    EXPECT_THAT(At(ref, "SELECT max(version) FROM (DESCRIBE HISTORY b)"), ElementsAre("0"));
    EXPECT_THAT(At(ref, "SELECT id FROM table_diff('a', 0)"), ElementsAre("1", "2"));
    EXPECT_THAT(At(ref, "SELECT id FROM table_changes('a', 1)"), ElementsAre("1", "2"));
  }
  EXPECT_THAT(box_.Sql("SELECT * FROM both"), ElementsAre("3|20"));
}

TEST_F(SqlAtTest, FixesARelativeTimeOnceForTheScript) {
  Rows rows;
  box_.session().SqlWith("SELECT id FROM a; SELECT id FROM b", {.at = "30 seconds ago"},
                         [&](const Stream& result) {
                           rows.push_back(RowsOf(result).at(0));
                           box_.Advance(std::chrono::hours(1));
                         });
  EXPECT_THAT(rows, ElementsAre("2", "10"));
}

TEST_F(SqlAtTest, RefusesChangesAndATableThatHasNoSuchVersion) {
  for (const char* change :
       {"DELETE FROM a", "CREATE TABLE n AS SELECT * FROM a", "DROP TABLE c", "VACUUM a"})
    EXPECT_REFUSED(At("close", change), kInvalidArgument, "leave out --at");
  EXPECT_REFUSED(At("close", "SELECT * FROM c"), kNotFound, "'close' is not");
  EXPECT_REFUSED(At("2026-01-01 00:02:30", "SELECT * FROM c"), kVersionUnavailable,
                 "before the first commit");
}

}  // namespace
}  // namespace upriver
