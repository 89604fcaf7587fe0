"""A column whose name was damaged in a footer is told from one that was added after the file."""

import json

import pytest

from cli.handmade import Handmade, features, field


@pytest.fixture
def t(tmp_path):
    return Handmade(tmp_path / "warehouse" / "t")


def damage_name(table, name):
    """Flips a bit of the name where the schema of version 0's only file has it."""
    (add,) = table.actions("add", 0)
    path = table.path / add["path"]
    data = bytearray(path.read_bytes())
    data[data.index(bytes([0x18, len(name)]) + name.encode()) + 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "column"), [("city", "city"), ("paid", "paid"), ("zip", "place.zip"), ("place", "place.zip")]
)
def test_a_damaged_name_is_reported_and_never_rewritten_as_null(upriver, t, name, column):
    upriver.sql("""CREATE TABLE t AS SELECT id, 'Oslo' AS city, true AS paid, named_struct('zip', id) AS place
        FROM range(3); INSERT INTO t (id) VALUES (7)""")
    damage_name(t, name)
    words = f"lacks the column {column},"
    for options in ([], ["--all"]):
        (problem,) = upriver.rows("verify", "t", "--deep", *options, code=1)
        assert words in problem["problem"]
    for change in ("UPDATE t SET id = 9 WHERE id = 0", "DELETE FROM t WHERE id = 0", "OPTIMIZE t"):
        assert words in upriver.fails("sql", change)
    assert "so it stays" in upriver("repair", "t", "--deep", "--accept-loss", code=1).stdout
    assert t.latest() == 1

    upriver.sql("INSERT OVERWRITE t SELECT * FROM t")
    upriver("verify", "t", "--deep")
    assert upriver.sql("SELECT count(*) FROM t") == [(4,)]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_columns_that_came_went_or_were_renamed_are_no_damage(upriver, mode):
    upriver.sql(f"""CREATE TABLE t TBLPROPERTIES (delta.columnMapping.mode = '{mode}')
            AS SELECT id, 1 AS a, 2 AS b, named_struct('x', 3, 'y', 4) AS s FROM range(2);
        ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t DROP COLUMNS (b, s.x);
        ALTER TABLE t ADD COLUMNS (a INT, b INT, s.x INT)""")
    upriver("verify", "t", "--deep")
    rows = upriver.sql("UPDATE t SET id = 5 WHERE id = 0; SELECT a, b, c, s.x FROM t WHERE id = 5")
    assert rows == [(None, None, 1, None)]
    upriver("verify", "t", "--deep", "--all")


def test_statistics_that_prove_no_value_are_no_damage(upriver, t):
    columns = (field("id", "long"), field("uncounted", "long"), field("late", "boolean"), field("p", "long"))
    t.create(*columns, partition_by=["p"], protocol=features(reader=["deletionVectors"]))
    counts = {"id": 0, "uncounted": 0, "late": 3, "p": 0}
    stats = {"numRecords": 3, "nullCount": counts, "minValues": {"p": 1}}
    t.append({"id": [1, 2, 3]}, {"p": "1"}, stats=json.dumps(stats))
    upriver.sql("""ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true);
        DELETE FROM t WHERE id = 1""")
    # Statistics that are computed again count only the rows that are left.
    stats |= {"nullCount": counts | {"late": 2}, "tightBounds": True}
    t.commit({"add": t.actions("add")[0] | {"stats": json.dumps(stats), "dataChange": False}})
    upriver("verify", "t", "--deep")
    assert upriver.sql("UPDATE t SET id = 0 WHERE id = 2") == [(1,)]
