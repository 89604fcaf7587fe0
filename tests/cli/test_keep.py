"""Vacuum, retention and verify as commands, on our own tables and on those of other engines."""

import json

import pytest

from harness import assert_same_rows, corpus_entries


def test_exit_statuses_and_what_goes_to_standard_error(upriver):
    table = upriver.folder / "t"
    upriver.write(table, {"id": [0]})
    upriver.write(table, {"id": [1]}, "--mode", "overwrite")
    start = {"commitInfo": {"operation": "VACUUM START"}}
    (table / "_delta_log" / f"{2:020}.json").write_text(json.dumps(start))
    assert "--unlock" in upriver.fails("restore", table, "--to", 0, code=3)
    assert upriver.rows("vacuum", table, "--unlock") == []
    upriver("restore", table, "--to", 0)

    assert "--force" in upriver.fails("vacuum", table, "--retain", "0h")
    plan = upriver("vacuum", table, "--retain", "0h", "--force", "--dry-run", "--format", "jsonl")
    file = json.loads(plan.stdout)
    assert f"would delete 1 file, freeing {file['size_bytes']} B and ending versions 1 to 3" in plan.stderr
    upriver("verify", table, "--all")
    assert upriver.rows("vacuum", table, "--retain", "0h", "--force") == [file]
    assert [row["path"] for row in upriver.rows("verify", table, "--at", 1, code=1)] == [file["path"]]


@pytest.mark.parametrize("entry", corpus_entries(lambda e: len(e["versions"]) > 4 and "refuse" not in e))
def test_a_forced_vacuum_keeps_the_latest_and_the_tagged_version(upriver, corpus, entry):
    table = corpus(entry["name"])
    oldest, *_, latest = sorted(map(int, entry["versions"]))
    upriver("tag", "add", table.path, "oldest", "--at", oldest)
    upriver("vacuum", table.path, "--retain", "0h", "--force")
    assert_same_rows(upriver.arrow("read", table.path, "--at", "oldest"), table.expected(oldest))
    assert_same_rows(upriver.arrow("read", table.path), table.expected(latest))
