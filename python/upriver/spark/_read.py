from collections.abc import Iterator

import pyarrow
from pyspark.sql.datasource import DataSourceReader, InputPartition

from .. import _native
from ..errors import InvalidArgumentError
from ._settings import SourceOptions
from ._tasks import pack, spark_schema, to_spark

# Spark sends a reader to every executor, so it keeps no tasks. It has no `pushFilters` either: Spark gives
# all the scans of one DataFrame the plan that was pushed last, so files skipped for one query would be
# missing from the next. The `where` option skips files instead.


class VersionReader(DataSourceReader):
    """One version, which is settled when the reader is made."""

    def __init__(self, options: SourceOptions) -> None:
        self._settings, self._table = options.settings, options.table
        at = options.ref("versionAsOf", "timestampAsOf")
        self._columns, self._where = options.names("columns"), options.text("where") or ""
        options.finish("a read of one version")
        self._version = self._settings.open().open(self._table).at(at).version()
        self.schema = spark_schema(self._plan().schema())
        self._executors = self._settings.executors(self._table)

    def _plan(self) -> _native.ReadPlan:
        return _native.plan_read(
            self._settings.open(), self._table, self._version, self._columns, self._where
        )

    def partitions(self) -> list[InputPartition]:
        return pack(self._plan())

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        session = self._executors.session()
        for task in partition.value:
            rows = _native.read_scan_task(session, task)
            if self._where:
                # Planning has shown that it is one expression.
                query = f"SET spark.sql.variable.substitute=false; SELECT * FROM t WHERE ({self._where}\n)"
                rows = session.sql(query, tables={"t": rows.export_stream()})
            yield from to_spark(rows, self.schema)


class ChangesReader(DataSourceReader):
    """The changes of a range of commits, which ends by default with the latest when the reader is made."""

    def __init__(self, options: SourceOptions) -> None:
        self._settings, self._table = options.settings, options.table
        start = options.ref("startingVersion", "startingTimestamp")
        end = options.ref("endingVersion", "endingTimestamp")
        options.finish("a read of changes")
        if start is None:
            raise InvalidArgumentError(
                "a read of changes needs a start", "give startingVersion or startingTimestamp"
            )
        self._range = start, end or self._settings.open().open(self._table).at(None).version()
        self.schema = spark_schema(self._plan().schema())
        self._executors = self._settings.executors(self._table)

    def _plan(self) -> _native.ReadPlan:
        return _native.plan_changes(self._settings.open(), self._table, *self._range)

    def partitions(self) -> list[InputPartition]:
        return pack(self._plan())

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        session = self._executors.session()
        for task in partition.value:
            yield from to_spark(_native.read_change_task(session, task), self.schema)
