"""`dry_run` and `at` of `Session.sql`."""

import pyarrow as pa
import pytest

import upriver


@pytest.fixture
def lake(tmp_path):
    session = upriver.Session(warehouse=tmp_path)
    session.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    return session


def count(session, **options):
    return pa.table(session.sql("SELECT count(*) AS n FROM t", **options))["n"][0].as_py()


def test_a_dry_run_counts_the_rows_of_bound_data(lake):
    new = {"new": pa.table({"id": [3, 4, 5]})}
    result = lake.sql("INSERT INTO t SELECT * FROM new WHERE id > :least", new, {"least": 3}, dry_run=True)
    assert pa.table(result)["num_inserted_rows"].to_pylist() == [2]
    assert count(lake) == 2


def test_at_lasts_for_one_call_and_reaches_an_undropped_tables_past(lake):
    lake.sql("DROP TABLE t; UNDROP TABLE t")
    assert count(lake, at=0) == 1
    assert count(lake) == 2
