"""history's filters, show, trend, table_history, and the options of diff and blame."""

import datetime
import os
import random
import re
from collections import Counter

import pytest

from cli.terminal import shown
from harness import corpus_entries, exact

VECTORS = ["false", "true"]


@pytest.fixture
def orders(upriver):
    upriver(
        "sql",
        """CREATE TABLE orders AS
             SELECT id, CAST(total AS DOUBLE) AS total, named_struct('city', city, 'zip', 1) AS address
             FROM VALUES (1, 10, 'Lyon'), (2, 20, 'Nice'), (3, 30, 'Lyon') AS v(id, total, city);
           UPDATE orders SET total = -total WHERE id = 1;
           UPDATE orders SET address.city = 'Metz' WHERE id = 3;
           DELETE FROM orders WHERE id = 2;
           ALTER TABLE orders ADD COLUMNS (note STRING)""",
        "--message",
        "nightly",
    )
    return "orders"


def set_times(table, times):
    for version, time in enumerate(times):
        stamp = datetime.datetime.fromisoformat(time + "Z").timestamp()
        os.utime(table / f"_delta_log/{version:020}.json", (stamp, stamp))


def random_history(upriver, seed, vectors):
    """Gives the rows of each version. Rows repeat, and a restore brings some back."""
    pick = random.Random(seed)
    statements = [
        "CREATE TABLE t (id INT, x BIGINT, d DECIMAL(9,2), s STRING) "
        f"TBLPROPERTIES (delta.enableDeletionVectors = {vectors})"
    ]
    for step in range(12):
        values = ", ".join(
            f"({pick.randrange(30)}, {pick.randrange(4)}, 1.{pick.randrange(3)}, 'v')" for _ in range(9)
        )
        choices = {
            7: "OPTIMIZE t",
            9: "RESTORE TABLE t TO VERSION AS OF 3",
            1: f"DELETE FROM t WHERE id % 5 = {pick.randrange(5)}",
            4: f"DELETE FROM t WHERE id % 3 = {pick.randrange(3)}",
            2: "UPDATE t SET x = x + 1, s = NULL WHERE id % 2 = 0",
            10: "UPDATE t SET d = d * 3 WHERE id > 10",
        }
        statements.append(choices.get(step, f"INSERT INTO t VALUES {values}"))
    upriver("sql", ";".join(statements))
    return range(upriver.rows("history", "t")[0]["version"] + 1)


def test_history_counts_rows_and_names_schema_changes(upriver, orders):
    rows = upriver.rows("history", orders, "--stats")
    counts = [(row["rows_inserted"], row["rows_updated"], row["rows_deleted"]) for row in rows]
    assert counts == [(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 0), (3, 0, 0)]
    assert [row["schema_change"] for row in rows] == ["column note (string) was added", *[None] * 4]
    assert dict(rows[0]["commit_info"])["userMetadata"] == "nightly"
    assert "rows_inserted" not in upriver.rows("history", orders)[0]


def test_history_and_revert_take_the_same_conditions(upriver, orders):
    condition = "rows_deleted > 0 AND txnId IS NOT NULL"
    assert [row["version"] for row in upriver.rows("history", orders, "--where", condition)] == [3]
    newest = upriver.rows("history", orders, "--where", "rows_updated = 1", "--limit", 1)
    assert [row["version"] for row in newest] == [2]
    assert upriver.rows("revert", orders, "--commits", condition)[0]["num_inserted_rows"] == 1
    assert "did you mean operation?" in upriver.fails("history", orders, "--where", "opertion = 'x'")


def test_history_merges_a_set_by_time(upriver, tmp_path):
    for name, days in {"a": ["01", "04"], "b": ["02", "03"]}.items():
        for _ in days:
            upriver.write(f"./lake/{name}", {"id": [1]})
        set_times(tmp_path / "lake" / name, [f"2026-01-{day}T00:00" for day in days])

    def commits(*options):
        rows = upriver.rows("history", "./lake/*", "--clock", "file", *options)
        return [row["table"][-1] + str(row["version"]) for row in rows]

    assert commits() == ["a1", "b1", "b0", "a0"]
    assert commits("--since", "2026-01-02", "--until", "2026-01-03") == ["b1", "b0"]
    assert commits("--until", "2026-01-01 12:00") == ["a0"]
    assert commits("--since", "2026-02-01", "--where", "runId = 7") == []


