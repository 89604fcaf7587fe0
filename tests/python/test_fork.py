"""A session that is used on both sides of a fork. Each script runs in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

from harness import PACKAGE

PRELUDE = """
import gc, os, signal, sys, warnings
from pathlib import Path
import pyarrow.compute as pc
import upriver

warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, about forking with threads.
session = upriver.Session(memory_limit_bytes=40_000_000, threads=2)
scratch = Path(os.environ["TMPDIR"])

def fork(work):
    # The child leaves as a script does, running every destructor.
    if pid := os.fork():
        return pid
    signal.alarm(100)
    work()
    sys.exit(0)

def wait(*children):
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * len(children)

def refusal(work):
    try:
        work()
    except upriver.Error as error:
        return str(error)
    return "nothing was refused"

def sorted_rows(tag):
    return session.sql(f"SELECT concat('{tag}', md5(CAST(id AS STRING))) AS h FROM range(1500000) ORDER BY h")

def check(rows, tag):
    column = rows.to_arrow()["h"]
    assert len(column) == 1500000 and pc.all(pc.starts_with(column, tag)).as_py()
"""


def run(script, folder):
    (folder / "scratch").mkdir()
    env = os.environ | {"PYTHONPATH": str(PACKAGE), "TMPDIR": str(folder / "scratch")}
    subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)], env=env, check=True, timeout=300
    )
    assert list((folder / "scratch").iterdir()) == []


def test_each_process_sorts_its_own_rows(tmp_path):
    script = """
        session.sql("SELECT 1").to_arrow()
        folders = list(scratch.iterdir())
        wait(*[fork(lambda: check(sorted_rows(tag), tag)) for tag in "xy"])
        assert list(scratch.iterdir()) == folders
    """
    run(script, tmp_path)


def test_a_child_leaves_its_parents_open_results_alone(tmp_path):
    script = """
        session.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 50 AS p FROM range(5000)")
        rows = sorted_rows("x")
        scan = session.table("t").read()
        repr(scan)  # This starts the threads that read ahead.

        def child():
            assert "before the process was forked" in refusal(rows.to_arrow)
            assert "before the process was forked" in refusal(scan.to_arrow)

        wait(fork(child), fork(lambda: None))
        check(rows, "x")
        assert len(scan.to_arrow()) == 5000
    """
    run(script, tmp_path)


def test_children_write_through_one_session(tmp_path):
    script = """
        session.sql("CREATE TABLE t AS SELECT 0 AS id, 0.5D AS r, uuid() AS u")
        session.sql("CREATE TEMP VIEW plain AS SELECT 7 AS n")
        session.sql("CREATE TEMP VIEW given AS SELECT * FROM handed", tables={"handed": {"n": [1]}})

        def child():
            session.sql("INSERT INTO t SELECT n, rand(), uuid() FROM plain")
            assert "before this process was forked" in refusal(lambda: session.sql("SELECT * FROM given"))

        wait(*[fork(child) for _ in range(3)])
        counts = session.sql("SELECT sum(id) AS id, count(DISTINCT r) AS r, count(DISTINCT u) AS u FROM t")
        assert counts.to_arrow().to_pylist() == [{"id": 21, "r": 4, "u": 4}]
        assert len(session.sql("SELECT * FROM given").to_arrow()) == 1
    """
    run(script, tmp_path)
