"""What release 0.1.0 stored opens whole, and can be changed further. make_stored.py says what that is."""

import json
import os
import tarfile
from pathlib import Path

import pytest

from harness import Upriver
from released.make_stored import LAKE, TABLES

HERE = Path(__file__).parent
ANSWERS = [json.loads(line) for line in (HERE / "stored.jsonl").read_text().splitlines()]


class InLake(Upriver):
    def environment(self, **changes):
        return super().environment(UPRIVER_WAREHOUSE=f"{LAKE}/warehouse", **changes)


@pytest.fixture
def upriver(tmp_path):
    with tarfile.open(HERE / "stored.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return InLake(tmp_path)


@pytest.fixture
def lake(upriver):
    """The files, dated now, so that nothing has expired however old the archive is."""
    folder = upriver.folder / "lake"
    for path in sorted(folder.rglob("*")):
        os.utime(path)
    return folder


def in_order(rows):
    return sorted(rows, key=json.dumps)


def ids(upriver, table, *arguments):
    return sorted(upriver.arrow("read", table, *arguments)["id"].to_pylist())


def test_everything_reads_as_it_did(upriver):
    for answer in ANSWERS:
        found = json.loads(upriver(*answer["command"], "--format", "json").stdout)
        assert in_order(found) == in_order(answer["rows"]), answer["command"]


@pytest.mark.parametrize("name", [*TABLES, "shallow", "deep", "vacuumed", "cleaning"])
def test_a_table_can_be_changed_further(upriver, lake, name):
    path = f"{LAKE}/{name}"
    table = f"delta.`{path}`"
    upriver("verify", path, "--deep")
    stored, before = upriver.rows("history", path)[0]["version"], ids(upriver, path)
    upriver.sql(f"""INSERT INTO {table} (id, v) VALUES (100, 'later'); DELETE FROM {table} WHERE id = 1;
                    UPDATE {table} SET id = id + 1000; OPTIMIZE {table}""")
    assert ids(upriver, path) == [id + 1000 for id in [*before, 100] if id != 1]

    upriver("restore", path, "--to", stored)
    upriver("checkpoint", path)
    upriver("vacuum", path, "--retain", "0h", "--force")
    [answer] = [answer for answer in ANSWERS if answer["command"] == ["read", path, "--at", str(stored)]]
    assert in_order(json.loads(upriver("read", path, "--format", "json").stdout)) == in_order(answer["rows"])
    upriver("verify", path, "--deep")


def test_the_rules_of_columns_still_hold(upriver, lake):
    table = f"delta.`{LAKE}/rules`"
    [(last,)] = upriver.sql(f"SELECT max(serial) FROM {table}")
    upriver.sql(f"INSERT INTO {table} (id) VALUES (7)")
    assert upriver.sql(f"SELECT serial, twice, state FROM {table} WHERE id = 7") == [(last + 5, 14, "open")]
    for values, rule in [("-1, 'a'", "positive"), ("8, 'far too long'", "9")]:
        assert rule in upriver.fails("sql", f"INSERT INTO {table} (id, v) VALUES ({values})")


def test_row_ids_go_on_from_the_last(upriver, lake):
    upriver.sql(f"INSERT INTO delta.`{LAKE}/tracked` VALUES (7, 'later')")
    commits = sorted(lake.glob("tracked/_delta_log/" + "?" * 20 + ".json"))
    actions = [json.loads(line) for commit in commits for line in commit.read_text().splitlines()]
    *stored, new = [action["add"] for action in actions if "add" in action]
    assert new["baseRowId"] == max(
        add["baseRowId"] + json.loads(add["stats"])["numRecords"] for add in stored
    )


def test_a_stored_batch_is_not_written_again(upriver, lake):
    before = ids(upriver, f"{LAKE}/plain")
    for batch in (7, 8):
        source = ("-", "--input-format", "csv", "--app-id", "loader", "--batch", batch)
        upriver("write", f"{LAKE}/plain", *source, stdin=f"id\n{batch}\n")
    assert ids(upriver, f"{LAKE}/plain") == [*before, 8]


def test_tags_keep_their_versions_from_a_vacuum(upriver, lake):
    for name in ("plain", "vectors", "partitions"):
        upriver.sql(f"TRUNCATE TABLE delta.`{LAKE}/{name}`")
        upriver("vacuum", f"{LAKE}/{name}", "--retain", "0h", "--force")
    assert ids(upriver, f"{LAKE}/plain", "--at", "q1/close é") == ids(upriver, "trial") == [1, 3, 4]
    assert ids(upriver, f"{LAKE}/shallow") == list(range(1, 27))
    upriver("tag", "drop", f"{LAKE}/plain", "q1/close é")
    assert upriver.rows("vacuum", f"{LAKE}/plain", "--retain", "0h", "--force")


def test_dropping_a_shallow_clone_drops_the_tag_that_its_marker_names(upriver, lake):
    assert len(upriver.rows("tag", "list", f"{LAKE}/vectors")) == 1
    upriver.sql("DROP TABLE trial PURGE")
    assert upriver.rows("tag", "list", f"{LAKE}/vectors") == []
    assert ids(upriver, f"{LAKE}/vectors", "--at", 3) == [1, 3, 4]


def test_a_cleanup_marker_holds_back_only_what_it_may_delete(upriver, lake):
    path = f"{LAKE}/cleaning"
    upriver("tag", "add", path, "kept", "--at", 3)
    upriver.fails("tag", "add", path, "doomed", "--at", 2, code=3)
    upriver("vacuum", path, "--unlock")
    upriver("tag", "add", path, "spared", "--at", 2)


def test_the_warehouse_knows_which_tables_it_owns(upriver, lake):
    upriver.sql("INSERT INTO sales.external VALUES (30); ALTER TABLE orders RENAME TO sales.orders")
    assert ids(upriver, "sales.orders") == [1]
    upriver.sql("DROP TABLE sales.managed; DROP TABLE sales.external; DROP DATABASE placed CASCADE")
    assert not (lake / "warehouse/sales.db/managed").exists() and not (lake / "placed/managed").exists()
    assert ids(upriver, f"{LAKE}/external") == [3, 30]
    assert ids(upriver, f"{LAKE}/warehouse/sales.db/dropped") == [4]