def test_show_gives_one_commit(upriver, orders):
    [row] = upriver.rows("show", orders, 2, "--key", "id")
    assert (row["version"], row["userName"], row["userMetadata"], row["rows_updated"]) == (
        2,
        "tester",
        "nightly",
        1,
    )
    assert row["column_changes"] == [("address", 1), ("address.city", 1)]
    assert [first["address"]["city"] for first in row["first_rows"]] == ["Lyon", "Metz"]
    page = upriver("show", orders, 2, "--key", "id").stdout
    assert "nightly" in page and "address.city: Lyon -> Metz" in page
    assert "column note (string) was added" in upriver("show", orders).stdout
    assert len(upriver.rows("show", orders, 0, "--limit", 2)[0]["first_rows"]) == 2


def test_show_falls_back_on_the_log_after_a_vacuum(upriver, orders):
    upriver("vacuum", orders, "--retain", "0 hours", "--force")
    result = upriver("show", orders, 1)
    assert "0 inserted, 1 updated, 0 deleted" in result.stdout and "no rows are shown" in result.stderr


def test_diff_filters_and_chooses_columns(upriver, orders):
    def changes(*options, key=("--key", "id")):
        return [
            (row["id"], row["_change_type"])
            for row in upriver.rows("diff", orders, "--from", 0, *key, *options)
        ]

    def update(number):
        return [(number, "update_preimage"), (number, "update_postimage")]

    assert changes("--where", "total < 0") == update(1)
    assert changes("--where", "total < 0", key=()) == [(1, "insert")]
    assert changes("--columns", "total") == [*update(1), (2, "delete")]
    assert changes("--ignore", "total,address.city") == [(2, "delete")]
    assert changes("--columns", "address.city", "--where", "total = 30") == update(3)
    assert changes("--limit", 1) == update(1)
    assert "did you mean total?" in upriver.fails("diff", orders, "--from", 0, "--columns", "totl")
    assert "cannot be ignored" in upriver.fails("diff", orders, "--from", 0, "--key", "id", "--ignore", "id")


@pytest.mark.parametrize("options", [[], ["--summary"], ["--limit", "0"]])
def test_diff_exits_1_if_asked_and_a_row_differs(upriver, orders, options):
    upriver("diff", orders, "--from", 0, *options)
    upriver("diff", orders, "--from", 0, "--exit-code", *options, code=1)
    upriver("diff", orders, "--from", 3, "--exit-code", *options)


def test_diff_compares_two_tables_by_the_names_of_their_columns(upriver):
    mapped = "TBLPROPERTIES (delta.columnMapping.mode = 'name')"
    upriver(
        "sql",
        f"""CREATE TABLE a {mapped} AS SELECT * FROM VALUES (1, 'x'), (2, 'y') AS v(id, v);
            CREATE TABLE b {mapped} AS SELECT * FROM VALUES ('x', 1L), ('z', 2L) AS v(v, id);
            CREATE TABLE c SHALLOW CLONE a;
            ALTER TABLE a ADD COLUMNS (n INT); ALTER TABLE c ADD COLUMNS (n INT);
            UPDATE a SET n = 1; UPDATE c SET n = 1""",
    )
    rows = upriver.rows("diff", "a@v0", "b", "--key", "id")
    assert [(row["v"], row["_change_type"]) for row in rows] == [
        ("y", "update_preimage"),
        ("z", "update_postimage"),
    ]
    assert "not compared: n" in upriver("diff", "a", "b").stderr
    upriver("diff", "a", "c", "--exit-code")


