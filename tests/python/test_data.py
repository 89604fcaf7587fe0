"""Data on its way in and out."""

import datetime as dt
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pandas
import polars
import pyarrow as pa
import pytest

import upriver
from harness import assert_same_rows

ROWS = pa.table(
    {
        "id": [2**62 + 1, None],
        "text": ["é", None],
        "at": pa.array([1, None], pa.timestamp("us", "UTC")),
        "tags": [["a", None], None],
        "point": [{"x": 1.5}, None],
    }
)
ENDLESS = "SELECT max(a.id + b.id) AS id FROM range(10000000) a, range(10000000) b"


@pytest.mark.parametrize(
    "convert",
    [lambda rows: rows, pa.table, polars.DataFrame, upriver.Snapshot.to_polars, upriver.Snapshot.to_pandas],
)
def test_round_trip(convert):
    upriver.write("./a", ROWS)
    upriver.write("./b", convert(upriver.Table("./a").at()))
    assert_same_rows(upriver.Table("./b").at().to_arrow(), ROWS)


def test_only_a_named_index_is_data():
    frame = pandas.DataFrame({"n": [5, 6, 7], "kind": pandas.Categorical(["a", "b", "a"])})
    upriver.write("./filtered", frame.iloc[[0, 2, 1]])
    assert upriver.Table("./filtered").at().schema.names == ["n", "kind"]
    upriver.write("./named", frame.rename_axis("row"))
    assert upriver.Table("./named").at().to_pylist()[1] == {"row": 1, "n": 6, "kind": "b"}


def test_write_options():
    for batch in (1, 1):
        upriver.write("t", {"a": [1], "p": ["x"]}, partition_by="p", app_id="job", batch=batch)
    Path("more.csv").write_text("A;p;b\n2;y;1.000\n")
    upriver.write_files("t", "more.csv", decimal=",", merge_schema=True, message="More")
    assert upriver.sql("SELECT * FROM t ORDER BY a").to_pylist() == [
        {"a": 1, "p": "x", "b": None},
        {"a": 2, "p": "y", "b": 1000},
    ]
    assert upriver.Table("t").history(1).to_pylist()[0]["userMetadata"] == "More"


def test_a_source_that_fails_commits_nothing(table):
    def batches():
        yield pa.record_batch({"id": [4], "total": [40]})
        raise RuntimeError("the source broke")

    with pytest.raises(upriver.Error, match="the source broke"):
        upriver.write("./t", pa.RecordBatchReader.from_batches(table.at().schema, batches()))
    assert table.at().version == 2


@pytest.mark.parametrize(
    "value",
    [
        "'; DROP TABLE t; -- \\",
        -(2**63),
        0.1,
        True,
        None,
        b"\x00\xff",
        Decimal("1.50"),
        dt.date(2026, 8, 1),
        dt.datetime(2026, 8, 1, 10, 0, 0, 1, dt.UTC),
        [1, 2],
    ],
)
def test_a_parameter_stays_a_value(value):
    assert upriver.sql("SELECT :v AS v", params={"v": value}).to_pylist() == [{"v": value}]


@pytest.mark.parametrize("value", [pandas.NA, pandas.NaT])
def test_a_missing_value_of_pandas_is_a_null_parameter(value):
    assert upriver.sql("SELECT :v IS NULL AS v", params={"v": value}).to_pylist() == [{"v": True}]


@pytest.mark.parametrize("value", [2**63, object()])
def test_a_parameter_of_no_sql_type_is_named(value):
    with pytest.raises(upriver.InvalidArgumentError, match="the parameter :wanted cannot be"):
        upriver.sql("SELECT :wanted", params={"wanted": value})


def test_a_small_result_is_read_again_and_a_large_one_once():
    small = upriver.sql("SELECT 1 AS n")
    assert pa.table(small) == small.to_arrow() == pa.table({"n": pa.array([1], pa.int32())})
    large = upriver.sql("SELECT id FROM range(12000000)")
    assert "the first 20 rows" in repr(large)
    assert sum(batch.num_rows for batch in large.batches()) == 12_000_000
    with pytest.raises(upriver.InvalidArgumentError, match="too large to keep"):
        large.to_arrow()


def test_a_notebook_shows_text_as_text():
    markup = "<script>alert(1)</script>\x1b"
    upriver.write("./t", {"id": [1], "note": ["old"]}, message=markup)
    upriver.sql("UPDATE delta.`./t` SET note = :note", params={"note": markup})
    table = upriver.Table("./t")
    for shown in (table.history(), table.at(), table.diff(0, key="id")):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script" not in shown._repr_html_() and "\x1b" not in shown._repr_html_() + repr(shown)
    assert ">old</del> → <ins" in table.diff(0, key="id")._repr_html_()


def read_as_a_consumer(convert):
    try:
        convert(upriver.Table("./t").changes(2, follow=True))
    finally:
        repr(None)  # The interrupt follows the consumer's own exception.


@pytest.mark.parametrize(
    "call",
    [
        lambda: upriver.sql(f"INSERT INTO delta.`./t` SELECT id, 0 FROM ({ENDLESS})"),
        lambda: upriver.Table("./t").changes(2, follow=True).to_arrow(),
        lambda: read_as_a_consumer(pa.table),
        lambda: read_as_a_consumer(polars.DataFrame),
    ],
)
def test_ctrl_c_stops_the_work(table, call):
    # The timer's thread can run only because the call has released the GIL.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert table.at().version == 2


def test_threads_share_a_session_and_a_table(table):
    session = upriver.Session()

    def work(n):
        session.write("./t", {"id": [n], "total": [n]}, message=str(n))
        return table.at(0).to_arrow().num_rows

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [2] * 8
    assert sorted(row["userMetadata"] for row in table.history(8).to_pylist()) == list("01234567")


def test_none_has_no_type(tmp_path):
    session = upriver.Session(warehouse=tmp_path)
    frame = {"id": [1], "day": [None], "tags": [[]]}
    session.sql("CREATE TABLE t (id INT, day DATE, tags ARRAY<DATE>)")
    session.sql("MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *", {"s": frame})
    session.sql("INSERT INTO t VALUES (2, :none, :none)", params={"none": None})
    assert session.sql("SELECT * FROM t ORDER BY id").to_pylist() == [
        {"id": 1, "day": None, "tags": []},
        {"id": 2, "day": None, "tags": None},
    ]
    assert session.sql("SELECT coalesce(day, '007') AS a FROM s", {"s": frame}).to_pylist() == [{"a": "007"}]


def test_what_pandas_holds_is_never_changed_or_dropped_in_silence(tmp_path):
    months = pandas.DataFrame({"month": pandas.period_range("2024-01", periods=2, freq="M")})
    with pytest.raises(upriver.UnsupportedError, match="pandas periods"):
        upriver.write(tmp_path / "t", months)
    with pytest.raises(upriver.InvalidArgumentError, match="both named 'id'"):
        upriver.write(tmp_path / "t", pandas.DataFrame({"id": [1]}, pandas.Index([2], name="id")))
    with pytest.warns(upriver.UpriverWarning, match="index is left out"):
        upriver.write(tmp_path / "t", pandas.DataFrame({"id": [1]}, pandas.to_datetime(["2024-01-01"])))


def test_columns_of_one_name_all_reach_a_dict():
    assert upriver.sql("SELECT 1 AS a, 2 AS a, 3 AS a_2").to_pylist() == [{"a": 1, "a_3": 2, "a_2": 3}]
