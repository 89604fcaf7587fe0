#include "support/table_test.h"

namespace upriver {
namespace {

using testing::HasSubstr;

class Bisect : public TableTest {
 protected:
  /// Each of versions 2 to 9 sets every `n` to its own number, in a file of its own.
  void SetUp() override {
    Create("delta.columnMapping.mode = 'name'");
    for (int version = 2; version <= 9; ++version) Sql(Format("UPDATE t SET n = -{}", version));
  }

  std::string Find(const BisectOptions& options) {
    return Split(RowsOf(table().Bisect(options)).at(0), '|')[0];
  }
};

TEST_F(Bisect, FindsEachVersionInFewProbes) {
  for (int version = 2; version <= 9; ++version) {
    const auto opened = FilesOpenedBy(
        [&] { EXPECT_EQ(Find({.bad = Format("n <= -{}", version)}), std::to_string(version)); });
    EXPECT_LE(opened.size(), 5);
  }
  Sql("DELETE FROM t WHERE id = 1; ALTER TABLE t RENAME COLUMN n TO amount");
  EXPECT_EQ(Find({.bad = "t.amount < -3"}), "4");
  EXPECT_EQ(Find({.check = "SELECT count(*) = 3 FROM t", .from = 1}), "10");
  EXPECT_EQ(Find({.check = "max(amount) > -6", .from = 1}), "6");
}

TEST_F(Bisect, StepsOverUnreadableVersionsOrSaysThatTheAnswerIsOpen) {
  DeleteFilesAddedBy(4);
  WriteFile(box_.PathOf("t/" + CommitOf(5).adds[0].path), "not Parquet");
  EXPECT_EQ(Find({.bad = "n <= -3"}), "3");
  EXPECT_EQ(Find({.bad = "n <= -7"}), "7");
  EXPECT_REFUSED(Find({.bad = "n <= -5"}), kVersionUnavailable, "one of versions 4 to 6");
  EXPECT_THAT(box_.TakeNotices(), HasSubstr("stepping over version 5"));
}

TEST_F(Bisect, RefusesWrongEndsAndWrongTests) {
  EXPECT_REFUSED(Find({.bad = "n > 99"}), kInvalidArgument, "version 9 is not bad");
  EXPECT_REFUSED(Find({.bad = "n < 0", .from = 3}), kInvalidArgument, "version 3 is already bad");
  EXPECT_REFUSED(Find({.bad = "n < 0", .from = 5, .to = 5}), kInvalidArgument, "not before");
  EXPECT_REFUSED(Find({.check = "SELECT count(*) > 5 FROM t"}), kInvalidArgument, "back to 0");
  EXPECT_REFUSED(Find({.check = "SELECT n > 0 FROM t"}), kInvalidArgument, "one row with one boolean");
  EXPECT_REFUSED(Find({.check = "SELECT count(*) FROM t"}), kInvalidArgument, "one row with one boolean");
  EXPECT_REFUSED(Find({.check = "SELECT count(*) > 0 FROM other"}), kInvalidArgument, "only t");
}

}  // namespace
}  // namespace upriver