def test_a_terminal_gets_the_start_of_a_long_diff(upriver):
    upriver.write("t", {"id": [0]})
    upriver.write("t", {"id": list(range(1, 3001))})
    screen = shown(upriver, "diff", "t", "--from", 0)
    assert screen.count("\n") < 110 and "3000 inserted" in screen and "the first 100 are shown" in screen
    assert len(upriver.rows("diff", "t", "--from", 0)) == 3000


def test_a_terminal_gets_only_the_changed_cells_of_wide_rows(upriver):
    upriver.write("t", {"id": list(range(150))} | {f"column_{n}": [10**12 + n] * 150 for n in range(13)})
    upriver("sql", "UPDATE t SET column_3 = 7")
    diff = ["diff", "t", "--from", 0, "--key", "id"]
    screen = shown(upriver, *diff)
    assert screen.count("\n") < 110 and "150 updated" in screen and "column_4" not in screen
    assert f"the first {screen.count('1000000000003 -> 7')} are shown" in screen
    assert "~  (12 unchanged columns left out)" in screen
    assert shown(upriver, *diff, "--limit", 150).count("1000000000003 -> 7") == 150
    assert "column_4" not in shown(upriver, "show", "t", "--key", "id")
    assert shown(upriver, "diff", "t", "--from", 0).count("\n") < 120
    assert shown(upriver, "blame", "t", "--key", "id", "--where", "id = 1", "--full").count("column_4") == 2


def test_blame_on_a_terminal_shows_only_what_changed(upriver, orders):
    blame = ["blame", orders, "--key", "id", "--where", "id = 3"]
    screen = shown(upriver, *blame)
    assert re.search(r"2 +3 +address.city: Lyon -> Metz +tester +nightly", screen) and "total" not in screen
    assert "total" in shown(upriver, *blame, "--full", width=200)
    assert "_message" not in upriver.rows(*blame)[0]


@pytest.mark.parametrize("vectors", VECTORS)
def test_trend_agrees_with_a_query_of_each_version(upriver, vectors):
    versions = random_history(upriver, 1, vectors)
    combined = (
        "count(*), count(s), sum(x) + 1 AS more, min(d), max(x), avg(x), avg(d), sum(d) FILTER (WHERE x > 1)"
    )
    for aggregates in (combined, "count(DISTINCT id), sum(x)", "median(x), count(*)"):
        selects = (f"SELECT {v}, {aggregates} FROM t VERSION AS OF {v} WHERE id <> 7" for v in versions)
        expected = sorted(upriver.sql(" UNION ALL ".join(selects)))
        rows = upriver.arrow("trend", "t", aggregates, "--where", "id <> 7").drop_columns("timestamp")
        assert [tuple(row.values()) for row in rows.to_pylist()] == expected


def test_trend_renames_an_aggregate_that_is_called_as_its_own_columns(upriver):
    upriver.sql("CREATE TABLE t AS SELECT 7 AS version")
    (row,) = upriver.rows("trend", "t", "max(version) AS version")
    assert (row["version"], row["version_1"]) == (0, 7)


def test_trend_gives_one_row_a_day_and_marks_the_largest_step(upriver, tmp_path):
    for value in (1, 2, 100, 3):
        upriver.write("./t", {"x": [value]})
    set_times(
        tmp_path / "t", ["2026-01-01T01:00", "2026-01-01T23:00", "2026-01-02T05:00", "2026-01-04T05:00"]
    )
    daily = upriver.rows("trend", "./t", "sum(x) AS total", "--every", "1 day", "--clock", "file")
    assert [(row["version"], row["total"]) for row in daily] == [(1, 3), (2, 103), (3, 106)]
    assert re.search(r"1 version 2, \S+: 3 -> 103", shown(upriver, "trend", "./t", "sum(x)"))
    assert "needs aggregates" in upriver.fails("trend", "./t", "x")
    assert "expected a comma" in upriver.fails("trend", "./t", "count(*) AS n FROM other")


