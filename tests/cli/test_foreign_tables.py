"""What other engines leave in a log or a file is read as they read it."""

import datetime
import json
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli.handmade import VECTOR, Handmade, features, field, struct

ID = field("id", "long")
NEW_YORK = ("--timezone", "America/New_York")


@pytest.fixture
def table(tmp_path):
    return Handmade(tmp_path / "t")


def ids(upriver, table, *options):
    return sorted(row["id"] for row in upriver.rows("read", table.path, *options))


def as_text(upriver, table, column, *options):
    query = f"SELECT CAST({column} AS STRING) FROM {table.sql_name()} ORDER BY id"
    return [value for (value,) in upriver.sql(query, *options)]


def test_a_timestamp_partition_without_a_zone_is_in_the_session_zone(upriver, table):
    table.create(ID, field("p", "timestamp"), partition_by=["p"])
    table.append({"id": [1]}, {"p": "2024-06-01 00:00:00"})
    assert as_text(upriver, table, "unix_seconds(p)", *NEW_YORK) == ["1717214400"]
    assert as_text(upriver, table, "unix_seconds(p)") == ["1717200000"]
    assert ids(upriver, table, "--where", "p = TIMESTAMP '2024-06-01 04:00:00Z'", *NEW_YORK) == [1]


@pytest.mark.parametrize(
    ("kind", "spellings"), [("integer", [" 7", "07", "7 ", "7"]), ("boolean", ["TRUE", " true", "t"])]
)
def test_one_partition_spelled_in_several_ways(upriver, table, kind, spellings):
    table.create(ID, field("p", kind), partition_by=["p"])
    for number, text in enumerate(spellings):
        table.append({"id": [number]}, {"p": text})
    assert len(set(as_text(upriver, table, "p"))) == 1
    assert len(upriver.sql(f"SHOW PARTITIONS {table.sql_name()}")) == 1


@pytest.mark.parametrize(
    ("bound", "row"),
    [
        ("1930-05-01T12:00:00.000+00:19", "1930-05-01 11:40:28Z"),
        ("1880-05-01T12:00:00.000-04:56", "1880-05-01 16:56:02Z"),
        ("1900-05-01T12:00:00.000Z", "1900-05-01 12:00:52Z"),
        ("2024-05-01T12:00:00.000", "2024-05-01 16:00:00Z"),
    ],
)
def test_timestamp_bounds_that_lost_part_of_their_zone(upriver, table, bound, row):
    table.create(ID, field("at", "timestamp"))
    stats = {"numRecords": 1, "minValues": {"at": bound}, "maxValues": {"at": bound}}
    table.append({"id": [1], "at": [datetime.datetime.fromisoformat(row)]}, stats=json.dumps(stats))
    assert ids(upriver, table, "--where", f"at = TIMESTAMP '{row}'") == [1]


@pytest.mark.parametrize("value", ["NaN", "-Infinity", '"cut \\ud83c"', '"\\udf89"', "1" * 30, "1e999"])
def test_a_commit_info_that_only_spark_would_parse(upriver, table, value):
    table.create(ID)
    info = f'{{"commitInfo":{{"operation":"WRITE \\ud83c\\udf89","extra":{value}}}}}'
    table.commit(info, table.file({"id": [1]}))
    assert ids(upriver, table) == [1]
    assert upriver.rows("history", table.path)[0]["operation"] == "WRITE \N{PARTY POPPER}"


def test_a_schema_and_statistics_that_only_spark_would_parse(upriver, table):
    big = field("big", "decimal(38,0)", metadata={"comment": "cut \ud83c", "mean": float("nan")})
    table.create(ID, big)
    stats = {"numRecords": 1, "minValues": {"id": 1, "big": 10**30}, "maxValues": {"id": 1, "big": 10**30}}
    rows = {"id": [1], "big": pa.array([Decimal(10**30)], pa.decimal128(38, 0))}
    table.append(rows, stats=json.dumps(stats))
    assert ids(upriver, table, "--where", f"big = {10**30}") == [1]
    assert upriver.rows("files", table.path, "--where", "id = 2") == []


def test_a_commit_info_past_the_limit_does_not_hide_the_rows(upriver, table):
    table.create(ID)
    table.commit({"commitInfo": {"userMetadata": "x" * (65 << 20)}}, table.file({"id": [1]}))
    assert ids(upriver, table) == [1]


YEAR_ONE_JULIAN = -719164
MICROS_PER_DAY = 86_400 * 10**6


