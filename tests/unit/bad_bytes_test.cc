#include "dialect/translate.h"
#include "protocol/deletion_vector.h"
#include "protocol/limits.h"
#include "support/table_test.h"

// The limits of docs/guarantees.md, and the inputs on which `./dev fuzz` has found a fault.

namespace upriver {
namespace {

using BadBytes = TableTest;

std::string Repeated(std::string_view text, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) out += text;
  return out;
}

TEST_F(BadBytes, TheLogHasLimits) {
  EXPECT_REFUSED(ParseActions(R"({"add":")" + std::string(kMaxActionBytes, 'x') + "\"}", "c"), kCorrupt,
                 "limit of 64");
  const std::string deep = Repeated("[", 100'000) + Repeated("]", 100'000);
  EXPECT_REFUSED(ParseActions(R"({"commitInfo":)" + deep + "}", "c"), kCorrupt, "limit of 400 levels");
  EXPECT_THAT(ErrorOf([&] { ParseSchema(deep); }).what(), testing::HasSubstr("limit of 400 levels"));
  EXPECT_REFUSED(DeletionVectorRange({.size_bytes = kMaxDeletionVectorBytes + 1}), kCorrupt, "limit of 256");
}

TEST_F(BadBytes, ARegionHasOffsetsInAnyYear) {
  const Zone zone = Zone::Find("America/New_York").value_or(Zone());
  EXPECT_EQ(FormatTimestamp(ParseTimestamp("202628-07-01T1:00", zone).value_or(0), &zone),
            "+202628-07-01T01:00:00.000-04:00");
}

TEST_F(BadBytes, NoConstructOfSqlNestsWithoutLimit) {
  const std::vector<std::pair<std::string, std::string>> repeats = {
      {"", "("},
      {"SELECT ", "("},
      {"SELECT ", "NOT "},
      {"SELECT ", "- "},
      {"SELECT ", "f("},
      {"SELECT 1", " + 1"},
      {"SELECT a", "[0]"},
      {"SELECT 1", "::int"},
      {"SELECT ", "CASE WHEN "},
      {"", "SELECT * FROM ("},
      {"SELECT 1 FROM t", ", t"},
      {"SELECT 1 FROM t", " JOIN t"},
      {"", "WITH a AS ("},
      {"SELECT 1 GROUP BY ", "CUBE ("},
      {"SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1"},
      {"SELECT 1::", "array<"}};
  for (const auto& [start, unit] : repeats) {
    SCOPED_TRACE(unit);
    EXPECT_REFUSED(TranslateQuery(start + Repeated(unit, 3000), {}), kSql, "more than");
  }
}

TEST_F(BadBytes, LongFlatSqlIsNotNested) {
  EXPECT_EQ(Sql("SELECT count(*) FROM range(9) WHERE id = 1" + Repeated(" OR id = 2", 1000)), Rows{"2"});
  EXPECT_EQ(Sql("SELECT count(*) FROM (SELECT 1" + Repeated(" UNION ALL SELECT 1", 299) + ")"), Rows{"300"});
  EXPECT_EQ(Sql("SELECT " + Repeated("abs(", 40) + "1" + Repeated(")", 40)), Rows{"1"});
}

TEST_F(BadBytes, ATranslationCannotGrowExponentially) {
  EXPECT_LT(TranslateQuery("SELECT " + Repeated("sqrt(", 50) + "1" + Repeated(")", 50), {}).size(), 50'000);
  std::string doubling = "SELECT 1 AS a0";
  for (int i = 0; i < 60; ++i) doubling += Format(", a{0} + a{0} AS a{1}", i, i + 1);
  EXPECT_REFUSED(TranslateQuery(doubling, {}), kSql, "too large");
}

}  // namespace
}  // namespace upriver
