#include <map>

#include "support/table_test.h"

// On an object store each call is a round trip, so none of these may fetch every commit.

namespace upriver {
namespace {

using Counts = std::map<std::string, int>;
constexpr int kVersions = 1005;

class RequestCount : public TableTest, public testing::WithParamInterface<bool> {
 protected:
  /// A commit a minute, with a checkpoint at version 1000.
  void SetUp() override {
    Create(Format("delta.enableInCommitTimestamps = {}", GetParam()));
    for (int version = 2; version < kVersions; ++version) {
      box_.Advance(std::chrono::minutes(1));
      if (version == 1001) wanted_ = box_.now() + std::chrono::seconds(30);
      const std::string path = box_.PathOf(Format("t/_delta_log/{:020}.json", version));
      const std::string stamp = GetParam() ? Format(R"("inCommitTimestamp":{},)", ToMillis(box_.now())) : "";
      WriteFile(path, Format(R"({{"commitInfo":{{{}"timestamp":{},"operation":"WRITE"}}}})", stamp,
                             ToMillis(box_.now())));
      SetModified(path, box_.now());
      if (version == 1000) table().Checkpoint();
    }
  }

  /// By method, but the reads of commits are counted apart.
  Counts CallsOf(const std::function<void()>& action) {
    std::mutex mutex;
    Counts counts;
    box_.store().before = [&](const StoreCall& call) {
      const std::lock_guard lock(mutex);
      ++counts[call.location.ends_with(".json") && call.method != "Stat" ? "commits" : call.method];
    };
    action();
    box_.store().before = nullptr;
    return counts;
  }

  Time wanted_;
};

TEST_P(RequestCount, StaysSmallOnALongLog) {
  const bool stamped = GetParam();
  EXPECT_EQ(CallsOf([&] { EXPECT_EQ(table().At().version(), kVersions - 1); }),
            (Counts{{"Get", 1}, {"List", 1}, {"Open", 1}, {"commits", 4}}));
  EXPECT_EQ(
      CallsOf([&] { EXPECT_EQ(RowsOf(table().History(10)).size(), 10); }),
      (stamped ? Counts{{"List", 1}, {"Open", 1}, {"commits", 10}} : Counts{{"List", 1}, {"commits", 14}}));
  EXPECT_EQ(CallsOf([&] { EXPECT_EQ(table().At(wanted_).version(), 1001); }),
            (Counts{{"List", 1}, {"Open", 1}, {"commits", stamped ? 13 : 8}}));
}

INSTANTIATE_TEST_SUITE_P(, RequestCount, testing::Bool(),
                         [](const auto& test) { return test.param ? "InCommitTimestamps" : "FileTimes"; });

}  // namespace
}  // namespace upriver
