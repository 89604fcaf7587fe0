#include <map>
#include <random>
#include <set>

#include "base/text.h"
#include "support/keep_fixture.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

using RetentionTest = KeepTest;

TEST_F(RetentionTest, SaysWhatCanBeReadAndUntilWhen) {
  MakeVersions(3);
  table().AddTag("audit", 1);
  Advance(days(8));
  Overwrite(3);
  fs::remove(FileOf(0));
  EXPECT_THAT(
      RowsOf(table().Retention()),
      ElementsAre(
          "3|2026-01-09T00:04:00.000Z|true|null|null|[]|null",
          "2|2026-01-01T00:03:00.000Z|true|null|2026-01-16T00:04:00.000Z|[]|null",
          R"(1|2026-01-01T00:02:00.000Z|true|null|null|["audit"]|null)",
          "0|2026-01-01T00:01:00.000Z|false|files that it needs were vacuumed or deleted|null|[]|null"));
  table().DropTag("audit");
  EXPECT_EQ(Column(table().Retention(), "log_expires")[1], "2026-02-09T00:00:00.000Z");
}

TEST_F(RetentionTest, NamesTheCommitThatBreaksARun) {
  MakeVersions(10, "delta.checkpointInterval = 3");
  fs::remove(log().log().CommitLocation(0));
  fs::remove(log().log().CommitLocation(4));
  WriteFile(log().log().CommitLocation(7), "{\"add\":");
  const std::string missing = "the commit of version 4 is missing";
  const std::string damaged = "the commit of version 7 is damaged";
  EXPECT_THAT(Column(table().Retention(), "reason"),
              ElementsAre("null", damaged, damaged, "null", missing, missing, "null",
                          HasSubstr("log cleanup"), HasSubstr("log cleanup")));
}

TEST_F(RetentionTest, ListsTheTableOnceAndDoesNotReplayEachVersion) {
  Sql("CREATE TABLE t USING DELTA PARTITIONED BY (p) AS SELECT id, id AS p FROM range(1)");
  for (int version = 1; version <= 30; ++version) {
    std::vector<std::string> adds;
    for (int i = 0; i < 10; ++i) {
      const std::string name = Format("{}-{}.parquet", version, i);
      Plant(name);
      adds.push_back(R"({"add":{"path":")" + name +
                     R"(","size":1,"partitionValues":{"p":"1"},"dataChange":true}})");
    }
    PlantCommit(Join(adds, "\n"));
  }
  std::map<std::string, int> calls;
  const auto counted = NewStore();
  counted->before = [&](const StoreCall& call) { ++calls[call.method + " " + call.location]; };
  EXPECT_EQ(Column(NewSession({.threads = 1}, counted).Open(PathOf("t")).Retention(), "readable"),
            Rows(31, "true"));
  EXPECT_EQ(calls["List " + PathOf("t")], 1);
  EXPECT_THAT(calls, Each(Pair(::testing::Not(HasSubstr(".parquet")), ::testing::Le(4))));
}

/// Keeps every version's rows, and which versions the rules of retention have ever allowed to be lost.
class RetentionModel : public KeepTest, public ::testing::WithParamInterface<int> {
 protected:
  static constexpr days kFiles{3};
  static constexpr days kLog{5};

  struct Past {
    std::set<int> ids;
    Time committed;
    bool may_be_lost = false;
    bool readable = true;
    Time promised_until = Time::max();
  };

  int Pick(std::size_t count) { return static_cast<int>(random_() % count); }

