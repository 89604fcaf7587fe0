import datetime

from . import _arguments, _native
from ._arguments import Names
from ._result import Result, Tabular


class Snapshot(Tabular):
    """One version of a table, from `Table.at`. It never changes, and can be read any number of times."""

    def __init__(self, snapshot: _native.Snapshot, location: str) -> None:
        self._snapshot = snapshot
        self._location = location

    @property
    def version(self) -> int:
        """Its number."""
        return self._snapshot.version()

    @property
    def timestamp(self) -> datetime.datetime:
        """When it was committed, in UTC."""
        epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)
        return epoch + datetime.timedelta(milliseconds=self._snapshot.timestamp_millis())

    def scan(
        self, columns: Names | None = None, where: str | None = None, limit: int | None = None
    ) -> Result:
        """The rows that match `where`, a Spark SQL condition. Only the files and columns needed are read."""
        return Result(
            self._snapshot.scan(_arguments.names(columns), where or "", _arguments.count("limit", limit))
        )

    def files(self, where: str | None = None) -> Result:
        """The data files that may hold a row matching `where`, from the log alone."""
        return Result(self._snapshot.files(where or ""))

    def _read(self) -> _native.Rows:
        return self._snapshot.scan([], "", None)

    def __arrow_c_schema__(self) -> object:
        return self._snapshot.no_rows().export_schema()

    def __repr__(self) -> str:
        return f"<upriver.Snapshot of {self._location!r} at version {self.version}>"

    def _repr_html_(self) -> str | None:
        return self.scan()._repr_html_()
