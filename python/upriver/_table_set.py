from typing import Literal, Self, Unpack

from . import _arguments, _native
from ._archive import Archiving
from ._arguments import DEFAULT_REF, Location, Options, Ref, given_ref
from ._branches import Branching
from ._finding import Finding
from ._result import Result
from ._undo import Undoing
from .errors import InvalidArgumentError

OnError = Literal["raise", "warn"]


class TableSet(Finding, Undoing, Branching, Archiving):
    """The tables that a pattern such as "silver.*" or "s3://lake/gold/*" matches when the set is opened.

    Each method is that of `Table`, for all of them, and its result starts with the column `table`. A `key`
    may be a dict from table to columns. A change is checked for every table before any is committed. When
    only reading, a table that fails raises once the rows of the others have been read, or with
    `on_error="warn"` is left out with a warning. The options are those of `Session`.
    """

    def __init__(self, tables: Location, *, on_error: OnError = "raise", **options: Unpack[Options]) -> None:
        self._open(_arguments.open_session(options), tables, on_error)

    def _open(self, session: _native.Session, tables: Location, on_error: OnError) -> Self:
        if on_error not in ("raise", "warn"):
            raise InvalidArgumentError(f"on_error cannot be {on_error!r}", "use one of raise, warn")
        self._pattern = _arguments.location(tables)
        self._tables = session.open_set(self._pattern, warns=on_error == "warn")
        return self

    def _target(self) -> _native.TableSet:
        return self._tables

    def __repr__(self) -> str:
        return f"upriver.TableSet({self._pattern!r})"

    def detail(self) -> Result:
        """A row a table."""
        return Result(self._tables.detail())

    def retention(self) -> Result:
        """For each version of each table, whether it is readable and until when."""
        return Result(self._tables.retention())

    def verify(
        self, at: Ref = DEFAULT_REF, *, all: bool = False, deep: bool = False, digest: str | None = None
    ) -> Result:
        """A row for each problem."""
        return Result(self._tables.verify(at=given_ref(at), every_version=all, deep=deep, digest=digest))

    def add_tag(self, name: str, at: Ref = DEFAULT_REF, *, message: str | None = None) -> Result:
        """Tags every table, or none. A time is one instant for all of them."""
        return Result(self._tables.add_tag(name, at=given_ref(at), message=message))

    def drop_tag(self, name: str) -> Result:
        """Removes the tag from each table that has it."""
        return Result(self._tables.drop_tag(name))

    def tags(self) -> Result:
        """The tags of each table."""
        return Result(self._tables.tags())
