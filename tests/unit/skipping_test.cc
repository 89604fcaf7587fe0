#include <arrow/array.h>

#include <random>

#include "base/text.h"
#include "base/value_text.h"
#include "engine/queries.h"
#include "protocol/arrow_types.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

/// A column, with the values that its rows hold and that conditions compare it with.
struct ColumnValues {
  std::string column;
  std::string type;
  std::vector<std::string> values;
  std::vector<std::string> other_constants;
};

const std::vector<ColumnValues> kColumns = {
    {"i", "INT", {"-2147483647", "-1", "0", "1", "2", "7"}, {"1.5", "3000000000", "1e0", "'2'"}},
    {"b", "BIGINT", {"-1", "2", "9007199254740992", "9007199254740993"}, {"9007199254740992e0", "1.5"}},
    {"f", "FLOAT", {"'NaN'::FLOAT", "0.1", "-0e0", "0", "'-inf'::FLOAT"}, {"0.1::DOUBLE", "'inf'::DOUBLE"}},
    {"d", "DECIMAL(9,2)", {"-1.25", "0", "1.25", "1.26"}, {"1.255", "1", "1.25e0", "1.25::DECIMAL(20,2)"}},
    {"w", "DECIMAL(38,2)", {"-99999999999999999999999.5", "-1", "99999999999999999999999.5"}, {"0"}},
    {"s", "VARCHAR", {"''", "'a'", "'ab'", "'a' || chr(0) || 'b'", "'b'", "'é'", "'\"value\":NaN'"}, {"'A'"}},
    {"y", "BLOB", {"'a'::BLOB", "'\\xAA'::BLOB"}, {}},
    {"o", "BOOLEAN", {"true", "false"}, {}},
    {"day",
     "DATE",
     {"DATE '1969-12-31'", "DATE '2020-01-01'", "DATE '2020-01-02'"},
     {"TIMESTAMP '2020-01-01 12:00:00'", "TIMESTAMPTZ '2020-01-01 00:00:00+00'"}},
    {"ts",
     "TIMESTAMPTZ",
     {"TIMESTAMPTZ '2020-01-01 00:00:00+00'", "TIMESTAMPTZ '2020-01-01 20:00:00+00'"},
     {"TIMESTAMP '2020-01-01 09:00:00'", "DATE '2020-01-02'"}},
    {"nt",
     "TIMESTAMP",
     {"TIMESTAMP '2020-01-01 00:00:00'", "TIMESTAMP '2020-01-01 09:00:00'"},
     {"TIMESTAMPTZ '2020-01-01 00:00:00+00'", "DATE '2020-01-01'"}},
    {"st.x", "INT", {"1", "2", "3"}, {}},
};

/// Each row is a part with exact bounds, so that a predicate too tight by a single value loses a row.
class RowByRow : public Source {
 public:
  RowByRow(Batch rows, bool skips)
      : rows_(std::move(rows)), schema_(FromArrowSchema(*rows_->schema())), skips_(skips) {}

  const Type& schema() const override { return schema_; }
  std::int64_t EstimatedRows() const override { return rows_->num_rows(); }
  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    std::vector<Batch> kept;
    for (std::int64_t row = 0; skips_ && row < rows_->num_rows(); ++row) {
      if (predicate.MayMatch([&](const auto& column) { return BoundsOf(row, column); }))
        kept.push_back(rows_->Slice(row, 1));
    }
    read = std::ssize(kept);
    return BatchesSource(schema_, {skips_ ? Collect(StreamOf(rows_->schema(), kept)) : rows_})
        ->Plan(columns, {});
  }

  mutable std::atomic<std::int64_t> read = 0;

 private:
  Bounds BoundsOf(std::int64_t row, const std::vector<std::string>& column) const {
    const Type& type = FindStructPath(schema_, column).back()->type;
    if (type.is_nested() || type.kind == Type::kBinary) return {};
    ArrayPtr array = rows_->GetColumnByName(column[0]);
    if (column.size() > 1) array = static_cast<const arrow::StructArray&>(*array).field(0);
    if (array->IsNull(row)) return Bounds::Exactly(std::nullopt);
    return Bounds::Exactly(ParseValue(ValueText(*array, row, Zone()), type));
  }

  Batch rows_;
  Type schema_;
  bool skips_;
};

