"""Features and types that upriver keeps for other engines, and writer features that it does not know."""

import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli.handmade import Handmade, features, field
from harness import assert_same_rows

POINT = struct.pack("<bidd", 1, 1, 1.0, 2.0)


@pytest.fixture
def t(tmp_path):
    return Handmade(tmp_path / "warehouse" / "t")


def schema_of(table):
    return json.loads(table.newest("metaData")["schemaString"])["fields"]


def contents(table):
    return {path: path.read_bytes() for path in table.path.rglob("*") if path.is_file()}


@pytest.fixture
def novel(t):
    properties = {"delta.novel.mode": "on", "delta.appendOnly": "false", "owner": "finance"}
    t.create(field("id", "long"), properties=properties, protocol=features("novel", "appendOnly"))
    t.append({"id": [1, 2]}, novelMark=1)
    t.append({"id": [3]})
    return t


@pytest.mark.parametrize(
    "command",
    [
        ("restore", "t", "--to", 1),
        ("restore", "t", "--to", 1, "--where", "id = 3"),
        ("revert", "t", 2),
        ("vacuum", "t"),
        ("sql", "UPDATE t SET id = 0"),
        ("sql", "ALTER TABLE t ADD COLUMN n INT"),
        ("sql", "OPTIMIZE t"),
        ("sql", "REVERT t VERSION 2"),
    ],
    ids=lambda command: " ".join(map(str, command)),
)
def test_an_unknown_writer_feature_allows_only_a_dry_run(upriver, novel, command):
    before = contents(novel)
    assert "only a dry run is possible" in upriver(*command, "--dry-run").stderr
    assert "the writer feature novel" in upriver.fails(*command)
    assert contents(novel) == before


def test_a_dry_run_with_the_real_exit_code_is_refused_for_an_unknown_writer_feature(upriver, novel):
    assert "the writer feature novel" in upriver.fails("revert", "t", 2, "--dry-run", "--exit-code")


def test_an_unknown_writer_feature_allows_only_a_dry_run_of_a_repair(upriver, novel):
    (novel.log / "_last_checkpoint").write_text("{")
    assert "only a dry run is possible" in upriver("repair", novel.path, "--dry-run", code=None).stderr
    assert "the writer feature novel" in upriver.fails("repair", novel.path)


@pytest.mark.parametrize("options", [[], ["--deep"]], ids=["shallow", "deep"])
def test_a_clone_leaves_an_unknown_writer_feature_behind(upriver, novel, tmp_path, options):
    clone = Handmade(tmp_path / "clone")
    said = upriver("clone", novel.path, clone.path, *options).stderr
    assert "the writer feature novel, and the properties delta.novel.mode" in said
    assert clone.newest("protocol")["writerFeatures"] == ["appendOnly"]
    assert clone.newest("metaData")["configuration"] == {"delta.appendOnly": "false", "owner": "finance"}
    assert not any("novelMark" in add for add in clone.actions("add"))
    name = clone.sql_name()
    assert upriver.sql(f"DELETE FROM {name} WHERE id = 1; SELECT * FROM {name} ORDER BY id") == [(2,), (3,)]


def test_a_clone_is_refused_if_the_unknown_feature_may_bind_a_column(upriver, t, tmp_path):
    t.create(field("id", "long", metadata={"delta.novel.rule": "x"}), protocol=features("novel"))
    assert "delta.novel.rule" in upriver.fails("clone", t.path, tmp_path / "clone")


def test_an_archive_keeps_an_unknown_writer_feature(upriver, novel, tmp_path):
    upriver("archive", novel.path, tmp_path / "archive")
    for path in novel.path.glob("*.parquet"):
        path.unlink()
    upriver("verify", tmp_path / "archive", "--deep")
    assert upriver.rows("read", tmp_path / "archive", "--at", 1) == [{"id": 1}, {"id": 2}]
    assert "novel" in Handmade(tmp_path / "archive").newest("protocol")["writerFeatures"]


def collated(name):
    return field(name, "string", metadata={"__COLLATIONS": {name: "spark.UTF8_LCASE"}})


