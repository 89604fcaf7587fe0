// Where an answer may not be Spark's, or a statement's text is changed before it runs.

#include <arrow/type.h>

#include "base/result_builder.h"
#include "base/text.h"
#include "sql/sql_session.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A table whose `name` and `address.city` have a collation, as Databricks records it.
void MakeCollatedTable(Sandbox& sandbox) {
  sandbox.Sql(
      "CREATE TABLE t (id INT, name STRING COMMENT 'name', plain STRING, "
      "address STRUCT<city: STRING COMMENT 'city', zip: STRING>)");
  const std::string commit = sandbox.PathOf("t/_delta_log/00000000000000000000.json");
  std::string text = ReadFile(commit);
  for (const char* field : {"name", "city"}) {
    const std::string comment = Format(R"(\"comment\":\"{}\")", field);
    text.replace(text.find(comment), comment.size(),
                 Format(R"(\"__COLLATIONS\":{{\"{}\":\"spark.UTF8_LCASE\"}})", field));
  }
  WriteFile(commit, text);
}

/// In a new session, since each says a warning only once.
std::string NoticesOf(Sandbox& sandbox, const std::string& statements) {
  RowsOf(sandbox.NewSession().Sql(statements));
  return sandbox.TakeNotices();
}

TEST(Collations, AreWarnedOfWhereverTheyWouldMatter) {
  Sandbox sandbox;
  MakeCollatedTable(sandbox);
  for (const char* statement : {
           "SELECT id FROM t WHERE name = 'a'",
           "SELECT id FROM t WHERE concat(name, '!') IN ('a', 'b')",
           "SELECT id FROM t WHERE address.city LIKE 'a%'",
           "SELECT id FROM t WHERE plain IN (SELECT name FROM t)",
           "SELECT id FROM t WHERE contains(name, 'a')",
           "SELECT id FROM t WHERE exists(array(name), x -> x = 'a')",
           "SELECT CASE name WHEN 'a' THEN 1 END FROM t",
           "SELECT id FROM t ORDER BY name",
           "SELECT address FROM t ORDER BY 1",
           "SELECT count(*) FROM t GROUP BY name",
           "SELECT DISTINCT name FROM t",
           "SELECT count(DISTINCT name) FROM t",
           "SELECT max(name) FROM t",
           "SELECT rank() OVER (PARTITION BY name ORDER BY id) FROM t",
           "SELECT plain FROM t UNION SELECT name FROM t",
           "SELECT 1 FROM t JOIN t AS u USING (name)",
           "CREATE TEMP VIEW v AS SELECT name AS n FROM t; SELECT 1 FROM v WHERE n > 'a'",
           "DELETE FROM t WHERE name <> 'a'",
           "MERGE INTO t USING t AS s ON t.plain = s.name WHEN MATCHED THEN DELETE",
       }) {
    EXPECT_THAT(NoticesOf(sandbox, statement), HasSubstr("has a collation")) << statement;
  }
  for (const char* statement : {
           "SELECT * FROM t WHERE plain = 'a' ORDER BY id",
           "SELECT count(name) FROM t WHERE name IS NOT NULL AND length(name) > 1 GROUP BY address.zip",
           "SELECT name FROM t UNION ALL SELECT plain FROM t",
       }) {
    EXPECT_THAT(NoticesOf(sandbox, statement), Not(HasSubstr("collation"))) << statement;
  }
}

TEST(Estimates, AreSaidToBeExact) {
  Sandbox sandbox;
  EXPECT_THAT(NoticesOf(sandbox, "SELECT approx_count_distinct(id) FROM range(3)"),
              HasSubstr("may differ from Spark's estimate"));
}

TEST(Variables, LeaveParametersAlone) {
  Sandbox sandbox;
  ResultBuilder row({arrow::field("p", arrow::utf8())});
  row.Add({"${keep}"});
  SqlSession session(sandbox.NewContext(), sandbox.NewStore());
  const Stream result = session.Run("SET keep=1; SELECT :p, '${keep}'", {.parameters = row.FinishBatch()});
  EXPECT_THAT(RowsOf(result), ElementsAre("${keep}|1"));
  EXPECT_THAT(sandbox.TakeNotices(), Not(HasSubstr("no effect")));
}

TEST(Variables, ThatDoubleAgainAndAgainAreRefused) {
  Sandbox sandbox;
  std::string script =
      Format("SET spark.sql.variable.substitute=false; SET v0={};", std::string(100'000, 'x'));
  for (int i = 1; i <= 40; ++i) script += Format("SET v{0}=${{v{1}}}${{v{1}}};", i, i - 1);
  sandbox.Sql(script + "SET spark.sql.variable.substitute=true");
  EXPECT_REFUSED(sandbox.Sql("SELECT '${v40}'"), kSql, "come to more than");
}

}  // namespace
}  // namespace upriver
