"""Tables that UniForm describes to Iceberg, and the other properties that shape new files."""

import json

import pyarrow.parquet as pq
import pytest

from cli.handmade import Handmade, features, field
from harness import assert_same_rows

STALE = "Iceberg readers"


@pytest.fixture
def t(tmp_path):
    return Handmade(tmp_path / "warehouse" / "t")


def compat(version, *more):
    return f"TBLPROPERTIES ({', '.join([f'delta.enableIcebergCompatV{version} = true', *more])})"


UNIFORM = compat(2, "delta.universalFormat.enabledFormats = 'iceberg'")


def columns_of(table):
    return {
        column["name"]: column for column in json.loads(table.newest("metaData")["schemaString"])["fields"]
    }


def physical(table, name):
    return columns_of(table)[name]["metadata"].get("delta.columnMapping.physicalName", name)


def mapped(name, kind, number):
    return field(
        name, kind, metadata={"delta.columnMapping.id": number, "delta.columnMapping.physicalName": name}
    )


def stored_ids(column, path=""):
    """The field ids of a stored column and of all inside it."""
    path += column.name
    kind = column.type
    parts = (
        [kind.key_field, kind.item_field]
        if hasattr(kind, "key_field")
        else map(kind.field, range(kind.num_fields))
    )
    ids = {path: int(column.metadata[b"PARQUET:field_id"])}
    for part in parts:
        ids |= stored_ids(part, path + ".")
    return ids


EVERY_WRITER = [
    "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'a'), (3, 3, ''), (4, 4, 'b'), (5, 5, 'b')",
    "UPDATE t SET n = 10 WHERE id = 1",
    "UPDATE t SET n = 11, p = 'a' WHERE id = 1",
    "UPDATE t SET n = 12, p = 'b' WHERE id = 1",
    "UPDATE t SET p = 'c' WHERE id = 2",
    "DELETE FROM t WHERE id = 4",
    "MERGE INTO t USING (SELECT 5 AS id, 50 AS n, 'b' AS p) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
    "REVERT TABLE t VERSION 6",
    "OPTIMIZE t",
]


@pytest.mark.parametrize(
    "properties",
    [
        compat(1),
        compat(2, "delta.columnMapping.mode = 'id'", "delta.enableChangeDataFeed = true"),
        compat(3, "delta.enableDeletionVectors = true"),
        compat(3),
        "TBLPROPERTIES (delta.feature.materializePartitionColumns = 'supported')",
        "TBLPROPERTIES (delta.writePartitionColumnsToParquet = true)",
    ],
    ids=["v1", "v2", "v3-vectors", "v3", "feature", "property"],
)
def test_every_writer_stores_the_partition_column_last(upriver, t, properties):
    upriver.sql(f"CREATE TABLE t (id INT, n INT, p STRING) PARTITIONED BY (p) {properties}")
    upriver.sql(";".join(EVERY_WRITER))
    assert t.latest() == len(EVERY_WRITER)
    name = physical(t, "p")
    for version in range(1, t.latest() + 1):
        for add in t.actions("add", version):
            stored = pq.ParquetFile(t.path / add["path"]).read()
            assert stored.column_names[-1] == name
            assert set(stored[name].to_pylist()) == {add["partitionValues"][name]}
            assert name not in json.loads(add["stats"])["nullCount"]
            is_tagged = (add.get("tags") or {}).get("ICEBERG_COMPAT_VERSION")
            assert is_tagged == next((v for v in "23" if f"V{v}" in properties), None)
    expected = [(1, 12, "b"), (2, 2, "c"), (3, 3, None), (4, 4, "b"), (5, 50, "b")]
    assert upriver.sql("SELECT * FROM t ORDER BY id") == expected


def test_a_file_from_before_the_feature_is_written_anew(upriver, t):
    protocol = features("materializePartitionColumns")
    t.create(
        field("id", "long"), field("n", "long"), field("p", "long"), partition_by=["p"], protocol=protocol
    )
    t.append({"id": [1, 2], "n": [1, 2]}, {"p": "7"})
    upriver.sql("UPDATE t SET n = 0 WHERE id = 1")
    assert pq.read_table(t.path / t.actions("add")[0]["path"]).to_pydict() == {
        "id": [1, 2],
        "n": [0, 2],
        "p": [7, 7],
    }


def test_new_columns_get_nested_ids_that_their_files_hold(upriver, t):
    upriver.sql(f"""CREATE TABLE t (a ARRAY<ARRAY<INT>>) {compat(2)};
        ALTER TABLE t ADD COLUMN m MAP<INT, STRUCT<l: ARRAY<INT>>>;
        INSERT INTO t VALUES (array(array(1)), map(1, named_struct('l', array(2))))""")
    columns = columns_of(t)
    declared = {}
    for column in (columns["a"], columns["m"], columns["m"]["type"]["valueType"]["fields"][0]):
        metadata = column["metadata"]
        declared[metadata["delta.columnMapping.physicalName"]] = metadata["delta.columnMapping.id"]
        declared |= metadata["delta.columnMapping.nested.ids"]
    assert sorted(declared.values()) == list(range(1, 9))
    assert t.newest("metaData")["configuration"]["delta.columnMapping.maxColumnId"] == "8"
    stored = {}
    for column in pq.read_schema(t.path / t.actions("add")[0]["path"]):
        stored |= stored_ids(column)
    inner = physical(t, "m") + ".value."
    assert {path.removeprefix(inner): number for path, number in stored.items()} == declared


