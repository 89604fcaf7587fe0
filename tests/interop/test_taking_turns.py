"""upriver and another engine write, checkpoint and restore one table in turn."""

import pyarrow as pa
import pytest

from harness import assert_same_rows
from interop.sql_scripts import SETTINGS

CREATE = "CREATE TABLE {t} (id INT, v STRING, p INT) USING DELTA PARTITIONED BY (p)"
MERGE = """MERGE INTO {t} t
           USING (SELECT * FROM VALUES ({old}, 'merged', 0), ({new}, 'new', 1) AS s(id, v, p)) s
           ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT *"""

# Each kind of step comes twice in a row, so each engine takes it and meets the other's work.
STEPS = [
    "INSERT INTO {t} SELECT CAST(id AS INT), 'first', CAST(id % 2 AS INT) FROM range(0, 8)",
    "INSERT INTO {t} SELECT CAST(id AS INT), 'second', CAST(id % 2 AS INT) FROM range(8, 16)",
    "DELETE FROM {t} WHERE id IN (0, 8)",
    "DELETE FROM {t} WHERE id IN (2, 10)",
    "UPDATE {t} SET v = 'updated' WHERE id IN (4, 13)",
    "UPDATE {t} SET v = 'again' WHERE id IN (4, 5)",
    MERGE.format(t="{t}", old=6, new=100),
    MERGE.format(t="{t}", old=100, new=101),
    "OPTIMIZE {t} WHERE p = 0 ZORDER BY (id)",
    "OPTIMIZE {t} WHERE p = 1",
    "RESTORE TABLE {t} TO VERSION AS OF 4",
    "RESTORE TABLE {t} TO VERSION AS OF 3",
    "UPDATE {t} SET p = 2 WHERE id = 12",
    "RESTORE TABLE {t} TO VERSION AS OF 8",
]


def drop_log_before(table, version):
    """Leaves what a log cleanup would, so that a reader has to trust the checkpoint."""
    for file in (table / "_delta_log").iterdir():
        number = file.name.lstrip(".")[:20]
        if number.isdigit() and int(number) < version:
            file.unlink()


@pytest.mark.parametrize("setting", ["plain", "databricks"])
def test_with_spark(upriver, spark, tmp_path, setting):
    shared, alone = tmp_path / "shared", tmp_path / "alone"
    properties = dict(default.split("=") for default in SETTINGS[setting])
    properties |= {"enableChangeDataFeed": "true", "checkpointInterval": "3"}
    listed = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
    create = f"{CREATE} TBLPROPERTIES ({listed})"
    engines = [spark.sql, upriver.sql] if setting == "databricks" else [upriver.sql, spark.sql]
    for turn, step in enumerate([create, *STEPS]):
        engines[turn % 2](step.format(t=f"delta.`{shared}`"))
    upriver.sql(";".join([create, *STEPS]).format(t=f"delta.`{alone}`"))

    row_ids = set()
    for version in range(len(STEPS) + 1):
        expected = upriver.arrow("read", alone, "--at", version)
        assert_same_rows(upriver.arrow("read", shared, "--at", version), expected)
        extra = ", _metadata.row_id" if setting == "databricks" else ""
        found = spark.sql(f"SELECT *{extra} FROM delta.`{shared}` VERSION AS OF {version}").toArrow()
        assert_same_rows(found.select(expected.column_names), expected)
        if extra:
            row_ids |= set(zip(found["id"].to_pylist(), found["row_id"].to_pylist(), strict=True))
    # A row keeps one id of its own through every engine's rewrites.
    assert len(row_ids) == len(dict(row_ids)) == len({row_id for _, row_id in row_ids})

    feed = f"SELECT * FROM table_changes_by_path('{shared}', 0)"
    assert_same_rows(upriver.arrow("sql", feed), spark.sql(feed).toArrow())
    columns = ["version", "timestamp", "operation", "readVersion", "isBlindAppend"]
    assert_same_rows(
        upriver.arrow("history", shared).select(columns),
        spark.sql(f"DESCRIBE HISTORY delta.`{shared}`").select(columns).toArrow(),
    )
    upriver("verify", shared, "--all", "--deep")


@pytest.mark.parametrize("setting", ["plain", "databricks"])
def test_spark_continues_from_our_checkpoint(upriver, spark, tmp_path, setting):
    table = tmp_path / "t"
    defaults = [f"SET spark.databricks.delta.properties.defaults.{default}" for default in SETTINGS[setting]]
    upriver.sql(";".join([*defaults, CREATE, *STEPS[:5]]).format(t=f"delta.`{table}`"))
    upriver("checkpoint", table)
    drop_log_before(table, 5)
    assert spark.sql(f"DELETE FROM delta.`{table}` WHERE v = 'updated'").first()[0] == 2
    spark.sql(f"RESTORE TABLE delta.`{table}` TO VERSION AS OF 5")
    expected = upriver.arrow("read", table, "--at", 5)
    # A restore is followed by a checkpoint, which is now Spark's.
    drop_log_before(table, 7)
    assert len(expected) == 12
    assert_same_rows(upriver.arrow("read", table), expected)


def test_with_deltalake(upriver, tmp_path):
    from deltalake import DeltaTable, write_deltalake

    path = tmp_path / "t"
    name = f"delta.`{path}`"

    def rows(ids):
        return pa.table({"id": ids, "v": ["first"] * len(ids), "p": [f"a {i % 2}/%" for i in ids]})

    properties = {"delta.enableChangeDataFeed": "true"}
    steps = [
        lambda: write_deltalake(path, rows([0, 1, 2, 3]), partition_by=["p"], configuration=properties),
        lambda: upriver.write(path, rows([4, 5])),
        lambda: DeltaTable(path).delete("id = 4"),
        lambda: upriver.sql(f"UPDATE {name} SET v = 'ours' WHERE id < 2"),
        lambda: DeltaTable(path).update({"v": "'theirs'"}, predicate="id = 1"),
        lambda: upriver("restore", path, "--to", 2),
        lambda: write_deltalake(path, rows([6]), mode="append"),
        lambda: upriver.sql(f"OPTIMIZE {name}"),
        lambda: DeltaTable(path).restore(4),
        lambda: upriver.sql(f"DELETE FROM {name} WHERE id = 5"),
    ]
    for step in steps:
        step()
    for version in range(len(steps)):
        expected = DeltaTable(path, version=version).to_pyarrow_table()
        assert_same_rows(upriver.arrow("read", path, "--at", version), expected)
    latest = [(0, "ours"), (1, "theirs"), (2, "first"), (3, "first")]
    assert upriver.sql(f"SELECT id, v FROM {name} ORDER BY id") == latest

    columns = ["id", "v", "p", "_change_type", "_commit_version"]
    feed = pa.table(DeltaTable(path).load_cdf(starting_version=0, ending_version=4)).select(columns)
    ours = upriver.arrow("changes", path, "--from", 0, "--to", 4).select(columns)
    assert_same_rows(ours, feed.cast(ours.schema))

    upriver("checkpoint", path)
    drop_log_before(path, 9)
    DeltaTable(path).delete("id = 0")
    DeltaTable(path).create_checkpoint()
    drop_log_before(path, 10)
    assert upriver.sql(f"SELECT id, v FROM {name} ORDER BY id") == latest[1:]
