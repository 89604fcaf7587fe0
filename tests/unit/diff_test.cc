#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "support/table_test.h"

namespace upriver {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Diff : public TableTest {
 protected:
  Rows Of(Version from, Version to, std::vector<std::string> key = {}) {
    return RowsOf(table().Diff({.from = from, .to = to, .key = std::move(key)}));
  }
};

TEST_F(Diff, PairsByKeyInEitherDirectionAndReadsOnlyFilesThatDiffer) {
  Create();
  Sql("INSERT INTO t VALUES (9, 'Rome', 90); UPDATE t SET n = NULL WHERE id = 2; DELETE FROM t WHERE id = 3");
  EXPECT_THAT(FilesOpenedBy([&] {
                EXPECT_THAT(Of(2, 4, {"ID"}),
                            ElementsAre("2|Oslo|20|update_preimage", "2|Oslo|null|update_postimage",
                                        "3|Lima|30|delete"));
              }),
              SizeIs(2));
  EXPECT_THAT(Of(4, 2), ElementsAre("2|Oslo|null|delete", "2|Oslo|20|insert", "3|Lima|30|insert"));
  EXPECT_THAT(RowsOf(table().Diff({.from = 1, .key = {"id"}, .summary = true})),
              ElementsAre("insert|null|1", "delete|null|1", "update|null|1", "update|n|1"));
  EXPECT_THAT(RowsOf(table().Diff({.from = 0, .summary = true})),
              ElementsAre("insert|null|3", "delete|null|0"));
  EXPECT_THAT(Sql("SELECT id, _change_type FROM table_diff('t', 3, 'latest')"), ElementsAre("3|delete"));
}

TEST_F(Diff, CountsDuplicatesAndRefusesAKeyThatRepeats) {
  Create();
  Sql("INSERT OVERWRITE t SELECT * FROM t UNION ALL SELECT * FROM t WHERE id = 1 UNION ALL SELECT * FROM t "
      "WHERE id = 1");
  EXPECT_THAT(Of(1, 2), ElementsAre("1|Oslo|10|insert", "1|Oslo|10|insert"));
  EXPECT_REFUSED(Of(1, 2, {"id"}), kInvalidArgument, "several have id = 1");
  EXPECT_REFUSED(Of(0, 1, {"city"}), kInvalidArgument, "several have city = \"Oslo\"");
  EXPECT_REFUSED(Of(0, 1, {"nope"}), kInvalidArgument, "nope");
}

TEST_F(Diff, FollowsRenamesAtAnyDepthAndReportsTheDefinition) {
  Sql("CREATE TABLE t (id INT, s STRUCT<a: INT, b: INT>, gone INT) TBLPROPERTIES (delta.columnMapping.mode = "
      "'name');"
      "INSERT INTO t VALUES (1, named_struct('a', 1, 'b', 2), 7), (2, named_struct('a', 3, 'b', 4), 7);"
      "ALTER TABLE t RENAME COLUMN id TO k; ALTER TABLE t RENAME COLUMN s.a TO z; ALTER TABLE t DROP COLUMN "
      "gone;"
      "ALTER TABLE t ADD COLUMN gone INT; ALTER TABLE t SET TBLPROPERTIES (team = 'x');"
      "UPDATE t SET s.z = 9 WHERE k = 2");
  box_.TakeNotices();
  EXPECT_THAT(Of(1, 7, {"k"}), ElementsAre(R"(2|{"z":3,"b":4}|null|update_preimage)",
                                           R"(2|{"z":9,"b":4}|null|update_postimage)"));
  EXPECT_THAT(box_.TakeNotices(),
              AllOf(HasSubstr("column id was renamed to k"), HasSubstr("column s.a was renamed to s.z"),
                    HasSubstr("column gone (int) was dropped"), HasSubstr("column gone (int) was added"),
                    HasSubstr("property team was set to 'x'")));
}

TEST_F(Diff, ComparesAcrossAReplacedTable) {
  Create();
  Sql("REPLACE TABLE t PARTITIONED BY (city) AS SELECT CAST(id AS BIGINT) AS id, city, n FROM t");
  EXPECT_THAT(Of(1, 2), IsEmpty());
  EXPECT_THAT(box_.TakeNotices(),
              AllOf(HasSubstr("id changed from int to bigint"), HasSubstr("from () to (city)")));
  Sql("REPLACE TABLE t AS SELECT CAST(id AS INT) AS id, CAST(n AS STRING) AS n FROM t WHERE id = 1");
  const Stream rows = table().Diff({.from = 2, .key = {"id"}});
  EXPECT_THAT(rows->schema()->field_names(), ElementsAre("id", "n", "n@v2", "_change_type"));
  EXPECT_THAT(RowsOf(rows), ElementsAre("1|null|10|update_preimage", "1|10|null|update_postimage",
                                        "2|null|20|delete", "3|null|30|delete"));
}

TEST_F(Diff, KeepsAColumnThatHasOneOfOurNames) {
  Sql("CREATE TABLE t (_change_type STRING); INSERT INTO t VALUES ('mine')");
  const Stream rows = table().Diff({.from = 0});
  EXPECT_THAT(rows->schema()->field_names(), ElementsAre("_change_type_1", "_change_type"));
  EXPECT_THAT(RowsOf(rows), ElementsAre("mine|insert"));
}

TEST_F(Diff, NeedsOnlyTheFilesThatDiffer) {
  Create();
  Sql("INSERT INTO t VALUES (4, 'Rome', 40); DELETE FROM t WHERE id = 1");
  DeleteFilesAddedBy(1);
  EXPECT_THAT(Of(1, 2), ElementsAre("4|Rome|40|insert"));
  EXPECT_REFUSED(Of(2, 3), kVersionUnavailable, "vacuumed");
}

TEST_F(Diff, SortsInTheEngineWhatDoesNotFitAndSoDoesRevert) {
  Sql("CREATE TABLE t AS SELECT id, repeat(CAST(id AS STRING), 100) AS pad, 0 AS n FROM range(12000);"
      "UPDATE t SET n = 1 WHERE id > 0; UPDATE t SET pad = 'x' WHERE id = 7");
  const Table small = box_.NewSession({.memory_limit_bytes = 96 << 20}).Open(box_.PathOf("t"));
  EXPECT_THAT(RowsOf(small.Diff({.from = 0, .to = 1, .key = {"id"}, .summary = true})),
              ElementsAre("insert|null|0", "delete|null|0", "update|null|11999", "update|n|11999"));
  small.Revert(1, {.key = {"id"}});
  EXPECT_THAT(Sql("SELECT count(DISTINCT id), max(n), count_if(pad = 'x') FROM t"), ElementsAre("12000|0|1"));
}

}  // namespace
}  // namespace upriver
