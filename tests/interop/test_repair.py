"""Spark and deltalake write a table, upriver repairs it, and they read and continue it."""

import json
import os
import time

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def lose_files_of(table, version):
    for action in map(json.loads, commit(table, version).read_text().splitlines()):
        if "add" in action:
            (table / action["add"]["path"]).unlink()


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])
    os.utime(path, (time.time() - 3600,) * 2)


def spark_ids(spark, table):
    return sorted(row.id for row in spark.sql(f"SELECT id FROM delta.`{table}`").collect())


def test_a_table_of_deltalakes(upriver, spark, tmp_path):
    table = tmp_path / "t"

    def append(number):
        write_deltalake(table, pa.table({"id": [number]}), mode="append")

    append(0)
    append(1)
    DeltaTable(table).optimize.compact()
    append(3)
    DeltaTable(table).create_checkpoint()
    append(4)
    lose_files_of(table, 2)
    lose_files_of(table, 3)
    cut(table / "_delta_log" / f"{3:020}.checkpoint.parquet")
    cut(commit(table, 4))

    assert len(upriver.rows("repair", table, "--accept-loss")) == 4
    append(5)
    query = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT id FROM t ORDER BY id")
    assert pa.table(query.read_all())["id"].to_pylist() == [0, 1, 5]
    assert [entry["operation"] for entry in DeltaTable(table).history(3)] == ["WRITE", "FSCK", "REPAIR"]
    assert spark_ids(spark, table) == [0, 1, 5]
    upriver("verify", table, "--deep")


def test_a_table_of_sparks_with_vectors_row_ids_and_v2_checkpoints(upriver, spark, tmp_path):
    written = tmp_path / "written"
    name = f"delta.`{written}`"
    spark.sql(
        f"CREATE TABLE {name} USING DELTA TBLPROPERTIES (delta.enableDeletionVectors = true, "
        "delta.enableRowTracking = true, delta.checkpointPolicy = 'v2', delta.checkpointInterval = 3) "
        "AS SELECT id FROM range(0, 4, 1, 2)"
    )
    spark.sql(f"DELETE FROM {name} WHERE id = 1")
    spark.sql(f"OPTIMIZE {name}")
    spark.sql(f"INSERT INTO {name} VALUES (4)")
    row_ids = "SELECT id, _metadata.row_id FROM delta.`{}` WHERE id < 5 ORDER BY id"
    before = spark.sql(row_ids.format(written)).collect()
    spark.sql(f"INSERT INTO {name} VALUES (5)")

    # Under a new path Spark has no cached snapshot, as after the restart that a torn commit calls for.
    table = written.rename(tmp_path / "t")
    lose_files_of(table, 2)
    for sidecar in table.glob("_delta_log/_sidecars/*.parquet"):
        sidecar.unlink()
    cut(commit(table, 4))

    assert [row["rows_lost"] for row in upriver.rows("repair", table, "--accept-loss")] == [1, 0, 0]
    assert spark.sql(row_ids.format(table)).collect() == before
    spark.sql(f"INSERT INTO delta.`{table}` VALUES (6)")
    assert spark_ids(spark, table) == [0, 2, 3, 4, 6]
    upriver("verify", table, "--deep")
