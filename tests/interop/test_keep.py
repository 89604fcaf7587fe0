"""Other engines on a table that upriver has tagged, vacuumed and cleaned, and the other way round."""

import json
import os
import time
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake


def age(table, days):
    """Moves all that has happened to a local table into the past, commit files' own times included."""
    for path in Path(table).rglob("*"):
        if path.parent.name == "_delta_log" and path.suffix == ".json":
            actions = [json.loads(line) for line in path.read_text().splitlines()]
            for action in actions:
                for kind, field in (("commitInfo", "timestamp"), ("remove", "deletionTimestamp")):
                    if kind in action:
                        action[kind][field] -= days * 86_400_000
            path.write_text("".join(json.dumps(action) + "\n" for action in actions))
        os.utime(path, (time.time() - days * 86_400,) * 2)


def ids(upriver, table, *args):
    return sorted(row["id"] for row in upriver.rows("read", table, *args))


def test_spark_and_deltalake_use_a_tagged_vacuumed_and_cleaned_table(upriver, spark, tmp_path):
    table = str(tmp_path / "t")
    for version in range(6):
        write_deltalake(table, pa.table({"id": [version]}), mode="overwrite")
        if version == 2:
            age(table, 40)
            upriver("checkpoint", table)
    age(table, 40)
    upriver("tag", "add", table, "audit", "--at", 3)
    assert len(upriver.rows("vacuum", table)) == 4
    upriver("checkpoint", table)
    assert [row["version"] for row in upriver.rows("retention", table) if row["readable"]] == [7, 6, 5, 3]
    assert upriver.rows("history", table)[-1]["version"] == 2

    assert DeltaTable(table, version=3).to_pyarrow_table().to_pydict() == {"id": [3]}
    write_deltalake(table, pa.table({"id": [6]}), mode="append")
    spark.sql(f"INSERT INTO delta.`{table}` VALUES (7)")
    assert sorted(row.id for row in spark.sql(f"SELECT * FROM delta.`{table}`").collect()) == [5, 6, 7]
    history = spark.sql(f"DESCRIBE HISTORY delta.`{table}`").collect()
    assert [row.operation for row in history[2:4]] == ["VACUUM END", "VACUUM START"]
    assert history[2].operationMetrics["numDeletedFiles"] == "4"
    assert ids(upriver, table) == [5, 6, 7]
    assert ids(upriver, table, "--at", "audit") == [3]
    upriver("verify", table, "--all", "--deep")

    # As the manual warns, Spark's VACUUM keeps the tag but not its files. It ends, so it blocks nothing.
    spark.sql(f"VACUUM delta.`{table}`")
    assert [(row["name"], row["readable"]) for row in upriver.rows("tag", "list", table)] == [
        ("audit", False)
    ]
    upriver("restore", table, "--to", 5)
    assert DeltaTable(table).to_pyarrow_table().to_pydict() == {"id": [5]}


def test_tags_and_vacuum_on_each_store(upriver, place):
    for version in range(3):
        upriver.write(
            place, {"id": [version], "day": ["a b%"]}, "--mode", "overwrite", "--partition-by", "day"
        )
    upriver("tag", "add", place, "q1/close", "--at", 1)
    time.sleep(1)  # An object store's times are whole seconds.
    assert len(upriver.rows("vacuum", place, "--retain", "0h", "--force")) == 1
    assert [row["readable"] for row in upriver.rows("retention", place)] == [True] * 4 + [False]
    assert ids(upriver, place, "--at", "q1/close") == [1]
    upriver("verify", place, "--deep")


def test_deltalakes_vacuum_leaves_tags_alone_and_blocks_nothing_once_ended(upriver, tmp_path):
    table = str(tmp_path / "t")
    write_deltalake(table, pa.table({"id": [0]}))
    write_deltalake(table, pa.table({"id": [1]}), mode="overwrite")
    upriver("tag", "add", table, "latest-good")
    assert DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    write_deltalake(table, pa.table({"id": [2]}), mode="append")
    upriver("restore", table, "--to", "latest-good")
    assert ids(upriver, table) == [1]