@pytest.mark.parametrize(
    ("spark", "int96", "day", "instant"),
    [
        ("2.4.8", True, "0001-01-01", "0001-01-01"),
        ("2.4.8", False, "0001-01-01", "0001-01-01"),
        ("3.0.3", True, "0000-12-30", "0001-01-01"),
        ("3.0.3", False, "0000-12-30", "0000-12-30"),
        ("3.1.0", True, "0000-12-30", "0000-12-30"),
    ],
)
def test_the_version_of_spark_names_the_calendar(upriver, table, spark, int96, day, instant):
    table.create(ID, field("day", "date"), field("at", "timestamp"))
    for number in (1, 2):
        rows = {
            "id": [number],
            "day": pa.array([YEAR_ONE_JULIAN], pa.date32()),
            "at": pa.array([YEAR_ONE_JULIAN * MICROS_PER_DAY], pa.timestamp("us", "UTC")),
        }
        layout = {"use_deprecated_int96_timestamps": int96}
        table.append(rows, footer={"org.apache.spark.version": spark}, layout=layout)
    upriver("optimize", table.path)
    for at in (2, 3):
        rows = upriver("read", table.path, "--at", at, "--format", "jsonl").stdout.splitlines()
        assert {(row["day"], row["at"][:10]) for row in map(json.loads, rows)} == {(day, instant)}
    [add] = table.actions("add")
    assert pq.read_metadata(table.path / add["path"]).metadata[b"org.apache.spark.version"] >= b"3.1.0"


def test_nanoseconds_in_a_table_are_cut(upriver, table):
    table.create(ID, field("at", "timestamp"), field("s", struct(field("at", "timestamp"))))
    times = pa.array([1_999_999_999], pa.timestamp("ns", "UTC"))
    table.append({"id": [1], "at": times, "s": pa.StructArray.from_arrays([times], ["at"])})
    assert as_text(upriver, table, "unix_micros(at) + unix_micros(s.at)") == ["3999998"]


def test_a_wrong_logged_size_matters_only_if_the_file_is_damaged(upriver, table, tmp_path):
    table.create(ID)
    add = table.append({"id": [1]}, size=12345)
    assert ids(upriver, table) == [1]
    upriver("clone", table.path, tmp_path / "deep", "--deep")
    [copy] = Handmade(tmp_path / "deep").actions("add")
    assert copy["size"] == (tmp_path / "deep" / copy["path"]).stat().st_size

    file = table.path / unquote(add["path"])
    file.write_bytes(file.read_bytes()[:-10])
    for options in ((), ("--deep",)):
        assert "is damaged" in upriver.fails("clone", table.path, tmp_path / "other", *options)


def test_a_mapping_mode_that_the_protocol_never_enabled_stays_off(upriver, table, tmp_path):
    table.create(ID, properties={"delta.columnMapping.mode": "name"})
    table.append({"id": [1]})
    upriver("clone", table.path, tmp_path / "copy", "--deep")
    assert ids(upriver, Handmade(tmp_path / "copy")) == [1]
    upriver.sql(f"ALTER TABLE {table.sql_name()} ADD COLUMN n INT")
    assert table.newest("protocol")["minReaderVersion"] == 1
    upriver.sql(f"ALTER TABLE {table.sql_name()} SET TBLPROPERTIES (delta.columnMapping.mode = 'name')")
    upriver("restore", table.path, "--to", 1)
    assert ids(upriver, table) == [1]


def test_a_user_defined_type_under_column_mapping(upriver, table):
    def mapped(name, kind, number):
        ids = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return field(name, kind, metadata=ids)

    table.create(
        mapped("id", "long", 1),
        mapped("v", VECTOR, 2),
        properties={"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"},
        protocol={"minReaderVersion": 2, "minWriterVersion": 5},
    )
    kind = pa.struct([("type", pa.int8()), ("size", pa.int32())])
    table.append({"col-1": [1, 2], "col-2": pa.array([{"type": 1, "size": 3}, None], kind)})
    name = table.sql_name()
    upriver.sql(f"ALTER TABLE {name} ADD COLUMN n INT; INSERT INTO {name} SELECT id + 2, v, 0 FROM {name}")
    assert as_text(upriver, table, "v.size") == ["3", None, "3", None]
    assert json.loads(table.newest("metaData")["schemaString"])["fields"][1] == mapped("v", VECTOR, 2)
    assert json.loads(table.actions("add")[0]["stats"])["nullCount"]["col-2"] == 1
    for change in ("ADD COLUMN v.more INT", "RENAME COLUMN v.size TO n", "DROP COLUMN v.size"):
        assert "user-defined type" in upriver.fails("sql", f"ALTER TABLE {name} {change}")


