"""Other engines trust our checksum files and manifests, and we understand their checksums and metrics."""

import json
import re

import deltalake
import pyarrow as pa
import pytest

from cli.terminal import shown


def check_metrics(upriver, path, counts):
    """`history` and `report` count each commit's rows, and `verify` misses no cut of a commit's end."""
    lines = shown(upriver, "history", path, width=400).splitlines()
    start, end = lines[0].index("rows"), lines[0].index("details")
    assert [line[start:end].strip() for line in reversed(lines[2:-1])] == counts
    page = path.with_suffix(".html")
    upriver("report", path, "-o", page)
    report = json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])
    assert {"added": 5, "removed": 15} in [commit.get("rows") for commit in report["commits"]]

    assert upriver.rows("verify", path, "--all", "--deep") == []
    for checksum in path.glob("_delta_log/*.crc"):
        checksum.unlink()
    for commit in path.glob("_delta_log/0*.json"):
        whole = commit.read_text()
        actions = [line for line in whole.splitlines() if "remove" in json.loads(line)]
        if actions:
            commit.write_text(whole.replace(actions[-1], "").replace("\n\n", "\n"))
            found = [(row["kind"], row["version"]) for row in upriver.rows("verify", path, code=1)]
            assert ("log", int(commit.stem)) in found
            commit.write_text(whole)


@pytest.mark.parametrize("feed", ["false", "true"])
def test_deltalake_continues_our_table_and_we_understand_its_metrics(upriver, tmp_path, feed):
    def rows(ids):
        return pa.table({"id": ids, "n": [0] * len(ids)})

    path = tmp_path / "t"
    upriver.write(path, rows(range(100)), "--property", f"delta.enableChangeDataFeed={feed}")
    deltalake.write_deltalake(path, rows(range(5)), mode="overwrite", predicate="id < 15")
    deltalake.DeltaTable(path).update({"n": "2"}, predicate="id BETWEEN 20 AND 22")
    upriver.write(path, rows([200]), "--app-id", "job", "--batch", 4)
    assert deltalake.DeltaTable(path).transaction_version("job") == 4
    deltalake.DeltaTable(path).delete("id BETWEEN 30 AND 33")
    merge = deltalake.DeltaTable(path).merge(rows(range(97, 104)), "t.id = s.id", "s", "t")
    merge.when_matched_delete("s.id = 97").when_matched_update_all().when_not_matched_insert_all().execute()
    deltalake.DeltaTable(path).optimize.compact()
    deltalake.DeltaTable(path).restore(2)
    assert deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion").num_rows == 90
    # deltalake does not count the rows that a write replaces.
    check_metrics(upriver, path, ["+100", "+5", "~3", "+1", "-4", "+4 ~2 -1", "", ""])


def validate_in_spark(spark, path):
    """Has Spark rebuild the latest version from the log, and hold its checksum file against that."""
    delta = spark._jvm.org.apache.spark.sql.delta
    delta.DeltaLog.clearCache()
    snapshot = delta.DeltaLog.forTable(spark._jsparkSession, str(path)).unsafeVolatileSnapshot()
    assert snapshot.checksumOpt().isDefined()
    assert snapshot.validateChecksum(spark._jvm.PythonUtils.toScalaMap({}))


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_spark_continues_from_our_checksums_and_we_from_its(upriver, spark, tmp_path, vectors):
    path = tmp_path / "t"
    table = f"delta.`{path}`"
    upriver.sql(f"""CREATE TABLE {table} TBLPROPERTIES (delta.enableDeletionVectors = {vectors},
        delta.enableRowTracking = {vectors}, delta.enableInCommitTimestamps = {vectors},
        delta.enableChangeDataFeed = true, delta.checkpointInterval = 3) AS SELECT id FROM range(99)""")
    upriver.write(path, {"id": [99]}, "--app-id", "job", "--batch", 4)
    upriver.sql(f"DELETE FROM {table} WHERE id = 50")
    validate_in_spark(spark, path)
    spark.sql(f"INSERT INTO {table} REPLACE WHERE id < 15 SELECT id FROM range(5)")
    upriver.sql(f"UPDATE {table} SET id = id + 100 WHERE id BETWEEN 20 AND 22")
    validate_in_spark(spark, path)
    again = spark.range(1).write.format("delta").option("txnAppId", "job").option("txnVersion", 4)
    again.mode("append").save(str(path))
    spark.sql(f"UPDATE {table} SET id = -id WHERE id IN (30, 99)")
    assert len(spark.sql(f"SELECT * FROM {table}").collect()) == 89
    check_metrics(upriver, path, ["+99", "+1", "-1", "+5 -15", "~3", "~2"])


def test_our_manifests_are_those_that_spark_generates(upriver, spark, tmp_path):
    def manifests():
        files = path.glob("_symlink_format_manifest/**/manifest")
        return {file: sorted(file.read_text().splitlines()) for file in files}

    path = tmp_path / "a table"
    table = f"delta.`{path}`"
    spark.sql(f"""CREATE TABLE {table} USING DELTA PARTITIONED BY (p)
        TBLPROPERTIES (delta.compatibility.symlinkFormatManifest.enabled = true)
        AS SELECT 1 AS id, explode(array('a b', 'x/y%', 'C++', 'gone', NULL)) AS p""")
    upriver.sql(f"UPDATE {table} SET id = 2; DELETE FROM {table} WHERE p = 'gone'")
    upriver.sql(f"INSERT INTO {table} VALUES (3, 'é:=#'), (4, 'C++')")
    ours = manifests()
    spark.sql(f"GENERATE symlink_format_manifest FOR TABLE {table}")
    assert len(ours) == 5
    assert ours == manifests()
