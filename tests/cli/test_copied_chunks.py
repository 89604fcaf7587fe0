"""A change encodes only the column chunks that it changes, and a diff passes over the others."""

import datetime as dt
import json
import random
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli.handmade import Handmade, features, field, struct

ROWS, GROUP_ROWS = 3000, 1000
FIELDS = [
    field("id", "long", nullable=False),
    field("n", "integer"),
    field("x", "double"),
    field("s", "string"),
    field("price", "decimal(10,2)"),
    field("at", "timestamp"),
    field("tags", {"type": "array", "elementType": "string", "containsNull": True}),
    field("point", struct(field("a", "long"), field("b", "string"))),
]
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), False),
        ("n", pa.int32()),
        ("x", pa.float64()),
        ("s", pa.string()),
        ("price", pa.decimal128(10, 2)),
        ("at", pa.timestamp("us", "UTC")),
        ("tags", pa.list_(pa.string())),
        ("point", pa.struct({"a": pa.int64(), "b": pa.string()})),
    ]
)
NEW_VALUES = {
    "n": ("-7", -7),
    "x": ("2.5D", 2.5),
    "s": ("NULL", None),
    "price": ("9.99", Decimal("9.99")),
    "at": ("TIMESTAMP '2030-01-01 00:00:00'", dt.datetime(2030, 1, 1, tzinfo=dt.UTC)),
    "tags": ("array('new')", ["new"]),
    "point": ("named_struct('a', -1L, 'b', 'new')", {"a": -1, "b": "new"}),
}
LAYOUTS = {
    "indexes and checksums": {"write_page_index": True, "write_page_checksum": True, "data_page_size": 500},
    "plain": {"use_dictionary": False, "compression": "none", "write_statistics": False},
    "second page format": {"data_page_version": "2.0", "compression": "zstd"},
    "old forms": {"use_deprecated_int96_timestamps": True, "use_compliant_nested_type": False},
}


def some_rows(count=ROWS):
    dice = random.Random(1)
    start = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
    return [
        {
            "id": id,
            "n": dice.choice([None, id % 50]),
            "x": dice.random(),
            "s": dice.randbytes(12).hex(),
            "price": Decimal(dice.randrange(10_000)) / 100,
            "at": start + dt.timedelta(seconds=id),
            "tags": dice.choice([None, [], ["a", None]]),
            "point": dice.choice([None, {"a": id, "b": None}]),
        }
        for id in range(count)
    ]


def add_file(table, rows, schema=SCHEMA, layout=None, group_rows=GROUP_ROWS, **options):
    action = table.file(pa.Table.from_pylist(rows, schema), layout=layout, group_rows=group_rows, **options)
    table.commit(action)
    return table.path / unquote(action["add"]["path"])


def newest_file(table):
    return table.path / unquote(table.actions("add")[0]["path"])


def chunks(path):
    """The bytes of each top-level column in each row group."""
    footer, data, found = pq.read_metadata(path), path.read_bytes(), {}
    for group in range(footer.num_row_groups):
        for chunk in map(footer.row_group(group).column, range(footer.num_columns)):
            start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
            key = (group, chunk.path_in_schema.split(".")[0])
            found[key] = found.get(key, b"") + data[start : start + chunk.total_compressed_size]
    return found


def encoded_anew(old, new):
    before = chunks(old)
    return {key for key, data in chunks(new).items() if data != before.get(key)}


