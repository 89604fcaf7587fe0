"""Writes the first inputs of each fuzz target into a folder of its name under the one given."""

import json
import re
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def field(name, kind, **metadata):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


NESTED = {
    "type": "map",
    "keyType": "string",
    "valueType": {"type": "array", "elementType": "decimal(10,2)", "containsNull": True},
    "valueContainsNull": False,
}
MAPPING = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"}
SCHEMA = json.dumps({"type": "struct", "fields": [field("p", "date", **MAPPING), field("m", NESTED)]})
BOUNDS = {
    "i": 1,
    "l": -5,
    "f": 1.5e3,
    "m": 12.34,
    "s": "é",
    "d": "2026-01-01",
    "t": "2026-01-01T00:00:00.000Z",
}
STATISTICS = json.dumps(
    {"numRecords": 3, "minValues": BOUNDS, "maxValues": BOUNDS, "nullCount": {"i": 0}, "tightBounds": True}
)
FILE = {"path": "p=a%20b/f.parquet", "partitionValues": {"p": None}, "size": 1, "dataChange": True}
VECTOR = {
    "storageType": "u",
    "pathOrInlineDv": "ab" + "0" * 20,
    "offset": 1,
    "sizeInBytes": 9,
    "cardinality": 1,
}
ACTIONS = {
    "commitInfo": {
        "timestamp": 1,
        "inCommitTimestamp": 2,
        "operation": "WRITE",
        "operationParameters": {"a": [1]},
    },
    "protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [], "writerFeatures": ["a"]},
    "metaData": {
        "id": "1",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": SCHEMA,
        "partitionColumns": ["p"],
        "configuration": {"delta.columnMapping.mode": "none"},
    },
    "add": FILE | {"modificationTime": 1, "stats": STATISTICS, "deletionVector": VECTOR, "baseRowId": 4},
    "remove": FILE | {"deletionTimestamp": 1, "tags": {"a": "b"}},
    "cdc": FILE,
    "txn": {"appId": "a", "version": 1, "lastUpdated": 1},
    "domainMetadata": {"domain": "a", "configuration": "{}", "removed": False},
    "sidecar": {"path": "a.parquet", "sizeInBytes": 1},
}
LINES = [json.dumps({name: action}) for name, action in ACTIONS.items()]
SCRIPTS = "".join(
    path.read_text() for path in sorted((Path(__file__).parents[1] / "sql/dialect").glob("*.slt"))
)

CHECKPOINT = {name: ACTIONS[name] for name in ("metaData", "add", "remove", "txn", "domainMetadata")}
CHECKPOINT["protocol"] = {"minReaderVersion": 1, "minWriterVersion": 2}
MAPS = {"partitionValues", "tags", "options", "configuration"}


def arrow_type(name, value):
    if not isinstance(value, dict):
        return pa.scalar(value).type
    if name in MAPS:
        return pa.map_(pa.string(), pa.string())
    return pa.struct({key: arrow_type(key, member) for key, member in value.items()})


def parquet_checkpoint(actions, **options):
    schema = pa.schema({name: arrow_type(name, action) for name, action in actions.items()})
    rows = pa.Table.from_pylist([{name: action} for name, action in actions.items()], schema)
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, store_schema=False, **options)
    return sink.getvalue().to_pybytes()


PARSED_ADD = FILE | {"stats_parsed": {"numRecords": 3, "nullCount": {"p": 0}}}
CSV = (
    "i,l,f,m,s,b,d,t,r,a,k\n"
    '1,"-1,200",2e-3,12.34,"é ""x""",true,2026-08-31,31 Aug 2026 1:02:03.5 PM,"{""x"":1}",[1],"{""a"":1}"\n'
    ",NULL,NaN,.5,,0,8/31/2026,2026-08-31T10:00:00+02:00,,[],\n"
)
JSON = json.dumps(BOUNDS | {"b": True, "r": {"x": 1}, "a": [1, None], "k": {"a": 1}, "new": [{"y": [{}]}]})
TITLED = "sep=;\r\nTitle\r\n\r\nf; d\r\n1.234,5; 31.08.2026\r\n;\r\n"


def of_both_parities(*texts):
    """A file's length decides whether the table that it is loaded into has columns."""
    return [text + ending for text in texts for ending in ("", "\n")]


def variant(value):
    metadata = b"\x01\x02\x00\x01\x02ab"  # The keys a and b.
    return bytes([len(metadata)]) + metadata + value


def nested_arrays(depth):
    """Each array holds the next one and a null."""
    value = b"\x00"
    for _ in range(depth):
        value = bytes([3, 2, 0, len(value), len(value) + 1]) + value + b"\x00"
    return value


MANIFEST = {
    "formatVersion": 1,
    "number": 2,
    "previous": "ab",
    "source": "/t",
    "tableId": "id",
    "coveredTo": 3,
    "versions": [{"version": 3, "time": 5, "commitSha256": "cd", "hasCheckpoint": True}],
    "tags": [{"name": "q1", "version": 3, "created": 6}],
    "created": 7,
    "dataFiles": [{"path": "a.parquet", "size": 8, "sha256": "ef", "feedOf": 3}],
    "pack": "2-id",
    "packedFiles": [{"path": "_tags/q1.json", "size": 9, "sha256": "01"}],
    "gaps": [{"first": 1, "last": 2}],
    "released": [0],
    "deleted": ["b.parquet"],
}

SEEDS = {
    "checkpoint": [
        parquet_checkpoint(CHECKPOINT, compression="none", use_dictionary=False, write_statistics=False),
        parquet_checkpoint(CHECKPOINT | {"add": PARSED_ADD}, data_page_version="2.0"),
        "\n".join(json.dumps({name: action}) for name, action in CHECKPOINT.items())
        + '\n{"checkpointMetadata": {"version": 1}}',
    ],
    "footer": [parquet_checkpoint({"txn": ACTIONS["txn"]}, write_page_index=True, write_page_checksum=True)],
    "csv": [*of_both_parities(CSV, TITLED), CSV.replace(",", "\t").encode("utf-16")],
    "json": of_both_parities(f"{JSON}\n{JSON}", f"[{JSON}, {{}}]", '{"f": NaN, "s": {"a": "\\u00e9"}}'),
    "variant": [
        variant(b"\x02\x01\x01\x00\x03\x09hi"),  # {"b": "hi"}
        variant(nested_arrays(40)),
        *(variant(bytes([kind << 2, 2]) + bytes(20)) for kind in range(21)),  # Each primitive type.
    ],
    "commit": [*LINES, "\n".join(LINES), LINES[3].replace('"u"', '"i"')],
    "manifest": [json.dumps(MANIFEST)],
    "schema": [SCHEMA],
    "statistics": [STATISTICS, "2026-01-01 10:00:00.5", "-12.34", "1e10"],
    "deletion_vector": [
        struct.pack("<QIIIHHIHH", 1, 0, 12346, 1, 0, 1, 16, 3, 7),  # An array of two rows.
        struct.pack("<QIIBHHHHH", 1, 0, 12347, 1, 0, 9, 1, 5, 9),  # A run of ten.
    ],
    "reference": [
        "v42",
        "latest~2",
        "2 hours ago",
        "yesterday",
        "2026-08-01T10:00:00.5+02:00",
        "t@20260801100000000",
    ],
    "snappy": [b"\x2a\x04ab\x9e\x02\x00"],
    "sql": re.findall(r"^(?:query|statement).*\n(.+)", SCRIPTS, re.MULTILINE),
}

if __name__ == "__main__":
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
