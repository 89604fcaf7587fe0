from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import _display, _native
from .errors import UnsupportedError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Tabular:
    """The conversions that results and snapshots share."""

    def _read(self) -> _native.Rows:
        """A reader at the first row."""
        raise NotImplementedError

    def __arrow_c_schema__(self) -> object:
        return self._read().export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._read().export_stream()

    @property
    def schema(self) -> pyarrow.Schema:
        """The columns and their types."""
        import pyarrow

        return pyarrow.schema(self)

    def to_arrow(self) -> pyarrow.Table:
        """All the rows as a pyarrow table, with no copy."""
        import pyarrow

        # `pyarrow.table` would import pandas, which takes longer than a small query.
        return pyarrow.RecordBatchReader.from_stream(self._read().take(None)).read_all()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows. The options are those of `pyarrow.Table.to_pandas`.

        Unless `types_mapper` is given, integers with NULLs among them stay exact instead of becoming floats.
        """
        import pandas
        import pyarrow

        table = self.to_arrow()
        if options.get("types_mapper"):
            return table.to_pandas(**options)
        frame = table.to_pandas(**{"integer_object_nulls": True} | options)
        for position, column in enumerate(table.columns):
            if pyarrow.types.is_integer(column.type) and column.null_count:
                exact = pandas.api.types.pandas_dtype(str(column.type).capitalize())
                frame.isetitem(position, exact.__from_arrow__(column))
        return frame

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a Polars DataFrame."""
        import polars

        rows = self._read().take(None)
        try:
            return polars.DataFrame(rows)
        except polars.exceptions.PanicException as panic:
            raise UnsupportedError(
                f"Polars cannot hold one of the columns: {panic}",
                "if it is an interval, make a number of it, as datediff does",
            ) from None

    def to_pylist(self) -> list[dict[str, Any]]:
        """All the rows, as dicts. A name that repeats, as in a join of two versions, gets a suffix: a_2."""
        table = self.to_arrow()
        names: list[str] = []
        for name in table.column_names:
            others = (f"{name}_{number}" for number in itertools.count(2))
            taken = {*names, *table.column_names}
            names.append(next(other for other in others if other not in taken) if name in names else name)
        return list(table.rename_columns(names).to_pylist())

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows a batch at a time, in bounded memory."""
        import pyarrow

        reader = self._read()
        while (taken := reader.take(1)).num_rows:
            yield from pyarrow.RecordBatchReader.from_stream(taken)


class Result(Tabular):
    """The rows that a call gives. They are produced as they are read; a change was made before this existed.

    A result of up to 64 MiB can be read again and again, and a larger one once. Showing it does not count.
    """

    def __init__(self, rows: _native.Rows, *, key: Sequence[str] = (), endless: bool = False) -> None:
        self._rows = rows
        self._key = key
        self._endless = endless

    def _read(self) -> _native.Rows:
        return self._rows.copy()

    def _head(self) -> list[list[str | None]]:
        return self._read().take(_display.SHOWN_ROWS + 1).text(_display.SHOWN_ROWS + 1)

    def __bool__(self) -> bool:
        """Whether there is any row."""
        return self._read().take(1).num_rows > 0

    def __repr__(self) -> str:
        if self._endless:
            return "<upriver.Result that follows a table: iterate over .batches()>"
        names = self._rows.names()
        return _display.as_text(names, self._head()) if names else "<upriver.Result with no columns>"

    def _repr_html_(self) -> str | None:
        names = self._rows.names()
        return _display.as_html(names, self._head(), self._key) if names and not self._endless else None
