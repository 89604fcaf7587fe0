from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.types import StructType

from .. import _arguments, _native
from ._settings import SourceOptions
from ._tasks import from_spark


@dataclass
class Written(WriterCommitMessage):
    report: str


class Writer(DataSourceArrowWriter):
    """Each task writes files, and the driver commits those of one successful attempt at each.

    It has no `abort`, which Spark also calls after a commit whose outcome is unknown. Vacuum cleans up.
    """

    def __init__(self, options: SourceOptions, schema: StructType, overwrite: bool) -> None:
        self._settings, self._table = options.settings, options.table
        self._mode = "overwrite" if overwrite else "append"
        self._options = {
            "partition_by": options.names("partitionBy"),
            "merge_schema": options.flag("mergeSchema"),
            "overwrite_schema": options.flag("overwriteSchema"),
            "app_id": options.text("txnAppId"),
            "batch": options.number("txnVersion"),
            "properties": {"delta." + key: value for key, value in options.family("delta.").items()},
        }
        options.finish("a write")
        settings = _arguments.write_options(self._mode, self._options)
        self._plan = _native.plan_write(self._settings.open(), self._table, schema.json(), settings)
        self._executors = self._settings.executors(self._table)

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> Written:
        return Written(_native.run_write_task(self._executors.session(), self._plan, from_spark(iterator)))

    def commit(self, messages: list[Written]) -> None:
        settings = _arguments.write_options(self._mode, self._options)
        reports = [message.report for message in messages]
        _native.commit_write(self._settings.open(), self._table, self._plan, reports, settings)
