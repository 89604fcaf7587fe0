#include "retention/availability.h"
#include "retention/deleters.h"
#include "retention/log_cleanup.h"
#include "support/interleavings.h"
#include "support/keep_fixture.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

enum class Deleter { kVacuum, kCleanup };
enum class Reviver { kRestore, kRevert, kTag, kClone };

/// Version 0 holds the row 0 and version 1 the row 1. Version 0 is long expired, and one side wants it back.
class InterlockRace : public KeepTest, public ::testing::WithParamInterface<std::tuple<Deleter, Reviver>> {
 protected:
  void SetUp() override {
    MakeVersions(2);
    if (std::get<Deleter>(GetParam()) == Deleter::kCleanup) table().Checkpoint();
    fs::rename(PathOf("t"), PathOf("pristine"));
    made_ = now();
    Advance(days(40));
  }

  void Reset() {
    for (const char* name : {"t", "clone"}) fs::remove_all(PathOf(name));
    fs::copy(PathOf("pristine"), PathOf("t"), fs::copy_options::recursive);
    for (const auto& file : fs::recursive_directory_iterator(PathOf("t"))) SetModified(file.path(), made_);
    revived_ = false;
  }

  static bool Attempt(const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      EXPECT_THAT(error.code(), ::testing::AnyOf(ErrorCode::kConflict, ErrorCode::kVersionUnavailable))
          << error.what();
      return false;
    }
  }

  void Delete(const StorePtr& store) {
    Attempt([&] {
      if (std::get<Deleter>(GetParam()) == Deleter::kVacuum) {
        NewSession({.threads = 1}, store).Open(PathOf("t")).Vacuum();
      } else {
        const TableHandle table(NewContext({.threads = 1}), store, PathOf("t"));
        CleanLog(table, *table.Latest());
      }
    });
  }

  void Revive(const StorePtr& store) {
    const Session session = NewSession({.threads = 1}, store);
    revived_ = Attempt([&] {
      switch (std::get<Reviver>(GetParam())) {
        case Reviver::kRestore:
          return void(session.Open(PathOf("t")).Restore(0));
        case Reviver::kRevert:
          return void(session.Open(PathOf("t")).Revert(1));
        case Reviver::kTag:
          return void(session.Open(PathOf("t")).AddTag("kept", 0));
        case Reviver::kClone:
          return void(session.Clone(PathOf("t"), PathOf("clone"), {.at = 0}));
      }
    });
  }

  void ExpectLatestHasItsFiles() {
    const std::string file = FileOf(log().log().List(ListDetail::kNames).latest());
    EXPECT_TRUE(fs::exists(file)) << file;
  }

  void ExpectPromisesKept() {
    const Reviver reviver = std::get<Reviver>(GetParam());
    const bool changes_table = reviver == Reviver::kRestore || reviver == Reviver::kRevert;
    EXPECT_THAT(RowsAt("latest"), ElementsAre(revived_ && changes_table ? "0" : "1"));
    if (changes_table) return;
    EXPECT_EQ(RowsOf(table().Tags()).size(), revived_ ? 1 : 0);
    if (!revived_) return;
    EXPECT_THAT(reviver == Reviver::kTag ? RowsAt("kept") : RowsOf(Open("clone").At().Scan()),
                ElementsAre("0"));
  }

  Time made_;
  bool revived_ = false;
};

TEST_P(InterlockRace, NothingAcknowledgedIsLostInAnyOrderOfStorageCalls) {
  std::set<bool> outcomes;
  const int orders = TryEveryInterleaving(*this, {.reset = [&] { Reset(); },
                                                  .actors = {[&](const StorePtr& store) { Delete(store); },
                                                             [&](const StorePtr& store) { Revive(store); }},
                                                  .check_step = [&] { ExpectLatestHasItsFiles(); },
                                                  .check_end =
                                                      [&] {
                                                        ExpectPromisesKept();
                                                        outcomes.insert(revived_);
                                                      }});
  RecordProperty("orders", orders);
  EXPECT_EQ(outcomes.size(), 2) << "each side should win in some order";
}

