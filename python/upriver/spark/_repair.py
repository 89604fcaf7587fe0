"""Operations that the driver plans and commits, while executors do all that reads or writes rows."""

import contextlib
import datetime
import os
from typing import Literal, Unpack

from pyspark.sql import SparkSession

from .. import _arguments, _native, _undo
from .._arguments import Location, Names, Options, Ref
from .._result import Result
from ._cluster import Cluster
from ._executors import Executors


def revert(
    spark: SparkSession,
    table: Location,
    version: _undo.Versions | None = None,
    key: Names | None = None,
    *,
    commits: str | None = None,
    where: str | None = None,
    columns: Names | None = None,
    dry_run: bool = False,
    on_conflict: Literal["fail", "skip", "force"] = "fail",
    message: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """`Table.revert`, with the same result, notes and errors."""
    name, versions = _arguments.location(table), _undo.version_list(version)
    settings = _undo.revert_options(key, where, columns, dry_run, on_conflict)
    session = _arguments.open_session({**options, "message": message})
    with contextlib.closing(Cluster(spark, Executors.of(session, options, name))) as cluster:
        return Result(_native.revert_on(session, cluster, name, versions, commits or "", settings))


def archive(
    spark: SparkSession,
    table: Location,
    destination: Location,
    *,
    at: Ref | None = None,
    keep: datetime.timedelta | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """`Table.archive`, with the same result, notes and errors. Either can continue the other's archive."""
    name, version, age = _arguments.location(table), _arguments.maybe_ref(at), _arguments.duration(keep)
    session = _arguments.open_session(options)
    with contextlib.closing(Cluster(spark, Executors.of(session, options, name))) as cluster:
        return Result(_native.archive_on(session, cluster, name, os.fspath(destination), version, age))
