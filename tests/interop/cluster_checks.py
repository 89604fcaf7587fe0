"""The tests that test_cluster.py runs in a process of their own."""

import json
import os
import re
import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

import upriver
import upriver.spark
from harness import PACKAGE, ROOT, assert_same_rows
from interop.conftest import SPARK_SETTINGS
from released.programs import spark_source


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Executors keep their files under SPARK_HOME, so this one is a folder of links.
    home = tmp_path_factory.mktemp("spark")
    for entry in Path(pyspark.__file__).parent.iterdir():
        (home / entry.name).symlink_to(entry)
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=str(PACKAGE),
    )
    settings = SPARK_SETTINGS | {
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.task.maxFailures": "2",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    upriver.spark.register(session)
    yield session
    session.stop()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """With deletion vectors, a renamed and an added column, duplicates, NaN and nested values."""
    path = str(tmp_path_factory.mktemp("tables") / "t")
    script = """
        CREATE TABLE T (id BIGINT, part INT, x DOUBLE, m MAP<STRING, INT>, s STRUCT<a: ARRAY<DATE>>,
          at TIMESTAMP) PARTITIONED BY (part)
          TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name');
        INSERT INTO T SELECT id, id % 3, IF(id % 7 = 0, CAST('NaN' AS DOUBLE), id), map('k', 1),
          IF(id % 5 = 0, NULL, named_struct('a', array(DATE '2026-08-01'))),
          TIMESTAMP '2026-08-01 10:00' FROM range(300);
        DELETE FROM T WHERE id % 10 = 1;
        ALTER TABLE T SET TBLPROPERTIES (delta.enableDeletionVectors = false);
        UPDATE T SET x = -1 WHERE id % 30 = 3;
        ALTER TABLE T SET TBLPROPERTIES (delta.enableChangeDataFeed = true);
        ALTER TABLE T RENAME COLUMN x TO y;
        ALTER TABLE T ADD COLUMN note STRING;
        UPDATE T SET note = 'seen' WHERE id < 6;
        INSERT INTO T (id, part) VALUES (999, NULL), (999, NULL);
        ALTER TABLE T CREATE TAG early AS OF VERSION 2"""
    upriver.sql(re.sub(r"\bT\b", f"delta.`{path}`", script))
    return upriver.Table(path)


def load(spark, table, **options):
    return spark.read.format("upriver").options(**options).load(table.location)


def save(frame, path, mode="append", **options):
    frame.write.format("upriver").mode(mode).options(**options).save(str(path))


def assert_same(frame, result):
    assert_same_rows(frame.toArrow(), result.to_arrow())


def ids(path):
    return sorted(upriver.Table(path).at().to_arrow()["id"].to_pylist())


def test_reads(spark, table):
    assert_same(load(spark, table, versionAsOf="early"), table.at(2))
    when = table.at(4).timestamp
    assert_same(load(spark, table, timestampAsOf=when.isoformat()), table.at(when))
    assert_same(
        load(spark, table, where="id < 9", columns="y, part"),
        table.read(columns=["y", "part"], where="id < 9"),
    )
    latest = load(spark, table)
    assert latest.filter("part = 0").union(latest).count() == 90 + 272
    with pytest.raises(Exception, match="versionasoff does not apply"):
        load(spark, table, versionAsOff=1)


def test_changes(spark, table):
    assert_same(load(spark, table, readChangeFeed=True, startingVersion=2), table.changes(2))
    assert_same(
        load(spark, table, readChangeFeed=True, startingVersion=3, endingVersion=3), table.changes(3, 3)
    )


def test_diffs(spark, table):
    for ends, key in (((1, 9), None), ((8, 1), ["id"]), ((1, 2), None)):
        assert_same(upriver.spark.diff(spark, table.location, *ends, key=key), table.diff(*ends, key=key))
    with pytest.raises(Exception, match="the key is not unique"):
        upriver.spark.diff(spark, table.location, 1, 9, key="id").collect()


def test_writes(spark, table, tmp_path):
    save(load(spark, table), tmp_path / "t", partitionBy="part", userMetadata="Copy")
    copy = upriver.Table(tmp_path / "t")
    assert_same_rows(copy.at().to_arrow(), table.at().to_arrow())
    assert [(row["version"], row["userMetadata"]) for row in copy.history().to_pylist()] == [(0, "Copy")]
    save(spark.range(0, 1, 1, 2), copy.location, "overwrite", overwriteSchema=True)
    assert copy.at().to_pylist() == [{"id": 0}]


def test_variants(spark, tmp_path):
    save(spark.sql("""SELECT parse_json('{"a": [1]}') AS v"""), tmp_path / "t")
    [row] = load(spark, upriver.Table(tmp_path / "t")).selectExpr("to_json(v)").collect()
    assert json.loads(row[0]) == {"a": [1]}


def test_a_failed_task_neither_loses_nor_doubles_rows(spark, tmp_path):
    path = str(tmp_path / "t")

    class Flaky(upriver.spark._source.Source):
        """The first attempt at each task dies after its files are written."""

        def writer(self, schema, overwrite):
            writer = super().writer(schema, overwrite)
            write = type(writer).write

            def write_and_die(batches):
                message = write(writer, batches)
                assert pyspark.TaskContext.get().attemptNumber() > 0
                return message

            writer.write = write_and_die
            return writer

        @classmethod
        def name(cls):
            return "flaky"

    pyspark.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    spark.dataSource.register(Flaky)
    spark.range(0, 100, 1, 2).write.format("flaky").mode("append").save(path)
    assert ids(path) == list(range(100))
    assert (len(list(Path(path).glob("*.parquet"))), len(upriver.Table(path).files().to_pylist())) == (4, 2)

    upriver.sql(f"ALTER TABLE delta.`{path}` ADD CONSTRAINT small CHECK (id < 150)")
    with pytest.raises(Exception, match="small"):
        save(spark.range(100, 200, 1, 2), path, "overwrite")
    assert ids(path) == list(range(100))


def test_a_stream_resumes(spark, tmp_path):
    path, seen = str(tmp_path / "t"), []

    def run(**options):
        stream = spark.readStream.format("upriver").options(**options).load(path).writeStream
        stream = stream.foreachBatch(lambda batch, _: seen.append(sorted(row.id for row in batch.collect())))
        stream.trigger(once=True).start(checkpointLocation=str(tmp_path / "checkpoint")).awaitTermination()

    upriver.write(path, {"id": [1, 2]})
    upriver.sql(f"DELETE FROM delta.`{path}` WHERE id = 1")
    run()
    upriver.write(path, {"id": [3]})
    upriver.sql(f"DELETE FROM delta.`{path}` WHERE id = 2")
    with pytest.raises(Exception, match="version 3 changed or deleted rows"):
        run()
    run(skipChangeCommits=True)
    upriver.sql(f"DELETE FROM delta.`{path}` WHERE id = 3")
    run(readChangeFeed=True)
    assert seen == [[2], [3], [3]]


def test_the_manuals_example(spark, tmp_path):
    [example] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/spark.md").read_text())
    exec(example, {"spark": spark, "path": str(tmp_path / "t")})
    assert upriver.Table(tmp_path / "t").at().version == 1


def test_a_program_written_against_the_first_release(spark, unity, tmp_path):
    spark_source.main(spark, tmp_path, unity.url)
