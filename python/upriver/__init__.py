"""Time travel for Delta Lake tables.

table = upriver.Table("/data/orders")
table.history()
table.at("2 hours ago").to_pandas()
table.diff(41, 42, key=["id"])
table.revert(42, key=["id"])
"""

from . import _native
from ._result import Result
from ._session import Session, sql, write, write_files
from ._snapshot import Snapshot
from ._table import Table
from ._table_set import TableSet
from .errors import (
    AlreadyExistsError,
    CancelledError,
    CommitUnknownError,
    ConflictError,
    ConstraintError,
    CorruptError,
    DeniedError,
    Error,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    SqlError,
    StorageError,
    UnsupportedError,
    UpriverWarning,
    VersionUnavailableError,
)

__version__ = _native.version
__all__ = [
    "AlreadyExistsError",
    "CancelledError",
    "CommitUnknownError",
    "ConflictError",
    "ConstraintError",
    "CorruptError",
    "DeniedError",
    "Error",
    "InternalError",
    "InvalidArgumentError",
    "NotFoundError",
    "Result",
    "Session",
    "Snapshot",
    "SqlError",
    "StorageError",
    "Table",
    "TableSet",
    "UnsupportedError",
    "UpriverWarning",
    "VersionUnavailableError",
    "sql",
    "write",
    "write_files",
]