@pytest.mark.parametrize("feature", ["collations", "collations-preview"])
def test_collations_are_kept_and_never_compared_in_a_change(upriver, t, tmp_path, feature):
    t.create(field("id", "long"), collated("name"), protocol=features(feature, "domainMetadata"))
    t.append({"id": [1, 2], "name": ["Bo", "bo"]})
    upriver.sql("INSERT INTO t VALUES (3, 'BO'); UPDATE t SET name = concat(name, '!') WHERE id = 1")
    for command in (
        ("sql", "DELETE FROM t WHERE name = 'bo'"),
        ("sql", "UPDATE t SET id = 0 WHERE name LIKE 'b%'"),
        ("sql", "MERGE INTO t USING (SELECT 'bo' AS name) s ON t.name = s.name WHEN MATCHED THEN DELETE"),
        ("sql", "CREATE TEMP VIEW v AS SELECT * FROM t WHERE name = 'bo'; INSERT INTO t SELECT * FROM v"),
        ("sql", "ALTER TABLE t ADD CONSTRAINT named CHECK (name <> 'x')"),
        ("restore", "t", "--to", 1, "--where", "name = 'bo'"),
        ("revert", "t", 3, "--key", "id", "--where", "name = 'bo'"),
    ):
        assert "by comparing the column name" in upriver.fails(*command)
    assert "has a collation" in upriver("sql", "SELECT * FROM t WHERE name = 'bo'").stderr
    upriver.sql("DELETE FROM t WHERE CAST(name AS BINARY) = CAST('bo' AS BINARY)")
    upriver("revert", "t", 3, "--key", "id")
    assert upriver.sql("SELECT * FROM t ORDER BY id") == [(1, "Bo"), (3, "BO")]
    upriver("restore", "t", "--to", 1)
    upriver("clone", "t", tmp_path / "clone")
    assert schema_of(Handmade(tmp_path / "clone"))[1] == schema_of(t)[1] == collated("name")
    upriver.sql("ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name')")
    upriver.sql("ALTER TABLE t RENAME COLUMN name TO who")
    assert schema_of(t)[1]["metadata"]["__COLLATIONS"] == {"who": "spark.UTF8_LCASE"}


@pytest.mark.parametrize(
    "rows", ["table_changes('t', 0)", "table_diff('t', 0, 1)", "table_history('t', key => 'id')"]
)
def test_table_functions_keep_collations_and_the_length_of_a_char(upriver, t, rows):
    t.create(
        field("id", "long"),
        collated("name"),
        field("s", {"type": "struct", "fields": [field("plain", "string"), collated("part")]}),
        field("code", "string", metadata={"__CHAR_VARCHAR_TYPE_STRING": "char(3)"}),
        properties={"delta.enableChangeDataFeed": "true"},
        protocol=features("collations", "domainMetadata", "changeDataFeed"),
    )
    t.append({"id": [1], "name": ["Bo"], "s": [{"plain": "a", "part": "A"}], "code": ["a  "]})
    for condition in ("name = 'bo'", "s.part = 'a'"):
        query = f"SELECT id FROM {rows} WHERE {condition}"
        assert "has a collation" in upriver("sql", query).stderr
        assert "by comparing the column" in upriver.fails("sql", f"DELETE FROM t WHERE id IN ({query})")
    query = f"SELECT id FROM {rows} WHERE s.plain = 'a' AND code = 'a'"
    assert upriver.sql(f"DELETE FROM t WHERE id IN ({query})") == [(1,)]


def test_a_managed_table_is_refused_by_its_path_and_not_called_damaged(upriver, t):
    t.create(field("id", "long"))
    t.append({"id": [1]})
    upriver("tag", "add", t.path, "kept")
    t.commit({"protocol": features(reader=["catalogManaged"])})
    refusal = upriver.fails("read", t.path)
    assert "--catalog" in refusal
    for command in (["verify"], ["verify", "--all"], ["tag", "list"], ["retention"]):
        assert upriver.fails(*command, t.path) == refusal
    (t.path / "_tags" / "kept.json").unlink()
    assert upriver.fails("tag", "list", t.path) == refusal


def test_an_overwrite_does_not_choose_collated_partitions(upriver, t):
    t.create(
        field("id", "long"),
        collated("p"),
        partition_by=["p"],
        protocol=features("collations", "domainMetadata"),
    )
    assert "has a collation" in upriver.fails("sql", "INSERT OVERWRITE t PARTITION (p = 'a') VALUES (1)")