@pytest.mark.parametrize("vectors", VECTORS)
def test_table_history_rebuilds_every_version(upriver, vectors):
    versions = random_history(upriver, 2, vectors)
    states = upriver.sql("SELECT id, x, d, s, _from_version, _to_version FROM table_history('t')")
    held = upriver.sql(" UNION ALL ".join(f"SELECT *, {v} FROM t VERSION AS OF {v}" for v in versions))
    ends = {None: len(versions)}
    rebuilt = [(*row, v) for *row, first, end in states for v in range(first, ends.get(end, end))]
    assert Counter(rebuilt) == Counter(held)
    # A row that was merely copied keeps its state.
    assert not {(*row, end) for *row, _, end in states} & {(*row, first) for *row, first, _ in states}


def test_table_history_gives_times_and_takes_a_range(upriver, orders):
    times = {row["version"]: row["timestamp"] for row in upriver.rows("history", orders)}
    rows = upriver.rows("table-history", orders, "--key", "id")
    spans = [(row["id"], row["_from_version"], row["_to_version"]) for row in rows]
    assert spans == [(1, 0, 1), (1, 1, None), (2, 0, 3), (3, 0, 2), (3, 2, None)]
    assert (rows[0]["_valid_from"], rows[0]["_valid_to"], rows[1]["_valid_to"]) == (times[0], times[1], None)
    part = upriver.sql(
        "SELECT id, _from_version, _to_version FROM table_history('orders', 1, 2, key => 'id')"
    )
    assert part == [(1, 1, None), (2, 1, None), (3, 1, 2), (3, 2, None)]


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: len(entry["versions"]) > 3)[::3])
def test_other_engines_tables(upriver, corpus, entry):
    table = corpus(entry["name"])
    known = {int(version): len(table.expected(version)) for version in entry["versions"]}
    # The corpus leaves out the versions that are damaged.
    first = last = max(known)
    while first - 1 in known:
        first -= 1
    span = ["--from", first, "--to", last]
    counts = {row["version"]: row["n"] for row in upriver.rows("trend", table.path, "count(*) AS n", *span)}
    assert counts == {version: known[version] for version in range(first, last + 1)}
    states = upriver.arrow("table-history", table.path, *span)
    assert sum(exact(end) is None for end in states["_to_version"]) == known[last]
    assert "error" not in upriver("check", table.path, "--deep", code=None).stderr


def test_retention_says_what_the_next_vacuum_ends(upriver, orders):
    assert "the next VACUUM" not in shown(upriver, "retention", orders)
    upriver("sql", "ALTER TABLE orders SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 hours')")
    assert "the next VACUUM ends 3 versions" in shown(upriver, "retention", orders)


def test_an_unknown_table_or_tag_suggests_the_near_ones(upriver, orders):
    upriver("tag", "add", orders, "q1-close")
    assert "did you mean orders?" in upriver.fails("history", "ordres")
    assert "did you mean default?" in upriver.fails("history", "defualt.orders")
    assert "did you mean q1-close?" in upriver.fails("read", orders, "--at", "q1-clos")


def test_a_period_may_start_with_a_bare_duration(upriver, orders):
    assert len(upriver.rows("history", orders, "--since", "7 years")) == 5
    assert upriver.rows("history", orders, "--until", "36h") == []
    upriver("tag", "add", orders, "36h", "--at", 1)
    assert len(upriver.rows("history", orders, "--until", "36h")) == 2


def test_times_in_words(upriver, orders):
    def meant(words):
        message = upriver.fails("read", orders, "--at", words)
        return datetime.datetime.fromisoformat(re.search(r"no version at (\S+),", message)[1])

    now = datetime.datetime.now(datetime.UTC)
    tuesday = meant("last Tuesday")
    assert (tuesday.weekday(), tuesday.time()) == (1, datetime.time()) and 1 <= (now - tuesday).days <= 7
    assert round((now - meant("last week")) / datetime.timedelta(days=1)) == 7
    assert (now - meant("7 years ago")).days in (2555, 2556, 2557)
    assert upriver.rows("vacuum", orders, "--retain", "7 years", "--dry-run") == []
    upriver.fails("sql", "ALTER TABLE orders SET TBLPROPERTIES (delta.logRetentionDuration = '7 years')")
