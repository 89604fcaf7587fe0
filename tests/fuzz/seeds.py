"""Writes the first inputs of each fuzz target into a folder of its name under the one given."""

import json
import re
import struct
import sys
from pathlib import Path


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
SCRIPTS = "".join(path.read_text() for path in (Path(__file__).parents[1] / "sql/dialect").glob("*.slt"))

SEEDS = {
    "commit": [*LINES, "\n".join(LINES), LINES[3].replace('"u"', '"i"')],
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