def test_early_liquid_clustering_is_kept_as_it_is(upriver, corpus, tmp_path):
    table = corpus("rs-table_with_liquid_clustering")
    t = Handmade(table.path)
    name = t.sql_name()
    upriver.sql(f"DELETE FROM {name} WHERE id < 5; INSERT INTO {name} VALUES (99)")
    upriver("checkpoint", t.path)
    upriver("revert", t.path, 1)
    assert upriver.sql(f"SELECT count(*) FROM {name}") == [(11,)]
    changed = {"domain": "delta.liquid", "configuration": '{"clusteringColumns":[]}', "removed": False}
    t.commit({"domainMetadata": changed})
    upriver("restore", t.path, "--to", 0)
    assert_same_rows(upriver.arrow("read", t.path), table.expected(0))
    upriver("clone", t.path, tmp_path / "clone", "--deep")
    for path in (t.path, tmp_path / "clone"):
        assert upriver.rows("sql", f"DESCRIBE DETAIL delta.`{path}`")[0]["clusteringColumns"] == ["id"]
    for change in (
        f"OPTIMIZE {name}",
        f"ALTER TABLE {name} CLUSTER BY NONE",
        f"REPLACE TABLE {name} (n INT)",
    ):
        assert "the feature liquid" in upriver.fails("sql", change)


def test_the_misspelling_of_timestamp_ntz(upriver, t):
    protocol = features(reader=["timestampWithoutTimezone"])
    t.create(field("at", "timestamp_ntz"), protocol=protocol)
    upriver.sql("INSERT INTO t VALUES (TIMESTAMP_NTZ '2026-01-01 12:00:00'); ALTER TABLE t ADD COLUMN n INT")
    upriver("restore", "t", "--to", 1)
    assert upriver.sql("SELECT CAST(`at` AS STRING) FROM t") == [("2026-01-01 12:00:00",)]
    assert t.newest("protocol") == protocol


CARRIED = [
    ("interval year to month", pa.int32(), -18, "None"),
    ("interval day to second", pa.int64(), 131_076_000_022, "None"),
    ("timestamp_nanos", pa.timestamp("ns", "UTC"), 1_234_567_891, "isAdjustedToUTC=true, timeUnit=nano"),
    ("timestamp_nanos_ntz", pa.timestamp("ns"), -1, "isAdjustedToUTC=false, timeUnit=nano"),
    ("geometry(EPSG:3857)", pa.binary(), POINT, "Geometry(crs=EPSG:3857)"),
    ("geography(OGC:CRS84, VINCENTY)", pa.binary(), POINT, "algorithm=vincenty"),
]


@pytest.mark.parametrize(("kind", "stored", "value", "annotation"), CARRIED, ids=[row[0] for row in CARRIED])
def test_a_carried_type_survives_every_change_exactly(upriver, t, tmp_path, kind, stored, value, annotation):
    listed = {"type": "array", "elementType": kind, "containsNull": True}
    columns = [field("id", "long"), field("v", kind), field("l", listed)]
    protocol = features(reader=["geospatial", "timestampNanos", "timestampNtz"])
    t.create(*columns, protocol=protocol, properties={"delta.checkpoint.writeStatsAsStruct": "true"})
    t.append(
        {"id": [1, 2], "v": pa.array([value, None], stored), "l": pa.array([[value], []], pa.list_(stored))}
    )
    first = [(1, value, [value]), (2, None, [])]
    assert f"each {kind} in the column v as" in upriver("read", "t").stderr
    assert upriver.sql("DESCRIBE t")[1][1] == kind

    upriver.sql("UPDATE t SET id = 5 WHERE id = 1; INSERT INTO t SELECT id + 10, v, l FROM t; OPTIMIZE t")
    add = t.actions("add")[0]
    schema = pq.ParquetFile(t.path / add["path"]).schema
    assert all(annotation in str(schema.column(i).logical_type) for i in (1, 2))
    stats = json.loads(add["stats"])
    assert (list(stats["minValues"]), list(stats["maxValues"]), stats["nullCount"]["v"]) == (
        ["id"],
        ["id"],
        2,
    )
    upriver("checkpoint", "t")
    upriver("revert", "t", 2, 3, "--key", "id")
    assert upriver.sql("SELECT * FROM t ORDER BY id") == first
    upriver.sql("ALTER TABLE t ADD COLUMN n INT")
    assert schema_of(t)[:3] == columns
    upriver("restore", "t", "--to", 1)
    upriver("clone", "t", tmp_path / "clone", "--deep")
    upriver("verify", tmp_path / "clone", "--deep")
    assert upriver.sql(f"SELECT * FROM delta.`{tmp_path / 'clone'}` ORDER BY id") == first

    for change in ("UPDATE t SET v = '1'", "INSERT INTO t VALUES (1, NULL, array(1.5))"):
        assert "give it as" in upriver.fails("sql", change)
    assert "cannot change" in upriver.fails("sql", "ALTER TABLE t ALTER COLUMN v TYPE BIGINT")


