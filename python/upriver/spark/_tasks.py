"""Native tasks as Spark's partitions, and rows in the forms that each side takes."""

import inspect
import json
from collections.abc import Iterable, Iterator

import pyarrow
from pyspark.sql.datasource import InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from .. import _native
from .._result import Result

# Spark's own defaults for files.
_PARTITION_BYTES = 128 << 20
_OPENING_BYTES = 4 << 20
_LEAST_PARTITIONS = 8
# Before PySpark 4.2 the zone is UTC, and cannot be given. From then on it must be.
_IN_UTC = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}


def spark_schema(schema_json: str) -> StructType:
    return StructType.fromJson(json.loads(schema_json))


def pack(plan: _native.ReadPlan) -> list[InputPartition]:
    """Partitions whose values are lists of tasks. There is always one, as Spark would make one up."""
    tasks = [(text, size + _OPENING_BYTES) for text, size in plan.tasks()]
    room = min(_PARTITION_BYTES, sum(size for _, size in tasks) // _LEAST_PARTITIONS)
    groups: list[list[str]] = [[]]
    used = 0
    for text, size in tasks:
        if used and used + size > room:
            groups.append([])
            used = 0
        groups[-1].append(text)
        used += size
    return [InputPartition(group) for group in groups]


def to_spark(rows: _native.Rows, schema: StructType) -> Iterator[pyarrow.RecordBatch]:
    """The schema's columns, laid out exactly as the JVM expects."""
    wanted = to_arrow_schema(schema, **_IN_UTC)
    for batch in Result(rows).batches():
        yield batch.select(wanted.names).cast(wanted)


def from_spark(batches: Iterable[pyarrow.RecordBatch]) -> object:
    """The capsule of a stream."""
    rest = iter(batches)
    first = next(rest, None)

    def every_batch() -> Iterator[pyarrow.RecordBatch]:
        if first is not None:
            yield first
            yield from rest

    schema = pyarrow.schema([]) if first is None else first.schema
    return pyarrow.RecordBatchReader.from_batches(schema, every_batch()).__arrow_c_stream__()