TEST_P(InterlockRace, ADeleterKilledAtAnyCallLosesNothingAndCanBeDeclaredDead) {
  struct Killed {};
  bool killed = true;
  for (int calls = 0; killed; ++calls) {
    SCOPED_TRACE(calls);
    Reset();
    const auto store = NewStore();
    int left = calls;
    store->before = [&](const StoreCall&) {
      if (left-- <= 0) throw Killed();
    };
    try {
      Delete(store);
      killed = false;
    } catch (const Killed&) {
      Revive(NewStore());
    }
    ExpectPromisesKept();
    table().Vacuum({.unlock = true});
    if (!revived_ && fs::exists(log().log().CommitLocation(0)) && fs::exists(FileOf(0))) {
      Revive(NewStore());
      EXPECT_TRUE(revived_);
    }
    Delete(NewStore());
    ExpectPromisesKept();
  }
}

INSTANTIATE_TEST_SUITE_P(Pairs, InterlockRace,
                         ::testing::Combine(::testing::Values(Deleter::kVacuum, Deleter::kCleanup),
                                            ::testing::Values(Reviver::kRestore, Reviver::kRevert,
                                                              Reviver::kTag, Reviver::kClone)));

using InterlockTest = KeepTest;

TEST_F(InterlockTest, TheExplorerFindsEveryOrderOfCallsThatConflict) {
  const auto actor = [&](const StorePtr& store) {
    for (int i = 0; i < 3; ++i) {
      store->Delete({PathOf("shared")});
      store->Get(PathOf("unwritten"));
    }
  };
  const auto nothing = [] {};
  EXPECT_EQ(TryEveryInterleaving(*this, {nothing, {actor, actor}, nothing, nothing}), 20);  // 6 choose 3.
}

TEST_F(InterlockTest, AnotherEnginesUnfinishedVacuumHoldsBackWhateverRevives) {
  MakeVersions(2);
  PlantOperation("VACUUM START");
  Overwrite(2);
  EXPECT_REFUSED(table().Restore(0), kConflict, "Apache-Spark committed VACUUM START as version 2");
  EXPECT_REFUSED(table().Revert(3), kConflict, "--unlock");
  EXPECT_REFUSED(table().AddTag("kept", 0), kConflict, "--unlock");
  EXPECT_REFUSED(Sql("CREATE TABLE c SHALLOW CLONE t"), kConflict, "--unlock");
  Vacuum();
  EXPECT_REFUSED(table().Restore(0), kConflict, "version 2");
  PlantOperation("VACUUM END");
  table().Restore(0);
  EXPECT_THAT(RowsAt("latest"), ElementsAre("0"));
}

TEST_F(InterlockTest, ADeadVacuumIsPassedByUnlockingByForceOrByWaiting) {
  MakeVersions(2);
  const std::vector<std::function<void()>> ways = {[&] { Vacuum({.unlock = true}); },
                                                   [&] { Vacuum({.force = true}); },
                                                   [&] { Advance(kAnnouncementLife); }};
  for (const auto& way : ways) {
    PlantOperation("VACUUM START");
    EXPECT_REFUSED(table().Restore(0), kConflict, "VACUUM START");
    way();
    table().Restore(0);
  }
}

TEST_F(InterlockTest, OurVacuumIsNotEndedByAnotherAndStopsOnceDeclaredDeadOrLate) {
  MakeVersions(2);
  Advance(days(8));
  const std::vector<std::function<void()>> events = {[&] { NewSession().Open("t").Vacuum({.unlock = true}); },
                                                     [&] { Advance(hours(13)); }};
  for (const auto& event : events) {
    const std::string start = log().log().CommitLocation(table().At().version() + 1);
    store().after = [&](const StoreCall& call) {
      if (call.method != "PutIfAbsent" || call.location != start) return;
      PlantOperation("VACUUM END");
      EXPECT_REFUSED(NewSession().Open("t").Restore(0), kConflict, "upriver");
      event();
    };
    EXPECT_REFUSED(Vacuum(), kConflict, "stopped deleting");
    store().after = nullptr;
    EXPECT_THAT(RowsAt(0), ElementsAre("0"));
  }
}

TEST_F(InterlockTest, ACleanupHoldsBackOnlyTagsOfWhatItMayDelete) {
  MakeVersions(2);
  AnnounceCleanup(log(), 1);
  table().AddTag("new", 1);
  EXPECT_THAT(ErrorOf([&] { table().AddTag("old", 0); }).what(), HasSubstr("log cleanup"));
  Advance(kAnnouncementLife);
  table().AddTag("old", 0);
}

}  // namespace
}  // namespace upriver
