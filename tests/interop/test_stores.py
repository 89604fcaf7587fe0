"""The same work on local disk, MinIO, Azurite and fake-gcs-server."""

import time
import uuid

import pyarrow
import pytest
from deltalake import DeltaTable, write_deltalake

from interop.command import append, check_contract, ids, rows, run
from interop.proxy import proxy


def test_store_contract(place):
    check_contract(place)


def test_write_travel_diff_restore_tag_vacuum(place):
    table = f"{place}/two words"
    partitions = ["a b", "50%", "x/y+z=é"]
    csv = "id,part\n" + "".join(f"{id},{partitions[id % 3]}\n" for id in range(6))
    flags = ["--partition-by", "part", "--property", "delta.enableDeletionVectors=true"]
    run("write", table, "-", "--input-format", "csv", *flags, stdin=csv)
    run("sql", f"DELETE FROM delta.`{table}` WHERE id = 1")
    run("tag", "add", table, "good")
    run("write", table, "-", "--input-format", "csv", "--mode", "overwrite", stdin="id,part\n9,bad\n")
    run("checkpoint", table)

    history = rows("history", table)
    assert [(row["version"], row["operation"]) for row in history] == [
        (2, "WRITE"),
        (1, "DELETE"),
        (0, "WRITE"),
    ]
    assert {(row["id"], row["part"]) for row in rows("read", table, "--at", 0)} == {
        (id, partitions[id % 3]) for id in range(6)
    }
    assert ids(table, "--at", history[1]["timestamp"]) == ids(table, "--at", "good") == [0, 2, 3, 4, 5]
    assert [(row["id"], row["_change_type"]) for row in rows("diff", table, "--from", 0, "--to", 1)] == [
        (1, "delete")
    ]

    run("restore", table, "--to", "good")
    assert ids(table) == [0, 2, 3, 4, 5]
    run("write", table, "-", "--input-format", "csv", "--mode", "overwrite", stdin="id,part\n7,last\n")

    # A store may keep times in whole seconds, or date a file by a clock that is a little ahead.
    time.sleep(1.1)
    vacuum = ("vacuum", table, "--retain", "0 hours", "--force")
    assert [row["path"].split("/")[-2] for row in rows(*vacuum)] == ["part=bad"]
    assert ids(table, "--at", "good") == [0, 2, 3, 4, 5]
    run("read", table, "--at", 2, status=1)
    run("tag", "drop", table, "good")
    assert len(rows(*vacuum)) == 4  # Three data files and a deletion vector.
    assert ids(table) == [7]
    run("verify", table, "--deep")


def test_a_batch_is_written_once(place):
    for id, batch in [(1, 1), (2, 2), (3, 2), (4, 1), (5, 3)]:
        append(place, id, flags=["--app-id", "loader", "--batch", batch])
    assert ids(place) == [1, 2, 5]
    assert len(rows("history", place)) == 3


@pytest.mark.parametrize("server", ["minio", "azurite"])
def test_takes_turns_with_deltalake(server, request):
    server = request.getfixturevalue(server)
    table = f"{server.root}/{uuid.uuid4().hex}"
    options = server.env | {"allow_http": "true"}
    append(table, 1)
    write_deltalake(table, pyarrow.table({"id": [2]}), mode="append", storage_options=options)
    append(table, 3, flags=[f"--storage-option={name}={value}" for name, value in options.items()])
    theirs = DeltaTable(table, storage_options=options).to_pyarrow_table()
    assert sorted(theirs["id"].to_pylist()) == ids(table) == [1, 2, 3]


def test_a_log_may_name_files_in_other_buckets_and_clouds(minio, azurite, gcs, tmp_path):
    name = uuid.uuid4().hex
    source = f"s3a://lake/{name}"
    append(source, 1)
    targets = [f"s3://pond/{name}", f"abfss://pond@upriver.dfs.core.windows.net/{name}", f"gs://pond/{name}"]
    for id, target in enumerate([*targets, tmp_path / "clone"], start=2):
        run("clone", source, target)
        append(target, id)
        source = target
    assert ids(source) == [1, 2, 3, 4, 5]
    run("clone", source, f"s3://lake/{name}-deep", "--deep")
    assert ids(f"s3://lake/{name}-deep") == [1, 2, 3, 4, 5]


