"""Real processes that race on one table, or are killed while they change it."""

import random
import resource
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from deltalake import DeltaTable

from interop.command import FULL, UPRIVER, append, ids, rows, run

DELTALAKE_WRITER = """
import sys, pyarrow
from deltalake import CommitProperties, write_deltalake
for id in sys.argv[2:]:
    patient = CommitProperties(max_commit_retries=1000)
    write_deltalake(sys.argv[1], pyarrow.table({"id": [int(id)]}), mode="append", commit_properties=patient)
"""


@pytest.fixture(params=["disk", "minio"])
def table(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path / "table")
    return f"{request.getfixturevalue('minio').root}/{uuid.uuid4().hex}"


def in_parallel(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_eight_writers_lose_and_double_nothing(table):
    commits = 50 if FULL else 6
    append(table, -1, flags=["--property", "delta.checkpointInterval=10"])

    def write(writer):
        mine = range(writer * commits, (writer + 1) * commits)
        if writer < 2:
            subprocess.run([sys.executable, "-c", DELTALAKE_WRITER, table, *map(str, mine)], check=True)
        else:
            for id in mine:
                append(table, id)

    in_parallel(8, write)
    theirs = DeltaTable(table)
    assert theirs.version() == 8 * commits
    assert ids(table) == sorted(theirs.to_pyarrow_table()["id"].to_pylist()) == list(range(-1, 8 * commits))
    run("verify", table, "--all")


def test_racing_updates_add_up(table):
    updates = 25 if FULL else 4
    append(table, 0)

    def add(_):
        conflicts = done = 0
        while done < updates:
            result = run("sql", f"UPDATE delta.`{table}` SET id = id + 1", status=None)
            assert result.returncode in (0, 3), result.stderr
            done += result.returncode == 0
            conflicts += result.returncode == 3
        return conflicts

    print(f"{sum(in_parallel(4, add))} conflicts")
    assert ids(table) == [4 * updates]
    assert len(rows("history", table)) == 4 * updates + 1


def test_racing_writers_of_one_batch_write_it_once(table):
    append(table, 0)
    results = in_parallel(6, lambda _: append(table, 1, flags=["--app-id", "a", "--batch", 1], status=None))
    assert {result.returncode for result in results} in ({0}, {0, 3})
    assert ids(table) == [0, 1]


def test_kill_9_leaves_the_table_whole(tmp_path):
    """Every commit sets each row's `n` to its own version, so a mixture of two versions would show."""
    table, source, rng = tmp_path / "table", tmp_path / "rows.csv", random.Random(9)

    def overwrite(n):
        source.write_text("id,part,n\n" + "".join(f"{id},{id % 4},{n}\n" for id in range(100)))
        return ["write", table, source, "--mode", "overwrite"]

    started = time.monotonic()
    run(*overwrite(0), "--partition-by", "part", "--property", "delta.checkpointInterval=2")
    delays = [time.monotonic() - started] * 2
    version = kills = landed_kills = 0
    while kills < (200 if FULL else 30):
        kind = rng.randrange(2)
        arguments = overwrite(version + 1) if kind else ["sql", f"UPDATE delta.`{table}` SET n = n + 1"]
        process = subprocess.Popen([UPRIVER, *arguments], stdout=subprocess.DEVNULL)
        time.sleep(delays[kind] * rng.uniform(0.9, 1.1))
        process.kill()
        assert process.wait() in (0, -9)

        found = DeltaTable(table).version()
        assert found == version + 1 or (found == version and process.returncode != 0)
        assert sorted((row["id"], row["n"]) for row in rows("read", table)) == [
            (id, found) for id in range(100)
        ]
        run("verify", table)
        kills += process.returncode != 0
        landed_kills += process.returncode != 0 and found > version
        # Sooner after a commit that landed and later after one that did not, so the kills gather around it.
        delays[kind] *= 0.9 if found > version else 1.1
        version = found
    print(f"{kills} kills, {landed_kills} of them after the commit")
    run("verify", table, "--all", "--deep")
    assert set(DeltaTable(table).to_pyarrow_table()["n"].to_pylist()) == {version}


def test_a_write_that_the_disk_refuses_changes_nothing(tmp_path):
    """Past this limit the kernel fails each write, as it does on a full disk."""
    table = tmp_path / "table"
    append(table, 0)
    insert = [UPRIVER, "sql", f"INSERT INTO delta.`{table}` SELECT id FROM range(1, 3)"]
    for limit in range(0, 2000, 100):
        shrink = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
        # Python ignores SIGXFSZ, and so then does the child.
        result = subprocess.run(insert, preexec_fn=shrink, restore_signals=False, capture_output=True)
        if result.returncode == 0:
            break
        assert result.returncode == 1 and b"File too large" in result.stderr
        assert ids(table) == [0]
    assert limit > 0 and ids(table) == [0, 1, 2]
    run("verify", table, "--all", "--deep")
