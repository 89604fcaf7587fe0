// Random incidents. Good commits go to a table and to its twin, and bad ones only to the table. Undoing the
// bad ones, or a part of them, must give the twin.

#include <algorithm>
#include <cstdlib>
#include <random>

#include "base/text.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

/// What is undone of the bad commits. The twin gets the rest of them.
enum class Undone { kAll, kInOnePlace, kOneColumn };

class Incident : public testing::TestWithParam<unsigned> {
 protected:
  unsigned Below(unsigned limit) { return random_() % limit; }
  Version Latest() const { return box_.Open("t").At().version(); }
  void Run(const std::string& statement, const char* table) { box_.Sql(Join(Split(statement, '#'), table)); }
  void Both(const std::string& statement) {
    for (const char* table : {"t", "twin"}) Run(statement, table);
  }

  void Create() {
    const std::vector<std::string> properties = {
        "delta.enableDeletionVectors = false", "delta.enableDeletionVectors = true",
        "delta.enableChangeDataFeed = true",
        "delta.enableRowTracking = true, delta.columnMapping.mode = 'name'"};
    Both(
        Format("CREATE TABLE # {} TBLPROPERTIES ({}) AS "
               "SELECT id, id % 2 AS place, id * 10 AS a, id * 7 AS b, 0 AS other FROM range(60)",
               Below(2) == 0 ? "PARTITIONED BY (place)" : "", properties[Below(4)]));
  }

  // The bad commits have ids below 40 and from 1000 on, and the columns `a` and `b`. The good ones keep to
  // `other` in the rows that no bad commit deletes, and to ids of their own.
  void Good(bool shares_rows) {
    const std::vector<std::string> statements = {
        Format("UPDATE # SET other = other + 1 WHERE id BETWEEN {} AND 999 AND id % 3 = {}",
               shares_rows ? 20 : 40, Below(3)),
        Format("DELETE FROM # WHERE id BETWEEN 40 AND 999 AND id % 5 = {}", Below(5)),
        Format("INSERT INTO # VALUES ({}, {}, 1, 1, 1)", 100 + ++serial_, Below(2)), "OPTIMIZE #"};
    Both(statements[Below(4)]);
  }

  void Bad(Undone undone) {
    const Version before = Latest();
    const unsigned kind = Below(4);
    const auto statement = [&, remainder = Below(3), value = Below(3), id = 1000 + 2 * ++serial_](
                               const std::string& rows, bool sets_a) {
      if (kind == 0)
        return Format("DELETE FROM # WHERE (id < 20 OR id >= 1000) AND id % 3 = {} AND {}", remainder, rows);
      if (kind == 1) {
        return Format(
            "INSERT INTO # SELECT * FROM (SELECT id, id % 2 AS place, 5, 5, 5 FROM range({}, {})) WHERE {}",
            id, id + 2, rows);
      }
      // Few values, so that one bad commit often sets back what another did.
      return Format("UPDATE # SET {}b = {} WHERE (id < 40 OR id >= 1000) AND id % 3 <> {} AND {}",
                    sets_a ? Format("a = id * 10 + {}, ", value) : "", kind == 2 ? "b + 1" : "id * 7",
                    remainder, rows);
    };
    Run(statement("true", true), "t");
    if (undone == Undone::kInOnePlace) Run(statement("place = 0", true), "twin");
    if (undone == Undone::kOneColumn) Run(statement("true", false), "twin");
    if (Latest() > before) bad_.emplace_back(Latest());
  }

  void Play(Undone undone, bool has_key) {
    Create();
    for (int step = 0; step < 9 || bad_.empty(); ++step) Below(3) == 0 ? Good(has_key) : Bad(undone);
    std::ranges::shuffle(bad_, random_);
  }

  /// Reverts, and then reverts again to no effect.
  void ExpectTwin(const RevertOptions& options) {
    const Version before = Latest();
    RevertOptions dry = options;
    dry.dry_run = true;
    const auto foretold = Split(RowsOf(box_.Open("t").RevertCommits({bad_}, dry)).at(0), '|');
    const auto counts = Split(RowsOf(box_.Open("t").RevertCommits({bad_}, options)).at(0), '|');
    EXPECT_TRUE(std::equal(counts.begin(), counts.end() - 1, foretold.begin()));
    EXPECT_EQ(box_.Sql("SELECT * FROM t"), box_.Sql("SELECT * FROM twin"));
    const Version after = Latest();
    EXPECT_EQ(after, before + (counts[0] == "0" ? 0 : 1));
    box_.Open("t").RevertCommits({bad_}, options);
    EXPECT_EQ(Latest(), after);
  }

  Sandbox box_;
  std::mt19937 random_{GetParam()};
  std::vector<Ref> bad_;
  int serial_ = 0;
};

