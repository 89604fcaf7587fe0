"""The Python forms of check, show, trend, table_history, and the options of history and diff."""

import datetime

import pyarrow as pa
import pytest

import upriver


@pytest.fixture
def table(tmp_path):
    for day in range(10):
        ids = range(day * 100, day * 100 + 100)
        upriver.write(tmp_path / "lake/t", pa.table({"id": ids, "x": [None if day == 9 else 1, 2] * 50}))
    return upriver.Table(tmp_path / "lake/t")


def column(result, name):
    return result.to_arrow()[name].to_pylist()


def test_check_and_history(table, tmp_path):
    tables = upriver.TableSet(tmp_path / "lake/*")
    for result in (table.check(), tables.check(9, deep=True, key={"t": "id"})):
        assert (column(result, "version"), column(result, "column")) == ([9], ["x"])
    assert not table.check(since=10)
    for target in (table, tables):
        assert column(target.history(since=7, where="version <> 8", stats=True), "rows_inserted") == [
            100,
            100,
        ]


def test_show_trend_and_table_history(table):
    assert len(column(table.show(3, limit=4), "first_rows")[0]) == 4
    assert column(table.trend("count(x) AS n", from_ref=8), "n") == [900, 950]
    assert column(table.trend("count(*) AS n", where="x = 2", every=datetime.timedelta(days=9999)), "n") == [
        500
    ]
    assert set(column(table.table_history(8, key="id"), "_from_version")) == {8, 9}


def test_diff_with_another_table(table, tmp_path):
    table.clone(tmp_path / "copy", 8)
    assert not table.diff(8, other=tmp_path / "copy")
    result = upriver.Table(tmp_path / "copy").diff(
        other=table, where="x = 2", columns="id", key="id", limit=2
    )
    assert result.to_pylist() == [{"id": number, "_change_type": "insert"} for number in (901, 903)]
