#include <filesystem>

#include "base/text.h"
#include "base/value_text.h"
#include "support/log_files.h"

namespace upriver {
namespace {

using testing::HasSubstr;

class WriteTest : public testing::Test {
 protected:
  Rows Write(const std::string& query, const WriteOptions& options = {}) {
    return RowsOf(box.session().Write(box.PathOf("t"), box.session().Sql(query), options));
  }
  std::string StatisticsOf(const std::string& query, const Properties& properties = {}) {
    std::filesystem::remove_all(box.PathOf("t"));
    Write(query, {.properties = properties});
    return CommitOf(box, "t", 0).adds.at(0).stats;
  }
  /// The minimum and maximum of one column with these values.
  std::string BoundsOf(const std::string& values) {
    const std::string stats = StatisticsOf("SELECT * FROM VALUES " + values + " AS v(x)");
    const auto start = stats.find("\"minValues");
    return stats.substr(start, stats.find(",\"nullCount") - start);
  }
  static std::string Bounds(const std::string& min, const std::string& max) {
    return Format(R"("minValues":{{{}}},"maxValues":{{{}}})", min.empty() ? "" : "\"x\":" + min,
                  max.empty() ? "" : "\"x\":" + max);
  }

  Sandbox box;
};

TEST_F(WriteTest, NumberBoundsAreExactOrAbsent) {
  EXPECT_EQ(BoundsOf("(9007199254740993L), (NULL), (-9223372036854775807L)"),
            Bounds("-9223372036854775807", "9007199254740993"));
  EXPECT_EQ(BoundsOf("(12345678901234567890.123456789), (-0.5)"),
            Bounds("-0.500000000", "12345678901234567890.123456789"));
  EXPECT_EQ(BoundsOf("(0.1F), (2.5F)"), Bounds("0.1", "2.5"));
  EXPECT_EQ(BoundsOf("(1D), (CAST('NaN' AS DOUBLE))"), Bounds("", ""));
  EXPECT_EQ(BoundsOf("(1D), (CAST('Infinity' AS DOUBLE))"), Bounds("1.0", ""));
}

TEST_F(WriteTest, TimesAreFlooredAndLongStringsCutOutwards) {
  EXPECT_EQ(BoundsOf("(TIMESTAMP '1969-12-31 23:59:59.9999')"),
            Bounds(R"("1969-12-31T23:59:59.999Z")", R"("1969-12-31T23:59:59.999Z")"));
  const std::string a(32, 'a');
  EXPECT_EQ(BoundsOf("('" + a + "bc')"), Bounds(JsonString(a), JsonString(a + "\x7f")));
  EXPECT_EQ(BoundsOf("('" + a + "é')"), Bounds(JsonString(a), JsonString(a + "\U0010FFFF")));
  EXPECT_EQ(BoundsOf("('z'), ('é')"), Bounds(R"("z")", R"("é")"));
}

TEST_F(WriteTest, StatisticsFollowTheSchemaAndTheProperties) {
  const std::string query =
      "SELECT * FROM VALUES (named_struct('a', 1, 'b', true), array(1), 5), (NULL, NULL, 6) AS v(s, l, n)";
  EXPECT_EQ(StatisticsOf(query),
            R"({"numRecords":2,"minValues":{"s":{"a":1},"n":5},"maxValues":{"s":{"a":1},"n":6},)"
            R"("nullCount":{"s":{"a":1,"b":1},"l":1,"n":0}})");
  EXPECT_THAT(StatisticsOf(query, {{kIndexedColumnCount, "1"}}), HasSubstr(R"("nullCount":{"s":{"a":1}})"));
  EXPECT_THAT(StatisticsOf(query, {{kIndexedColumns, "N, s.b"}}),
              HasSubstr(R"("nullCount":{"s":{"b":1},"n":0})"));
}

TEST_F(WriteTest, PartitionPathsAreEscapedTwiceAndReadBack) {
  const std::string long_value(300, 'x');
  Write("SELECT * FROM VALUES (1, 'a:b c'), (2, '../up+%'), (3, ''), (4, '" + long_value + "') AS v(id, k)",
        {.partition_by = {"K"}});
  EXPECT_THAT(ReadFile(LogPath(box, "t", 0)), HasSubstr(R"("path":"k=a%253Ab%20c/part-)"));
  EXPECT_THAT(box.TakeNotices(), HasSubstr("an empty string in a partition column"));
  EXPECT_EQ(box.Sql("SELECT * FROM t"), (Rows{"1|a:b c", "2|../up+%", "3|null", "4|" + long_value}));
}

TEST_F(WriteTest, SplitsFilesBySizeAndKeepsEveryRow) {
  Write("SELECT id, id % 300 AS p, repeat('x', 40) || id AS s FROM range(60000)",
        {.partition_by = {"p"}, .properties = {{kTargetFileSize, "2mb"}}});
  EXPECT_GT(CommitOf(box, "t", 0).adds.size(), 300);
  EXPECT_EQ(box.Sql("SELECT count(DISTINCT s), count(*), count_if(id % 300 = p) FROM t"),
            Rows{"60000|60000|60000"});
}

TEST_F(WriteTest, MatchesColumnsByNameAndChangesNoValue) {
  Write("SELECT 1 AS id, named_struct('a', 1) AS s");
  Write("SELECT 2D AS ID");
  EXPECT_REFUSED(Write("SELECT 2.5D AS id"), kInvalidArgument, "'id'");
  EXPECT_REFUSED(Write("SELECT 3000000000L AS id"), kInvalidArgument, "'id'");
  EXPECT_REFUSED(Write("SELECT 'x' AS id"), kInvalidArgument, "'id'");
  EXPECT_REFUSED(Write("SELECT named_struct('b', 1) AS s"), kInvalidArgument, "'s.b'");
  EXPECT_REFUSED(Write("SELECT 1 AS id", {.partition_by = {"id"}}), kInvalidArgument, "not partitioned");
  Write("SELECT named_struct('b', 1) AS s, 'new' AS n", {.merge_schema = true});
  EXPECT_EQ(box.Sql("SELECT id, s.a, s.b, n FROM t"),
            (Rows{"1|1|null|null", "2|null|null|null", "null|null|1|new"}));
  Write("SELECT 'only' AS n", {.mode = WriteMode::kOverwrite, .overwrite_schema = true});
  EXPECT_EQ(box.Sql("SELECT * FROM t"), Rows{"only"});
}

TEST_F(WriteTest, ALocalTimeIsInTheSessionsZone) {
  Write("SELECT TIMESTAMP '2026-01-01 00:00:00' AS at");
  box.NewSession({.timezone = "Asia/Tokyo"})
      .Write(box.PathOf("t"), box.session().Sql("SELECT TIMESTAMP_NTZ '2026-01-01 09:00:00' AS at"));
  EXPECT_EQ(box.Sql("SELECT count(*), count(DISTINCT at) FROM t"), Rows{"2|1"});
}

TEST_F(WriteTest, SkipsABatchAlreadyCommitted) {
  EXPECT_EQ(Write("SELECT 1 AS id", {.app_id = "job", .batch = 5}), Rows{"0|1|1"});
  EXPECT_EQ(Write("SELECT 1 AS id", {.app_id = "job", .batch = 5}), Rows{"0|0|0"});
  EXPECT_EQ(Write("SELECT 2 AS id", {.app_id = "job", .batch = 6}), Rows{"1|1|1"});
}

TEST_F(WriteTest, EnforcesTheTablesRulesOnArrowRows) {
  box.Sql(
      "CREATE TABLE t (id INT NOT NULL, code ARRAY<VARCHAR(2)>, twice INT GENERATED ALWAYS AS (id * 2)) "
      "USING DELTA;"
      "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 10)");
  EXPECT_REFUSED(Write("SELECT array('ok') AS code"), kConstraint, "id");
  EXPECT_REFUSED(Write("SELECT 10 AS id"), kConstraint, "id = 10 breaks the CHECK constraint small");
  EXPECT_REFUSED(Write("SELECT 1 AS id, 3 AS twice"), kConstraint, "generated");
  EXPECT_REFUSED(Write("SELECT 1 AS id, array('éé', 'abc') AS code"), kConstraint, "\"abc\" is too long");
  Write("SELECT 4 AS id");
  EXPECT_EQ(box.Sql("SELECT * FROM t"), Rows{"4|null|8"});
}

TEST(NestedTimestamps, AreReadInTheSessionsZoneToo) {
  Sandbox box;
  box.Sql("CREATE TABLE t (m MAP<STRING, ARRAY<STRUCT<at: TIMESTAMP>>>)");
  box.NewSession({.timezone = "Asia/Tokyo"})
      .Write(box.PathOf("t"),
             box.session().Sql(
                 "SELECT map('k', array(named_struct('at', TIMESTAMP_NTZ '2026-01-01 09:00:00'))) AS m"));
  EXPECT_THAT(box.Sql("SELECT m['k'][0].at FROM t"), testing::ElementsAre("2026-01-01T00:00:00.000Z"));
}

}  // namespace
}  // namespace upriver
