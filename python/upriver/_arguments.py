"""Python's values as the native module takes them."""

import datetime
import enum
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsIndex, TypedDict, TypeVar

from . import _native
from .errors import InvalidArgumentError, UpriverWarning

Location = str | os.PathLike[str]
Ref = SupportsIndex | str | datetime.date
Names = str | Iterable[str]
Kind = TypeVar("Kind", bound=enum.Enum)


class Options(TypedDict, total=False):
    """The settings of a session, which `Table`, `sql` and `write` take too. See `Session`."""

    timezone: str | None
    clock: Literal["auto", "file", "recorded"]
    warehouse: Location | None
    catalog: str | None
    storage_options: Mapping[str, object] | None
    threads: int | None
    memory_limit_bytes: int | None
    read_only: bool
    quiet: bool
    archive: Location | None
    branch: str | None


class WriteOptions(TypedDict, total=False):
    """See `Session.write`."""

    partition_by: Names | None
    properties: Mapping[str, object] | None
    merge_schema: bool
    overwrite_schema: bool
    app_id: str | None
    batch: int | None
    message: str | None


class FileOptions(WriteOptions, total=False):
    """See `Session.write_files`."""

    format: Literal["csv", "tsv", "json", "jsonl", "parquet", "arrow"] | None
    delimiter: str | None
    encoding: str | None
    decimal: str | None
    date_format: str | None
    skip: int | None


def open_session(options: Mapping[str, Any]) -> _native.Session:
    warehouse, archive = options.get("warehouse"), options.get("archive")
    return _native.Session(
        {
            **options,
            "clock": choice(_native.Clock, "clock", options.get("clock", "auto")),
            "warehouse": warehouse and os.fspath(warehouse),
            "archive": archive and os.fspath(archive),
            "storage_options": pairs(options.get("storage_options")),
        }
    )


def write_options(mode: str, options: Mapping[str, Any]) -> dict[str, object]:
    return {
        **options,
        "mode": choice(_native.WriteMode, "mode", mode),
        "partition_by": names(options.get("partition_by")),
        "properties": pairs(options.get("properties")),
    }


def location(table: Location) -> str:
    """A `Path` is a folder, even if it reads like a name."""
    return table if isinstance(table, str) else os.path.abspath(table)


def ref(value: Ref) -> int | str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"a version is named by an int, a datetime or text, not by {value!r}")
    return operator.index(value)


class _DefaultRef(str):
    """Unlike a "latest" that the caller wrote, it gives way to the version in a name such as `orders@v3`."""


DEFAULT_REF = _DefaultRef("latest")


def given_ref(value: Ref) -> int | str | None:
    return None if value is DEFAULT_REF else ref(value)


def maybe_ref(value: Ref | None) -> int | str | None:
    return None if value is None else ref(value)


def names(value: Names | None) -> list[str]:
    if value is None:
        return []
    return [value] if isinstance(value, str) else list(value)


def duration(value: datetime.timedelta | str | None) -> str | None:
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(milliseconds=1)} milliseconds"
    return None if value is None else str(value)


def count(name: str, value: int | None) -> int | None:
    if value is not None and value < 0:
        raise InvalidArgumentError(f"{name} cannot be {value}", "give a number that is not negative")
    return value


def pairs(values: Mapping[str, object] | None) -> dict[str, str]:
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (values or {}).items()
        if value is not None
    }


def choice(kind: type[Kind], name: str, value: str) -> Kind:
    if value not in kind.__members__:
        raise InvalidArgumentError(f"{name} cannot be {value!r}", "use one of " + ", ".join(kind.__members__))
    return kind[value]


def _index_as_columns(frame: Any) -> Any:
    """An index is data only where it has a name. Left to itself, Arrow drops a named range."""
    named = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None:
            if values.dtype.kind not in "iu" and len(values):
                warnings.warn(
                    "the DataFrame's index is left out, as it has no name; rename_axis gives it one",
                    UpriverWarning,
                    stacklevel=4,
                )
        elif name not in frame.columns:
            named.append(name)
        elif not values.equals(sys.modules["pandas"].Index(frame[name])):
            raise InvalidArgumentError(
                f"the DataFrame has an index and a different column that are both named {name!r}",
                "rename one of them",
            )
    return frame.reset_index(named) if named else frame


def stream(data: Any) -> object:
    """The capsule of an Arrow stream."""
    is_pandas = "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)
    if is_pandas or isinstance(data, dict):
        import pyarrow

        if is_pandas:
            data = pyarrow.Table.from_pandas(_index_as_columns(data), preserve_index=False)
        else:
            data = pyarrow.table(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"a {type(data).__name__} is not a table: give a pandas or Polars DataFrame, a dict of columns, "
            "or anything with __arrow_c_stream__; write_files loads files"
        )
    return data.__arrow_c_stream__()


def parameters(values: Mapping[str, Any]) -> object:
    """The capsule of one row, with a column for each parameter. The missing values of pandas are NULL."""
    import pyarrow

    if not hasattr(values, "items"):
        raise TypeError(f"params is a dict from each :name to its value, not a {type(values).__name__}")
    pandas = sys.modules.get("pandas")
    columns = {}
    for name, value in values.items():
        is_missing = pandas is not None and (value is pandas.NA or value is pandas.NaT)
        try:
            columns[name] = pyarrow.array([None if is_missing else value])
        except (ValueError, OverflowError) as error:
            raise InvalidArgumentError(
                f"the parameter :{name} cannot be {value!r}: {error}", "give it as text, and CAST it"
            ) from error
    return stream(columns)
