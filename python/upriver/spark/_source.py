from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

from .. import _native
from ..errors import InvalidArgumentError
from ._read import ChangesReader, VersionReader
from ._settings import SourceOptions
from ._stream import StreamReader
from ._tasks import spark_schema
from ._write import Writer

_ENDING_OPTIONS = {"endingversion", "endingtimestamp"}
_STREAM_OPTIONS = {"startingversion", "startingtimestamp", "skipchangecommits"}


class Source(DataSource):
    """Spark asks for the schema before it says whether a batch or a stream is wanted, then pickles this."""

    _reader: VersionReader | ChangesReader | None = None

    @classmethod
    def name(cls) -> str:
        return "upriver"

    def _batch_reader(self) -> VersionReader | ChangesReader:
        if self._reader is None:
            options = SourceOptions(self.options)
            self._reader = (
                ChangesReader(options) if options.flag("readChangeFeed") else VersionReader(options)
            )
        return self._reader

    def schema(self) -> StructType:
        options = SourceOptions(self.options)
        reads_changes = options.flag("readChangeFeed")
        given = {key.lower() for key in self.options}
        # A stream, and changes with no end, have the columns of the latest version.
        is_open_ended = not given & _ENDING_OPTIONS if reads_changes else bool(given & _STREAM_OPTIONS)
        if is_open_ended:
            return spark_schema(_native.latest_schema(options.settings.open(), options.table, reads_changes))
        return self._batch_reader().schema

    def reader(self, schema: StructType) -> VersionReader | ChangesReader:
        reader = self._batch_reader()
        if reader.schema != schema:
            raise InvalidArgumentError(
                "the table's columns are not those of the DataFrame",
                "load it again, and give no schema of your own",
            )
        return reader

    def streamReader(self, schema: StructType) -> StreamReader:
        options = SourceOptions(self.options)
        return StreamReader(options, schema, options.flag("readChangeFeed"))

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        return Writer(SourceOptions(self.options), schema, overwrite)


def register(spark: SparkSession) -> None:
    """Makes `format("upriver")` available. The driver and every executor need the same release of upriver."""
    spark.dataSource.register(Source)