def test_both_sides_of_a_branch_add_an_array(upriver, t):
    upriver.sql(f"CREATE TABLE t (id INT) {compat(2)}; INSERT INTO t VALUES (1)")
    upriver("branch", "create", t.path, "b")
    upriver.sql("ALTER TABLE t ADD COLUMN b ARRAY<INT>; INSERT INTO t VALUES (2, array(2))", "--branch", "b")
    upriver.sql("ALTER TABLE t ADD COLUMN a ARRAY<INT>")
    upriver("branch", "merge", t.path, "b")
    numbers = []
    for column in columns_of(t).values():
        metadata = column["metadata"]
        numbers += [
            metadata["delta.columnMapping.id"],
            *metadata.get("delta.columnMapping.nested.ids", {}).values(),
        ]
    assert len(set(numbers)) == len(numbers) == 5
    assert upriver.sql("SELECT b FROM t WHERE id = 2") == [([2],)]


def test_row_lineage_has_the_ids_that_iceberg_reserves(upriver, t):
    upriver.sql(f"CREATE TABLE t (id INT, n INT) {compat(3)}; INSERT INTO t VALUES (1, 1), (2, 2)")
    for change in (
        "UPDATE t SET n = 0 WHERE id = 1",
        "UPDATE t SET n = 5 WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
    ):
        upriver.sql(change)
        stored = pq.read_schema(t.path / t.actions("add")[0]["path"])
        assert [int(column.metadata[b"PARQUET:field_id"]) for column in stored] == [
            1,
            2,
            2147483540,
            2147483539,
        ]


@pytest.mark.parametrize(
    ("version", "change", "reason"),
    [
        (1, "ALTER TABLE t ADD COLUMN a ARRAY<INT>", "the type array<int>"),
        (
            1,
            "ALTER TABLE t SET TBLPROPERTIES (delta.feature.deletionVectors = 'supported')",
            "deletionVectors",
        ),
        (2, "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)", "enableDeletionVectors"),
        (2, "ALTER TABLE t ADD COLUMN v VARIANT", "the type variant"),
        (2, "ALTER TABLE t ALTER COLUMN id TYPE DOUBLE", "from integer to double"),
        (2, "ALTER TABLE t ALTER COLUMN d TYPE DECIMAL(12, 3)", "decimal(12,3)"),
        (2, f"REPLACE TABLE t (id INT, p INT) {compat(2)}", "to become unpartitioned"),
        (2, "ALTER TABLE t SET TBLPROPERTIES (delta.enableIcebergCompatV1 = true)", "another version"),
        (2, "ALTER TABLE t SET TBLPROPERTIES (delta.enableIcebergCompatV3 = true)", "written without it"),
        (3, "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = false)", "without row tracking"),
        (3, "ALTER TABLE t ALTER COLUMN id SET DEFAULT 1 + 1", "not a literal"),
        (3, "ALTER TABLE t UNSET TBLPROPERTIES (delta.enableIcebergCompatV3)", "cannot be turned off"),
    ],
)
def test_what_iceberg_cannot_follow_is_refused(upriver, t, version, change, reason):
    upriver.sql(f"""CREATE TABLE t (id INT, d DECIMAL(5, 2), n INT, p INT) PARTITIONED BY (p)
        {compat(version, "delta.enableTypeWidening = true")};
        ALTER TABLE t ALTER COLUMN n TYPE BIGINT; ALTER TABLE t ALTER COLUMN d TYPE DECIMAL(9, 2);
        ALTER TABLE t ALTER COLUMN n SET DEFAULT -1""")
    message = upriver.fails("sql", change)
    assert reason in message
    assert "icebergCompatV" in message
    assert t.latest() == 3


def test_a_property_without_its_feature_stays_without_effect(upriver, t):
    t.create(field("id", "long"), properties={"delta.enableIcebergCompatV2": "true"})
    upriver.sql("ALTER TABLE t ADD COLUMN n INT; INSERT INTO t VALUES (1, 1)")
    assert t.newest("protocol")["minWriterVersion"] == 2
    change = "ALTER TABLE t SET TBLPROPERTIES (delta.enableIcebergCompatV2 = true)"
    assert "written without it" in upriver.fails("sql", change)


