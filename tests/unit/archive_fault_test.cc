#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/keep_fixture.h"

// Stops a run of `archive` at each storage call that changes something, or lets a second run overtake it
// there. Without $UPRIVER_TEST_FULL, each kind of fault takes its turn at every third such call.

namespace upriver {
namespace {

enum class Mishap { kFails, kReplyLost, kKilledBefore, kKilledAfter, kOvertaken };

class ArchiveFaultSweep : public KeepTest, public testing::WithParamInterface<Mishap> {
 protected:
  /// The archive has versions 0 to 2. The next run adds 3 and 4, adds and drops a tag, and lets 0 and 2 go.
  void SetUp() override {
    MakeVersions(3, "delta.enableChangeDataFeed = true");
    table().AddTag("kept", 1);
    table().AddTag("dropped", 2);
    first_digest_ = Column(table().Archive(vault(), {}), "digest").at(0);
    table().DropTag("dropped");
    Overwrite(3);
    Advance(days(10));
    Sql("UPDATE t SET id = 4; ALTER TABLE t CREATE TAG fresh");
    std::filesystem::rename(vault(), PathOf("_saved"));
  }

  std::string vault() const { return PathOf("_vault"); }
  void Run(const Session& runner) const {
    RowsOf(runner.Open(PathOf("t")).Archive(vault(), {.keep = days(5)}));
  }

  /// Gives whether the run came as far as the change numbered `at`.
  bool RunWithMishap(int at) {
    std::filesystem::remove_all(vault());
    std::filesystem::copy(PathOf("_saved"), vault(), std::filesystem::copy_options::recursive);
    const Mishap mishap = GetParam();
    const bool is_fatal = mishap == Mishap::kKilledBefore || mishap == Mishap::kKilledAfter;
    const bool takes_effect = mishap == Mishap::kReplyLost || mishap == Mishap::kKilledAfter;
    const auto changes = [](const StoreCall& call) {
      return call.method != "Stat" && call.method != "Get" && call.method != "Open" && call.method != "List";
    };
    int made = 0;
    const auto faulty = NewStore();
    faulty->before = [&](const StoreCall& call) {
      if (is_fatal && made > at) throw Error(ErrorCode::kStorage, "injected");
      if (!changes(call) || made++ != at || takes_effect) return;
      if (mishap != Mishap::kOvertaken) throw Error(ErrorCode::kStorage, "injected");
      Run(session());
    };
    faulty->after = [&](const StoreCall& call) {
      if (takes_effect && changes(call) && made == at + 1) throw Error(ErrorCode::kStorage, "injected");
    };
    try {
      Run(NewSession({.threads = 1}, faulty));
    } catch (const Error& error) {
      EXPECT_NE(mishap, Mishap::kOvertaken);
      EXPECT_THAT(error.what(), testing::HasSubstr("injected"));
    }
    return made > at;
  }

  /// Gives the versions that the archive offers, each of which must hold its own number.
  Rows ExpectSound() {
    const Table archive = NewSession().Open(vault());
    EXPECT_EQ(RowsOf(archive.Verify({.all = true, .deep = true, .digest = first_digest_})), Rows{});
    EXPECT_EQ(RowsOf(archive.At("kept").Scan()), Rows{"1"});
    EXPECT_GE(archive.At().version(), 2);
    Rows versions;
    for (const std::string& row : RowsOf(archive.Retention())) {
      const std::vector<std::string> cells = Split(row, '|');
      EXPECT_THAT(cells[3], testing::Not(testing::HasSubstr("vacuumed")));
      if (cells[2] != "true") continue;
      EXPECT_EQ(RowsOf(archive.At(cells[0]).Scan()), Rows{cells[0]});
      versions.push_back(cells[0]);
    }
    return versions;
  }

  std::string first_digest_;
};

TEST_P(ArchiveFaultSweep, LeavesItSoundAndTheNextRunFinishes) {
  const int step = std::getenv("UPRIVER_TEST_FULL") != nullptr ? 1 : 3;
  int at = static_cast<int>(GetParam()) % step;
  for (; RunWithMishap(at) && !HasFailure(); at += step) {
    SCOPED_TRACE(Format("change {}", at));
    ExpectSound();
    Run(session());
    EXPECT_EQ(ExpectSound(), (Rows{"4", "3", "1"}));
    EXPECT_EQ(Column(Open("_vault").Tags(), "name"), (Rows{"fresh", "kept"}));
  }
  EXPECT_GT(at, 20);
}

INSTANTIATE_TEST_SUITE_P(, ArchiveFaultSweep,
                         testing::Values(Mishap::kFails, Mishap::kReplyLost, Mishap::kKilledBefore,
                                         Mishap::kKilledAfter, Mishap::kOvertaken));

class ArchiveResume : public KeepTest {};

TEST_F(ArchiveResume, AFirstRunThatWasKilledCopiesNoFileTwice) {
  MakeVersions(3);
  store().before = [](const StoreCall& call) {
    if (call.location.find("/pending/") != std::string::npos) throw Error(ErrorCode::kStorage, "injected");
  };
  EXPECT_REFUSED(table().Archive(PathOf("_vault"), {}), kStorage, "injected");
  store().before = nullptr;
  EXPECT_REFUSED(Open("_vault").At(), kNotFound, "not a Delta table");
  EXPECT_EQ(Column(table().Archive(PathOf("_vault"), {}), "files_copied"), Rows{"0"});
  EXPECT_EQ(RowsOf(Open("_vault").Verify({.all = true, .deep = true})), Rows{});
}

TEST_F(ArchiveResume, ARestoreThatCannotCopyBackCommitsNothing) {
  MakeVersions(2);
  table().Archive(PathOf("_vault"), {});
  const std::string file = FileOf(0);
  std::filesystem::remove(file);
  for (const char* method : {"Create", "Append", "Finish"}) {
    store().before = [&](const StoreCall& call) {
      if (call.method == method) throw Error(ErrorCode::kStorage, "injected");
    };
    EXPECT_REFUSED(table().Restore(0), kStorage, "injected");
    store().before = nullptr;
    EXPECT_FALSE(std::filesystem::exists(file));
    EXPECT_EQ(table().At().version(), 1);
  }
}

}  // namespace
}  // namespace upriver
