#include "sql/sql_session.h"

#include <arrow/type.h>

#include <filesystem>

#include "base/result_builder.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Stream Ids(std::int64_t id) { return CountsResult({{"id", id}}); }

/// Works in a folder of the sandbox for as long as it lives.
class InFolder {
 public:
  explicit InFolder(const std::string& folder) {
    std::filesystem::create_directories(folder);
    std::filesystem::current_path(folder);
  }
  ~InFolder() { std::filesystem::current_path(before_); }
  InFolder(const InFolder&) = delete;

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

TEST(TableArguments, AreNamesUnlessTheyLookLikePathsOrAreFolders) {
  Sandbox sandbox;
  const Session& session = sandbox.session();
  const InFolder here(sandbox.PathOf("work"));
  sandbox.Sql("CREATE DATABASE db");
  for (const char* table : {"orders", "DB.Orders", "./local", "my-table"}) session.Write(table, Ids(1));
  EXPECT_THAT(sandbox.TakeNotices(),
              HasSubstr("created main.db.orders at " + sandbox.PathOf("db.db/orders")));

  EXPECT_EQ(session.Open("main.default.orders").location(), sandbox.PathOf("orders"));
  EXPECT_EQ(session.Open("`db`.orders@v0").location(), sandbox.PathOf("db.db/orders"));
  EXPECT_EQ(session.Open("local@v0").location(), sandbox.PathOf("work/local"));
  EXPECT_EQ(session.Open("delta.`my-table`").location(), sandbox.PathOf("work/my-table"));
  EXPECT_REFUSED(session.Write("orders.delta", Ids(1)), kNotFound, "a path needs a slash");
  EXPECT_REFUSED(session.Write("orders@v0", Ids(1)), kInvalidArgument, "can only be read");

  session.Write("./orders", Ids(2));
  EXPECT_REFUSED(session.Open("orders"), kInvalidArgument, "write ./orders or main.default.orders");
}

TEST(TableArguments, AFolderWhoseNameEndsLikeAVersionWins) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE u AS SELECT 2 AS id");
  std::filesystem::rename(sandbox.PathOf("u"), sandbox.PathOf("t@v0"));
  EXPECT_THAT(RowsOf(sandbox.Open("t@v0").At().Scan()), ElementsAre("2"));
}

TEST(Warehouse, RefusesEntriesThatItCannotTrust) {
  Sandbox sandbox;
  WriteFile(sandbox.PathOf("_catalog/default/later.json"), R"({"formatVersion":2,"location":"/a"})");
  WriteFile(sandbox.PathOf("_catalog/default/torn.json"), R"({"formatVersion":1,"loc)");
  EXPECT_REFUSED(sandbox.Sql("SELECT * FROM later"), kUnsupported, "later upriver");
  EXPECT_REFUSED(sandbox.Sql("CREATE TABLE torn (id INT)"), kCorrupt, "torn.json is damaged");
}

TEST(Warehouse, TakesOverNoFolderOfOtherFiles) {
  Sandbox sandbox;
  WriteFile(sandbox.PathOf("sparks/_SUCCESS"), "");
  WriteFile(sandbox.PathOf("notes/todo.txt"), "mine");
  EXPECT_THAT(sandbox.Sql("DROP TABLE IF EXISTS notes; SHOW TABLES"), IsEmpty());
  EXPECT_REFUSED(sandbox.Sql("CREATE TABLE sparks (id INT)"), kAlreadyExists, "holds other files");
  EXPECT_REFUSED(sandbox.session().Write("notes", Ids(1)), kAlreadyExists, "todo.txt");
}

TEST(DropTable, FollowsNoLink) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE kept AS SELECT 1 AS id; CREATE TABLE holder AS SELECT 2 AS id");
  std::filesystem::create_directory_symlink(sandbox.PathOf("kept"), sandbox.PathOf("alias"));
  std::filesystem::create_directory_symlink(sandbox.PathOf("kept"), sandbox.PathOf("holder/link"));
  EXPECT_THAT(sandbox.Sql("DROP TABLE alias PURGE; DROP TABLE holder PURGE; SHOW TABLES"),
              ElementsAre("default|kept|false"));
  EXPECT_THAT(sandbox.Sql("SELECT * FROM kept"), ElementsAre("1"));
}

TEST(DropTable, CutShortNeverShowsAnOlderVersion) {
  for (int allowed = 0; allowed < 3; ++allowed) {
    Sandbox sandbox;
    sandbox.Sql("CREATE TABLE t AS SELECT 1 AS id; UPDATE t SET id = 2; UPDATE t SET id = 3");
    int deletes = 0;
    sandbox.store().before = [&](const StoreCall& call) {
      if (call.method == "Delete" && call.location.ends_with(".json") && deletes++ == allowed)
        throw Error(ErrorCode::kStorage, "unplugged");
    };
    EXPECT_REFUSED(sandbox.Sql("DROP TABLE t PURGE"), kStorage, "unplugged");
    if (allowed == 0) {
      EXPECT_THAT(sandbox.Sql("SELECT * FROM t"), ElementsAre("3"));
    } else {
      EXPECT_THROW(sandbox.Sql("SELECT * FROM t"), Error);
    }
    EXPECT_THAT(sandbox.Sql("DROP TABLE t PURGE; SHOW TABLES"), IsEmpty());
  }
}

