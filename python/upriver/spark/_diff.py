from collections.abc import Iterable, Iterator
from typing import Unpack

import pyarrow
from pyspark.sql import DataFrame, SparkSession

from .. import _arguments, _native
from .._arguments import Location, Names, Options, Ref
from .._result import Result
from ._executors import Executors
from ._settings import Settings
from ._tasks import from_spark, pack, spark_schema, to_spark

Batches = Iterable[pyarrow.RecordBatch]


def diff(
    spark: SparkSession,
    table: Location,
    from_ref: Ref,
    to_ref: Ref = "latest",
    key: Names | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """The rows of `Table.diff`, in no order. Executors scan only the files that differ."""
    name, key_names = _arguments.location(table), _arguments.names(key)
    session = Settings(options).open()
    executors = Executors.of(session, options, name)
    ends = _arguments.ref(from_ref), _arguments.ref(to_ref)
    plan = _native.plan_diff(session, name, *ends, key_names)
    compared = plan.schema()
    schema = spark_schema(_native.diff_schema(session, compared))

    def scan(batches: Batches) -> Iterator[pyarrow.RecordBatch]:
        own = executors.session()
        for batch in batches:
            for task in batch["tasks"].flatten().to_pylist():
                yield from Result(_native.read_diff_task(own, task, key_names)).batches()

    def finish(entries: Batches) -> Iterator[pyarrow.RecordBatch]:
        rows = _native.finish_diff(executors.session(), compared, key_names, from_spark(entries))
        yield from to_spark(rows, schema)

    groups = [(partition.value,) for partition in pack(plan)]
    tasks = spark.createDataFrame(groups, "tasks array<string>").repartition(len(groups))
    entries = tasks.mapInArrow(scan, "entry binary, bucket long")
    if plan.needs_shuffle:
        entries = entries.repartition("bucket").sortWithinPartitions("entry")
    return entries.mapInArrow(finish, schema)
