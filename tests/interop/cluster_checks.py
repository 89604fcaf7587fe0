"""The tests that test_cluster.py runs in a process of their own."""

import functools
import json
import os
import re
import sys
import uuid
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

import upriver
import upriver.spark
from harness import PACKAGE, ROOT, assert_same_rows
from interop.conftest import SPARK_SETTINGS
from interop.test_vended_credentials import assume_role
from released.programs import spark_source
from twins import archive_contents, assert_same_revert, log_hidden
from unity_mock import OWNER, READER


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
        UPRIVER_CATALOG_TOKEN=OWNER,
    )
    settings = SPARK_SETTINGS | {
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.task.maxFailures": "2",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
    }
    master = os.environ.get("UPRIVER_SPARK_MASTER", "local-cluster[2,1,1024]")
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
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


@pytest.fixture
def unreliable(spark, monkeypatch, tmp_path):
    """The log of the table `t` is gone while executors work, and in each stage one task dies as it ends."""
    frame, cluster = type(spark.range(0)), upriver.spark._cluster.Cluster
    map_in_arrow, reports = frame.mapInArrow, cluster.reports

    def map_and_die(entries, run, schema):
        def run_and_die(batches):
            yield from run(batches)
            task = pyspark.TaskContext.get()
            assert task.partitionId() > 0 or task.attemptNumber() > 0

        return map_in_arrow(entries, run_and_die, schema)

    def reports_without_the_log(*arguments):
        with log_hidden(tmp_path / "t"):
            return reports(*arguments)

    pyspark.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    monkeypatch.setattr(frame, "mapInArrow", map_and_die)
    monkeypatch.setattr(cluster, "reports", reports_without_the_log)


def damaged(path):
    """Version 2 updates, deletes and inserts. Version 3 changes some of its rows again."""
    script = """
        CREATE TABLE T (id BIGINT, part INT, x DOUBLE, note STRING) PARTITIONED BY (part)
          TBLPROPERTIES (delta.enableChangeDataFeed = true);
        INSERT INTO T SELECT id, id % 3, id, NULL FROM range(3000);
        MERGE INTO T AS t USING range(1000, 3100) AS s ON t.id = s.id
          WHEN MATCHED AND s.id % 10 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET x = -1
          WHEN NOT MATCHED THEN INSERT (id, part) VALUES (s.id, 7);
        UPDATE T SET note = 'seen', x = IF(id < 1050, 5, x) WHERE id < 2000"""
    upriver.sql(re.sub(r"\bT\b", f"delta.`{path}`", script))
    return path


def test_a_revert_equals_the_commands_though_tasks_fail(spark, unreliable, tmp_path):
    path = damaged(tmp_path / "t")
    revert = functools.partial(upriver.spark.revert, spark, path)
    old_files = set(path.rglob("*.parquet"))
    result = assert_same_revert(path, revert, 2, key="id", on_conflict="skip", message="Undo")
    assert list(result.values()) == [2055, 45, 200, 1755, 100, 4]
    commit = (path / "_delta_log/00000000000000000004.json").read_text()
    assert any(file.name not in commit for file in set(path.rglob("*.parquet")) - old_files)
    with pytest.warns(upriver.UpriverWarning, match="45 rows"):
        assert upriver.Table(path).revert(2, key="id", on_conflict="skip").to_pylist()[0]["version"] is None
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_an_executors_error_reaches_the_caller_as_it_is(spark, tmp_path):
    path = tmp_path / "t"
    upriver.write(path, {"id": [1]})
    upriver.write(path, {"id": [2, 2]})
    kind, text = assert_same_revert(path, functools.partial(upriver.spark.revert, spark, path), 1, key="id")
    assert kind is upriver.InvalidArgumentError
    assert text.endswith("id = 2\nhint: add columns to the key, or give none to work with whole rows")


@pytest.mark.filterwarnings("ignore::upriver.UpriverWarning")
def test_an_archive_equals_the_commands_though_tasks_fail(spark, unreliable, tmp_path):
    table = upriver.Table(damaged(tmp_path / "t"))
    [expected] = table.archive(tmp_path / "plain").to_pylist()
    [result] = upriver.spark.archive(spark, table.location, tmp_path / "archive").to_pylist()
    assert result | {"digest": None} == expected | {"digest": None}
    assert archive_contents(tmp_path / "archive") == archive_contents(tmp_path / "plain")
    assert table.archive(tmp_path / "archive").to_pylist() == [
        result | {"files_copied": 0, "bytes_copied": 0}
    ]


@pytest.mark.filterwarnings("ignore::upriver.UpriverWarning")
def test_executors_work_with_vended_credentials_alone(spark, unity, minio, monkeypatch, tmp_path):
    location = f"{minio.root}/{uuid.uuid4().hex}"
    upriver.write(location, {"id": range(8), "part": range(8)}, partition_by="part")
    unity.register("orders", location)
    grants = {"READ": ["s3:GetObject", "s3:ListBucket"], "READ_WRITE": ["s3:*"]}
    unity.vend = lambda use: assume_role(minio, grants[use])
    storage = {
        "endpoint": minio.env["AWS_ENDPOINT_URL"],
        "access_key_id": "nobody",
        "secret_access_key": "nothing",
    }
    options = {"catalog": unity.url, "storage_options": storage}
    of_source = {"catalog": unity.url} | {f"storage.{key}": value for key, value in storage.items()}

    orders = spark.read.format("upriver").options(**of_source).load("orders")
    assert orders.rdd.getNumPartitions() == 8
    unity.operations.clear()
    assert sorted(row.id for row in orders.collect()) == list(range(8))
    assert 0 < len(unity.operations) <= 3  # The driver's, and one for each executor.
    save(spark.sql("SELECT 8L AS id, 0L AS part"), "orders", **of_source)
    upriver.sql("UPDATE orders SET id = -id", **options)

    # The executors' own token would allow more.
    monkeypatch.setenv("UPRIVER_CATALOG_TOKEN", READER)
    tokens, answer = set(), unity.answer
    unity.answer = lambda method, target, token, body: (
        tokens.add(token) or answer(method, target, token, body)
    )
    assert upriver.spark.diff(spark, "orders", 0, 1, **options).collect() == [(8, 0, "insert")]
    upriver.spark.archive(spark, "orders", tmp_path / "archive", **options)
    assert ids(tmp_path / "archive") == list(range(-8, 1))
    assert tokens == {READER}

    monkeypatch.setenv("UPRIVER_CATALOG_TOKEN", OWNER)
    upriver.spark.revert(spark, "orders", 1, key="part", on_conflict="force", **options)
    assert ids(location) == list(range(-7, 1))


def test_the_manuals_example(spark, tmp_path):
    [example] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/spark.md").read_text())
    with pytest.warns(upriver.UpriverWarning, match="archive"):
        exec(example, {"spark": spark, "path": str(tmp_path / "t"), "vault": str(tmp_path / "vault")})
    assert upriver.Table(tmp_path / "vault").at(2).to_arrow().sort_by("id")["total"].to_pylist() == [10, 20]


def test_a_program_written_against_the_first_release(spark, unity, tmp_path):
    spark_source.main(spark, tmp_path, unity.url)
