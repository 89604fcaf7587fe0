"""Files in an archive tier. Azurite has one, and a proxy gives MinIO those of S3."""

import re
import uuid
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from interop.command import append, ids, rows, run
from interop.proxy import Request, proxy, refusal
from interop.signing import forward_as_owner

OVERWRITE = ("--mode", "overwrite")
CLASS = "x-amz-storage-class"
HEADS = {
    "glacier": {CLASS: "GLACIER"},
    "thawing": {CLASS: "DEEP_ARCHIVE", "x-amz-restore": 'ongoing-request="true"'},
    "thawed": {CLASS: "GLACIER", "x-amz-restore": 'ongoing-request="false", expiry-date="1 Jan 2999"'},
    "tiered away": {CLASS: "INTELLIGENT_TIERING", "x-amz-archive-status": "ARCHIVE_ACCESS"},
    "tiered": {CLASS: "INTELLIGENT_TIERING"},
    "instant": {CLASS: "GLACIER_IR"},
}
READABLE = ("thawed", "tiered", "instant")


@dataclass
class Tiers:
    """Answers for the objects in `states` as S3 would."""

    states: dict = field(default_factory=dict)

    def __call__(self, request):
        state = self.states.get(unquote(urlsplit(request.path).path).split("/", 2)[-1])
        if state and state not in READABLE and request.method == "GET":
            return refusal(403, "InvalidObjectState", "not valid for the object's storage class")
        reply = request.forward()
        if state:
            reply.headers |= HEADS[state]
        elif "list-type" in request.path:
            reply.body = re.sub("<Contents>.*?</Contents>", self.listed, reply.body.decode()).encode()
            reply.headers["content-length"] = len(reply.body)
        return reply

    def listed(self, entry):
        state = self.states.get(re.search("<Key>(.*?)</Key>", entry[0])[1])
        if not state:
            return entry[0]
        return re.sub(r"<LastModified>\d{4}", "<LastModified>2020", entry[0]).replace(
            "STANDARD", HEADS[state][CLASS]
        )


@dataclass
class Lake:
    table: str
    env: dict
    move: object  # Takes a location, and on S3 a state.

    def file_of(self, version):
        return f"{self.table}/{rows('files', self.table, '--at', version)[0]['path']}"

    def readable(self):
        return {row["version"]: row["readable"] for row in rows("retention", self.table, env=self.env)}


@pytest.fixture
def s3(minio):
    tiers = Tiers()

    def move(location, state="glacier"):
        tiers.states[location.split("/", 3)[-1]] = state

    with proxy(minio, tiers) as env:
        yield Lake(f"{minio.root}/{uuid.uuid4().hex}", env, move)


@pytest.fixture
def azure(azurite, azure_sas):
    def move(location):
        path = f"/upriver/{location.removeprefix('az://')}?comp=tier&{azure_sas}"
        assert (
            Request("PUT", path, {"x-ms-access-tier": "Archive"}, b"", azurite.port).forward().status == 200
        )

    return Lake(f"{azurite.root}/{uuid.uuid4().hex}", {}, move)


@pytest.fixture(params=["s3", "azure"])
def lake(request):
    return request.getfixturevalue(request.param)


def test_a_version_with_an_offline_file_is_never_committed_or_called_readable(lake):
    table, env = lake.table, lake.env
    append(table, 0)
    run("tag", "add", table, "first")
    append(table, 1, flags=OVERWRITE)
    file = lake.file_of(0)
    lake.move(file)

    for command in (
        ("restore", table, "--to", 0),
        ("restore", table, "--to", 0, "--dry-run"),
        ("revert", table, 1),
        ("clone", table, f"{table}-clone", "--at", 0),
        ("branch", "create", table, "old", "--at", 0),
        ("read", table, "--at", 0),
    ):
        error = run(*command, env=env, status=1).stderr
        assert "archive tier" in error and file in error, command
    assert len(rows("history", table)) == 2
    run("history", f"{table}-clone", status=1)

    newest, oldest = rows("retention", table, env=env)
    assert newest["readable"] and not oldest["readable"] and "archive tier" in oldest["reason"]
    assert rows("retention", table, "--summary", env=env)[0]["oldest_readable"] == 1
    assert not rows("tag", "list", table, env=env)[0]["readable"]
    problems = rows("verify", table, "--all", env=env, status=1)
    assert ["archive tier" in row["problem"] for row in problems if row["kind"] == "file"] == [True]

    run("restore", table, "--to", 0, "--storage-option", "ignore_storage_tiers=true", env=env)
    assert len(rows("history", table)) == 3


def test_an_offline_file_that_stays_stops_no_restore_and_no_repair_drops_it(lake):
    table, env = lake.table, lake.env
    append(table, 0)
    append(table, 1)
    lake.move(lake.file_of(0))

    run("restore", table, "--to", 0, env=env)
    assert "archive tier" in run("repair", table, "--accept-loss", env=env, status=1).stdout
    assert [row["operation"] for row in rows("history", table)] == ["RESTORE", "WRITE", "WRITE"]


def test_each_state_of_an_s3_object(s3):
    for id in (0, 1):
        write_deltalake(s3.table, pa.table({"id": [id]}), mode="overwrite")
    file = s3.file_of(0)
    for state in HEADS:
        s3.move(file, state)
        result = run(
            "restore", s3.table, "--to", 0, "--dry-run", env=s3.env, status=int(state not in READABLE)
        )
        assert ("only for some days" in result.stderr) == (state == "thawed")

    s3.move(file, "thawed")
    assert "only for some days" in run("revert", s3.table, 1, env=s3.env).stderr
    write_deltalake(s3.table, pa.table({"id": [2]}), mode="append")
    assert ids(s3.table, env=s3.env) == [0, 2]


def test_a_table_that_is_listed_rather_than_asked_file_by_file(lake):
    csv = "id,part\n" + "".join(f"{id},{id}\n" for id in range(257))
    run("write", lake.table, "-", "--input-format", "csv", "--partition-by", "part", stdin=csv)
    file = f"{lake.table}/{rows('files', lake.table)[200]['path']}"
    states = [()] if not lake.env else [("glacier",), ("tiered away",)]
    for state in states:
        lake.move(file, *state)
        assert lake.readable() == {0: False}
    if lake.env:
        lake.move(file, "thawed")
        assert lake.readable() == {0: True}


def test_a_version_that_only_an_offline_archive_has(s3, minio):
    vault = f"{s3.table}-vault"
    append(s3.table, 0)
    append(s3.table, 1, flags=OVERWRITE)
    run("archive", s3.table, vault)
    file = s3.file_of(0)
    assert forward_as_owner(Request("DELETE", file.removeprefix("s3:/"), {}, b"", minio.port)).status == 204
    assert s3.readable()[0]

    s3.move(file.replace(s3.table, vault))
    assert not s3.readable()[0]
    assert "archive tier" in run("restore", s3.table, "--to", 0, env=s3.env, status=1).stderr
