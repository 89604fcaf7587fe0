"""After any operation, all in the log that it had no reason to change is unchanged, unknown fields included.

The table starts as an odd writer left it, and random operations follow, with a checkpoint every few commits.
"""

import json
import random

import pyarrow as pa
import pytest

from cli.handmade import VECTOR, Handmade, features, field, struct

UNKNOWN = {"future": {"list": [1, "two", None], "real": 2.5}}
ODD_COLUMNS = [
    field("vector", VECTOR),
    field("short", "varchar(9)", **UNKNOWN),
    field("amount", "decimal", metadata={"ml_attr": {"mean": 0.1}, "comment": 'a "b"'}),
    field(
        "nested",
        struct(
            field("items", {"type": "array", "elementType": "long", "containsNull": True} | UNKNOWN),
            **UNKNOWN,
        ),
    ),
]
# By the first digit of a row's id. Each differs from how upriver would spell the value.
PARTITIONS = [
    {"at": "2024-06-01 00:00:00", "n": "07"},
    {"at": "2024-06-01T00:00:00Z", "n": "+8"},
    {"at": "2024-06-02 01:02:03.5", "n": ""},
]
PROPERTIES = {"delta.checkpointInterval": "3", "unset": None, "Mixed.Case": " kept "}


def make_table(path, rng):
    switches = ["delta.enableDeletionVectors", "delta.enableChangeDataFeed"]
    table = Handmade(path).create(
        field("id", "long"),
        field("v", "long"),
        field("at", "timestamp"),
        field("n", "integer"),
        *ODD_COLUMNS,
        partition_by=["at", "n"],
        properties=PROPERTIES | {key: rng.choice(["true", "false"]) for key in switches},
        protocol=features("changeDataFeed", reader=["deletionVectors"]) | UNKNOWN,
        format={"provider": "parquet", "options": {"a": "b"}} | UNKNOWN,
        name="odd",
        createdTime=5,
        **UNKNOWN,
    )
    files = []
    for number, partition in enumerate(PARTITIONS * 2):
        first = number % 3 * 100 + number // 3 * 10
        rows = {"id": range(first, first + 10), "v": pa.array([0] * 10)}
        stats = json.dumps({"numRecords": 10, "minValues": {"id": first}} | UNKNOWN)
        files.append(table.file(rows, partition, stats=stats, tags={"by": "them"}, **UNKNOWN))
    table.commit(*files)
    return table


def random_operation(rng, table, step):
    name, some = table.sql_name(), f"id % {rng.randint(5, 9)} = {rng.randint(0, 4)}"
    statements = [
        f"UPDATE {name} SET v = v + 1 WHERE {some}",
        f"DELETE FROM {name} WHERE {some}",
        f"MERGE INTO {name} USING range(0, 300, 7) AS s(k) ON id = k WHEN MATCHED THEN UPDATE SET v = {step}",
        f"ALTER TABLE {name} ADD COLUMN added{step} INT",
        f"ALTER TABLE {name} ALTER COLUMN v COMMENT 'step {step}'",
        f"ALTER TABLE {name} SET TBLPROPERTIES (step = {step})",
        f"ALTER TABLE {name} ADD CONSTRAINT c{step} CHECK (id >= 0)",
        f"OPTIMIZE {name}",
        f"OPTIMIZE {name} ZORDER BY (id)",
    ]
    commands = [
        ("restore", table.path, "--to", rng.randint(1, table.latest())),
        ("revert", table.path, rng.randint(1, table.latest()), "--key", "id", "--on-conflict", "force"),
        ("revert", table.path, table.latest()),
    ]
    return rng.choice([("sql", statement) for statement in statements] + commands)


def check_commit(table, version, first, adds):
    for protocol in table.actions("protocol", version):
        assert protocol["future"] == UNKNOWN["future"]
    for metadata in table.actions("metaData", version):
        assert PROPERTIES.items() <= metadata.pop("configuration").items()
        assert json.loads(metadata.pop("schemaString"))["fields"][4:8] == ODD_COLUMNS
        assert metadata == {key: first[key] for key in first.keys() - {"configuration", "schemaString"}}
    for kind in ("add", "remove", "cdc"):
        for file in table.actions(kind, version):
            assert file["partitionValues"] in PARTITIONS
            assert kind != "remove" or file["path"] in adds
    for add in table.actions("add", version):
        original = adds.setdefault(add["path"], add)
        may_change = {"dataChange", "deletionVector", "stats"}
        assert {key: add.get(key) for key in original.keys() - may_change} == {
            key: original[key] for key in original.keys() - may_change
        }
        before, after = json.loads(original["stats"]), json.loads(add["stats"])
        assert all(after[key] == before[key] for key in before.keys() - {"tightBounds", "nullCount"})


@pytest.mark.parametrize("seed", range(8))
def test_what_an_operation_need_not_change_stays(upriver, tmp_path, seed):
    rng = random.Random(seed)
    table = make_table(tmp_path / "t", rng)
    first, adds = table.newest("metaData"), {add["path"]: add for add in table.actions("add")}
    zone = rng.choice(["UTC", "Asia/Tokyo"])
    for step in range(14):
        seen, operation = table.latest(), random_operation(rng, table, step)
        result = upriver(*operation, "--timezone", zone, code=None)
        assert result.returncode == 0 or (operation[0] == "revert" and "cannot revert" in result.stderr)
        for version in range(seen + 1, table.latest() + 1):
            check_commit(table, version, first, adds)
    assert table.latest() > 6

    upriver("clone", table.path, tmp_path / "clone", "--deep")
    clone = Handmade(tmp_path / "clone")
    assert clone.newest("metaData")["schemaString"] == table.newest("metaData")["schemaString"]
    assert clone.newest("metaData")["future"] == clone.newest("protocol")["future"] == UNKNOWN["future"]
    assert all(add["partitionValues"] in PARTITIONS for add in clone.actions("add"))
