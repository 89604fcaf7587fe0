"""The scripts of tests/sql give on Spark what they give on upriver, and leave the same tables."""

import json
import os
from pathlib import Path

import pytest

from harness import assert_same_rows
from interop.sql_scripts import SCRIPTS, disagreement, records_for_spark

# Spark is slow, so each script runs in one setting. UPRIVER_SETTING=name runs them all in that one.
CASES = {
    "dml/insert": "plain",
    "dml/overwrite": "mapping",
    "dml/update": "vectors",
    "dml/delete": "plain",
    "dml/merge": "databricks",
    "dml/schema_evolution": "mapping",
    "dml/types": "plain",
    "dml/structs": "plain",
    "ddl/create": "plain",
    "ddl/properties": "plain",
    "ddl/columns": "plain",
    "ddl/alter_column": "mapping",
    "ddl/clustering": "mapping",
    "duties/constraints": "plain",
    "duties/append_only": "plain",
    "duties/defaults": "plain",
    "changes/feed": "databricks",
    "changes/enabled_late": "plain",
    "clone/shallow": "vectors",
    "optimize/compact": "vectors",
}
ROW_COUNTS = ("numUpdatedRows", "numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted")


@pytest.fixture
def session(spark):
    """A session with no views or settings yet, whose tables are dropped afterwards."""
    session = spark.newSession()
    yield session
    for table in spark.catalog.listTables():
        spark.sql(f"DROP TABLE `{table.name}`")


def history(upriver, table):
    return [
        (row["operation"], [dict(row["operationMetrics"] or []).get(name) for name in ROW_COUNTS])
        for row in upriver.rows("history", table)
    ]


def assert_same_definition(upriver, ours, theirs):
    (a,), (b,) = upriver.rows("detail", ours), upriver.rows("detail", theirs)
    for key in ("description", "partitionColumns", "clusteringColumns", "minReaderVersion"):
        assert a[key] == b[key]
    assert sorted(dict(a["properties"])) == sorted(dict(b["properties"]))
    # Where Spark lists features, we stay with an older version that implies them, as more engines write it.
    assert a["minWriterVersion"] <= b["minWriterVersion"]
    assert set(a["tableFeatures"]) >= set(b["tableFeatures"])


def feed_start(table):
    """The version from which the change data feed is on, or None."""
    for commit in sorted((table / "_delta_log").glob("?" * 20 + ".json")):
        for action in map(json.loads, commit.read_text().splitlines()):
            if (
                action.get("metaData", {}).get("configuration", {}).get("delta.enableChangeDataFeed")
                == "true"
            ):
                return int(commit.stem)
    return None


def assert_same_table(upriver, spark, ours, theirs):
    assert history(upriver, ours) == history(upriver, theirs)
    for version in range(len(history(upriver, ours))):
        expected = upriver.arrow("read", theirs, "--at", version)
        assert_same_rows(upriver.arrow("read", ours, "--at", version), expected)
    assert_same_rows(spark.sql(f"SELECT * FROM delta.`{ours}`").toArrow(), expected)
    if (start := feed_start(theirs)) is not None:

        def feed(table):
            return spark.sql(f"SELECT * FROM table_changes_by_path('{table}', {start})").drop(
                "_commit_timestamp"
            )

        assert_same_rows(feed(ours).toArrow(), feed(theirs).toArrow())
    assert_same_definition(upriver, ours, theirs)


def assert_spark_agrees(session, records):
    """Returns the folder of the tables that Spark made."""
    folder = Path(session.conf.get("spark.sql.warehouse.dir").removeprefix("file:"))
    faults = [fault for record in records if (fault := disagreement(session, record, folder))]
    assert not faults, "\n\n".join(faults)
    return folder


@pytest.mark.parametrize("script", sorted(path.name for path in SCRIPTS.glob("dialect/*.slt")))
def test_dialect(session, script):
    assert_spark_agrees(session, records_for_spark(f"dialect/{script}"))


@pytest.mark.parametrize("script", CASES)
def test_script(upriver, session, script):
    records = records_for_spark(f"{script}.slt", os.environ.get("UPRIVER_SETTING", CASES[script]))
    theirs = assert_spark_agrees(session, records)

    ours = upriver.folder / "warehouse"
    statements = ";\n".join(record.sql for record in records if not record.must_fail)
    upriver("sql", statements.replace("${dir}", str(ours)))
    names = sorted(log.parent.name for log in ours.glob("*/_delta_log"))
    assert names == sorted(
        row.tableName for row in session.sql("SHOW TABLES").collect() if not row.isTemporary
    )
    for name in names:
        assert_same_table(upriver, session, ours / name, theirs / name)