def test_vacuum_keeps_a_file_that_the_log_names_under_another_scheme(minio):
    name = uuid.uuid4().hex
    append(f"s3://lake/{name}/t", 1)
    # Cloning there and back leaves the table naming its own file by an absolute s3a: URI.
    run("clone", f"s3a://lake/{name}/t", f"s3://lake/{name}/copy")
    run("sql", f"DELETE FROM delta.`s3://lake/{name}/t`")
    run(
        "sql",
        f"CREATE OR REPLACE TABLE delta.`s3://lake/{name}/t` SHALLOW CLONE delta.`s3://lake/{name}/copy`",
    )
    time.sleep(1.1)
    run("vacuum", f"s3://lake/{name}/t", "--retain", "0 hours", "--force")
    assert ids(f"s3://lake/{name}/t") == [1]


def test_a_missing_bucket_is_named(place):
    if "://" not in place:
        place += "/nowhere"
    assert "nowhere" in run("history", place.replace("://lake", "://nowhere"), status=1).stderr


def test_azure_takes_a_signature_or_a_connection_string(azurite, azure_sas):
    table = f"{azurite.root}/{uuid.uuid4().hex}"
    append(
        table,
        1,
        flags=["--storage-option", f"sas_token=?{azure_sas}"],
        env={"AZURE_STORAGE_ACCOUNT_KEY": "AAAA"},
    )
    endpoint = azurite.env["AZURE_STORAGE_ENDPOINT"]
    string = f"AccountName=upriver;AccountKey={azurite.secret};BlobEndpoint={endpoint}"
    assert ids(table, env=dict.fromkeys(azurite.env, "") | {"AZURE_STORAGE_CONNECTION_STRING": string}) == [1]


@pytest.mark.parametrize(
    ("server", "variable"), [("minio", "AWS_SECRET_ACCESS_KEY"), ("azurite", "AZURE_STORAGE_ACCOUNT_KEY")]
)
def test_wrong_credentials_are_refused_and_not_shown(server, variable, request):
    wrong = "d3Jvbmctd3Jvbmctd3Jvbmch"
    error = append(f"{request.getfixturevalue(server).root}/t", 1, env={variable: wrong}, status=1).stderr
    assert "HTTP 403" in error and "check the credentials" in error and wrong not in error


@pytest.mark.parametrize(
    "location", ["s3://upriver:{}@lake/t", "s3a://upriver:{}/x@lake/t", "s3://lake/t?Signature={}"]
)
def test_credentials_in_a_location_are_refused_and_not_shown(minio, location, tmp_path):
    location = location.format(minio.secret)
    append(tmp_path / "t", 1)
    for result in [
        run("history", location, status=1),
        append(location, 1, status=1),
        run("clone", tmp_path / "t", location, status=1),
    ]:
        assert "holds credentials" in result.stderr and minio.secret not in result.stdout + result.stderr


def test_credentials_reach_no_commit_or_report(minio, tmp_path):
    table = f"{minio.root}/{uuid.uuid4().hex}"
    flags = [
        "--storage-option",
        "aws_access_key_id=upriver",
        "--storage-option",
        f"secret_access_key={minio.secret}",
    ]
    sent = []
    with proxy(minio, lambda request: sent.append(request.body) or request.forward()) as env:
        append(table, 1, flags=flags, env=env)
        run("clone", table, f"{table}-clone", *flags, env=env)
        run("tag", "add", table, "one", *flags, env=env)
    run("report", table, "-o", tmp_path / "report.html", *flags)
    assert sum(b'"commitInfo"' in body for body in sent) == 2
    assert minio.secret.encode() not in b"".join([*sent, (tmp_path / "report.html").read_bytes()])
