"""Notebooks, names that come from parameters, the files that rows are in, and the paths of variants."""

from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli.terminal import shown

NOTEBOOK = """-- Databricks notebook source
-- MAGIC %md
-- MAGIC # What's wrong with ${these} orders?
-- MAGIC DROP TABLE orders;

-- COMMAND ----------

-- DBTITLE 1,Set up
CREATE TABLE orders AS SELECT 1 AS id, '
-- COMMAND ----------
' AS note

-- COMMAND ----------

-- DBTITLE 1,A cell that names its language
-- MAGIC %sql
-- MAGIC INSERT INTO orders VALUES (2, 'a
-- MAGIC b');
-- MAGIC -- COMMAND ---------- is no break here
-- MAGIC INSERT INTO orders VALUES (3, '')

-- COMMAND ----------

/*
-- COMMAND ----------
*/ SELECT id, length(replace(note, '\\r\\n', '\\n')) -- COMMAND ----------
FROM orders ORDER BY id
"""


@pytest.mark.parametrize(
    ("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")], ids=["lf", "crlf", "cr"]
)
def test_each_cell_of_a_notebook_ends_its_statement(upriver, start, line_end):
    (upriver.folder / "notebook.sql").write_text(start + NOTEBOOK, newline=line_end)
    rows = upriver.rows("sql", "-f", "notebook.sql")
    assert [tuple(row.values()) for row in rows] == [(1, 23), (2, 3), (3, 0)]


def test_an_error_in_a_notebook_names_its_line(upriver):
    assert "line 20: INSERT INTO nowhere" in upriver.fails(
        "sql", stdin=NOTEBOOK.replace("orders VALUES (3, '')", "nowhere IDENTIFIER('')")
    )


@pytest.mark.parametrize("language", ["python", "run", "sh"])
def test_a_cell_in_another_language_stops_the_notebook_before_it_starts(upriver, language):
    notebook = f"{NOTEBOOK}\n-- COMMAND ----------\n\n-- MAGIC %{language} x\n"
    assert f"a %{language} cell at line 31" in upriver.fails("sql", stdin=notebook)
    assert upriver.sql("SHOW TABLES") == []


def test_what_else_comes_from_a_notebook(upriver):
    assert upriver.sql("%sql\nSELECT 1") == [(1,)]
    assert "another language" in upriver.fails("sql", stdin="# Databricks notebook source\nprint(1)\n")
    assert "--param" in upriver.fails("sql", "CREATE WIDGET TEXT day DEFAULT '1'")


def test_a_parameter_in_identifier_is_only_ever_a_name(upriver):
    names = ("--param", "t=delta.`./a t`", "--param", "c=`select; --`", "--param", "v=1")
    script = """
        CREATE TABLE IDENTIFIER(:t) TBLPROPERTIES (delta.columnMapping.mode = 'name')
            AS SELECT 1 AS IDENTIFIER(:c);
        UPDATE IDENTIFIER(:t) SET IDENTIFIER(:c) = IDENTIFIER(:c) + 1;
        REVERT IDENTIFIER(:t) VERSION :v;
        SELECT * FROM IDENTIFIER(:t) UNION ALL SELECT * FROM IDENTIFIER(:t) VERSION AS OF :v ORDER BY 1
    """
    assert upriver.rows("sql", script, *names) == [{"select; --": 1}, {"select; --": 2}]
    for text in ("a; DROP TABLE b", "a b", "a.", "(SELECT 1)", "`a", "'a'"):
        assert "is not a name" in upriver.fails("sql", "SELECT * FROM IDENTIFIER(:t)", "--param", f"t={text}")


