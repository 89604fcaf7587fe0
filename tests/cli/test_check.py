"""check: what it finds, what it leaves alone, and what it says when it cannot tell."""

import json
import math
import os
import random
import shlex
import time

import pyarrow as pa
import pytest

import detection
from cli.terminal import shown
from noisy_tables import AllDayTable


def load(day, rows=200, amount="10 + id % 37", email="'a@example.com'", table="orders"):
    first = day * 10_000
    ids = f"(SELECT explode(sequence({first}, {first + rows + day % 5})) AS id)"
    return f"INSERT INTO {table} SELECT id, {amount}, {email}, 'new' FROM {ids}"


@pytest.fixture
def orders(upriver):
    """Versions 1 to 12 are a day's orders each."""
    create = "CREATE TABLE orders (id INT, amount DOUBLE, email STRING, status STRING)"
    upriver("sql", ";".join([create, *map(load, range(1, 13))]))
    return upriver.folder / "warehouse/orders"


def findings(upriver, *options, table="orders"):
    return [(row["version"], row["column"]) for row in upriver.rows("check", table, *options, code=None)]


def test_a_finding_names_the_commit_and_the_column_and_fails(upriver, orders):
    assert upriver.rows("check", "orders", "--deep") == []
    upriver("sql", ";".join([load(13, email="NULL"), load(14), "OPTIMIZE orders", load(15)]))
    [row] = upriver.rows("check", "orders", code=1)
    assert (row["version"], row["column"], row["observed"], row["usual"]) == (13, "email", "100%", "0%")
    assert row["finding"] == "`email` is NULL in 100% of the rows written; usually 0%"
    assert "version 13" in upriver(*shlex.split(row["command"])[1:]).stdout
    assert row["command"] in shown(upriver, "check", "orders", code=1)
    assert findings(upriver, "--deep") == [(13, "email")]
    upriver("check", "orders", "--since", 14)


def test_a_good_update_of_bad_rows_is_no_finding(upriver, orders):
    updates = [
        f"UPDATE orders SET status = 'paid' WHERE id DIV 10000 = {day} AND id % 2 = 0" for day in range(1, 9)
    ]
    late = "UPDATE orders SET status = 'paid' WHERE id DIV 10000 = 13 AND id % 2 = 0"
    upriver("sql", ";".join([*updates, load(13, amount="1e6", email="NULL"), late]))
    assert {version for version, _ in findings(upriver, "--deep")} == {21}
    upriver("sql", "UPDATE orders SET status = 'paid'")
    sentences = [
        row["finding"] for row in upriver.rows("check", "orders", "--deep", "--since", "latest", code=1)
    ]
    assert any(
        text.startswith("`status` changed in 1,7") and "usually 101 to 10" in text for text in sentences
    )


def test_the_first_of_a_kind_is_news_only_if_it_is_large(upriver, orders):
    upriver("sql", "DELETE FROM orders WHERE id = 10001; DELETE FROM orders WHERE id % 2 = 0")
    upriver("restore", "orders", "--to", 13)
    upriver("sql", "DELETE FROM orders WHERE id % 3 = 0")
    assert findings(upriver) == [(14, None), (16, None)]


def test_a_batch_that_is_loaded_twice(upriver, orders):
    upriver("sql", f"{load(12)}; {load(13)}")
    [row] = upriver.rows("check", "orders", "--deep", "--key", "id", code=1)
    assert row["version"] == 13 and "duplicate another row's `id`" in row["finding"]


def test_changes_of_definition_and_writer(upriver, orders):
    upriver("sql", load(13), env={"UPRIVER_USER": "intern"})
    upriver("sql", "ALTER TABLE orders ADD COLUMNS (note STRING)")
    upriver("sql", "ALTER TABLE orders SET TBLPROPERTIES (delta.appendOnly = true, upriver.key = 'id')")
    rows = upriver.rows("check", "orders", code=1)
    assert [(row["version"], row["column"]) for row in rows] == [(13, None), (14, "note"), (15, None)]
    assert "intern with upriver, a new writer" in rows[0]["finding"]


def test_a_moved_partition_column_is_no_finding(upriver):
    def replace(columns):
        upriver("sql", f"CREATE OR REPLACE TABLE t ({columns}) PARTITIONED BY (p)")
        return upriver.rows("history", "t", "--stats")[0]["schema_change"]

    replace("a INT, p INT, s STRUCT<x: INT, y: INT>")
    upriver("sql", ";".join(["INSERT INTO t (a, p) VALUES (1, 1)"] * 3))
    assert replace("a INT, s STRUCT<x: INT, y: INT>, p INT") == "a partition column was moved"
    assert findings(upriver, table="t") == []
    assert replace("s STRUCT<x: INT, y: INT>, a INT, p INT") == "the columns were reordered"
    assert replace("s STRUCT<y: INT, x: INT>, a INT, p INT") == "the fields of column s were reordered"
    assert findings(upriver, table="t") == [(5, None), (6, "s")]