TEST(Statements, ChangeNothingInReadOnlyMode) {
  Sandbox sandbox;
  sandbox.Sql("CREATE DATABASE db; CREATE TABLE t AS SELECT 1 AS id");
  const auto store = sandbox.NewStore();
  store->before = [](const StoreCall& call) {
    EXPECT_THAT(call.method, testing::AnyOf("Stat", "Get", "Open", "List")) << call.location;
  };
  const Session session = sandbox.NewSession({.read_only = true}, store);
  const std::vector<std::string> changes = {
      "CREATE DATABASE other",
      "DROP DATABASE db",
      "CREATE TABLE u (id INT)",
      "CREATE TABLE u LOCATION '" + sandbox.PathOf("t") + "'",
      "CREATE TABLE u SHALLOW CLONE t",
      "DROP TABLE t",
      "ALTER TABLE t RENAME TO u",
      "ALTER TABLE t ADD COLUMN c INT",
      "ALTER TABLE t CREATE TAG x",
      "INSERT INTO t VALUES (2)",
      "DELETE FROM t",
      "OPTIMIZE t",
      "VACUUM t",
  };
  for (const std::string& change : changes) EXPECT_REFUSED(session.Sql(change), kDenied, "read-only");
  EXPECT_THAT(RowsOf(session.Sql("CREATE TEMP VIEW v AS SELECT * FROM t; SELECT * FROM v")),
              ElementsAre("1"));
}

TEST(Statements, OnlyListedUsersDropATableOrEditTheList) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t (id INT) TBLPROPERTIES (upriver.restoreUsers = 'someone-else')");
  for (const char* change : {"DROP TABLE t", "ALTER TABLE t UNSET TBLPROPERTIES (UPRIVER.restoreUsers)",
                             "ALTER TABLE t SET TBLPROPERTIES (upriver.restoreUsers = '')"}) {
    EXPECT_REFUSED(sandbox.Sql(change), kDenied, "someone-else");
  }
}

TEST(Statements, SeeOneVersionOfEachTable) {
  Sandbox sandbox;
  sandbox.Sql(
      "CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); CREATE TABLE other AS SELECT 0 AS id");
  sandbox.Sql("CREATE TEMP VIEW v AS SELECT * FROM t");
  const Session rival = sandbox.NewSession();
  std::once_flag once;
  sandbox.store().before = [&](const StoreCall& call) {
    if (call.location.starts_with(sandbox.PathOf("other")))
      std::call_once(once, [&] { rival.Write("t", Ids(3)); });
  };
  EXPECT_THAT(
      sandbox.Sql("SELECT count(*) FROM t UNION ALL SELECT count(*) FROM other UNION ALL "
                  "SELECT count(*) FROM v UNION ALL SELECT count(*) FROM delta.`" +
                  sandbox.PathOf("t") +
                  "` VERSION AS OF 'latest~1' UNION ALL SELECT max(version) FROM (DESCRIBE HISTORY t) "
                  "UNION ALL SELECT count(*) FROM table_diff('t', 0)"),
      ElementsAre("1", "1", "1", "1", "2", "2"));
  EXPECT_THAT(sandbox.Sql("SELECT count(*) FROM t"), ElementsAre("3"));
}

TEST(Statements, AConstraintIsNotAddedPastRowsThatItDidNotCheck) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t AS SELECT 1L AS id");
  sandbox.store().before = [&](const StoreCall& call) {
    if (call.method == "PutIfAbsent") sandbox.NewSession().Write("t", Ids(-1));
  };
  EXPECT_REFUSED(sandbox.Sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)"), kConflict, "version 1");
}

TEST(Statements, MergeOpensOnlyFilesThatCanHoldItsKeys) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t (id INT, p INT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 1), (200, 2)");
  sandbox.store().before = [](const StoreCall& call) { EXPECT_THAT(call.location, Not(HasSubstr("p=2"))); };
  EXPECT_THAT(sandbox.Sql("MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE"),
              ElementsAre("1|0|1|0"));
}

TEST(Statements, ReadFiles) {
  Sandbox sandbox;
  const std::string csv = "csv.`" + sandbox.PathOf("in/a.csv") + "`";
  WriteFile(sandbox.PathOf("in/a.csv"), "ID;name\r\n1;one\r\n");
  WriteFile(sandbox.PathOf("in/b.json"), R"({"name": "two", "id": 2})");
  sandbox.Sql("CREATE TABLE t AS SELECT * FROM " + csv);
  sandbox.Sql("INSERT INTO t BY NAME SELECT * FROM json.`" + sandbox.PathOf("in/b.json") + "`");
  EXPECT_THAT(sandbox.Sql("SELECT * FROM t"), ElementsAre("1|one", "2|two"));
  EXPECT_REFUSED(sandbox.Sql("DELETE FROM " + csv), kInvalidArgument, "is a file, not a Delta table");
}

TEST(SqlOptions, LastForOneScriptAndTheViewsThatItMakes) {
  Sandbox sandbox;
  SqlSession session(sandbox.NewContext(), sandbox.NewStore());
  ResultBuilder row({arrow::field("text", arrow::utf8()), arrow::field("names", StringListType()),
                     arrow::field("at", TimestampType()), arrow::field("none", arrow::int64())});
  row.Add({"it's \\ :at", std::vector<std::string>{"a", "b"}, sandbox.now(), Cell()});
  const Stream result = session.Run(
      "CREATE TEMP VIEW v AS SELECT id, :text AS text FROM given; SELECT id, :names, :at, :none FROM GIVEN",
      {{{"Given", Ids(7)}}, row.FinishBatch()});
  EXPECT_THAT(RowsOf(result), ElementsAre(R"(7|["a","b"]|2026-01-01T00:00:00.000Z|null)"));
  EXPECT_THAT(RowsOf(session.Run("SELECT * FROM v")), ElementsAre("7|it's \\ :at"));
  EXPECT_REFUSED(session.Run("SELECT * FROM given"), kNotFound, "there is no table");
}

}  // namespace
}  // namespace upriver