def test_a_parameter_gives_the_amount_of_an_interval(upriver):
    values = ("--param", "n=2", "--param", "text=1 day 3 hours", "--param", "span=1 03")
    intervals = (":n DAYS", "-:n DAY", "1 DAY :n HOURS", ":text", ":span DAY TO HOUR")
    times = ", ".join(f"string(DATE '2026-01-10' - INTERVAL {interval})" for interval in intervals)
    assert upriver.sql(f"SELECT {times}", *values) == [
        ("2026-01-08", "2026-01-12", "2026-01-08 22:00:00", "2026-01-08 21:00:00", "2026-01-08 21:00:00")
    ]
    assert "not an amount" in upriver.fails("sql", "SELECT INTERVAL :n DAYS", "--param", "n=1 DAY 2")
    assert "needs amounts with units" in upriver.fails("sql", "SELECT INTERVAL 5")
    path = """SELECT interval:n::int FROM (SELECT parse_json('{"n":1}') AS `interval`)"""
    assert upriver.sql(path) == [(1,)]
    script = """
        CREATE TABLE t AS SELECT DATE '2026-01-08' + int(id) AS day FROM range(2); DELETE FROM t;
        REVERT t VERSION 1 WHERE day = DATE '2026-01-10' - INTERVAL :n DAYS; SELECT string(day) FROM t
    """
    assert upriver.sql(script, *values) == [("2026-01-08",)]


def test_a_filter_on_the_file_reads_no_other_file(upriver):
    upriver(
        "sql", "CREATE TABLE t PARTITIONED BY (p) AS SELECT * FROM VALUES (1, 'a b:é'), (2, 'c') AS v(id, p)"
    )
    (path,), (other,) = upriver.sql("SELECT _metadata.file_path FROM t ORDER BY id")
    assert path.startswith(f"file:{upriver.folder}/warehouse/t/") and " " not in path
    assert pq.ParquetFile(unquote(path.removeprefix("file:"))).read()["id"].to_pylist() == [1]
    (upriver.folder / other.removeprefix("file:")).unlink()
    assert upriver.sql("SELECT id FROM t WHERE _metadata.file_path = :path", "--param", f"path={path}") == [
        (1,)
    ]


@pytest.fixture
def events(upriver):
    before = '{"user": {"age": 41, "name": "Bo"}, "tags": ["a", "b"], "unit price": 1, "gone": null}'
    after = '{"tags": ["a", "c", {}], "user": {"name": "Bo", "age": "41"}, "unit price": 2}'
    upriver(
        "sql",
        "CREATE TABLE events AS SELECT id, parse_json(text) AS v FROM VALUES "
        f"(1, '{before}'), (2, '1'), (3, NULL), (4, '[]') AS t(id, text);"
        f"UPDATE events SET v = parse_json(array('{after}', '[1]', '2', to_json(sequence(1, 12)))[id - 1])",
    )


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize(
    "command", [("diff", "--from", 0, "--to", 1), ("blame", "--where", "id > 0")], ids=str
)
def test_a_changed_variant_is_shown_by_its_paths(upriver, command):
    screen = shown(upriver, command[0], "events", *command[1:], "--key", "id", width=300)
    assert (
        'v:gone: null -> absent, v:tags[1]: "b" -> "c", v:tags[2]: absent -> {}, v:[\'unit price\']: 1 -> 2, '
        'v:user.age: 41 -> "41"'
    ) in screen
    assert "v: 1 -> [1]" in screen and "v: NULL -> 2" in screen
    assert "v:[9]: absent -> 10, and 2 more in v" in screen


@pytest.mark.usefixtures("events")
def test_a_path_is_no_parameter_in_the_condition_of_a_restore(upriver):
    where = "try_cast(coalesce(v):user.age AS int) = :user"
    upriver("sql", f"RESTORE events TO VERSION AS OF 0 KEY (id) WHERE {where}", "--param", "user=41")
    assert upriver.sql("SELECT id FROM events WHERE is_variant_null(v:gone)") == [(1,)]


@pytest.mark.usefixtures("events")
def test_grouping_by_a_variant_warns(upriver):
    assert "compared by its bytes" in upriver("sql", "SELECT DISTINCT v:user FROM events").stderr
    assert upriver("sql", "SELECT DISTINCT v:user::string FROM events").stderr == ""


@pytest.mark.usefixtures("events")
def test_text_in_a_file_is_not_taken_for_a_variant(upriver):
    pq.write_table(
        pa.table({"id": pa.array([5], pa.int32()), "v": ['{"a": 1}']}), upriver.folder / "text.parquet"
    )
    assert "variant" in upriver.fails("write", "events", "text.parquet")
