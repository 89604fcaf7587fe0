"""The cache of remote logs, from one process to the next, while deltalake changes the table."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import unquote

import pyarrow
import pytest
from deltalake import CommitProperties, write_deltalake
from pyarrow import fs

from interop.command import append, ids, rows, run
from interop.proxy import proxy, refusal

pytestmark = pytest.mark.usefixtures("log_cache")


class Watcher:
    """Notes the commits that are read, and refuses them once told to."""

    def __init__(self):
        self.env, self.reads, self.denies = {}, [], False

    def answer(self, request):
        commit = re.search(r"_delta_log/(\d{20})\.json", unquote(request.path))
        if commit and request.method == "GET":
            if self.denies:
                return refusal(403, "AccessDenied")
            # A range is how upriver asks whether it may still read.
            if not (request.headers["range"] or request.headers["x-ms-range"]):
                self.reads.append(int(commit[1]))
        return request.forward()

    def look(self, table):
        """The messages of the history, the rows, and which commits were fetched for the two."""
        self.reads.clear()
        messages = [row["userMetadata"] for row in rows("history", table, env=self.env)]
        return messages[::-1], ids(table, env=self.env), sorted(self.reads)


@contextmanager
def watching(server):
    watcher = Watcher()
    with proxy(server, watcher.answer) as watcher.env:
        yield watcher


def files_of(minio):
    endpoint = minio.env["AWS_ENDPOINT_URL"]
    return fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_delayed_open=True)


def test_deltalake_changes_and_replaces_the_table_between_looks(minio):
    folder, files = f"lake/{uuid.uuid4().hex}", files_of(minio)
    table = f"s3://{folder}"

    def write(id, message):
        properties = CommitProperties(custom_metadata={"userMetadata": message})
        write_deltalake(table, pyarrow.table({"id": [id]}), mode="append", commit_properties=properties)

    with watching(minio) as watcher:
        write(0, "a")
        write(1, "b")
        assert watcher.look(table) == (["a", "b"], [0, 1], [0, 1])
        assert watcher.look(table) == (["a", "b"], [0, 1], [])

        write(2, "c")
        assert watcher.look(table) == (["a", "b", "c"], [0, 1, 2], [2])

        commit = f"{folder}/_delta_log/{1:020}.json"
        repaired = files.open_input_stream(commit).read().replace(b'"b"', b'"B"')
        with files.open_output_stream(commit) as stream:
            stream.write(repaired)
        assert watcher.look(table) == (["a", "B", "c"], [0, 1, 2], [1])

        files.delete_dir(folder)
        assert "not a Delta table" in run("history", table, env=watcher.env, status=1).stderr
        for id, message in enumerate("xyz", 7):
            write(id, message)
        assert watcher.look(table) == (["x", "y", "z"], [7, 8, 9], [0, 1, 2])
        assert watcher.look(table) == (["x", "y", "z"], [7, 8, 9], [])

        run("verify", table, env=watcher.env)
        assert set(watcher.reads) == {0, 1, 2}


@pytest.mark.parametrize("cloud", ["minio", "azurite", "gcs"])
def test_each_cloud_is_cached_by_endpoint_until_reading_is_denied(request, cloud, log_cache):
    server = request.getfixturevalue(cloud)
    table = f"{server.root}/{uuid.uuid4().hex}"
    for id in range(2):
        append(table, id, flags=["-m", "note"])
    assert ids(table) == [0, 1]
    with watching(server) as watcher:
        assert watcher.look(table) == (["note"] * 2, [0, 1], [0, 1])
        assert watcher.look(table) == (["note"] * 2, [0, 1], [])
        watcher.denies = True
        for command in ("history", "files"):
            refused = run(command, table, env=watcher.env, status=1)
            assert "HTTP 403" in refused.stderr and not refused.stdout
    kept = b"".join(pack.read_bytes() for pack in log_cache.iterdir())
    assert b"note" in kept and not (server.secret and server.secret.encode() in kept)


def test_processes_share_the_cache_of_a_log_of_several_pages(minio):
    folder, files, count = f"lake/{uuid.uuid4().hex}", files_of(minio), 2100
    table = f"s3://{folder}"
    append(table, 0)

    def put(version):
        with files.open_output_stream(f"{folder}/_delta_log/{version:020}.json") as stream:
            stream.write(b'{"commitInfo":{"operation":"%d"}}\n' % version)

    def operations(env=None):
        return [row["operation"] for row in rows("history", table, env=env)]

    expected = [*map(str, range(count - 1, 0, -1)), "WRITE"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1, count)))
        assert list(pool.map(operations, [None] * 2)) == [expected] * 2
    assert operations() == expected
