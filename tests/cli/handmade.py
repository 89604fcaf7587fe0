"""Tables whose log and files a test writes itself, to hold what some other engine left in them."""

import json
import uuid
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

LEGACY = {"minReaderVersion": 1, "minWriterVersion": 2}


def field(name, kind, nullable=True, **members):
    return {"name": name, "type": kind, "nullable": nullable, "metadata": {}} | members


def struct(*fields, **members):
    return {"type": "struct", "fields": list(fields)} | members


VECTOR = {
    "type": "udt",
    "class": "org.apache.spark.ml.linalg.VectorUDT",
    "pyClass": "pyspark.ml.linalg.VectorUDT",
    "sqlType": struct(field("type", "byte", nullable=False), field("size", "integer")),
}


def features(*writer, reader=()):
    listed = {"readerFeatures": list(reader)} if reader else {}
    versions = {"minReaderVersion": 3 if reader else 1, "minWriterVersion": 7}
    return versions | listed | {"writerFeatures": [*reader, *writer]}


class Handmade:
    def __init__(self, path):
        self.path = Path(path)
        self.log = self.path / "_delta_log"

    def create(self, *fields, partition_by=(), properties=None, protocol=LEGACY, **members):
        self.log.mkdir(parents=True)
        metadata = {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(struct(*fields)),
            "partitionColumns": list(partition_by),
            "configuration": properties or {},
        }
        self.commit({"protocol": protocol}, {"metaData": metadata | members})
        return self

    def latest(self):
        return max((int(path.stem) for path in self.log.glob("*.json")), default=-1)

    def commit(self, *actions):
        """Each action is a dict, or a line of text."""
        lines = [action if isinstance(action, str) else json.dumps(action) for action in actions]
        (self.log / f"{self.latest() + 1:020}.json").write_text("\n".join(lines) + "\n")

    def file(self, rows, partition=None, footer=None, layout=None, group_rows=None, **members):
        """Writes a data file, and gives the action that adds it."""
        name = f"{uuid.uuid4()} a+b.parquet"
        rows = pa.table(rows)
        with pq.ParquetWriter(self.path / name, rows.schema, store_schema=False, **layout or {}) as writer:
            writer.write_table(rows, group_rows)
            writer.add_key_value_metadata(footer or {})
        add = {
            "path": quote(name, safe="+"),
            "partitionValues": partition or {},
            "size": (self.path / name).stat().st_size,
            "modificationTime": 1,
            "dataChange": True,
        }
        return {"add": add | members}

    def append(self, rows, partition=None, **options):
        action = self.file(rows, partition, **options)
        self.commit(action)
        return action["add"]

    def actions(self, kind, version=None):
        """Those of one kind in a commit, by default the latest."""
        text = (self.log / f"{self.latest() if version is None else version:020}.json").read_text()
        return [action[kind] for action in map(json.loads, text.splitlines()) if kind in action]

    def newest(self, kind):
        """The last protocol or metaData."""
        return next(found[0] for v in range(self.latest(), -1, -1) if (found := self.actions(kind, v)))

    def sql_name(self):
        return f"delta.`{self.path}`"
