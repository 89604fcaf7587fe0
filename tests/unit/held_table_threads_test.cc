#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "base/text.h"
#include "support/log_files.h"
#include "support/table_test.h"
#include "write/transaction.h"

// A `Table` that is kept: what it reads again, what it notices, and how it serves several callers.

namespace upriver {
namespace {

using Versions = std::multiset<Version>;

class HeldTable : public TableTest {
 protected:
  /// The commits that `action` fetches, once for each time.
  Versions CommitsReadBy(const std::function<void()>& action) {
    std::mutex mutex;
    Versions versions;
    box_.store().before = [&](const StoreCall& call) {
      const std::lock_guard lock(mutex);
      if (call.method == "Get" && call.location.ends_with(".json"))
        versions.insert(ParseInt(std::filesystem::path(call.location).stem().string()).value());
    };
    action();
    box_.store().before = nullptr;
    return versions;
  }

  static Rows RowsNow(const Table& held) { return SortedRowsOf(held.At().Scan({.columns = {"id"}})); }
};

TEST_F(HeldTable, ReadsNoCommitOfALongLogTwice) {
  constexpr Version kVersions = 10'000;
  Create();
  for (Version version = 2; version < kVersions; ++version)
    WriteFile(LogPath(box_, "t", version), R"({"commitInfo":{"operation":"WRITE"}})");
  const Table held = table();
  const auto look = [&] {
    EXPECT_EQ(RowsOf(held.History()).size(), kVersions);
    EXPECT_EQ(RowsNow(held), (Rows{"1", "2", "3"}));
  };
  EXPECT_EQ(CommitsReadBy(look).size(), kVersions);
  EXPECT_EQ(CommitsReadBy(look), Versions());
}

TEST_F(HeldTable, AdvancesByItsNewCommits) {
  Create();
  const Table held = table();
  const Snapshot old = held.At();
  Sql("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4, 'Oslo', 40)");
  EXPECT_EQ(CommitsReadBy([&] { EXPECT_EQ(RowsNow(held), (Rows{"2", "3", "4"})); }), (Versions{2, 3}));
  EXPECT_EQ(RowsOf(old.Scan()).size(), 3);
}

TEST_F(HeldTable, KeepsItsCheckpointOpen) {
  Create();
  table().Checkpoint();
  const Table held = table();
  RowsNow(held);
  Sql("INSERT INTO t VALUES (4, 'Oslo', 40)");
  box_.store().before = [](const StoreCall& call) {
    EXPECT_FALSE(call.location.ends_with(".checkpoint.parquet"));
  };
  EXPECT_EQ(RowsNow(held).size(), 4);
}

TEST_F(HeldTable, NoticesThatItWasReplaced) {
  Create();
  const Table held = table();
  RowsNow(held);
  RowsOf(held.History());
  std::filesystem::remove_all(box_.PathOf("t"));
  EXPECT_REFUSED(held.At(), kNotFound, "not a Delta table");
  Sql("CREATE TABLE t AS SELECT 7 AS id; INSERT INTO t VALUES (8)");
  EXPECT_EQ(RowsNow(held), (Rows{"7", "8"}));
  EXPECT_EQ(RowsOf(held.History()), RowsOf(table().History()));
}

TEST_F(HeldTable, NoticesACommitThatWasPutBack) {
  Create();
  Sql("INSERT INTO t VALUES (4, 'Oslo', 40)");
  const std::string whole = ReadFile(LogPath(box_, "t", 1));
  WriteFile(LogPath(box_, "t", 1), whole.substr(0, whole.find('\n') + 1));
  const Table held = table();
  EXPECT_EQ(RowsNow(held), Rows{"4"});
  WriteFile(LogPath(box_, "t", 1), whole);
  EXPECT_EQ(RowsNow(held).size(), 4);
}

TEST_F(HeldTable, StaysWithinItsMemory) {
  Create();
  const Table held =
      box_.NewSession({.memory_limit_bytes = 1}, std::shared_ptr<Store>(StorePtr(), &box_.store())).Open("t");
  RowsOf(held.History());
  EXPECT_EQ(CommitsReadBy([&] { RowsOf(held.History()); }), (Versions{0, 1}));
}

TEST_F(HeldTable, EveryReplayTakesTheLastLineOfACommit) {
  Create();
  const DataFile file = CommitOf(1).adds.at(0);
  WriteFile(LogPath(box_, "t", 2), ActionsJson({.adds = {file}}) + ActionsJson({.removes = {file}}));
  EXPECT_EQ(Current(), Rows());
  EXPECT_THAT(RowsOf(table().Changes({.from = 2})),
              testing::AllOf(testing::SizeIs(3), testing::Each(testing::HasSubstr("delete"))));
  DeleteFilesAddedBy(1);
  EXPECT_THAT(RowsOf(table().Retention()).at(0), testing::HasSubstr("|true|"));
}

TEST_F(HeldTable, GivesEachCallerItsOwnMessageAndNotices) {
  Create();
  const Table held = table();
  box_.TakeNotices();
  std::string heard;
  held.With({.message = "mine", .on_notice = [&](Severity, const std::string& text) { heard += text; }})
      .Restore(0);
  EXPECT_THAT(heard, testing::HasSubstr("restored version 0"));
  EXPECT_EQ(box_.TakeNotices(), "");
  held.Restore(1);
  box_.session().With({.message = "the session's"}).Sql("DELETE FROM t");
  Sql("INSERT INTO t VALUES (4, 'Oslo', 40)");
  std::vector<std::string> messages;
  for (Version version = 2; version <= 5; ++version)
    messages.push_back(CommitOf(version).info->user_metadata.value_or(""));
  EXPECT_EQ(messages, (Rows{"mine", "", "the session's", ""}));
}

TEST_F(HeldTable, ServesManyThreadsThatCancelOnTheirOwn) {
  Create("delta.checkpointInterval = 3");
  const Table held = table();
  std::atomic<bool> is_done = false;
  std::vector<std::future<void>> readers;
  for (int i = 0; i < 4; ++i) {
    readers.push_back(std::async(std::launch::async, [&, cancels = i == 0] {
      const Table own = held.With({.cancelled = [cancels] { return cancels; }});
      do {
        if (cancels) {
          EXPECT_REFUSED(own.At(), kCancelled, "cancelled");
        } else {
          const Snapshot snapshot = own.At();
          EXPECT_EQ(RowsOf(snapshot.Files()).size(), snapshot.version());
        }
        std::this_thread::yield();
      } while (!is_done);
    }));
  }
  for (Version version = 2; version < 12; ++version) {
    Transaction transaction(Log(), Log().Latest());
    transaction.Add({.path = Format("{}.parquet", version), .size_bytes = 1});
    transaction.Commit({"WRITE"});
  }
  is_done = true;
  for (auto& reader : readers) reader.get();
}

}  // namespace
}  // namespace upriver
