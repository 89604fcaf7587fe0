#include "support/keep_fixture.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using TagTest = KeepTest;

TEST_F(TagTest, NamesAVersionWhereverARefGoesAndOutlastsARestore) {
  MakeVersions(3);
  const std::string row = "q1/close é|1|2026-01-01T00:03:00.000Z|As \"audited\"|true";
  EXPECT_THAT(RowsOf(NewSession({.message = "As \"audited\""}).Open("t").AddTag("q1/close é", 1)),
              ElementsAre(row));
  EXPECT_EQ(table().At().version(), 2);
  EXPECT_THAT(Sql("SELECT * FROM t VERSION AS OF 'q1/close é'"), ElementsAre("1"));
  table().Restore(0);
  table().Restore("q1/close é");
  EXPECT_THAT(RowsAt("latest"), ElementsAre("1"));
  EXPECT_THAT(RowsOf(table().Tags()), ElementsAre(row));
  EXPECT_REFUSED(table().AddTag("q1/close é"), kAlreadyExists, "drop that tag first");
  EXPECT_THAT(RowsOf(table().DropTag("q1/close é")), ElementsAre(row));
  EXPECT_REFUSED(table().DropTag("q1/close é"), kNotFound, "no tag");
  EXPECT_REFUSED(RowsAt("q1/close é"), kNotFound, "or a tag");
}

TEST_F(TagTest, RefusesANameThatReadsAsAnotherRefOrCannotBeStored) {
  MakeVersions(1);
  for (const std::string& name :
       Rows{"42", "v42", "V1", "latest", "LATEST~2", "2026-08-01", "2026-13-45", "yesterday", "2 hours ago",
            "", " padded", "line\nbreak", "\xff", std::string(300, 'x')}) {
    EXPECT_REFUSED(table().AddTag(name), kInvalidArgument, "cannot name a tag");
  }
  EXPECT_FALSE(fs::exists(PathOf("t/_tags")));
  table().AddTag("../up");
  EXPECT_TRUE(fs::exists(PathOf("t/_tags/..%2Fup.json")));
}

TEST_F(TagTest, KeepsItsFilesFromEvenAForcedVacuum) {
  MakeVersions(3);
  table().AddTag("kept", 1);
  Advance(days(8));
  EXPECT_THAT(Vacuum({.retain = hours(0), .force = true}), ElementsAre(FileOf(0)));
  EXPECT_THAT(RowsAt("kept"), ElementsAre("1"));
  EXPECT_REFUSED(table().AddTag("late", 0), kVersionUnavailable, "vacuumed");
  EXPECT_REFUSED(table().AddTag("early", 99), kVersionUnavailable, "no version 99");
  table().DropTag("kept");
  EXPECT_THAT(RowsOf(table().Tags()), IsEmpty());
  EXPECT_THAT(Vacuum(), ElementsAre(FileOf(1)));
}

TEST_F(TagTest, OneThatCannotBeVerifiedStopsVacuumUntilItIsPurged) {
  MakeVersions(3);
  Advance(days(8));
  const std::vector<std::tuple<std::string, std::string, std::string>> faults = {
      {R"("version":1)", R"("version":2)", "another commit"},
      {R"("version":1)", R"("version":7)", "commit file is gone"},
      {R"("formatVersion":1)", R"("formatVersion":2)", "later upriver"},
      {"}", "", "damaged"}};
  for (const auto& [from, to, cause] : faults) {
    table().AddTag("odd", 1);
    Edit(PathOf("t/_tags/odd.json"), from, to);
    EXPECT_THAT(ErrorOf([&] { Vacuum(); }).what(), HasSubstr(cause));
    EXPECT_THAT(ErrorOf([&] { RowsAt("odd"); }).what(), HasSubstr(cause));
    EXPECT_THAT(Column(table().Tags(), "readable"), ElementsAre("false"));
    EXPECT_THAT(Column(table().Verify(), "kind"), ElementsAre("tag"));
    table().DropTag("odd");
  }
  EXPECT_EQ(Vacuum().size(), 2);
}

TEST_F(TagTest, DropTableRefusesWhileThereAreTags) {
  MakeVersions(1);
  Sql("ALTER TABLE t CREATE TAG `q1-close` AS OF VERSION 0");
  EXPECT_REFUSED(Sql("DROP TABLE t"), kDenied, "q1-close");
  Sql("ALTER TABLE t DROP TAG `q1-close`; DROP TABLE t");
  EXPECT_FALSE(fs::exists(PathOf("t")));
}

TEST_F(TagTest, IsRefusedWhereAnotherEngineWouldVacuumTheFolder) {
  Sql("CREATE TABLE t USING DELTA PARTITIONED BY (_t) AS SELECT 0 AS id, 1 AS _t");
  EXPECT_REFUSED(table().AddTag("kept"), kUnsupported, "partition by '_t'");
}

TEST_F(TagTest, AShallowCloneHoldsATagOnItsSourceUntilItIsDropped) {
  MakeVersions(2);
  Sql("CREATE TABLE trial SHALLOW CLONE t VERSION AS OF 0; CREATE TABLE copy DEEP CLONE t");
  EXPECT_THAT(Column(table().Tags(), "name"), ElementsAre(StartsWith("clone-trial-")));
  Advance(days(8));
  EXPECT_THAT(Vacuum(), IsEmpty());
  EXPECT_THAT(Sql("ALTER TABLE trial RENAME TO moved; SELECT * FROM moved"), ElementsAre("0"));

  Sql("CREATE TABLE alias LOCATION '" + PathOf("moved") + "'; DROP TABLE alias");
  EXPECT_THAT(TakeNotices(), HasSubstr("can still be read by its path"));
  fs::copy(PathOf("moved"), PathOf("trial"), fs::copy_options::recursive);
  Sql("DROP TABLE moved PURGE");
  EXPECT_EQ(RowsOf(table().Tags()).size(), 1);
  Sql("DROP TABLE trial PURGE");
  EXPECT_THAT(Vacuum(), ElementsAre(FileOf(0)));
}

TEST_F(TagTest, TheTagOfAShallowCloneIsDroppedWithAWarning) {
  MakeVersions(2);
  Sql("CREATE TABLE trial SHALLOW CLONE t VERSION AS OF 0");
  Advance(days(8));
  Vacuum();
  EXPECT_THAT(TakeNotices(), HasSubstr("purge the shallow clone at " + PathOf("trial")));
  table().DropTag(Column(table().Tags(), "name").at(0));
  EXPECT_THAT(TakeNotices(), HasSubstr("if that is still in use, tag version 0 again"));
  EXPECT_THAT(RowsOf(table().Tags()), IsEmpty());
}

TEST_F(TagTest, AShallowCloneWarnsWhereItMayNotTagAndLeavesNoTagIfItFails) {
  MakeVersions(1);
  std::string denied = "/t/_tags/";
  store().before = [&](const StoreCall& call) {
    if (call.method == "PutIfAbsent" && call.location.find(denied) != std::string::npos) {
      throw Error(ErrorCode::kDenied, "permission denied");
    }
  };
  Sql("CREATE TABLE trial SHALLOW CLONE t");
  EXPECT_THAT(TakeNotices(), HasSubstr("a vacuum there can break this clone"));
  denied = "/failed/_delta_log/";
  EXPECT_REFUSED(Sql("CREATE TABLE failed SHALLOW CLONE t"), kDenied, "permission denied");
  EXPECT_THAT(RowsOf(table().Tags()), IsEmpty());
}

}  // namespace
}  // namespace upriver
