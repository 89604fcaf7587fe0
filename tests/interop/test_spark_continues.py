"""Spark makes a table with something awkward in it, upriver changes it, and Spark goes on changing it."""

import json
from contextlib import contextmanager

import deltalake
import pytest
from pyspark.ml.functions import array_to_vector
from pyspark.sql.functions import expr


@pytest.fixture
def t(tmp_path):
    return f"delta.`{tmp_path / 't'}`"


def rows(spark, query):
    return sorted(map(tuple, spark.sql(query).collect()))


@contextmanager
def settings(spark, values):
    before = {key: spark.conf.get(key) for key in values}
    try:
        for key, value in values.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, value in before.items():
            spark.conf.set(key, value)


@pytest.mark.parametrize("mapping", ["none", "name"])
def test_ml_vectors(upriver, spark, tmp_path, t, mapping):
    vectors = spark.range(3).select("id", array_to_vector(expr("array(1D, id)")).alias("v"))
    vectors.writeTo(t).using("delta").tableProperty("delta.columnMapping.mode", mapping).create()
    upriver.sql(
        f"ALTER TABLE {t} ADD COLUMN n INT; UPDATE {t} SET n = 1; INSERT INTO {t} VALUES (9, NULL, 2)"
    )
    vectors.write.format("delta").mode("append").save(str(tmp_path / "t"))
    spark.sql(f"DELETE FROM {t} WHERE id = 0")
    found = spark.sql(f"SELECT v FROM {t} WHERE id = 2").collect()
    assert [list(row.v) for row in found] == [[1, 2], [1, 2]]
    assert upriver.sql(f"SELECT v.values FROM {t} WHERE id = 2") == [([1, 2],), ([1, 2],)]


def test_timestamp_partitions_without_a_zone(upriver, spark, t):
    older = {
        "spark.sql.session.timeZone": "America/New_York",
        "spark.databricks.delta.write.utcTimestampPartitionValues": "false",
    }
    with settings(spark, older):
        spark.sql(f"CREATE TABLE {t} (id INT, p TIMESTAMP) USING DELTA PARTITIONED BY (p)")
        for number in (1, 2):
            spark.sql(f"INSERT INTO {t} VALUES ({number}, TIMESTAMP '2024-06-01 00:00:00')")
        upriver.sql(f"OPTIMIZE {t}; UPDATE {t} SET id = 3 WHERE id = 2")
        query = f"SELECT id, unix_seconds(p) FROM {t} ORDER BY id"
        assert rows(spark, query) == [(1, 1717214400), (3, 1717214400)]
        assert upriver.sql(query, "--timezone", "America/New_York") == rows(spark, query)


def test_ancient_days_in_either_calendar(upriver, spark, t):
    modes = [f"spark.sql.parquet.{kind}RebaseModeIn" for kind in ("datetime", "int96")]
    with settings(spark, {mode + "Write": "LEGACY" for mode in modes}):
        spark.sql(f"""CREATE TABLE {t} USING DELTA AS SELECT 1 AS id, DATE '0001-01-01' AS d,
            TIMESTAMP '0001-01-01 00:00:00' AS ts, TIMESTAMP_NTZ '0001-01-01 00:00:00' AS ntz""")
    upriver.sql(f"UPDATE {t} SET id = 2")
    with settings(spark, {mode + "Read": "EXCEPTION" for mode in modes}):
        found = rows(spark, f"SELECT id, string(d), string(ts), string(ntz) FROM {t}")
    assert found == [(2, "0001-01-01", "0001-01-01 00:00:00", "0001-01-01 00:00:00")]


def test_a_new_schema_over_a_clustered_table(upriver, spark, tmp_path, t):
    upriver.sql(f"CREATE TABLE {t} (a INT, b INT) CLUSTER BY (a)")
    upriver.write(tmp_path / "t", {"x": [1], "s": [{"a": 1}]}, "--mode", "overwrite", "--overwrite-schema")
    upriver.sql(f"ALTER TABLE {t} ALTER COLUMN s.a SET NOT NULL")
    assert spark.sql(f"DESCRIBE DETAIL {t}").first().clusteringColumns == []
    spark.sql(f"OPTIMIZE {t}")
    spark.sql(f"UPDATE {t} SET x = 2")
    assert upriver.sql(f"SELECT x, s.a FROM {t}") == [(2, 1)]


def test_row_tracking_through_a_revert_and_a_dropped_feature(upriver, spark, tmp_path, t):
    tracked = f"SELECT id, _metadata.row_id, _metadata.row_commit_version FROM {t}"
    spark.sql(
        f"CREATE TABLE {t} USING DELTA TBLPROPERTIES (delta.enableRowTracking = true) "
        "AS SELECT id, 0 AS n FROM range(0, 2, 1, 1)"
    )
    spark.sql(f"UPDATE {t} SET n = 1 WHERE id = 1")
    upriver("revert", tmp_path / "t", 1)
    assert rows(spark, tracked) == [(0, 0, 0), (1, 1, 2)]
    spark.sql(f"ALTER TABLE {t} DROP FEATURE rowTracking")
    upriver("restore", tmp_path / "t", "--to", 0)
    spark.sql(f"INSERT INTO {t} VALUES (2, 0), (3, 0)")
    assert len({row_id for _, row_id, _ in rows(spark, tracked)}) == 4


def test_a_checkpoint_that_holds_unknown_fields(upriver, spark, tmp_path, t):
    upriver.sql(f"CREATE TABLE {t} AS SELECT 1 AS id")
    commit = tmp_path / "t" / "_delta_log" / f"{0:020}.json"
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    lines = [json.dumps({kind: body | {"future": 1} for kind, body in action.items()}) for action in actions]
    commit.write_text("\n".join(lines) + "\n")
    upriver.sql(f"INSERT INTO {t} VALUES (2)")
    upriver("checkpoint", tmp_path / "t")
    commit.unlink()
    spark.sql(f"UPDATE {t} SET id = id + 1")
    assert upriver.sql(f"SELECT id FROM {t} ORDER BY id") == [(2,), (3,)]
    assert deltalake.DeltaTable(tmp_path / "t").to_pyarrow_table().num_rows == 2
