import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from . import _arguments
from ._arguments import FileOptions, Location, Options, Ref, WriteOptions, maybe_ref
from ._result import Result
from ._table import Table
from ._table_set import OnError, TableSet

Mode = Literal["append", "overwrite"]


class Session:
    """Settings, and the state of SQL: temporary views, SET and USE. Threads that share one take turns.

    timezone: for times without one, such as "Europe/Paris". By default the host's.
    clock: takes commit times from the log's "file" times or from what was "recorded". By default "auto".
    warehouse: the folder of named tables. By default $UPRIVER_WAREHOUSE, else ./spark-warehouse.
    catalog: the URL of a Hive metastore, AWS Glue or Unity Catalog, for names. By default $UPRIVER_CATALOG.
    storage_options: settings of the object store.
    threads: by default one per core.
    memory_limit_bytes: larger work spills to disk.
    archive: the archive of a table that could not record it.
    branch: works on each table's branch of this name. A table that lacks it can only be read.
    read_only: refuses every change.
    quiet: shows no notes or progress on standard error. Warnings go through `warnings` either way.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._session = _arguments.open_session(options)

    def table(self, table: Location) -> Table:
        """The table at a path or URI, or of a name."""
        return Table.__new__(Table)._open(self._session, table)

    def tables(self, pattern: Location, *, on_error: OnError = "raise") -> TableSet:
        """The tables that a pattern such as "silver.*" matches."""
        return TableSet.__new__(TableSet)._open(self._session, pattern, on_error)

    def sql(
        self,
        statements: str,
        tables: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        message: str | None = None,
        dry_run: bool = False,
        at: Ref | None = None,
    ) -> Result:
        """Runs Spark SQL statements, and gives the result of the last.

        `tables` names data for them to read, of any kind that `write` takes. `params` gives the value of each
        `:name`, which is never read as SQL. With `dry_run`, each change gives its counts and commits nothing.
        With `at`, every table is read as of that time or tag.
        """
        streams = {name: _arguments.stream(data) for name, data in (tables or {}).items()}
        values = _arguments.parameters(params) if params else None
        return Result(
            self._session.sql(
                statements,
                tables=streams,
                parameters=values,
                message=message,
                dry_run=dry_run,
                at=maybe_ref(at),
            )
        )

    def write(
        self, table: Location, data: Any, mode: Mode = "append", **options: Unpack[WriteOptions]
    ) -> Result:
        """Commits a pandas or Polars DataFrame, a dict of columns, or anything with `__arrow_c_stream__`.

        The table is created if it is absent, with `partition_by` and `properties`. Columns match by name.
        `merge_schema` adds new columns, and `overwrite_schema` lets an overwrite replace them. With `app_id`
        and `batch`, a batch at or below that application's last is skipped. `message` goes in the commit.
        """
        message = options.pop("message", None)
        settings = _arguments.write_options(mode, options)
        return Result(
            self._session.write(
                _arguments.location(table), _arguments.stream(data), options=settings, message=message
            )
        )

    def write_files(
        self,
        table: Location,
        files: Location | Iterable[Location],
        mode: Mode = "append",
        **options: Unpack[FileOptions],
    ) -> Result:
        """Like `write`, from local CSV, TSV, JSON, JSON Lines, Parquet or Arrow files, in one commit.

        `format`, `delimiter`, `encoding`, `decimal`, `date_format` and `skip` say what a file leaves open.
        """
        message = options.pop("message", None)
        paths = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        writing, reading = _split(options, WriteOptions.__optional_keys__)
        settings = _arguments.write_options(mode, writing)
        return Result(
            self._session.write_files(
                _arguments.location(table), paths, options=settings, input=reading, message=message
            )
        )


def _split(options: Mapping[str, Any], keys: frozenset[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those with one of the keys, and the rest."""
    chosen = {key: value for key, value in options.items() if key in keys}
    return chosen, {key: value for key, value in options.items() if key not in keys}


class _Write(Options, WriteOptions):
    pass


class _WriteFiles(Options, FileOptions):
    pass


def sql(
    statements: str,
    tables: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    message: str | None = None,
    dry_run: bool = False,
    at: Ref | None = None,
    **options: Unpack[Options],
) -> Result:
    """`Session.sql` in a session of its own, which `options` configure."""
    return Session(**options).sql(statements, tables, params, message=message, dry_run=dry_run, at=at)


def write(table: Location, data: Any, mode: Mode = "append", **options: Unpack[_Write]) -> Result:
    """`Session.write` in a session of its own, whose options it takes too."""
    settings, rest = _split(options, Options.__optional_keys__)
    return Session(**settings).write(table, data, mode, **rest)


def write_files(
    table: Location,
    files: Location | Iterable[Location],
    mode: Mode = "append",
    **options: Unpack[_WriteFiles],
) -> Result:
    """`Session.write_files` in a session of its own, whose options it takes too."""
    settings, rest = _split(options, Options.__optional_keys__)
    return Session(**settings).write_files(table, files, mode, **rest)