@pytest.mark.parametrize("options", [[], ["--merge-schema"]], ids=["plain", "merged"])
def test_a_write_loses_no_field_in_a_user_defined_type(upriver, table, options):
    vectors = {"type": "array", "elementType": VECTOR, "containsNull": True}
    table.create(ID, field("v", VECTOR), field("many", vectors))
    vector = {"type": 1, "more": 3}
    for rows, path in (({"v": [vector]}, "v.more"), ({"many": [[vector]]}, "many.element.more")):
        (upriver.folder / "rows.jsonl").write_text(json.dumps(pa.table(rows).to_pylist()[0]))
        pq.write_table(pa.table(rows), upriver.folder / "rows.parquet")
        for name in ("rows.jsonl", "rows.parquet"):
            said = upriver.fails("write", table.path, name, *options)
            assert f"no column '{path}'" in said and "user-defined type" in said
    assert table.latest() == 0
    upriver.write(table.path, {"v": [{"size": 3, "type": 1}]}, *options)
    assert upriver.rows("read", table.path)[0]["v"] == {"type": 1, "size": 3}


def test_statistics_in_other_types_than_the_table_has_now(upriver, table):
    widening = features(reader=["deletionVectors", "typeWidening"])
    table.create(ID, field("n", "integer"), protocol=widening)
    table.append({"id": [1, 2], "n": pa.array([1, 2], pa.int32())}, stats='{"numRecords":2}')
    name = table.sql_name()
    upriver.sql(f"""ALTER TABLE {name} SET TBLPROPERTIES (delta.enableDeletionVectors = true,
        delta.enableTypeWidening = true, delta.checkpoint.writeStatsAsStruct = true);
        DELETE FROM {name} WHERE id = 1; ALTER TABLE {name} ALTER COLUMN n TYPE DOUBLE""")
    upriver("checkpoint", table.path)
    [path] = table.log.glob("*.checkpoint.parquet")
    rows = pq.read_table(path)
    adds = rows["add"].combine_chunks()
    kept = [part.name for part in adds.type if part.name != "stats"]
    adds = pa.StructArray.from_arrays([adds.field(part) for part in kept], kept, mask=adds.is_null())
    pq.write_table(rows.set_column(rows.column_names.index("add"), "add", adds), path)

    upriver("restore", table.path, "--to", 3)
    upriver("checkpoint", table.path)
    adds = pq.read_table(max(table.log.glob("*.checkpoint.parquet")))["add"].drop_null().to_pylist()
    assert [json.loads(add["stats"])["numRecords"] for add in adds] == [2]


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("DELETE FROM {} WHERE p = 'a'", [2]),
        ("DELETE FROM {} AS x WHERE upper(x.p) = 'A'", [2]),
        ("INSERT OVERWRITE {} PARTITION (p = 'a') VALUES (3)", [2, 3]),
        ("INSERT INTO {} REPLACE WHERE p = 'a' VALUES (3, 'a')", [2, 3]),
    ],
)
def test_a_partition_is_removed_without_its_files(upriver, table, statement, left):
    table.create(ID, field("p", "string"), partition_by=["p"])
    lost = table.append({"id": [1]}, {"p": "a"})
    table.append({"id": [2]}, {"p": "b"})
    (table.path / unquote(lost["path"])).unlink()
    upriver("optimize", table.path, "--where", "upper(p) = 'B'")
    assert "leaves out" in upriver("sql", statement.format(table.sql_name())).stderr
    assert ids(upriver, table) == left


def test_a_condition_that_varies_within_a_partition_is_tried_on_each_row(upriver, table):
    table.create(ID, field("p", "string"), partition_by=["p"])
    table.append({"id": range(200)}, {"p": "a"})
    upriver.sql(f"DELETE FROM {table.sql_name()} WHERE p = 'a' AND rand() < 0.5")
    assert 0 < len(ids(upriver, table)) < 200


def test_latest_spelled_out_is_a_second_version(upriver, table, tmp_path):
    table.create(ID)
    table.append({"id": [1]})
    pinned = f"{table.path}@v0"
    commands = [("read", pinned), ("files", pinned), ("verify", pinned), ("tag", "add", pinned, "x")]
    for command in [*commands, ("clone", pinned, tmp_path / "copy")]:
        assert "two versions" in upriver.fails(*command, "--at", "latest", code=None)
