"""Archives under Spark and deltalake and on each store, and repair from a bucket's old object versions."""

import json
import os
import shutil
import time
import urllib.request
import uuid

import pytest
from deltalake import DeltaTable
from pyarrow import fs

from interop.command import append, check_contract, ids, rows, run
from interop.proxy import proxy
from interop.signing import signed_put

RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
TIME_TRAVEL_GATE = "spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration"
OVERWRITE = ("--mode", "overwrite")


def spark_ids(spark, table, travel=""):
    return sorted(row.id for row in spark.sql(f"SELECT * FROM delta.`{table}` {travel}").collect())


def backdate(table, days):
    for path in table.rglob("*"):
        os.utime(path, (path.stat().st_mtime - days * 86_400,) * 2)


def test_the_first_version_comes_back_after_spark_has_vacuumed_and_cleaned(spark, tmp_path):
    table, vault = tmp_path / "t", tmp_path / "vault"
    spark.sql(f"""CREATE TABLE delta.`{table}` USING DELTA TBLPROPERTIES (delta.checkpointInterval = 2)
                  AS SELECT * FROM range(3)""")
    first_files = set(table.glob("*.parquet"))
    for id in (10, 20):
        spark.sql(f"INSERT OVERWRITE delta.`{table}` VALUES ({id})")
    backdate(table, 60)
    (archived,) = rows("archive", table, vault, "--clock", "file")

    # The vacuum's two commits bring a checkpoint, and with it Spark's log cleanup.
    spark.conf.set(RETENTION_CHECK, "false")
    try:
        spark.sql(f"VACUUM delta.`{table}` RETAIN 0 HOURS")
    finally:
        spark.conf.unset(RETENTION_CHECK)
    assert not first_files & set(table.glob("*.parquet"))
    assert not (table / "_delta_log" / f"{0:020}.json").exists()

    run("restore", table, "--to", 0)
    assert spark_ids(spark, table) == [0, 1, 2]

    shutil.rmtree(table)
    assert spark_ids(spark, vault) == [20]
    with pytest.raises(Exception, match="RETENTION_DURATION"):
        spark_ids(spark, vault, "VERSION AS OF 0")
    spark.conf.set(TIME_TRAVEL_GATE, "false")
    try:
        assert spark_ids(spark, vault, "VERSION AS OF 0") == [0, 1, 2]
        assert spark_ids(spark, vault, f"TIMESTAMP AS OF '{rows('history', vault)[1]['timestamp']}'") == [10]
    finally:
        spark.conf.unset(TIME_TRAVEL_GATE)
    run("verify", vault, "--all", "--deep", "--digest", archived["digest"])


def test_other_engines_read_a_shallow_clone_from_an_archive_with_a_gap(spark, tmp_path):
    source, clone, vault = tmp_path / "source", tmp_path / "clone", tmp_path / "vault"
    append(source, 1, 2, 3, 4, flags=["--property", "delta.enableDeletionVectors=true"])
    run("sql", f"DELETE FROM delta.`{source}` WHERE id = 1")
    run("clone", source, clone)
    append(clone, 5)
    append(clone, 6)
    for version in (0, 2):
        run("archive", clone, vault, "--at", version)
    shutil.rmtree(source)
    shutil.rmtree(clone)
    assert spark_ids(spark, vault) == [2, 3, 4, 5, 6]
    assert spark_ids(spark, vault, "VERSION AS OF 0") == [2, 3, 4]
    assert [len(DeltaTable(vault, version=version).file_uris()) for version in (0, 2)] == [1, 3]


def test_an_archive_on_each_store(place, tmp_path):
    table, vault = tmp_path / "t", f"{place}/the vault"
    for id in range(3):
        append(table, id, flags=OVERWRITE)
    run("tag", "add", table, "audit", "--at", 1)
    history = rows("history", table)
    (archived,) = rows("archive", table, vault)
    assert rows("history", vault) == history
    run("vacuum", table, "--retain", "0h", "--force")
    assert ids(table, "--at", 0) == [0]
    run("restore", table, "--to", 0)
    assert DeltaTable(table).to_pyarrow_table().to_pydict() == {"id": [0]}
    run("archive", table, vault, "--keep", "0h")
    assert [row["version"] for row in rows("retention", vault) if row["readable"]] == [5, 1]
    run("verify", vault, "--all", "--deep", "--digest", archived["digest"])


def test_a_table_on_each_store_is_repaired_from_its_archive(place, tmp_path):
    for id in range(2):
        append(place, id, flags=OVERWRITE)
    run("archive", place, tmp_path / "vault")
    time.sleep(1)  # An object store's times are whole seconds.
    run("vacuum", place, "--retain", "0h", "--force")
    assert [row["rows_lost"] for row in rows("repair", place, "--at", 0)] == [0]
    shutil.rmtree(tmp_path / "vault")
    assert ids(place, "--at", 0) == [0]


