import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self, Unpack

from . import _arguments, _native
from ._archive import Archiving
from ._arguments import DEFAULT_REF, Location, Names, Options, Ref, given_ref, maybe_ref, names, ref
from ._branches import Branching
from ._finding import Finding
from ._result import Result
from ._snapshot import Snapshot
from ._undo import Undoing


class Table(Finding, Undoing, Branching, Archiving):
    """A Delta table, by path, URI or name. It holds no version: each call sees the table as it then is.

    It remembers what it has read of the log, so keep it: a later call reads only the new commits.

    A version is named by a number, a `datetime`, or text such as "latest~2", "2 hours ago" or a tag.
    Conditions are Spark SQL. With no `key`, the property `upriver.key` gives it. `message` is recorded in the
    commit. Each result has the columns of the command of the same name. The options are those of `Session`.
    """

    def __init__(self, table: Location, **options: Unpack[Options]) -> None:
        self._open(_arguments.open_session(options), table)

    def _open(self, session: _native.Session, table: Location) -> Self:
        self._session = session
        self._name = _arguments.location(table)
        self._table = session.open(self._name)
        return self

    def _own_name(self) -> str:
        """The name that it was opened by, unless `chdir` or USE has since made that mean another table."""
        if self._name.startswith("/") or self._session.open(self._name).location() == self.location:
            return self._name
        return self.location

    def _target(self) -> _native.Table:
        return self._table

    def _key(self, given: Names | None) -> list[str]:
        return names(given) or self._table.key()

    def _signing(self, message: str | None) -> _native.Table:
        return self._table if message is None else self._table.with_message(message)

    def __repr__(self) -> str:
        return f"upriver.Table({self.location!r})"

    @property
    def location(self) -> str:
        """Its folder, as an absolute path or a URI."""
        return self._table.location()

    def at(self, version: Ref = DEFAULT_REF) -> Snapshot:
        """One version, by default the latest. A time means the last commit at or before it."""
        return Snapshot(self._table.at(given_ref(version)), self.location)

    def read(
        self,
        at: Ref = DEFAULT_REF,
        *,
        columns: Names | None = None,
        where: str | None = None,
        limit: int | None = None,
    ) -> Result:
        """Short for `table.at(at).scan(columns, where, limit)`."""
        return self.at(at).scan(columns, where, limit)

    def files(self, at: Ref = DEFAULT_REF, *, where: str | None = None) -> Result:
        """Short for `table.at(at).files(where)`."""
        return self.at(at).files(where)

    def detail(self) -> Result:
        """Size, partitioning, properties and features, as in Spark's DESCRIBE DETAIL."""
        return Result(self._table.detail())

    def diff(
        self,
        from_ref: Ref = DEFAULT_REF,
        to_ref: Ref = DEFAULT_REF,
        key: Names | None = None,
        *,
        other: "Table | Location | None" = None,
        summary: bool = False,
        where: str | None = None,
        columns: Names | None = None,
        ignore: Names | None = None,
        limit: int | None = None,
    ) -> Result:
        """The rows that differ, with `_change_type`. `key` pairs them into updates; `summary` counts them.

        With `other`, it compares this table at `from_ref` to that one at `to_ref`. `where` keeps the
        changes whose row matches before or after.
        """
        if other is None and from_ref is DEFAULT_REF:
            raise TypeError("diff needs from_ref or other")
        second = None
        if other is not None:
            second = (
                other._table if isinstance(other, Table) else self._session.open(_arguments.location(other))
            )
        key = self._key(key) or (second.key() if second else [])
        rows = self._table.diff(
            other=second,
            start=given_ref(from_ref),
            end=given_ref(to_ref),
            key=key,
            summary=summary,
            where=where or "",
            columns=names(columns),
            ignore=names(ignore),
            limit=_arguments.count("limit", limit),
        )
        return Result(rows, key=key)

    def show(self, version: Ref = DEFAULT_REF, key: Names | None = None, *, limit: int = 10) -> Result:
        """One row: the commit's history with its statistics, its counts per column and its first changes."""
        return Result(self._table.show(commit=given_ref(version), key=names(key), limit=limit))

    def trend(
        self,
        aggregates: str,
        *,
        where: str | None = None,
        from_ref: Ref | None = None,
        to_ref: Ref = "latest",
        every: datetime.timedelta | str | None = None,
    ) -> Result:
        """Aggregates such as "sum(total), count(*)" at each version, or at the last of `every` period."""
        return Result(
            self._table.trend(
                aggregates,
                where=where or "",
                start=maybe_ref(from_ref),
                end=ref(to_ref),
                every=_arguments.duration(every),
            )
        )

    def table_history(
        self, from_ref: Ref | None = None, to_ref: Ref = "latest", key: Names | None = None
    ) -> Result:
        """Each state of each row, with the versions and times between which it held."""
        return Result(self._table.table_history(start=maybe_ref(from_ref), end=ref(to_ref), key=names(key)))

    def changes(
        self, from_ref: Ref, to_ref: Ref | None = None, key: Names | None = None, *, follow: bool = False
    ) -> Result:
        """The changed rows of each commit, both ends included; derived where no feed was recorded.

        With `follow`, the result's `batches()` wait for new commits.
        """
        key = self._key(key)
        return Result(
            self._table.changes(start=ref(from_ref), end=maybe_ref(to_ref), key=key, follow=follow),
            key=key,
            endless=follow,
        )

    def blame(self, key: Names | None, where: str, *, messages: bool = False) -> Result:
        """Every change to each key whose row ever matched `where`, with its operation and user."""
        key = self._key(key)
        return Result(self._table.blame(key=key, where=where, messages=messages), key=key)

    def bisect(
        self,
        bad: str | None = None,
        *,
        check: str | None = None,
        from_ref: Ref | None = None,
        to_ref: Ref = "latest",
    ) -> Result:
        """The history row of the version where a row first matches `bad`, or the query `check` fails."""
        return Result(
            self._table.bisect(bad=bad or "", check=check or "", start=maybe_ref(from_ref), end=ref(to_ref))
        )

    def report(
        self,
        from_ref: Ref | None = None,
        to_ref: Ref = "latest",
        key: Names | None = None,
        *,
        output: str | os.PathLike[str] | None = None,
    ) -> str:
        """A self-contained HTML page for an audit, which is also saved if `output` names a file."""
        page = self._table.report(start=maybe_ref(from_ref), end=ref(to_ref), key=names(key))
        if output is not None:
            Path(output).write_text(page, encoding="utf-8")
        return page

    def branch(self, name: str) -> "Table":
        """The branch, which is a table of its own."""
        branch = Table.__new__(Table)
        branch._session, branch._table = self._session, self._table.branch(name)
        branch._name = branch.location
        return branch

    def diff_branch(self, name: str, key: Names | None = None, *, summary: bool = False) -> Result:
        """What a merge of the branch would bring: `diff` from its base to its head."""
        key = self._key(key)
        return Result(self._table.diff_branch(name, key=key, summary=summary), key=key)

    def clone(
        self,
        target: Location,
        at: Ref = DEFAULT_REF,
        *,
        deep: bool = False,
        properties: Mapping[str, object] | None = None,
        message: str | None = None,
    ) -> Result:
        """Makes a new table from a version. It points at this table's files, or with `deep` copies them."""
        source, settings = self._own_name(), _arguments.pairs(properties)
        return Result(
            self._session.clone(
                source,
                _arguments.location(target),
                at=given_ref(at),
                deep=deep,
                properties=settings,
                message=message,
            )
        )

    def optimize(
        self, *, where: str | None = None, zorder_by: Names | None = None, message: str | None = None
    ) -> Result:
        """Rewrites small files as large ones, in the partitions that match `where`."""
        return Result(self._signing(message).optimize(where=where or "", zorder_by=names(zorder_by)))

    def checkpoint(self) -> Result:
        """Writes a checkpoint of the latest version."""
        return Result(self._table.checkpoint())

    def add_tag(self, name: str, at: Ref = DEFAULT_REF, *, message: str | None = None) -> Result:
        """Names a version, and keeps it from upriver's vacuum and log cleanup."""
        return Result(self._signing(message).add_tag(name, at=given_ref(at)))

    def drop_tag(self, name: str) -> Result:
        """Removes a tag."""
        return Result(self._table.drop_tag(name))

    def tags(self) -> Result:
        """The tags, and whether each is readable."""
        return Result(self._table.tags())

    def retention(self) -> Result:
        """For each version: whether it is readable, if not why, and when a vacuum may end it."""
        return Result(self._table.retention())

    def vacuum(
        self,
        retain: datetime.timedelta | str | None = None,
        *,
        dry_run: bool = False,
        force: bool = False,
        unlock: bool = False,
        message: str | None = None,
    ) -> Result:
        """Deletes the files that no retained or tagged version needs, and lists them.

        `retain`, such as "30 days", is by default the table's own retention. A shorter one needs `force`.
        `unlock` deletes nothing, and declares an unfinished vacuum or log cleanup dead.
        """
        return Result(
            self._signing(message).vacuum(
                retain=_arguments.duration(retain), dry_run=dry_run, force=force, unlock=unlock
            )
        )

    def verify(
        self, at: Ref = DEFAULT_REF, *, all: bool = False, deep: bool = False, digest: str | None = None
    ) -> Result:
        """A row for each problem of one version, or of `all`. `deep` also reads every page."""
        return Result(self._table.verify(at=given_ref(at), every_version=all, deep=deep, digest=digest))

    def repair(
        self,
        at: Ref = DEFAULT_REF,
        *,
        dry_run: bool = False,
        accept_loss: bool = False,
        deep: bool = False,
        message: str | None = None,
    ) -> Result:
        """Mends what `verify` finds, and gives a row a problem. What would lose rows needs `accept_loss`."""
        return Result(
            self._signing(message).repair(
                at=given_ref(at), dry_run=dry_run, accept_loss=accept_loss, deep=deep
            )
        )