@pytest.mark.parametrize(
    ("kind", "text", "value", "written"),
    [
        ("interval year to month", "INTERVAL '-1-6' YEAR TO MONTH", -18, None),
        ("interval year to month", "INTERVAL '-178956970-8' YEAR TO MONTH", -(2**31), None),
        ("interval year", "INTERVAL '2' YEAR", 24, None),
        ("interval month", "interval -'14' month", -14, "INTERVAL '-14' MONTH"),
        ("interval day to second", "INTERVAL '1 12:24:36.000022' DAY TO SECOND", 131_076_000_022, None),
        ("interval day to second", "INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND", -(2**63), None),
        ("interval hour to minute", "INTERVAL '100:05' HOUR TO MINUTE", 360_300_000_000, None),
        ("interval second", "INTERVAL '-01.5' SECOND", -1_500_000, None),
        ("timestamp_nanos", "1970-01-01T00:00:01.234567891Z", 1_234_567_891, None),
        ("timestamp_nanos", "1970-01-01 00:00:01.2345678", 1_234_567_800, "1970-01-01T00:00:01.234567800Z"),
        ("timestamp_nanos_ntz", "1969-12-31 23:59:59.999999999", -1, None),
    ],
)
def test_partition_values_of_carried_types(upriver, t, kind, text, value, written):
    t.create(field("id", "long"), field("p", kind), partition_by=["p"])
    t.append({"id": [1]}, {"p": text})
    upriver.sql("INSERT INTO t SELECT 2, p FROM t")
    assert t.actions("add")[0]["partitionValues"] == {"p": written or text}
    assert upriver.sql("SELECT p FROM t") == [(value,), (value,)]


@pytest.mark.parametrize(
    "text",
    [
        "5",
        "INTERVAL '1-12' YEAR TO MONTH",
        "INTERVAL '178956970-8' YEAR TO MONTH",
        "INTERVAL '1' DAY",
        "INTERVAL '' YEAR",
    ],
)
def test_a_bad_interval_in_a_partition_is_refused(upriver, t, text):
    t.create(field("id", "long"), field("p", "interval year to month"), partition_by=["p"])
    t.append({"id": [1]}, {"p": text})
    assert text in upriver.fails("read", "t")


@pytest.mark.parametrize(
    "kind", ["interval month to second", "interval second to day", "INTERVAL DAY", "geometry(')"]
)
def test_a_misspelled_type_is_refused(upriver, t, kind):
    t.create(field("v", kind))
    assert kind in upriver.fails("read", "t")


def test_a_timestamp_goes_into_a_nanosecond_column_as_the_same_instant(upriver, t):
    t.create(field("at", "timestamp_nanos"), protocol=features(reader=["timestampNanos", "timestampNtz"]))
    upriver.sql("INSERT INTO t VALUES (TIMESTAMP '1970-01-01 00:00:01.000002Z'); INSERT INTO t VALUES (3)")
    upriver.write("t", {"at": pa.array([4], pa.timestamp("us", "UTC"))})
    assert upriver.sql("SELECT * FROM t ORDER BY 1") == [(3,), (4000,), (1_000_002_000,)]
    assert "nanoseconds since 1970" in upriver.fails(
        "sql", "INSERT INTO t VALUES (TIMESTAMP_NTZ '2026-01-01')"
    )


def test_a_carried_number_is_not_taken_for_days_or_seconds(upriver, t):
    t.create(field("term", "interval month"), field("ns", "timestamp_nanos"))
    upriver.sql("INSERT INTO t VALUES (2, 1000001999)")
    assert "a number of months" in upriver.fails("sql", "SELECT DATE '2026-01-01' + term FROM t")
    assert "timestamp_micros" in upriver.fails("sql", "SELECT CAST(ns AS TIMESTAMP) FROM t")
    query = "SELECT string(add_months(DATE '2026-01-01', term)), string(timestamp_micros(ns div 1000)) FROM t"
    assert upriver.sql(query) == [("2026-03-01", "1970-01-01 00:00:01.000001")]


def test_a_geometry_must_be_well_known_binary(upriver, t):
    t.create(field("g", "geometry(OGC:CRS84)"), protocol=features(reader=["geospatial"]))
    upriver.sql(f"INSERT INTO t VALUES (X'{POINT.hex()}'), (NULL)")
    for change in ("INSERT INTO t VALUES (X'0102')", "UPDATE t SET g = X''"):
        assert "is not well-known binary" in upriver.fails("sql", change)