class SkippingTest : public ::testing::Test {
 protected:
  static constexpr int kRows = 30;

  void SetUp() override {
    std::vector<std::string> rows;
    for (int row = 0; row < kRows; ++row) {
      std::vector<std::string> values = {Format("{} AS id", row)};
      for (const ColumnValues& domain : kColumns) {
        const std::string value =
            Format("({})::{}", Below(5) == 0 ? "NULL" : Pick(domain.values), domain.type);
        values.push_back(domain.column == "st.x" ? Format("{{'x': {}}} AS st", value)
                                                 : Format("{} AS {}", value, domain.column));
      }
      rows.push_back("SELECT " + Join(values));
    }
    const Batch batch = Collect(queries_.Run(Join(rows, " UNION ALL ")));
    skipping_ = std::make_shared<RowByRow>(batch, true);
    skipped_ = queries_.Bind(skipping_);
    whole_ = queries_.Bind(std::make_shared<RowByRow>(batch, false));
  }

  std::size_t Below(std::size_t bound) { return random_() % bound; }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  /// Replaces each `%` and a letter, so that a seed gives one text whatever the order of evaluation.
  std::string Expand(std::string_view pattern, int depth, const ColumnValues& domain = kColumns[0]) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const char code = pattern[at] == '%' ? pattern[++at] : '\0';
      if (code == '\0') text += pattern[at];
      if (code == '%') text += '%';
      if (code == 'c') text += domain.column;
      if (code == 'o') text += Pick<std::string>({"=", "<>", "<", "<=", ">", ">="});
      if (code == 'w') text += "(" + Condition(depth) + ")";
      if (code != 'v') continue;
      const bool other = !domain.other_constants.empty() && Below(3) == 0;
      text += "(" + (Below(15) == 0 ? "NULL" : Pick(other ? domain.other_constants : domain.values)) + ")";
    }
    return text;
  }

  std::string Condition(int depth) {
    if (depth > 0 && Below(3) > 0) {
      return Expand(Pick<std::string>({"%w AND %w", "%w AND %w", "%w OR %w", "%w OR %w", "NOT %w",
                                       "%w IS NULL", "%w IS NOT TRUE", "coalesce(%w, true)", "%w = %w"}),
                    depth - 1);
    }
    const std::string pattern = Pick<std::string>({"%c %o %v",
                                                   "%c %o %v",
                                                   "%c %o %v",
                                                   "%v %o %c",
                                                   "%c BETWEEN %v AND %v",
                                                   "%c NOT BETWEEN %v AND %v",
                                                   "%c IN (%v, %v)",
                                                   "%c NOT IN (%v, %v)",
                                                   "%c IN (%v, %v, %v, %v, %v, %v, %v)",
                                                   "%c NOT IN (%v, %v, %v, %v, %v, %v, %v)",
                                                   "%c IS NULL",
                                                   "%c IS NOT NULL",
                                                   "%c IS DISTINCT FROM %v",
                                                   "%c IS NOT DISTINCT FROM %v",
                                                   "o",
                                                   "s LIKE 'a%%'",
                                                   "starts_with(s, 'é')",
                                                   "s COLLATE nocase = 'A'",
                                                   "i::BIGINT + 1 %o 2",
                                                   "try_cast(i AS TINYINT) IS NULL",
                                                   "d::INT %o 1",
                                                   "ts::DATE %o DATE '2020-01-02'",
                                                   "i %o b",
                                                   "st IS NULL"});
    return Expand(pattern, 0, Pick(kColumns));
  }

  /// `$` stands for the table.
  Rows Run(std::string_view query, const std::string& table) {
    return SortedRowsOf(queries_.Run(Join(Split(query, '$'), table)));
  }

  std::int64_t RowsReadBy(const std::string& query) {
    EXPECT_EQ(Run(query, skipped_), Run(query, whole_)) << query;
    return skipping_->read;
  }

  const int seed_ = 1 + GTEST_FLAG_GET(random_seed);
  std::mt19937 random_{static_cast<unsigned>(seed_)};
  Sandbox sandbox_;
  ContextPtr context_ = sandbox_.NewContext({.timezone = "Asia/Tokyo", .threads = 1});
  Queries queries_{MakeEngine(context_), context_};
  std::shared_ptr<RowByRow> skipping_;
  std::string skipped_;
  std::string whole_;
};