@pytest.mark.parametrize("name", ["minio", "azurite", "gcs"])
def test_a_copy_within_a_bucket_is_made_by_the_server(request, name):
    server, uploads = request.getfixturevalue(name), []

    def answer(sent):
        uploads.append(len(sent.body))
        return sent.forward()

    with proxy(server, answer) as env:
        check_contract(f"{server.root}/{uuid.uuid4().hex}", "CopiesAndReplacesWholeFiles", env)
    assert sum(size > 1 << 20 for size in uploads) == 1


@pytest.fixture(params=["minio", "gcs"])
def versioned(request):
    """A table's location in a bucket that keeps old versions, and a function that deletes files under it, or
    overwrites them if it is given bytes."""
    server, bucket = request.getfixturevalue(request.param), f"kept-{uuid.uuid4().hex}"
    endpoint = f"127.0.0.1:{server.port}"
    if request.param == "minio":
        signed_put(server, f"/{bucket}")
        enabled = b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
        signed_put(server, f"/{bucket}?versioning", enabled)
        files = fs.S3FileSystem(
            access_key="upriver",
            secret_key=server.secret,
            region="us-east-1",
            endpoint_override=f"http://{endpoint}",
        )
    else:
        body = json.dumps({"name": bucket, "versioning": {"enabled": True}}).encode()
        headers = {"Content-Type": "application/json"}
        urllib.request.urlopen(
            urllib.request.Request(f"http://{endpoint}/storage/v1/b", body, headers)
        ).close()
        files = fs.GcsFileSystem(anonymous=True, scheme="http", endpoint_override=endpoint)

    def spoil(prefix, junk=None):
        for file in files.get_file_info(fs.FileSelector(bucket, recursive=True)):
            if not file.is_file or not file.path.startswith(f"{bucket}/t/{prefix}"):
                continue
            if junk is None:
                files.delete_file(file.path)
            else:
                with files.open_output_stream(file.path) as out:
                    out.write(junk)

    return f"{server.root.removesuffix('lake')}{bucket}/t", spoil


def test_repair_brings_back_a_vacuumed_and_cleaned_version(versioned):
    table, delete = versioned
    for id in range(3):
        append(table, id, flags=OVERWRITE)
    time.sleep(1)  # An object store's times are whole seconds.
    run("vacuum", table, "--retain", "0h", "--force")
    assert "repair --at 1" in run("read", table, "--at", 1, status=1).stderr
    history = rows("history", table)
    run("checkpoint", table)
    for version in range(4):
        delete(f"_delta_log/{version:020}")
    assert "repair --at 1" in run("read", table, "--at", 1, status=1).stderr

    assert len(rows("repair", table, "--at", 1, "--dry-run", status=1)) == 5
    run("read", table, "--at", 1, status=1)
    assert [row["rows_lost"] for row in rows("repair", table, "--at", 1)] == [0] * 5
    assert ids(table, "--at", 1) == [1]
    run("read", table, "--at", 0, status=1)
    if table.startswith("s3:"):
        assert rows("history", table) == history
    run("verify", table, "--at", 1, "--deep")


def test_repair_brings_back_a_deleted_folder_but_not_the_table_before_it(versioned):
    table, delete = versioned
    for id in range(4):
        append(table, 100 + id)
    delete("")
    time.sleep(1)
    for id in range(2):
        append(table, id, flags=OVERWRITE)
    run("tag", "add", table, "audit", "--at", 0)
    delete("")
    assert "upriver repair" in run("read", table, status=1).stderr
    run("repair", table)
    assert (ids(table), ids(table, "--at", "audit")) == ([1], [0])
    run("verify", table, "--all", "--deep")


def test_repair_brings_back_an_overwritten_file(versioned):
    table, overwrite = versioned
    append(table, 1)
    for junk in (b"junk", b"more junk"):
        overwrite("part-", junk)
    (planned,) = rows("repair", table, "--dry-run", status=1)
    assert "old object versions" in planned["action"]
    assert [row["rows_lost"] for row in rows("repair", table)] == [0]
    assert ids(table) == [1]
    assert rows("repair", table, "--deep") == []


def test_a_deleted_folder_comes_back_with_the_record_of_its_archive(versioned, tmp_path):
    table, delete = versioned
    append(table, 1)
    run("archive", table, tmp_path / "vault")
    delete("")
    assert any(row["path"].endswith("archives.json") for row in rows("repair", table))
    assert ids(table) == [1]
