from collections.abc import Iterator
from typing import Any

import pyarrow
from pyspark.sql.datasource import DataSourceStreamReader, InputPartition
from pyspark.sql.types import StructType

from .. import _native
from ..errors import InvalidArgumentError, UnsupportedError
from ._settings import SourceOptions
from ._tasks import pack, spark_schema, to_spark

_OFFSET_FORMAT = 1
_CHANGE_COLUMNS = 3

Offset = dict[str, Any]


class StreamReader(DataSourceStreamReader):
    """New rows, or changes. An offset holds the last version read; None stands before all rows."""

    def __init__(self, options: SourceOptions, schema: StructType, reads_changes: bool) -> None:
        self._settings, self._table = options.settings, options.table
        self._schema, self._reads_changes = schema, reads_changes
        self._start = options.ref("startingVersion", "startingTimestamp")
        self._skips_changes = not reads_changes and options.flag("skipChangeCommits")
        options.finish("a stream")
        # Spark does not record the first offset, and asks again if the first batch is cut short.
        if self._start and self._start.lower().startswith("latest"):
            raise InvalidArgumentError(
                f"a stream cannot start at {self._start!r}, which would move if it were restarted",
                "give the version's number",
            )
        self._executors = self._settings.executors(self._table)

    def _offset(self, session: _native.Session, version: int | None) -> Offset:
        return {"format": _OFFSET_FORMAT, "table": _native.table_id(session, self._table), "version": version}

    def initialOffset(self) -> Offset:
        session = self._settings.open()
        return self._offset(
            session, _native.first_change(session, self._table, self._start) - 1 if self._start else None
        )

    def latestOffset(self) -> Offset:
        session = self._settings.open()
        return self._offset(session, session.open(self._table).at(None).version())

    def partitions(self, start: Offset, end: Offset) -> list[InputPartition]:
        session = self._settings.open()
        if start != self._offset(session, start["version"]) or end["table"] != start["table"]:
            raise InvalidArgumentError(
                f"the stream's checkpoint is not of the table now at {self._table}",
                "use a new checkpoint location",
            )
        if start["version"] == end["version"]:
            return [InputPartition([])]
        if start["version"] is None:
            plan = _native.plan_inserts(session, self._table, end["version"])
        elif self._reads_changes:
            plan = _native.plan_changes(session, self._table, start["version"] + 1, end["version"])
        else:
            plan = _native.plan_appends(
                session, self._table, start["version"] + 1, end["version"], self._skips_changes
            )
        fields = spark_schema(plan.schema()).fields
        if (fields if self._reads_changes else fields[:-_CHANGE_COLUMNS]) != self._schema.fields:
            raise UnsupportedError(
                f"the columns of version {end['version']} are not those of the stream",
                "load the table again, and restart the stream",
            )
        return pack(plan)

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        session = self._executors.session()
        for task in partition.value:
            yield from to_spark(_native.read_change_task(session, task), self._schema)
