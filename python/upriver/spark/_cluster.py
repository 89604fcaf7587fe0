"""Spark as the cluster that src/distributed/cluster.h describes."""

import functools
from collections.abc import Iterable, Iterator

import pyarrow
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from .. import _native
from .._result import Result
from ._executors import Executors
from ._tasks import from_spark

_ENTRIES = "bucket long, part int, entry binary"


def _run_stage(
    executors: Executors, stage: str, entries: Iterable[pyarrow.RecordBatch]
) -> Iterator[pyarrow.RecordBatch]:
    yield from Result(_native.run_stage(executors.session(), stage, from_spark(entries))).batches()


class Cluster:
    """Native code calls it, and knows each DataFrame of entries by its number."""

    def __init__(self, spark: SparkSession, executors: Executors) -> None:
        self._spark, self._executors = spark, executors
        self._frames: list[DataFrame] = []

    def _number(self, frame: DataFrame) -> int:
        self._frames.append(frame)
        return len(self._frames) - 1

    def send(self, entries: _native.Rows) -> int:
        return self._number(self._spark.createDataFrame(Result(entries).to_arrow(), _ENTRIES))

    def add(self, stage: str, inputs: list[int], partitions: int, is_reused: bool) -> int:
        entries = functools.reduce(lambda one, other: one.union(other), (self._frames[n] for n in inputs))
        entries = entries.repartition(partitions, "bucket").sortWithinPartitions("part")
        executors = self._executors
        output = entries.mapInArrow(lambda batches: _run_stage(executors, stage, batches), _ENTRIES)
        return self._number(output.persist(StorageLevel.DISK_ONLY) if is_reused else output)

    def reports(self, number: int, part: int) -> list[str]:
        frame = self._frames[number]
        return [row.entry.decode() for row in frame.where(frame.part == part).select("entry").collect()]

    def close(self) -> None:
        for frame in self._frames:
            if frame.is_cached:
                frame.unpersist()
