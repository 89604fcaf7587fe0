"""Other engines read and continue a table that was dropped and undropped."""

import uuid

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from interop.command import ids, rows, run


def test_spark_continues_an_undropped_table(upriver, spark):
    table = f"delta.`{upriver.folder}/warehouse/d.db/t`"
    upriver("sql", "CREATE DATABASE d; CREATE TABLE d.t AS SELECT 1 AS id; UPDATE d.t SET id = 2")
    upriver("sql", "DROP DATABASE d CASCADE; UNDROP DATABASE d")
    spark.sql(f"INSERT INTO {table} SELECT id + 10 FROM {table} VERSION AS OF 0")
    assert upriver.sql("SELECT id FROM d.t ORDER BY id") == [(2,), (11,)]


def test_deltalake_continues_a_table_that_was_undropped_in_an_object_store(minio):
    warehouse = f"{minio.root}/{uuid.uuid4().hex}"
    env = {"UPRIVER_WAREHOUSE": warehouse}
    run("sql", "CREATE TABLE t AS SELECT 1L AS id; UPDATE t SET id = 2", env=env)
    history = rows("history", "t", env=env)
    run("sql", "DROP TABLE t; CREATE TABLE t AS SELECT 9L AS id", env=env)
    assert ids("t", env=env) == [9]
    run("sql", "DROP TABLE t PURGE; UNDROP TABLE t", env=env)
    assert rows("history", "t", env=env) == history

    write_deltalake(f"{warehouse}/t", pa.table({"id": [3]}), mode="append")
    assert DeltaTable(f"{warehouse}/t", version=0).to_pyarrow_table()["id"].to_pylist() == [1]
    assert ids("t", env=env) == [2, 3]
    run("sql", "DROP TABLE t; PURGE TABLE t", env=env)
    assert not DeltaTable.is_deltatable(f"{warehouse}/t")
