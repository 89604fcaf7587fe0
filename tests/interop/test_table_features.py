"""Other engines make tables with their rarer features, upriver changes and repairs them, and they go on."""

import struct
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from cli.handmade import Handmade


@pytest.fixture
def table(tmp_path):
    return Handmade(tmp_path / "t")


@pytest.fixture
def allowing(spark):
    """Turns on a preview of Delta's for one test."""
    keys = []

    def allow(key, value):
        keys.append(f"spark.databricks.delta.{key}")
        spark.conf.set(keys[-1], value)

    yield allow
    for key in keys:
        spark.conf.unset(key)


def rows(spark, query):
    return sorted(map(tuple, spark.sql(query).collect()))


def is_iceberg_file(spark, path):
    """Spark's own check of a file, which REORG ... UPGRADE UNIFORM relies on."""
    check = spark._jvm.org.apache.spark.sql.delta.uniform.ParquetIcebergCompatV2Utils
    return check.isParquetIcebergCompatV2(check.getParquetFooter(str(path)))


@pytest.mark.parametrize(("version", "mapping"), [(1, "name"), (2, "name"), (3, "id")])
def test_iceberg_compatibility(upriver, spark, table, tmp_path, version, mapping):
    t = table.sql_name()
    nested = "named_struct('a', id)" if version == 1 else "map(id, array(named_struct('a', array(id))))"
    spark.sql(f"""CREATE TABLE {t} USING DELTA PARTITIONED BY (p)
        TBLPROPERTIES (delta.enableIcebergCompatV{version} = true, delta.columnMapping.mode = '{mapping}')
        AS SELECT id, id % 2 AS p, id AS n, timestamp_seconds(id) AS ts, {nested} AS x FROM range(6)""")
    upriver.sql(f"UPDATE {t} SET n = -1 WHERE id < 2; DELETE FROM {t} WHERE id = 4")
    upriver("revert", table.path, 1, "--key", "id")
    upriver.sql(f"""ALTER TABLE {t} ADD COLUMN more {"INT" if version == 1 else "ARRAY<INT>"};
        INSERT INTO {t} SELECT id + 10, p, n, ts, x, more FROM {t} WHERE id = 5;
        OPTIMIZE {t}; TRUNCATE TABLE {t}""")
    upriver("restore", table.path, "--to", 6)
    if version > 1:
        assert all(is_iceberg_file(spark, path) for path in table.path.rglob("part-*.parquet"))
    spark.sql(f"UPDATE {t} SET n = 7 WHERE id = 3")
    query = f"SELECT id, p, n, unix_seconds(ts), to_json(x) FROM {t}"
    found = rows(spark, query)
    assert [row[:3] for row in found] == [(0, 0, 0), (1, 1, 1), (2, 0, 2), (3, 1, 7), (5, 1, 5), (15, 1, 5)]
    assert found == sorted(upriver.sql(query))
    if version == 3:
        ids = f"SELECT id, _metadata.row_id FROM {t} {{}} WHERE id IN (0, 1, 2, 3, 5)"
        assert rows(spark, ids.format("")) == rows(spark, ids.format("VERSION AS OF 0"))
    clone = f"delta.`{tmp_path / 'clone'}`"
    upriver("clone", table.path, tmp_path / "clone", "--deep")
    spark.sql(f"DELETE FROM {clone} WHERE id > 1")
    assert upriver.sql(f"SELECT id FROM {clone} ORDER BY id") == [(0,), (1,)]


def test_codecs_stored_partitions_and_struct_statistics(upriver, spark, table):
    t = table.sql_name()
    upriver.sql(f"""CREATE TABLE {t} (id BIGINT, s STRING, p DATE) PARTITIONED BY (p) TBLPROPERTIES (
        delta.enableMaterializePartitionColumnsFeature = true, delta.checkpoint.writeStatsAsJson = false)""")
    for codec in ("zstd", "gzip", "lz4", "lz4_raw", "none"):
        # Enough rows for full pages, which Spark could not read in Hadoop's LZ4.
        upriver.sql(f"""ALTER TABLE {t} SET TBLPROPERTIES (delta.parquet.compression.codec = '{codec}');
            INSERT INTO {t} SELECT id, repeat(md5(string(id)), 4), DATE '2026-01-01' FROM range(12000)""")
    upriver.sql(f"ALTER TABLE {t} SET TBLPROPERTIES (delta.parquet.compression.codec = 'zstd')")
    upriver.sql(f"UPDATE {t} SET id = -1 WHERE id = 0")
    upriver("checkpoint", table.path)
    query = f"SELECT count(*), min(id), max(s), max(p) FROM {t}"
    assert rows(spark, query) == upriver.sql(query)
    spark.sql(f"DELETE FROM {t} WHERE id >= 0")
    assert upriver.sql(f"SELECT id FROM {t}") == [(-1,)] * 5


