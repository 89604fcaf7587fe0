"""What the protocol leaves open, and Spark settles: statistics, spellings, and rules kept in the schema."""

import os

import pytest

from harness import assert_same_rows


def spark_refuses(spark, statement, text):
    with pytest.raises(Exception, match=text):
        spark.sql(statement)


def test_spark_loses_no_row_by_our_statistics(upriver, spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    long = "x" * 32
    upriver.sql(f"""
        CREATE TABLE {table} (id INT, s STRING, f DOUBLE, t TIMESTAMP, m DECIMAL(38, 2),
          n STRUCT<l: BIGINT>, d DATE);
        INSERT INTO {table} VALUES
          (1, '{long}😀z', double('NaN'), '2026-01-01 00:00:00.000999', 123456789012345678901234.56,
           named_struct('l', 9007199254740993), '0001-01-01'),
          (2, 'a', 1, '1969-12-31 23:59:59.999001', -1, NULL, '2026-01-01')""")
    conditions = [
        f"s > '{long}😀'",
        "f > 2",
        "t > '2026-01-01 00:00:00.000998'",
        "m > 123456789012345678901234.55",
        "n.l > 9007199254740992",
        "d < '0002-01-01'",
        "t < '1969-12-31 23:59:59.9991'",
        "n.l IS NULL",
    ]
    query = " UNION ALL ".join(f"SELECT {i}, id FROM {table} WHERE {c}" for i, c in enumerate(conditions))
    assert sorted(map(tuple, spark.sql(query).collect())) == list(enumerate([1] * 6 + [2] * 2))
    # Spark answers this from the log alone.
    from_log = f"SELECT count(*) AS n, min(d) AS d, max(id) AS id FROM {table}"
    assert_same_rows(spark.sql(from_log).toArrow(), upriver.arrow("sql", from_log))


def test_we_lose_no_row_by_sparks_statistics(upriver, spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    spark.sql(f"""CREATE TABLE {table} USING DELTA AS SELECT /*+ COALESCE(1) */ * FROM VALUES
        (1, '{"x" * 40}', double('NaN'), TIMESTAMP '2026-01-01 00:00:00.000999'),
        (2, 'a', 1, TIMESTAMP '1901-01-01 00:00:00') AS v(id, s, f, t)""")
    for condition in (f"s > '{'x' * 39}'", "f > 2", "t > '2026-01-01 00:00:00.000998'"):
        assert upriver.sql(f"SELECT id FROM {table} WHERE {condition}") == [(1,)]
    assert_same_rows(upriver.arrow("read", tmp_path / "t"), spark.table(table).toArrow())


def test_a_time_names_the_same_version(upriver, spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    upriver.sql(f"CREATE TABLE {table} AS SELECT 0 AS v" + f"; UPDATE {table} SET v = v + 1" * 3)
    # 2024-01-01 00:00, 2024-01-05 00:00, then 08:00 and 12:00 on that day.
    for version, seconds in enumerate([1704067200, 1704412800, 1704441600, 1704456000]):
        os.utime(tmp_path / f"t/_delta_log/{version:020}.json", (seconds, seconds))
    times = [
        "2024",
        "2024-1",
        "2024-01-05",
        "2024-1-5 8",
        "2024-01-05T07:59:59.9999",
        "2024-01-05 09:59:00+02:00",
    ]
    times += ["2024-01-05 09:00:00 Europe/Paris", "2024-01-05T12:00:00Z"]
    query = " UNION ALL ".join(f"SELECT '{t}' AS t, v FROM {table} TIMESTAMP AS OF '{t}'" for t in times)
    session = spark.newSession()
    session.conf.set(
        "spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration", False
    )
    assert_same_rows(upriver.arrow("sql", query), session.sql(query).toArrow())


@pytest.mark.parametrize("typed", ["36h", "INTERVAL 1 day 12 hours"])
def test_spark_reads_our_retention(upriver, spark, tmp_path, typed):
    table = f"delta.`{tmp_path}/t`"
    upriver.sql(
        f"CREATE TABLE {table} (id INT) TBLPROPERTIES (delta.deletedFileRetentionDuration = '{typed}')"
    )
    spark_refuses(spark, f"VACUUM {table} RETAIN 0 HOURS DRY RUN", "36 hours")


def test_spark_keeps_the_rules_of_our_columns(upriver, spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    upriver.sql(f"""
        CREATE TABLE {table} (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5),
          at TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(at AS DATE)), code CHAR(3),
          state STRING DEFAULT 'new') PARTITIONED BY (day);
        ALTER TABLE {table} ADD CONSTRAINT recent CHECK (at > '2020-01-01');
        INSERT INTO {table} (at, code) VALUES ('2026-01-05 23:00:00', 'a')""")
    insert = f"INSERT INTO {table} (at, code) VALUES "
    spark.sql(insert + "(TIMESTAMP '2026-01-06 01:00:00', 'bb')")
    spark_refuses(spark, insert + "(TIMESTAMP '2026-01-06 01:00:00', 'long')", "EXCEED|length")
    spark_refuses(spark, insert + "(TIMESTAMP '2001-01-06 01:00:00', 'c')", "recent")
    upriver.sql(insert + "('2026-01-07 01:00:00', 'ccc')")
    # Spark may store a CHAR(n) without its padding.
    query = (
        f"SELECT id, day(day), rtrim(code), state FROM {table} WHERE at >= '2026-01-05 23:00:00' ORDER BY id"
    )
    expected = [(10, 5, "a", "new"), (15, 6, "bb", "new"), (20, 7, "ccc", "new")]
    assert upriver.sql(query) == list(map(tuple, spark.sql(query).collect())) == expected


def test_we_keep_the_rules_of_sparks_columns(upriver, spark, tmp_path):
    from delta.tables import DeltaTable, IdentityGenerator

    table = f"delta.`{tmp_path}/t`"
    builder = DeltaTable.create(spark).location(str(tmp_path / "t"))
    builder.addColumn("id", "BIGINT", generatedAlwaysAs=IdentityGenerator(start=-1, step=-1))
    builder.addColumn("code", "VARCHAR(3)", nullable=False)
    builder.addColumn("initial", "STRING", generatedAlwaysAs="upper(substring(code, 0, 1))").execute()
    spark.sql(f"INSERT INTO {table} (code) VALUES ('abc')")
    upriver.sql(f"INSERT INTO {table} (code) VALUES ('def'); UPDATE {table} SET code = 'xyz' WHERE id = -1")
    assert "code" in upriver.fails("sql", f"INSERT INTO {table} (code) VALUES ('long')")
    spark.sql(f"INSERT INTO {table} (code) VALUES ('ghi')")
    assert upriver.sql(f"SELECT * FROM {table} ORDER BY id DESC") == [
        (-1, "xyz", "X"),
        (-2, "def", "D"),
        (-3, "ghi", "G"),
    ]


def test_spark_takes_features_that_we_turn_on_late(upriver, spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    upriver.sql(f"""
        CREATE TABLE {table} AS SELECT id, 'a' AS v FROM range(4);
        ALTER TABLE {table} SET TBLPROPERTIES (delta.enableRowTracking = true,
          delta.enableInCommitTimestamps = true, delta.enableDeletionVectors = true,
          delta.columnMapping.mode = 'name');
        ALTER TABLE {table} RENAME COLUMN v TO w;
        UPDATE {table} SET w = 'b' WHERE id = 1""")
    spark.sql(f"UPDATE {table} SET w = 'c' WHERE id = 2")
    found = spark.sql(
        f"SELECT id, w, _metadata.row_id, _metadata.row_commit_version FROM {table} ORDER BY id"
    )
    assert list(map(tuple, found.collect())) == [
        (0, "a", 0, 1),
        (1, "b", 1, 3),
        (2, "c", 2, 4),
        (3, "a", 3, 1),
    ]
