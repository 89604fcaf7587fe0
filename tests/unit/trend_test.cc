#include <map>
#include <mutex>
#include <string>

#include "support/table_test.h"

namespace upriver {
namespace {

using TrendTest = TableTest;

TEST_F(TrendTest, OpensEachFileOnceWhateverHappensToIt) {
  Create("delta.enableDeletionVectors = true");
  Sql("INSERT INTO t VALUES (4, 'Lima', 40)");
  Sql("DELETE FROM t WHERE id = 4");
  Sql("RESTORE TABLE t TO VERSION AS OF 2");
  Sql("DELETE FROM t WHERE id = 1");
  Sql("DELETE FROM t WHERE id = 2");

  std::mutex mutex;
  std::map<std::string, int> opens;
  box_.store().before = [&](const StoreCall& call) {
    const std::lock_guard lock(mutex);
    const bool reads = call.method == "Open" || call.method == "Get";
    if (reads && call.location.find("/part-") != std::string::npos) ++opens[call.location];
  };
  const Rows rows = Untimed(table().Trend("count(*), sum(n), max(n) - min(n)", {.from = 1}));
  box_.store().before = nullptr;

  EXPECT_EQ(rows, (Rows{"1|3|60|20", "2|4|100|30", "3|3|60|20", "4|4|100|30", "5|3|90|20", "6|2|70|10"}));
  EXPECT_EQ(opens.size(), 2);
  for (const auto& [file, count] : opens) EXPECT_EQ(count, 1) << file;
}

}  // namespace
}  // namespace upriver
