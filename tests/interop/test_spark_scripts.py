"""The scripts of tests/sql give on Spark what they give on upriver, and leave the same tables."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import assert_same_rows
from interop.sql_scripts import SCRIPTS, backdate_new_commits, directive, disagreement, records_for_spark

ALL_SCRIPTS = sorted(str(path.relative_to(SCRIPTS)) for path in SCRIPTS.glob("**/*.slt"))
ROW_COUNTS = ("numUpdatedRows", "numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted")


@pytest.fixture
def warehouse(spark):
    """Spark's folder of tables. What the test leaves in it, or in the catalog, is removed afterwards."""
    folder = Path(spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:"))
    before = set(folder.glob("*"))
    yield folder
    # Asking Spark's own catalog spares Delta from reading each table that is dropped.
    catalog = spark._jsparkSession.sessionState().catalog().externalCatalog()
    for database in catalog.listDatabases().mkString(" ").split():
        for table in catalog.listTables(database).mkString(" ").split():
            catalog.dropTable(database, table, False, False)
        if database != "default":
            catalog.dropDatabase(database, False, False)
    for left in set(folder.glob("*")) - before:
        shutil.rmtree(left)
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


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
    commits = history(upriver, ours)
    assert commits == history(upriver, theirs)
    for version in range(len(commits)):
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


def assert_same_tables(upriver, session, records, theirs):
    ours = upriver.folder / "warehouse"
    statements = ";\n".join(record.sql for record in records if not record.must_fail)
    upriver("sql", statements.replace("${dir}", str(ours)))
    names = sorted(log.parent.name for log in ours.glob("*/_delta_log"))
    assert names == sorted(
        row.tableName for row in session.sql("SHOW TABLES").collect() if not row.isTemporary
    )
    for name in names:
        assert_same_table(upriver, session, ours / name, theirs / name)


@pytest.mark.parametrize("script", [name for name in ALL_SCRIPTS if not directive(name, "not on spark")])
def test_script(upriver, spark, warehouse, script):
    # Spark is slow, so a script runs in one setting. UPRIVER_SETTING=name overrides its choice.
    compared_in = directive(script, "compare tables with spark")
    setting = os.environ.get("UPRIVER_SETTING", compared_in) if compared_in else "plain"
    records = records_for_spark(script, setting)
    session = spark.newSession()
    session.conf.set("spark.sql.sources.default", "delta")  # As in upriver.
    # The script's clock is long past, and Delta would refuse to go back that far.
    session.conf.set(
        "spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration", "false"
    )
    names_times = any("TIMESTAMP AS OF" in record.sql for record in records)
    if names_times and not compared_in:
        # It would also clean those commits out of the log, at the checkpoint that follows a restore.
        session.conf.set("spark.databricks.delta.properties.defaults.enableExpiredLogCleanup", "false")
    faults = []
    for record in records:
        faults.append(disagreement(session, record, warehouse))
        if names_times and not compared_in:
            backdate_new_commits(warehouse, record.time)
    assert not any(faults), "\n\n".join(filter(None, faults))
    if compared_in:
        assert_same_tables(upriver, session, records, warehouse)