@pytest.fixture
def table(tmp_path):
    return Handmade(tmp_path / "t").create(*FIELDS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_update_encodes_one_chunk(upriver, table, layout):
    rows = some_rows()
    old = add_file(table, rows, layout=LAYOUTS[layout])
    upriver.sql(f"UPDATE {table.sql_name()} SET n = -7 WHERE id = 1500")
    rows[1500]["n"] = -7
    new = newest_file(table)
    assert encoded_anew(old, new) == {(1, "n")}
    assert pq.read_table(new, page_checksum_verification=True).cast(SCHEMA).to_pylist() == rows
    indexed = {pq.read_metadata(new).row_group(1).column(i).has_offset_index for i in range(len(FIELDS))}
    assert indexed == {"write_page_index" in LAYOUTS[layout]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_changes_keep_rows_and_statistics_right(upriver, table, layout):
    dice, rows, name = random.Random(layout), some_rows(), table.sql_name()
    add_file(table, rows, layout=LAYOUTS[layout])
    for _ in range(8):
        low = dice.choice(rows)["id"]
        high = low + dice.choice([1, 1, 30, 1100])
        if dice.random() < 0.3:
            upriver.sql(f"DELETE FROM {name} WHERE id >= {low} AND id < {min(high, low + 300)}")
            rows = [row for row in rows if not low <= row["id"] < min(high, low + 300)]
        else:
            columns = dice.sample(sorted(NEW_VALUES), dice.choice([1, 2, 5]))
            values = ", ".join(f"`{column}` = {NEW_VALUES[column][0]}" for column in columns)
            upriver.sql(f"UPDATE {name} SET {values} WHERE id >= {low} AND id < {high}")
            changed = {column: NEW_VALUES[column][1] for column in columns}
            rows = [row | changed if low <= row["id"] < high else row for row in rows]
        assert pq.read_table(newest_file(table)).cast(SCHEMA).to_pylist() == rows
        statistics = json.loads(table.actions("add")[0]["stats"])
        assert statistics["numRecords"] == len(rows)
        for column in ("id", "n", "x", "s"):
            values = [row[column] for row in rows if row[column] is not None]
            assert statistics["minValues"][column] == min(values)
            assert statistics["maxValues"][column] == max(values)
            assert statistics["nullCount"][column] == len(rows) - len(values)
    assert upriver.rows("read", table.path) == rows
    upriver("verify", table.path, "--all", "--deep")


def test_set_star_and_its_revert_find_the_columns_that_stay(upriver, table):
    rows = some_rows()
    old = add_file(table, rows, layout={"compression": "zstd"})
    upriver.write("./source", pa.Table.from_pylist([rows[5], rows[2500] | {"s": "new"}], SCHEMA))
    upriver.sql(f"""MERGE INTO {table.sql_name()} t USING delta.`./source` s ON t.id = s.id
                    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    assert encoded_anew(old, newest_file(table)) == {(2, "s")}
    upriver.sql(f"UPDATE {table.sql_name()} SET n = -7 WHERE id = 0")
    upriver("revert", table.path, 2, "--key", "id")
    assert encoded_anew(old, newest_file(table)) == {(0, "n"), (2, "s")}
    assert upriver.rows("read", table.path) == [rows[0] | {"n": -7}, *rows[1:]]


def test_minus_zero_is_a_change(upriver, table):
    add_file(table, [row | {"x": 0.0} for row in some_rows(3)])
    upriver.sql(f"UPDATE {table.sql_name()} SET x = CAST('-0.0' AS DOUBLE), n = n")
    assert {str(row["x"]) for row in upriver.rows("read", table.path)} == {"-0.0"}


def test_a_delete_copies_the_other_row_groups(upriver, tmp_path):
    schema = pa.schema({"n": pa.int64(), "s": pa.string()})
    table = Handmade(tmp_path / "t").create(field("n", "long"), field("s", "string"))
    rows = [{"n": n, "s": str(n)} for n in range(ROWS)]
    old = add_file(table, rows, schema, {"compression": "zstd"})
    upriver.sql(f"DELETE FROM {table.sql_name()} WHERE n = 1500 OR n >= 2000")
    assert encoded_anew(old, newest_file(table)) == {(1, "n"), (1, "s")}
    assert pq.read_table(newest_file(table)).to_pylist() == rows[:1500] + rows[1501:2000]


def test_other_writers_statistics_are_kept_only_where_they_can_be_trusted(upriver, tmp_path):
    table = Handmade(tmp_path / "t").create(field("n", "long"), field("x", "double"), field("s", "string"))
    bounds = {"n": 1, "x": 1.0, "s": "a"}
    stats = {"numRecords": 2, "minValues": bounds, "maxValues": bounds, "nullCount": dict.fromkeys(bounds, 0)}
    table.append({"n": [1, 1], "x": [1.0, float("nan")], "s": ["a", "a"]}, stats=json.dumps(stats))
    upriver.sql(f"UPDATE {table.sql_name()} SET n = 2")
    assert json.loads(table.actions("add")[0]["stats"])["maxValues"] == {"n": 2, "s": "a"}


def test_a_file_in_the_julian_calendar_keeps_its_days(upriver, tmp_path):
    table = Handmade(tmp_path / "t").create(field("n", "long"), field("day", "date"), field("other", "date"))
    days = pa.array([-719164, 0], pa.int32()).cast(pa.date32())
    legacy = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}
    table.append({"n": [1, 2], "day": days, "other": days}, footer=legacy)
    first = dt.date(1, 1, 1)
    upriver.sql(f"UPDATE {table.sql_name()} SET n = 3 WHERE n = 2")
    assert b"org.apache.spark.legacyDateTime" in pq.read_metadata(newest_file(table)).metadata
    upriver.sql(f"UPDATE {table.sql_name()} SET day = DATE '0001-01-01' WHERE n = 3")
    expected = [(1, first, first), (3, first, dt.date(1970, 1, 1))]
    assert upriver.sql(f"SELECT * FROM {table.sql_name()}") == expected


def test_dropped_columns_go_and_widened_ones_are_encoded(upriver, tmp_path):
    protocol = features(reader=["typeWidening"])
    table = Handmade(tmp_path / "t").create(*(field(name, "long") for name in "abc"), protocol=protocol)
    table.append({"secret": ["x"], "a": pa.array([1], pa.int32()), "b": [2], "c": [3]})
    upriver.sql(f"UPDATE {table.sql_name()} SET c = 4")
    assert pq.read_table(newest_file(table)).equals(pa.table({"a": [1], "b": [2], "c": [4]}))


def test_a_damaged_page_is_not_copied(upriver, table):
    add_file(table, some_rows(), layout=LAYOUTS["indexes and checksums"])
    upriver.sql(f"UPDATE {table.sql_name()} SET n = 1 WHERE id = 0")
    path = newest_file(table)
    chunk, data = chunks(path)[2, "s"], bytearray(path.read_bytes())
    data[data.index(chunk) + len(chunk) - 1] ^= 1
    path.write_bytes(data)
    message = upriver.fails("sql", f"UPDATE {table.sql_name()} SET n = 2 WHERE id = 0")
    assert path.name in message
    assert "does not match its checksum" in message
    assert table.latest() == 2


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "brotli", "lz4"])
def test_nor_is_one_that_has_no_checksum(upriver, table, codec):
    add_file(table, some_rows(), layout={"compression": codec, "use_dictionary": False})
    upriver.sql(f"UPDATE {table.sql_name()} SET n = 1 WHERE id = 0")
    path = newest_file(table)
    chunk = chunks(path)[2, "s"]
    path.write_bytes(path.read_bytes().replace(chunk, chunk[:200] + b"\xff" * (len(chunk) - 200)))
    assert path.name in upriver.fails("sql", f"UPDATE {table.sql_name()} SET n = 2 WHERE id = 0")


def test_a_diff_does_not_decode_row_groups_that_were_copied(upriver, table):
    """The same damage on both sides can go unnoticed only if neither side is decoded."""
    rows = some_rows(12_000)
    old = add_file(table, rows, layout=LAYOUTS["indexes and checksums"], group_rows=4000)
    upriver.sql(f"UPDATE {table.sql_name()} SET n = -7 WHERE id = 5000")
    chunk = chunks(old)[0, "s"]
    for path in (old, newest_file(table)):
        path.write_bytes(path.read_bytes().replace(chunk, bytes(len(chunk))))
    changes = upriver.rows("diff", table.path, "--from", 1, "--to", 2, "--key", "id")
    assert [(row["id"], row["n"]) for row in changes] == [(5000, rows[5000]["n"]), (5000, -7)]


def test_a_diff_finds_a_change_that_leaves_the_footers_alike(upriver, table):
    rows = some_rows(12_000)
    add_file(table, rows, layout=LAYOUTS["plain"], group_rows=4000)
    removed = {"remove": {"path": table.actions("add")[0]["path"], "dataChange": True}}
    rows[9000]["x"] = 0.5
    changed = pa.Table.from_pylist(rows, SCHEMA)
    table.commit(removed, table.file(changed, layout=LAYOUTS["plain"], group_rows=4000))
    changes = upriver.rows("diff", table.path, "--from", 1, "--to", 2, "--key", "id")
    assert [row["id"] for row in changes] == [9000, 9000]
