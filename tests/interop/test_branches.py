"""Other engines write a branch and its table, upriver merges them, and the engines go on."""

import os
import random

import deltalake
import pyarrow as pa
import pytest

import runbook

SEEDS = range(12 if os.environ.get("UPRIVER_TEST_FULL") else 2)


def read(path):
    table = deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion")
    rows = {row["id"]: (row["a"], row["b"]) for row in table.to_pylist()}
    assert len(rows) == len(table)
    return rows


def append(path, ids, value, **options):
    rows = pa.table(
        {"id": ids, "p": [f"{i % 2} %" for i in ids], "a": [value] * len(ids), "b": [0] * len(ids)}
    )
    deltalake.write_deltalake(path, rows, mode="append", partition_by=["p"], **options)


def change(path, dice):
    some = f"id % 7 = {dice.randrange(7)}"
    match dice.randrange(5):
        case 0:
            deltalake.DeltaTable(path).delete(some)
        case 1:
            if ids := [i for i in dice.sample(range(20, 26), 2) if i not in read(path)]:
                append(path, ids, dice.randrange(2))
        case 2:
            deltalake.DeltaTable(path).optimize.compact()
        case _:
            deltalake.DeltaTable(path).update({dice.choice("ab"): str(dice.randrange(3))}, predicate=some)


def three_way(base, table, branch, force):
    """The merged rows, and the keys in conflict."""
    merged, conflicts = {}, set()

    def pick(key, was, ours, theirs):
        if was not in (ours, theirs) and ours != theirs:
            conflicts.add(key)
            return theirs if force else ours
        return theirs if ours == was else ours

    for key in {*base, *table, *branch}:
        rows = base.get(key), table.get(key), branch.get(key)
        row = tuple(pick(key, *cells) for cells in zip(*rows, strict=True)) if all(rows) else pick(key, *rows)
        if row:
            merged[key] = row
    return merged, conflicts


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", ["disk", "minio"], indirect=True)
def test_deltalake_writes_both_sides(upriver, place, seed):
    dice = random.Random(seed)
    append(
        place, list(range(20)), 0, configuration={"delta.enableChangeDataFeed": str(seed % 2 == 0).lower()}
    )
    copy = ["--copy"] if "://" in place else []
    [branch] = [row["location"] for row in upriver.rows("branch", "create", place, "b", *copy)]
    base = read(branch)
    for _ in range(3):
        for path in [branch] * 3 + [place] * dice.randrange(4):
            change(path, dice)
        deltalake.DeltaTable(place).vacuum(0, enforce_retention_duration=False, dry_run=False, full=True)
        choice = dice.choice(["skip", "force"])
        expected, conflicts = three_way(base, read(place), read(branch), choice == "force")
        [counts] = upriver.rows("branch", "merge", place, "b", "--key", "id", "--on-conflict", choice)
        assert (read(place), counts["num_conflicting_rows"]) == (expected, len(conflicts))
        base = read(branch)
    upriver("branch", "drop", place, "b")
    append(place, [99], 9)
    assert read(place) == expected | {99: (9, 0)}


def test_a_branch_in_a_bucket_points_at_the_files_and_pins_them(upriver, minio):
    table = f"{minio.root}/pointed-{os.getpid()}"
    append(table, [1, 2, 3], 0)
    assert "points at the table's files" in upriver("branch", "create", table, "b").stderr
    upriver("sql", "--branch", "b", f"UPDATE delta.`{table}` SET a = 1 WHERE id = 1")
    deltalake.DeltaTable(table).update({"b": "2"})
    assert "`upriver branch drop`" in upriver("vacuum", table, "--retain", "0h", "--force").stderr
    for pin in ["branch-b"], ["merge-base-0", "--branch", "b"]:
        assert "that the branch 'b' needs" in upriver("tag", "drop", table, *pin, code=1).stderr
    upriver("vacuum", table, "--retain", "0h", "--force", "--branch", "b")
    upriver("branch", "merge", table, "b", "--key", "id")
    upriver("sql", "--branch", "b", f"INSERT INTO delta.`{table}` (id, p, a, b) VALUES (4, 'x', 4, 4)")
    upriver("branch", "merge", table, "b", "--key", "id")
    upriver("branch", "drop", table, "b")
    assert upriver.rows("tag", "list", table) == []
    assert read(table) == {1: (1, 2), 2: (0, 2), 3: (0, 2), 4: (4, 4)}


