"""Repair as a command and as a statement: its result, its notes and its exit status."""

import json
import os
import time

import pytest


@pytest.fixture
def table(upriver):
    """Versions 0 to 2 each add one file, whose row is the version's number."""
    path = upriver.folder / "t"
    for version in range(3):
        upriver.write(path, {"id": [version]}, "--mode", "append")
    return path


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def added(table, version):
    actions = map(json.loads, commit(table, version).read_text().splitlines())
    return next(table / action["add"]["path"] for action in actions if "add" in action)


def ids(upriver, table):
    return sorted(row["id"] for row in upriver.rows("read", table))


def test_a_missing_file_needs_consent(upriver, table):
    assert upriver.rows("repair", table) == []
    added(table, 1).unlink()
    assert "upriver repair" in upriver("read", table, code=1).stderr
    assert "upriver repair" in upriver("verify", table, code=1).stderr
    assert "--accept-loss` would mend 1 problem, losing 1 row" in upriver("repair", table, code=1).stderr
    upriver("repair", table, "--accept-loss", "--dry-run", "--read-only", code=1)
    assert upriver.rows("repair", table, "--accept-loss") == [
        {
            "problem": "file: it is missing: vacuumed or deleted",
            "path": str(added(table, 1)),
            "action": "take it out of the log",
            "rows_lost": 1,
            "repaired": True,
        }
    ]
    assert ids(upriver, table) == [0, 2]
    upriver("verify", table)


def test_fsck_undoes_a_compaction_rather_than_lose_its_rows(upriver, table):
    upriver("sql", f"OPTIMIZE delta.`{table}`")
    added(table, 3).unlink()
    fsck = f"FSCK REPAIR TABLE delta.`{table}`"
    assert [row[2:] for row in upriver.sql(fsck + " DRY RUN")] == [
        ("undo the compaction of version 3", 0, False)
    ]
    assert [row[3:] for row in upriver.sql(fsck)] == [(0, True)]
    assert ids(upriver, table) == [0, 1, 2]


def test_a_torn_commit_goes_once_it_is_old(upriver, table):
    torn = commit(table, 2).read_bytes()[:-20]
    commit(table, 2).write_bytes(torn)
    [row] = upriver.rows("repair", table, "--accept-loss", code=1)
    assert "may still be being written" in row["action"]
    os.utime(commit(table, 2), (time.time() - 3600,) * 2)
    assert "version 2 again" in upriver("repair", table, "--accept-loss").stderr
    assert [path.read_bytes() for path in table.glob(f"_upriver/repair-*/{2:020}.json")] == [torn]
    upriver.write(table, {"id": [7]}, "--mode", "append")
    assert ids(upriver, table) == [0, 1, 7]
    upriver("verify", table, "--all", "--deep")
