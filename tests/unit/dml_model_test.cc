#include <algorithm>
#include <map>
#include <random>

#include "base/text.h"
#include "support/log_files.h"

namespace upriver {
namespace {

/// Random statements, run on a table and on a map that stands for it.
class DmlModel : public testing::TestWithParam<const char*> {
 protected:
  struct Row {
    int part;
    int value;
  };

  int Pick(int below) { return static_cast<int>(random_() % below); }

  std::string Step() {
    const int modulus = 2 + Pick(5);
    const int part = Pick(3);
    const int low = Pick(60);
    switch (Pick(7)) {
      case 0:
        for (auto& [id, row] : model_) row.value += id % modulus == 0 && id >= low ? 1 : 0;
        return Format("UPDATE t SET value = value + 1 WHERE id % {} = 0 AND id >= {}", modulus, low);
      case 1:
        for (auto& [id, row] : model_) row.part = id % modulus == 1 ? part : row.part;
        return Format("UPDATE t SET part = {} WHERE id % {} = 1", part, modulus);
      case 2:
        std::erase_if(model_, [&](const auto& row) { return row.first >= low && row.first < low + 9; });
        return Format("DELETE FROM t WHERE id >= {} AND id < {}", low, low + 9);
      case 3:
        std::erase_if(model_, [&](const auto& row) { return row.second.part == part; });
        return Format("DELETE FROM t WHERE part = {}", part);
      case 4:
        return Pick(2) == 0 ? "OPTIMIZE t" : "OPTIMIZE t ZORDER BY (id, value)";
      default:
        return Merge(low, modulus, Pick(3) == 0);
    }
  }

  std::string Merge(int low, int modulus, bool by_source) {
    if (by_source)
      std::erase_if(model_, [&](const auto& row) {
        return (row.first < low || row.first >= low + 30) && row.first % 2 == 0;
      });
    for (int id = low; id < low + 30; ++id) {
      if (!model_.contains(id)) {
        model_[id] = {id % 3, -id};
      } else if (id % modulus == 0) {
        model_.erase(id);
      } else if (id % modulus == 1) {
        model_[id].value -= id;
      }
    }
    return Format(
        "MERGE INTO t USING (SELECT id, id % 3 AS part, -id AS value FROM range({0}, {1})) s ON t.id = s.id "
        "WHEN MATCHED AND t.id % {2} = 0 THEN DELETE WHEN MATCHED AND s.id % {2} = 1 THEN UPDATE SET value = "
        "t.value + s.value "
        "WHEN NOT MATCHED THEN INSERT *{3}",
        low, low + 30, modulus, by_source ? " WHEN NOT MATCHED BY SOURCE AND t.id % 2 = 0 THEN DELETE" : "");
  }

  Rows ModelRows() const {
    Rows rows;
    for (const auto& [id, row] : model_) rows.push_back(Format("{}|{}|{}", id, row.part, row.value));
    std::ranges::sort(rows);
    return rows;
  }

  std::mt19937 random_{std::uint32_t{7}};
  std::map<int, Row> model_;
};

TEST_P(DmlModel, EveryVersionKeepsItsRowsAndTheFeedAddsUp) {
  Sandbox box;
  box.Sql(Format("CREATE TABLE t (id INT, part INT, value INT) USING DELTA {}", GetParam()));
  std::map<Version, Rows> versions;
  for (int step = 0; step < 30; ++step) {
    const std::string statement = Step();
    box.Sql(statement);
    const Snapshot latest = box.Open("t").At();
    ASSERT_EQ(SortedRowsOf(latest.Scan()), ModelRows()) << "step " << step << ": " << statement;
    versions[latest.version()] = ModelRows();
  }
  for (const auto& [version, rows] : versions)
    EXPECT_EQ(SortedRowsOf(box.Open("t").At(version).Scan()), rows);
  if (!LatestOf(box, "t")->definition().records_changes()) return;
  EXPECT_EQ(box.Sql("SELECT id, part, value FROM table_changes('t', 0) GROUP BY id, part, value "
                    "HAVING sum(IF(_change_type IN ('insert', 'update_postimage'), 1, -1)) <> 0"),
            ModelRows());
}

INSTANTIATE_TEST_SUITE_P(
    Layouts, DmlModel,
    testing::Values("", "PARTITIONED BY (part) TBLPROPERTIES (delta.enableChangeDataFeed = true)",
                    "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'id')",
                    "PARTITIONED BY (part) TBLPROPERTIES (delta.enableDeletionVectors = true, "
                    "delta.enableRowTracking = true,"
                    " delta.enableChangeDataFeed = true, delta.checkpointPolicy = 'v2', "
                    "delta.columnMapping.mode = 'name')"));

TEST(LargeEdit, SpansBatchesAndRunsOfEdits) {
  for (const char* vectors : {"false", "true"}) {
    Sandbox box;
    box.Sql(
        Format("CREATE TABLE t USING DELTA TBLPROPERTIES (delta.enableDeletionVectors = {}) AS SELECT id, '' "
               "AS s FROM range(100000);"
               "DELETE FROM t WHERE id % 10 = 0; UPDATE t SET s = repeat('x', 1000) || id WHERE id % 2 = 1",
               vectors));
    EXPECT_EQ(
        box.Sql(
            "SELECT count(*), count_if(s = repeat('x', 1000) || id), count_if(s = '' AND id % 2 = 0) FROM t"),
        Rows{"90000|50000|40000"});
  }
}

}  // namespace
}  // namespace upriver