TEST_P(Incident, AllOfItByKey) {
  Play(Undone::kAll, true);
  ExpectTwin({.key = {"id"}});
}

TEST_P(Incident, AllOfItByWholeRows) {
  Play(Undone::kAll, false);
  ExpectTwin({});
}

TEST_P(Incident, OnePlaceAndThenTheRest) {
  Play(Undone::kInOnePlace, true);
  ExpectTwin({.key = {"id"}, .where = "place = 1"});
  box_.Open("t").RevertCommits({bad_}, {.key = {"id"}});
  EXPECT_EQ(box_.Sql("SELECT id, a, b FROM t WHERE id < 40 OR id >= 1000"),
            box_.Sql("SELECT id, a, b FROM t VERSION AS OF 0 WHERE id < 40"));
}

TEST_P(Incident, OneColumnAndThenTheRest) {
  Play(Undone::kOneColumn, true);
  ExpectTwin({.key = {"id"}, .columns = {"a"}});
  box_.Open("t").RevertCommits({bad_}, {.key = {"id"}});
  EXPECT_EQ(box_.Sql("SELECT id, a, b FROM t WHERE id < 40 OR id >= 1000"),
            box_.Sql("SELECT id, a, b FROM t VERSION AS OF 0 WHERE id < 40"));
}

TEST_P(Incident, APartRestoredIsWhatSqlSaysItShouldBe) {
  Play(Undone::kAll, true);
  const Version to = Below(Latest());
  const std::string then = Format("t VERSION AS OF {}", to);
  const std::string where = Format("b % 4 = {}", Below(4));
  const std::string ids =
      Format("(SELECT id FROM t WHERE {0} UNION SELECT id FROM {1} WHERE {0})", where, then);
  const std::vector<std::pair<RestoreOptions, std::string>> cases = {
      {{.where = where},
       Format("SELECT * FROM t WHERE NOT ({0}) UNION ALL SELECT * FROM {1} WHERE {0}", where, then)},
      {{.where = where, .key = {"id"}},
       Format("SELECT * FROM t WHERE id NOT IN {0} UNION ALL SELECT * FROM {1} WHERE id IN {0}", ids, then)},
      {{.columns = {"a"}, .key = {"id"}},
       Format("SELECT id, n.place, coalesce(o.a, n.a), n.b, n.other FROM t n LEFT JOIN {} o USING (id)",
              then)}};
  for (const auto& [options, query] : cases) {
    const Rows expected = box_.Sql(query);
    const Version before = Latest();
    box_.Open("t").Restore(to, options);
    EXPECT_EQ(box_.Sql("SELECT * FROM t"), expected) << query;
    box_.Open("t").Restore(before);
  }
}

// Here good and bad commits fall on the same few rows, so a key's story is tangled and conflicts are common.
TEST_P(Incident, ARevertInStagesComesToTheSameAsAtOnce) {
  for (const bool has_key : {true, false}) {
    Both("DROP TABLE IF EXISTS # PURGE; CREATE TABLE # AS SELECT id, 0 AS a, 0 AS b FROM range(6)");
    bad_.clear();
    for (int step = 0; step < 7 || bad_.empty(); ++step) {
      const std::string rows = Format("({} >> CAST(id AS INT)) % 2 = 1", Below(64));
      const std::vector<std::string> statements = {
          Format("INSERT INTO # SELECT id, {}, 0 FROM range(6) WHERE {}{}", Below(2), rows,
                 has_key ? " AND id NOT IN (SELECT id FROM #)" : ""),
          "DELETE FROM # WHERE " + rows,
          Format("UPDATE # SET {} = {} WHERE {}", Below(2) == 0 ? "a" : "b", Below(3), rows)};
      const Version before = Latest();
      Both(statements[Below(3)]);
      if (Latest() > before && Below(3) > 0) bad_.emplace_back(Latest());
    }
    RevertOptions options{.on_conflict = OnConflict::kForce};
    if (has_key) options.key = {"id"};
    box_.Open("twin").RevertCommits({bad_}, options);

    options.where = "id < 3";
    box_.Open("t").RevertCommits({bad_}, options);
    options.where.clear();
    if (has_key) {
      options.on_conflict = OnConflict::kSkip;
      box_.Open("t").RevertCommits({bad_}, options);
      const Version skipped = Latest();
      box_.Open("t").RevertCommits({bad_}, options);
      EXPECT_EQ(Latest(), skipped);
      options.on_conflict = OnConflict::kForce;
    }
    box_.Open("t").RevertCommits({bad_}, options);
    EXPECT_EQ(box_.Sql("SELECT * FROM t"), box_.Sql("SELECT * FROM twin")) << "with a key: " << has_key;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Incident,
                         testing::Range(0U, std::getenv("UPRIVER_TEST_FULL") != nullptr ? 60U : 3U));

}  // namespace
}  // namespace upriver
