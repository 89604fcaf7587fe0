// Long statements are written for DuckDB in forms whose cost grows only with their length.

#include <filesystem>

#include "base/text.h"
#include "dialect/translate.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Holds for the rows (0, 0) to (count - 1, count - 1).
std::string PairsUpTo(int count) {
  std::vector<std::string> terms;
  for (int i = 0; i < count; ++i) terms.push_back(Format("(a = {0} AND b = {0})", i));
  return Join(terms, " OR ");
}

TEST(LongOr, GoesInGroupsThatKeepItsValue) {
  EXPECT_THAT(TranslateQuery("SELECT " + PairsUpTo(100) + " FROM VALUES (1, 1) AS t(a, b)", {}),
              HasSubstr("coalesce("));
  Sandbox sandbox;
  EXPECT_THAT(sandbox.Sql("SELECT b, " + PairsUpTo(100) +
                          " FROM VALUES (99, 99), (1, 2), (NULL, 3), (NULL, 100) AS t(a, b)"),
              ElementsAre("100|false", "2|false", "3|null", "99|true"));
}

TEST(LongOr, StillSkipsFiles) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t PARTITIONED BY (a) AS SELECT * FROM VALUES (99, 99), (100, 100) AS v(a, b)");
  ASSERT_GT(std::filesystem::remove_all(sandbox.PathOf("t/a=100")), 0);
  EXPECT_THAT(sandbox.Sql("SELECT b FROM t WHERE " + PairsUpTo(100)), ElementsAre("99"));
}

TEST(WideMerge, EvaluatesASharedValueOnlyForTheRowsThatGetIt) {
  Sandbox sandbox;
  sandbox.Sql("CREATE TABLE t AS SELECT * FROM VALUES (1, 1L), (2, 2L) AS v(id, n)");
  sandbox.Sql(
      "MERGE INTO t USING (SELECT * FROM VALUES (1, 0), (2, 2), (3, 5) AS v(id, d)) AS s ON t.id = s.id "
      "WHEN MATCHED AND d = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 10 DIV d "
      "WHEN NOT MATCHED THEN INSERT (id, n) VALUES (id, 10 DIV d)");
  EXPECT_THAT(sandbox.Sql("SELECT * FROM t"), ElementsAre("2|5", "3|2"));
}

}  // namespace
}  // namespace upriver