TEST_F(SkippingTest, NeverChangesAnAnswer) {
  const std::vector<std::string> shapes = {
      "SELECT id FROM $ WHERE %w",
      "SELECT id FROM $ WHERE %w AND %w",
      "SELECT count(*) FROM $ WHERE %w",
      "SELECT id FROM $ WHERE %w UNION ALL SELECT id FROM $ WHERE %w",
      "SELECT id, (SELECT count(*) FROM $) FROM $ WHERE %w",
      "WITH c AS (FROM $) SELECT id FROM c WHERE %w EXCEPT SELECT id FROM c WHERE %w",
      "SELECT id, r FROM $ LEFT JOIN (SELECT id AS r FROM $ WHERE %w) ON id = r + 1 WHERE %w",
      "SELECT id, r FROM $ FULL JOIN (SELECT i AS r FROM $ WHERE %w) ON i = r AND %w",
      "SELECT id FROM $ WHERE %w AND i NOT IN (SELECT i FROM $ WHERE %w)",
      "SELECT id FROM $ t WHERE %w OR EXISTS (FROM $ u WHERE u.i = t.i AND %w)",
      "SELECT id, n FROM (SELECT *, row_number() OVER (PARTITION BY i ORDER BY id) AS n FROM $) WHERE %w",
      "SELECT id FROM (FROM $ ORDER BY id LIMIT 9) WHERE %w",
      "SELECT count(*) FILTER (%w), count(*) FROM $ GROUP BY ROLLUP (i) HAVING i > 0 OR i IS NULL",
  };
  constexpr int kQueries = 300;
  int narrowed = 0;
  for (int round = 0; round < kQueries; ++round) {
    skipping_->read = kRows;
    narrowed += RowsReadBy(Expand(round % 4 == 0 ? shapes[0] : Pick(shapes), round % 3)) < kRows;
    ASSERT_FALSE(HasFailure()) << "--gtest_random_seed=" << seed_ - 1;
  }
  EXPECT_GT(narrowed, kQueries / 10);
}

TEST_F(SkippingTest, EverydayConditionsReadOnlyTheirRows) {
  for (const std::string condition : {"id = 3",
                                      "id BETWEEN 3 AND 9",
                                      "id IN (1, 5, NULL)",
                                      "id IN (1, 3, 5, 7, 9, 11, 20) AND id > 4",
                                      "id < 3 OR s = 'b'",
                                      "s LIKE 'a%'",
                                      "s IS NULL",
                                      "o",
                                      "NOT o",
                                      "d > 1.25",
                                      "w < -1",
                                      "f = 0.1::FLOAT",
                                      "f > 0.1::DOUBLE",
                                      "st.x = 2",
                                      "i <> 1",
                                      "i < 3000000000",
                                      "day = '2020-01-01'",
                                      "ts > '2020-01-02'",
                                      "nt < '2020-01-01 05:00:00'",
                                      "id + 1 = 5"}) {
    const std::int64_t matching =
        queries_.Number(Format("SELECT count(*) FROM {} WHERE {}", whole_, condition));
    EXPECT_EQ(RowsReadBy("SELECT y FROM $ WHERE " + condition), matching) << condition;
  }
  EXPECT_EQ(RowsReadBy("WITH c AS (FROM $) SELECT sum(i) FROM c WHERE id = 3"), 1);
  EXPECT_EQ(RowsReadBy("SELECT a.i FROM $ a JOIN $ b USING (id) WHERE a.id = 3"), 1);
}

TEST_F(SkippingTest, AConditionAloneGivesItsFilter) {
  const Predicate filter = queries_.FilterOf(skipping_->schema(), "t.id > 27 AND random() < 2");
  skipping_->Plan({0}, filter);
  EXPECT_EQ(skipping_->read, 2);
  EXPECT_REFUSED(queries_.FilterOf(skipping_->schema(), "absent = 1"), kSql, "absent");
}

}  // namespace
}  // namespace upriver
