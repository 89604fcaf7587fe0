"""diff, changes and revert on tables that other engines wrote."""

from collections import Counter

import pytest

from harness import assert_same_rows, corpus_entries, exact

SEVERAL_VERSIONS = corpus_entries(lambda entry: len(entry["versions"]) > 1)


def bag(table):
    return Counter(zip(*(map(exact, column) for column in table.columns), strict=True))


@pytest.mark.parametrize("entry", SEVERAL_VERSIONS)
def test_diff_is_the_difference_of_the_expected_rows(upriver, corpus, entry):
    table = corpus(entry["name"])
    oldest, *_, newest = sorted(map(int, entry["versions"]))
    diff = upriver.arrow("diff", table.path, "--from", oldest, "--to", newest)
    before, after = table.expected(oldest), table.expected(newest)
    if before.schema == after.schema:
        gone = Counter({(*row, "delete"): count for row, count in (bag(before) - bag(after)).items()})
        new = Counter({(*row, "insert"): count for row, count in (bag(after) - bag(before)).items()})
        assert bag(diff) == gone + new
    types = Counter(diff["_change_type"].to_pylist())
    assert types["insert"] - types["delete"] == len(after) - len(before)


@pytest.mark.parametrize(
    "name", ["golden-basic-with-inserts-merge", "golden-dv-with-columnmapping", "kernel-cdf-table"]
)
def test_reverting_the_last_commit_and_then_the_revert(upriver, corpus, name):
    path = corpus(name).path
    earlier, latest = (upriver.arrow("read", path, "--at", ref) for ref in ("latest~1", "latest"))
    assert bag(earlier) != bag(latest)
    for expected in (earlier, latest):
        upriver("revert", path, "latest")
        assert_same_rows(upriver.arrow("read", path), expected)


def test_a_conflict_is_listed_and_exits_3(upriver):
    upriver("sql", "CREATE TABLE t AS SELECT 1 AS id, 'a' AS v; UPDATE t SET v = 'b'; UPDATE t SET v = 'c'")
    assert '\n  id = 1: v went from "a" to "b", and is now "c"\n' in upriver.fails(
        "revert", "t", 1, "--key", "id", code=3
    )
    assert len(upriver.rows("history", "t")) == 3


def test_a_revert_with_no_key_says_what_it_cannot_see(upriver):
    upriver("sql", "CREATE TABLE t AS SELECT id, id AS v FROM range(2); DELETE FROM t WHERE id = 1")
    upriver("sql", "RESTORE t TO VERSION AS OF 0; UPDATE t SET v = v + 1")
    assert "is inserted again" in upriver("revert", "t", 1, "--dry-run").stderr


def test_follow_stops_at_a_new_table_in_the_same_place(upriver):
    upriver(
        "sql",
        "CREATE TABLE old AS SELECT 1 AS id; CREATE TABLE new AS SELECT 7 AS id; INSERT INTO new VALUES (8)",
    )
    link = upriver.folder / "t"
    link.symlink_to("warehouse/old")
    with upriver.start("changes", "./t", "--from", 0, "--follow", "--format", "jsonl") as process:
        try:
            assert process.stdout.readline().startswith(b'{"id":1,')
            (upriver.folder / "next").symlink_to("warehouse/new")
            (upriver.folder / "next").replace(link)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (out, process.returncode) == (b"", 1)
    assert b"dropped or replaced" in err


def test_changes_before_a_damaged_commit_can_be_read(upriver):
    upriver("sql", "CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
    (upriver.folder / f"warehouse/t/_delta_log/{2:020}.json").write_text('{"add":')
    assert [row["id"] for row in upriver.rows("changes", "t", "--from", 0, "--to", 1)] == [1, 2]