def test_a_branch_leaves_a_users_tag_of_its_pins_name(upriver, minio):
    table = f"{minio.root}/tagged-{os.getpid()}"
    append(table, [1], 0)
    upriver("tag", "add", table, "branch-b")
    assert "already has a tag 'branch-b'" in upriver("branch", "create", table, "b", code=1).stderr
    upriver("branch", "create", table, "b", "--copy")
    upriver("branch", "drop", table, "b")
    assert [tag["name"] for tag in upriver.rows("tag", "list", table)] == ["branch-b"]


def test_a_branch_of_a_clone_of_a_bucket_copies_or_says_that_it_points(upriver, minio):
    source = f"{minio.root}/cloned-{os.getpid()}"
    clone = upriver.folder / "clone"
    append(source, [1, 2], 0)
    upriver("clone", source, clone)
    assert "points at 2 files outside" in upriver("branch", "create", clone, "pointing").stderr
    [created] = upriver.rows("branch", "create", clone, "b", "--copy")
    deltalake.DeltaTable(created["location"]).update({"a": "1"}, predicate="id = 1")
    upriver("branch", "merge", clone, "b", "--key", "id")
    assert {row["id"]: row["a"] for row in upriver.rows("read", clone)} == {1: 1, 2: 0}
    deltalake.DeltaTable(source).delete()
    deltalake.DeltaTable(source).vacuum(0, enforce_retention_duration=False, dry_run=False)
    assert read(created["location"]) == {1: (1, 0), 2: (0, 0)}


def test_the_runbook_with_deltalake(upriver, monkeypatch):
    monkeypatch.chdir(upriver.folder)
    deltalake.write_deltalake(
        "orders", pa.table({"id": [1, 2], "total": [None, 20], "status": ["new", "new"]})
    )

    def run_while_production_goes_on(job):
        exec(job, {})
        deltalake.DeltaTable("orders").update({"status": "'paid'"})

    runbook.follow(upriver, "Write, audit and publish with deltalake", run_while_production_goes_on)
    rows = deltalake.DeltaTable("orders").to_pyarrow_table(engine="datafusion").to_pylist()
    assert sorted(tuple(row.values()) for row in rows) == [(1, 0, "paid"), (2, 20, "paid")]


@pytest.mark.parametrize("features", ["false", "true"])
def test_the_runbook_with_spark(upriver, monkeypatch, spark, features):
    path = upriver.folder / "orders"
    table = f"delta.`{path}`"
    spark.sql(f"""CREATE TABLE {table} USING DELTA TBLPROPERTIES (delta.enableChangeDataFeed = true,
        delta.enableDeletionVectors = {features}, delta.enableRowTracking = {features})
        AS SELECT id, nullif(id, 0) AS total FROM range(3)""")
    ids = (
        f"SELECT id, {'_metadata.row_id' if features == 'true' else 0} FROM {table} WHERE id < 2 ORDER BY id"
    )
    before = spark.sql(ids).collect()
    monkeypatch.chdir(upriver.folder)
    runbook.follow(upriver, "Write, audit and publish with Spark", lambda job: exec(job, {"spark": spark}))
    changes = spark.sql(f"SELECT _change_type, total FROM table_changes_by_path('{path}', 1) ORDER BY 1")
    assert list(map(tuple, changes.collect())) == [("update_postimage", 0), ("update_preimage", None)]
    upriver("branch", "drop", path, "backfill")
    spark.sql(f"DELETE FROM {table} WHERE id = 2")
    assert sorted(map(tuple, spark.sql(f"SELECT * FROM {table}").collect())) == [(0, 0), (1, 1)]
    assert spark.sql(ids).collect() == before