def test_restore_and_clone_count_the_rows_of_files_without_statistics(upriver, t, tmp_path):
    properties = {"delta.columnMapping.mode": "name", "delta.enableIcebergCompatV2": "true"}
    properties["delta.universalFormat.enabledFormats"] = "iceberg"
    t.create(
        mapped("id", "long", 1),
        properties=properties,
        protocol=features("icebergCompatV2", reader=["columnMapping"]),
    )
    t.append({"id": [1, 2, 3]})
    for name, options in (("deep", ["--deep"]), ("shallow", [])):
        assert STALE in upriver("clone", t.path, tmp_path / name, *options).stderr
        assert json.loads(Handmade(tmp_path / name).actions("add")[0]["stats"]) == {"numRecords": 3}
    upriver.sql("TRUNCATE TABLE t")
    assert STALE in upriver("restore", t.path, "--to", 1, "--dry-run").stderr
    assert upriver("restore", t.path, "--to", 1).stderr.count(STALE) == 1
    assert json.loads(t.actions("add")[0]["stats"]) == {"numRecords": 3}


def test_a_restore_keeps_the_partitioning_or_turns_uniform_off(upriver, t):
    upriver.sql(f"""CREATE TABLE t AS SELECT 0 AS id, 0 AS p;
        REPLACE TABLE t {UNIFORM} AS SELECT 1 AS id, 1 AS p;
        REPLACE TABLE t PARTITIONED BY (p) {UNIFORM} AS SELECT 2 AS id, 2 AS p""")
    assert "--where true" in upriver.fails("restore", t.path, "--to", 1, "--dry-run")
    upriver("restore", t.path, "--to", 1, "--where", "true")
    assert upriver.sql("SELECT * FROM t") == [(1, 1)]
    assert "turns UniForm off" in upriver("restore", t.path, "--to", 0).stderr
    assert upriver.sql("SELECT * FROM t") == [(0, 0)]


def test_vacuum_leaves_the_iceberg_metadata(upriver, t):
    upriver.sql(f"CREATE TABLE t (id INT) {UNIFORM}")
    (t.path / "metadata").mkdir()
    (t.path / "metadata" / "v1.metadata.json").write_text("{}")
    (t.path / "stray.parquet").write_text("")
    assert [
        row["path"].split("/")[-1] for row in upriver.rows("vacuum", t.path, "--retain", "0h", "--force")
    ] == ["stray.parquet"]


def test_sparks_table_of_every_type_is_damaged_and_reverted(upriver, corpus):
    table = corpus("golden-table-with-icebegCompatV2Enabled")
    t = Handmade(table.path)
    theirs = pq.read_schema(t.path / t.actions("add")[0]["path"])
    upriver.sql(f"DELETE FROM {t.sql_name()} WHERE IntegerType = 1")
    ours = pq.read_schema(t.path / t.actions("add")[0]["path"])
    assert list(map(stored_ids, ours)) == list(map(stored_ids, theirs))
    assert STALE in upriver("revert", t.path, 1).stderr
    assert_same_rows(upriver.arrow("read", t.path), table.expected(0))


@pytest.mark.parametrize(
    ("codec", "suffix", "stored"),
    [
        ("ZSTD", ".zstd", "ZSTD"),
        ("gzip", ".gz", "GZIP"),
        ("lz4_raw", ".lz4raw", "LZ4"),
        ("none", "", "UNCOMPRESSED"),
    ],
)
def test_the_codec_of_files_and_checkpoints(upriver, t, codec, suffix, stored):
    upriver.sql(f"""CREATE TABLE t (id INT, n INT)
        TBLPROPERTIES (delta.parquet.compression.codec = '{codec}');
        INSERT INTO t VALUES (1, 1), (2, 2); UPDATE t SET n = 0 WHERE id = 1""")
    upriver("checkpoint", t.path)
    assert t.actions("add")[0]["path"].endswith(f"c000{suffix}.parquet")
    for path in t.path.rglob("*.parquet"):
        group = pq.read_metadata(path).row_group(0)
        assert {group.column(i).compression for i in range(group.num_columns)} == {stored}
    assert upriver.sql("SELECT * FROM t") == [(1, 0), (2, 2)]


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        ("", {"stats_parsed"}),
        (", delta.checkpoint.writeStatsAsStruct = false", set()),
        (", delta.checkpoint.writeStatsAsStruct = false, delta.enableDeletionVectors = true", {"stats"}),
    ],
)
def test_a_checkpoint_without_json_statistics(upriver, t, more, kept):
    upriver.sql(f"""CREATE TABLE t (id INT) TBLPROPERTIES (delta.checkpoint.writeStatsAsJson = false{more});
        INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)""")
    upriver("checkpoint", t.path)
    add = pq.read_schema(next(t.log.glob("*.checkpoint.parquet"))).field("add").type
    assert {part.name for part in add if part.name.startswith("stats")} == kept
    assert len(upriver.rows("files", t.path, "--where", "id = 2")) == (1 if kept else 2)
    upriver("verify", t.path, "--deep")