  void Step() {
    Advance(hours(Pick(3) == 0 ? Pick(72) : 1));
    Allow(now() - kLog);
    const int version = Pick(past_.size());
    const int choice = Pick(12);
    if (choice < 3) {
      Sql(Format("INSERT INTO t VALUES ({0}, {0} % 2), ({1}, {0} % 2)", next_id_, next_id_ + 1));
      ids_.insert({next_id_, next_id_ + 1});
      next_id_ += 2;
    } else if (choice < 5) {
      const int rest = Pick(3);
      Sql(Format("DELETE FROM t WHERE id % 3 = {}", rest));
      std::erase_if(ids_, [&](int id) { return id % 3 == rest; });
    } else if (choice == 5) {
      Sql(Pick(2) == 0 ? "UPDATE t SET p = 1 - p WHERE id % 4 = 0" : "OPTIMIZE t");
    } else if (choice == 6) {
      if (Succeeds([&] { table().Restore(version); }, past_[version].readable)) ids_ = past_[version].ids;
    } else if (choice == 7) {
      const std::string name = Format("tag{}", next_id_++);
      if (Succeeds([&] { table().AddTag(name, version); }, past_[version].readable)) tags_[name] = version;
      if (tags_.size() > 2 || (!tags_.empty() && Pick(3) == 0))
        table().DropTag(tags_.extract(tags_.begin()).key());
    } else if (choice == 8) {
      table().Checkpoint();
    } else {
      const bool forced = Pick(4) == 0;
      Allow(now() - (forced ? days(0) : kFiles));
      Vacuum(forced ? VacuumOptions{.retain = hours(0), .force = true} : VacuumOptions{});
      if (forced) {
        for (Past& past : past_) past.promised_until = Time::min();
      }
    }
    Allow(now() - kLog);
    past_.resize(table().At().version() + 1, {ids_, now()});
  }

  static bool Succeeds(const std::function<void()>& action, bool expected) {
    if (expected) {
      action();
    } else {
      EXPECT_EQ(ErrorOf(action).code(), ErrorCode::kVersionUnavailable);
    }
    return expected;
  }

  void Allow(Time cutoff) {
    for (std::size_t version = 0; version + 1 < past_.size(); ++version) {
      const bool tagged =
          std::ranges::any_of(tags_, [&](const auto& tag) { return tag.second == Version(version); });
      if (!tagged && past_[version + 1].committed < cutoff) past_[version].may_be_lost = true;
    }
  }

  void Check(bool read_all) {
    std::map<Version, std::vector<std::string>> said;
    for (const std::string& row : RowsOf(table().Retention())) said[std::stoi(row)] = Split(row, '|');
    for (const auto& [name, version] : tags_) past_[version].may_be_lost = false;
    for (Version version = 0; version < std::ssize(past_); ++version) {
      SCOPED_TRACE(Format("version {}", version));
      Past& past = past_[version];
      const bool readable = said.contains(version) && said[version][2] == "true";
      const bool ended = past.readable && !readable;
      ASSERT_TRUE(readable || past.may_be_lost);
      ASSERT_TRUE(!ended || past.promised_until <= now());
      if (read_all || ended) {
        Rows rows;
        const auto read = [&] { rows = SortedRowsOf(table().At(version).Scan({.columns = {"id"}})); };
        if (Succeeds(read, readable)) {
          ASSERT_EQ(rows, RowsFor(past.ids));
        }
      }
      past.readable = readable;
      past.promised_until =
          readable ? std::min(TimeOf(said[version][4]), TimeOf(said[version][6])) : Time::min();
    }
  }

  static Rows RowsFor(const std::set<int>& ids) {
    Rows rows;
    for (const int id : ids) rows.push_back(std::to_string(id));
    std::ranges::sort(rows);
    return rows;
  }

  static Time TimeOf(const std::string& text) {
    return text == "null" ? Time::max() : FromMillis(ParseTimestamp(text, Zone()).value() / 1000);
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::vector<Past> past_;
  std::set<int> ids_;
  std::map<std::string, Version> tags_;
  int next_id_ = 0;
};

TEST_P(RetentionModel, RetainedVersionsKeepTheirRowsAndRetentionTellsTheTruth) {
  Sql(Format(
      "CREATE TABLE t (id INT, p INT) USING DELTA PARTITIONED BY (p) TBLPROPERTIES ("
      "delta.deletedFileRetentionDuration = '{}', delta.logRetentionDuration = '{}', "
      "delta.checkpointInterval = 7, delta.enableDeletionVectors = {}, delta.enableChangeDataFeed = {})",
      FormatDuration(kFiles), FormatDuration(kLog), GetParam() % 2 == 0, GetParam() % 3 == 0));
  past_.push_back({{}, now()});
  for (int step = 1; step <= 50; ++step) {
    SCOPED_TRACE(Format("seed {}, step {}", GetParam(), step));
    Step();
    ASSERT_NO_FATAL_FAILURE(Check(step % 10 == 0));
  }
  EXPECT_TRUE(std::ranges::any_of(past_, [](const Past& past) { return !past.readable; }));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RetentionModel, ::testing::Range(0, 3));

}  // namespace
}  // namespace upriver