def test_intervals(upriver, spark, table, allowing):
    allowing("schema.typeCheck.enabled", "false")
    t = table.sql_name()
    spark.sql(f"""CREATE TABLE {t} USING DELTA PARTITIONED BY (p)
        AS SELECT id, INTERVAL '1-6' YEAR TO MONTH AS m,
        INTERVAL '1 00:00:00.5' DAY TO SECOND AS d, INTERVAL '-100:05' HOUR TO MINUTE AS p FROM range(2)""")
    assert upriver.sql(f"SELECT DISTINCT m, d, p FROM {t}") == [(18, 86_400_500_000, -360_300_000_000)]
    upriver.sql(f"INSERT INTO {t} VALUES (2, -1, 1, 60000000); DELETE FROM {t} WHERE id = 0")
    spark.sql(f"UPDATE {t} SET id = id + 10")
    assert rows(spark, f"SELECT id, string(m), string(d), string(p) FROM {t}") == [
        (
            11,
            "INTERVAL '1-6' YEAR TO MONTH",
            "INTERVAL '1 00:00:00.5' DAY TO SECOND",
            "INTERVAL '-100:05' HOUR TO MINUTE",
        ),
        (
            12,
            "INTERVAL '-0-1' YEAR TO MONTH",
            "INTERVAL '0 00:00:00.000001' DAY TO SECOND",
            "INTERVAL '00:01' HOUR TO MINUTE",
        ),
    ]


def test_geospatial(upriver, spark, table, allowing):
    allowing("geo.preview.enabled", "true")
    t = table.sql_name()
    point = struct.pack("<bidd", 1, 1, 1.0, 2.0)
    wkb = f"X'{point.hex()}'"
    spark.sql(f"""CREATE TABLE {t} USING DELTA AS
        SELECT id, st_geomfromwkb({wkb}, 3857) AS g, st_geogfromwkb({wkb}) AS h FROM range(3)""")
    upriver.sql(f"UPDATE {t} SET id = 5 WHERE id = 1; INSERT INTO {t} VALUES (6, {wkb}, {wkb})")
    upriver.sql(f"DELETE FROM {t} WHERE id = 0")
    spark.sql(f"DELETE FROM {t} WHERE id = 2")
    found = rows(spark, f"SELECT id, st_asbinary(g), st_srid(g), st_asbinary(h), st_srid(h) FROM {t}")
    assert found == [(5, point, 3857, point, 4326), (6, point, 3857, point, 4326)]
    assert upriver.sql(f"SELECT DISTINCT g, h FROM {t}") == [(point, point)]


NANOSECONDS = """
import sys, deltalake, pyarrow as pa, pyarrow.parquet as pq
deltalake.enable_nanosecond_timestamps()
path, number = sys.argv[1], int(sys.argv[2])
zones = {"at": "UTC", "ntz": None, "p": "UTC"}
times = {name: pa.array([number], pa.timestamp("ns", zone)) for name, zone in zones.items()}
deltalake.write_deltalake(path, pa.table({"id": [number], **times}), partition_by=["p"], mode="append")
rows = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path)).execute("SELECT * FROM t")
pq.write_table(pa.table(rows.read_all()), path + ".parquet")
"""


def test_nanosecond_timestamps(upriver, table):
    def append_and_read(number):
        # In a process of its own, because deltalake's switch for them cannot be turned off again.
        subprocess.run([sys.executable, "-c", NANOSECONDS, table.path, str(number)], check=True)
        found = pq.read_table(f"{table.path}.parquet", columns=["id", "at", "ntz", "p"])
        return sorted(zip(*(column.cast("int64").to_pylist() for column in found.columns), strict=True))

    t = table.sql_name()
    append_and_read(1_234_567_891)
    upriver.sql(f"UPDATE {t} SET ntz = ntz + 1; INSERT INTO {t} VALUES (7, 7, 7, 7)")
    assert len(upriver.rows("diff", table.path, "--from", 0, "--to", 1)) == 2
    upriver("revert", table.path, 1, "--key", "id")
    upriver("checkpoint", table.path)
    assert append_and_read(9) == [(7,) * 4, (9,) * 4, (1_234_567_891,) * 4]
