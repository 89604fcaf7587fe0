"""Looking at a table's past and going back to it, as a user types it."""

import json
import os
import re

import pytest

from cli.terminal import shown

START = 1_785_578_400  # 2026-08-01 10:00 UTC


@pytest.fixture
def orders(upriver):
    """Versions 0 to 2, an hour and a millisecond apart."""
    upriver.write(
        "./orders", {"id": [1, 2], "day": ["mon", "tue"]}, "--partition-by", "day", "-m", "First load"
    )
    upriver.write("./orders", {"id": [3], "day": ["tue"]})
    upriver.write("./orders", {"id": [9], "day": ["wed"]}, "--mode", "overwrite")
    for version, commit in enumerate(sorted((upriver.folder / "orders/_delta_log").glob("*.json"))):
        nanos = START * 10**9 + version * 3_600_001 * 10**6
        os.utime(commit, ns=(nanos, nanos))
    return "./orders"


def ids(upriver, *args):
    return sorted(row["id"] for row in upriver.rows("read", *args))


@pytest.mark.parametrize(
    "words",
    [
        ["--at", "1"],
        ["--at", "v1"],
        ["--at", "latest~1"],
        ["--at", "2026-08-01 11:30:00"],
        ["--at", "2026-08-01T13:30:00+02:00"],
        ["--at", "2026-08-01 07:30", "--timezone", "America/New_York"],
    ],
)
def test_references(upriver, orders, words):
    assert ids(upriver, orders, *words) == [1, 2, 3]


def test_a_version_in_the_tables_name(upriver, orders):
    assert ids(upriver, orders + "@v0") == [1, 2]
    assert ids(upriver, orders + "@20260801113000000") == [1, 2, 3]


def test_the_version_that_a_time_chose_is_named(upriver, orders):
    assert re.match(r"note: .*version 1\b", upriver("read", orders, "--at", "2026-08-01 11:30").stderr)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_a_printed_time_names_its_own_version(upriver, orders, zone):
    args = ("history", orders, "--timezone", zone)
    for text in (shown(upriver, *args), upriver(*args).stdout, upriver(*args, "--format", "csv").stdout):
        times = re.findall(r"2026-08-01T[^ ,]+", text)
        assert [ids(upriver, orders, "--at", time) for time in times] == [[9], [1, 2, 3], [1, 2]]


def test_history_is_compact_only_on_a_terminal(upriver, orders):
    assert shown(upriver, "history", orders, width=120).splitlines() == [
        "version  timestamp                 user    operation  rows  details",
        "-------  ------------------------  ------  ---------  ----  ---------------------------------",
        "      2  2026-08-01T12:00:00.002Z  tester  WRITE      +1    mode: Overwrite; partitionBy: day",
        "      1  2026-08-01T11:00:00.001Z  tester  WRITE      +1    partitionBy: day",
        '      0  2026-08-01T10:00:00.000Z  tester  WRITE      +2    "First load"; partitionBy: day',
        "(3 rows)",
    ]
    assert "operationParameters" in upriver("history", orders).stdout
    assert "operationParameters" in shown(upriver, "history", orders, "--format", "table")
    assert [row["version"] for row in upriver.rows("history", orders, "--limit", 2)] == [2, 1]


def test_colour_unless_no_color(upriver, orders):
    assert "\x1b[1mversion\x1b[0m" in shown(upriver, "history", orders, colour=True)
    assert "\x1b" not in shown(upriver, "history", orders, colour=False)


def test_read_options(upriver, orders):
    chosen = upriver.rows("read", orders, "--at", 1, "--columns", "day, `id`", "--where", "id > 2")
    assert [list(row.items()) for row in chosen] == [[("day", "tue"), ("id", 3)]]
    assert len(ids(upriver, orders, "--at", 1, "--limit", 2)) == 2


def test_files_and_detail(upriver, orders):
    files = upriver.rows("files", orders, "--at", 1, "--where", "day = 'tue'")
    assert [file["partition_values"] for file in files] == [[("day", "tue")]] * 2
    [detail] = json.loads(upriver("detail", orders, "--format", "json").stdout)
    assert (detail["numFiles"], detail["partitionColumns"]) == (1, ["day"])


def test_restore(upriver, orders):
    planned = upriver.rows("restore", orders, "--to", 1, "--dry-run")
    upriver.fails("restore", orders, "--to", 1, "--read-only")
    assert ids(upriver, orders) == [9]
    assert upriver.rows("restore", orders, "--to", 1, "-m", "Bad load") == planned
    assert ids(upriver, orders) == [1, 2, 3]
    last = upriver.rows("history", orders)[0]
    assert (last["operation"], last["userName"], last["userMetadata"]) == ("RESTORE", "tester", "Bad load")


def test_checkpoint(upriver, orders):
    upriver("checkpoint", orders)
    for commit in sorted((upriver.folder / "orders/_delta_log").glob("*.json"))[:2]:
        commit.unlink()
    assert ids(upriver, orders) == [9]


def test_a_batch_is_written_once(upriver):
    for batch in (1, 2, 2, 1):
        upriver.write("./t", {"id": [batch]}, "--app-id", "loader", "--batch", batch)
    assert ids(upriver, "./t") == [1, 2]


def test_sql_prints_each_result_and_saves_the_last(upriver):
    script = "SELECT 1 AS a; CREATE TEMP VIEW v AS SELECT 2 AS b; SELECT * FROM v"
    assert upriver("sql", script).stdout == "a\n-\n1\n\nb\n-\n2\n"
    upriver("sql", script, "-o", "last.csv")
    assert (upriver.folder / "last.csv").read_text() == "b\n2\n"


def test_sql_from_a_file_or_a_pipe(upriver):
    script = "\ufeff-- A comment; no statement.\r\nSELECT 'a;b' AS v;\r\n"
    (upriver.folder / "a.sql").write_bytes(script.encode())
    assert upriver.sql(script[1:]) == [("a;b",)]
    assert upriver.rows("sql", "-f", "a.sql") == upriver.rows("sql", stdin=script) == [{"v": "a;b"}]
    assert "cannot read b.sql" in upriver.fails("sql", "-f", "b.sql")


def test_a_script_stops_at_its_first_error(upriver):
    assert (
        upriver("sql", "--format", "csv", stdin="SELECT 1 AS a; SELECT oops; SELECT 3", code=1).stdout
        == "a\n1\n"
    )


@pytest.mark.parametrize(
    ("later", "damage", "message"),
    [
        ("INSERT INTO", lambda file: file.unlink(), "vacuumed or deleted"),
        ("INSERT OVERWRITE", lambda file: file.write_bytes(file.read_bytes()[:-9]), "is damaged"),
    ],
)
def test_restore_refuses_a_version_that_could_not_be_read(upriver, later, damage, message):
    upriver("sql", "CREATE TABLE t AS SELECT 1 AS id")
    (file,) = (upriver.folder / "warehouse/t").glob("*.parquet")
    upriver("sql", f"{later} t VALUES (2)")
    damage(file)
    assert message in upriver.fails("restore", "t", "--to", 0)
    assert len(upriver.rows("history", "t")) == 2