def test_faults_of_values(upriver):
    import upriver as library

    pick = random.Random(1)
    table = upriver.folder / "t"
    faults = {
        14: ("price", lambda values: [value / 2 for value in values], "the median of `price`"),
        16: ("heat", lambda values: [math.inf, *values[1:]], "`heat` is infinite in 0.33%"),
        18: ("day", lambda values: ["1970-01-01" for _ in values], "is 1970-01-01; it has been rising"),
        20: ("day", lambda values: ["2026-01-03" for _ in values], "is 2026-01-03; it has been rising"),
        22: ("day", lambda values: ["23/01/2026" for _ in values], 'no ISO date, such as "23/01/2026"'),
        23: ("name", lambda values: [value.replace("e", "Ã©") for value in values], "beyond ASCII in 100%"),
    }
    for version in range(25):
        ids = range(version * 300, version * 300 + 300)
        rows = {
            "id": list(ids),
            "price": [pick.lognormvariate(3, 0.9) for _ in ids],
            "heat": [pick.gauss(20, 3) for _ in ids],
            "day": [f"2026-01-{version + 1:02}" for _ in ids],
            "name": [f"customer number {pick.randrange(10**6)}" for _ in ids],
            "status": pick.choices(["new", "paid", "sent"], k=len(ids)),
        }
        if version in faults:
            column, spoil, _ = faults[version]
            rows[column] = spoil(rows[column])
        library.write(table, pa.table(rows), mode="append")
    for change in ("status = 'sent'", "status = '???'", "price = price * 1.1", "price = price * 2"):
        library.sql(f"UPDATE delta.`{table}` SET {change} WHERE id < 100")
    said = {version: words for version, (_, _, words) in faults.items()}
    said |= {26: '`status` has a new value, such as "???"', 28: "`price` was multiplied by about 2"}
    rows = upriver.rows("check", table, "--deep", "--key", "id", code=1)
    assert [row["version"] for row in rows] == list(said)
    for row in rows:
        assert said[row["version"]] in row["finding"]
    assert findings(upriver, table=table) == [(18, "day"), (20, "day"), (22, "day")]


def test_a_stale_day_among_the_commits_of_one_day(upriver):
    days = ["current_date()"] * 8 + ["date_sub(current_date(), 20)", "current_date()"]
    inserts = [f"INSERT INTO t VALUES ({day}, CAST({day} AS STRING))" for day in days]
    upriver("sql", ";".join(["CREATE TABLE t (day DATE, text STRING)", *inserts]))
    assert findings(upriver, table="t") == [(9, "day"), (9, "text")]


def test_a_table_that_has_gone_quiet(upriver, orders):
    def make_daily(days_ago):
        for version in range(13):
            stamp = time.time() - (days_ago + 12 - version) * 86_400
            os.utime(orders / f"_delta_log/{version:020}.json", (stamp, stamp))

    make_daily(1)
    assert findings(upriver, "--clock", "file") == []
    make_daily(5)
    [row] = upriver.rows("check", "orders", "--clock", "file", "--since", "yesterday", code=1)
    assert (row["version"], row["observed"]) == (12, "5 days")


def test_too_little_history_is_said(upriver):
    for rows in (10, 10, 5000):
        upriver.write("t", {"id": list(range(rows))})
    assert "too little history" in upriver("check", "t").stderr


def test_a_set_and_vacuumed_rows(upriver, orders):
    upriver("sql", f"{load(13, rows=5)}; CREATE TABLE other AS SELECT 1 AS id; OPTIMIZE orders")
    upriver("vacuum", "orders", "--retain", "0 hours", "--force")
    result = upriver("check", "default.*", "--deep", "--format", "json", code=1)
    assert {(row["table"], row["version"]) for row in json.loads(result.stdout)} == {("default.orders", 13)}
    assert "only the log was checked for versions 1 to 13" in result.stderr


def test_a_branch_is_held_against_its_parent(upriver, orders):
    branch = orders / "_branches/fix"
    upriver("clone", "orders", branch, "--deep")
    ids = [upriver.rows("detail", table)[0]["id"] for table in (branch, "orders")]
    record = {
        "formatVersion": 1,
        "id": ids[0],
        "parentId": ids[1],
        "parentVersion": 12,
        "files": "copied",
        "created": 0,
        "user": "tester",
    }
    (orders / "_branches/fix.json").write_text(json.dumps(record))
    upriver("sql", load(13, table=f"delta.`{branch}`"), env={"UPRIVER_USER": "fixer"})
    assert "too little" not in upriver("check", branch, "--deep").stderr
    upriver("sql", load(14, amount="1000 + id % 37 * 100", table=f"delta.`{branch}`"))
    assert findings(upriver, "--deep", table=branch) == [(2, "amount")]


def test_planted_faults_are_found(tmp_path):
    is_full = os.environ.get("UPRIVER_TEST_FULL") == "1"
    score = detection.measure(tmp_path, range(40 if is_full else 4))["deep"]
    assert score.found.total() >= 0.9 * score.planted.total(), score.mistakes
    assert score.false_alarms <= 0.02 * score.good_commits, score.mistakes


def test_planted_faults_are_found_around_the_clock(tmp_path):
    is_full = os.environ.get("UPRIVER_TEST_FULL") == "1"
    score = detection.measure(tmp_path, range(1, 10 if is_full else 2), kind=AllDayTable)["deep"]
    assert score.found.total() >= 0.85 * score.planted.total(), score.mistakes
    assert score.false_alarms <= 0.01 * score.good_commits, score.mistakes
