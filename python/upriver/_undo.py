"""`restore` and `revert`, which a table and a set of tables share."""

import abc
from collections.abc import Iterable, Mapping
from typing import Literal

from . import _arguments, _native
from ._arguments import Names, Ref, names, ref
from ._result import Result
from .errors import InvalidArgumentError

Key = Names | Mapping[str, Names]
Versions = Ref | Iterable[Ref]


def key_options(key: Key | None) -> dict[str, object]:
    if isinstance(key, Mapping):
        return {"keys": {table: names(own) for table, own in key.items()}}
    return {"key": names(key)}


def _scope(key: Key | None, where: str | None, columns: Names | None) -> dict[str, object]:
    # An empty part must not come to mean all of the table.
    chosen = names(columns)
    if (where is not None and not where.strip()) or (columns is not None and not chosen):
        raise InvalidArgumentError("where or columns is empty", "leave it out to mean everything")
    return {**key_options(key), "where": where, "columns": chosen}


def revert_options(
    key: Key | None, where: str | None, columns: Names | None, dry_run: bool, on_conflict: str
) -> dict[str, object]:
    policy = _arguments.choice(_native.OnConflict, "on_conflict", on_conflict)
    return {**_scope(key, where, columns), "dry_run": dry_run, "on_conflict": policy}


def version_list(given: Versions | None) -> list[int | str]:
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", 1) > 0:
        return [ref(version) for version in given]
    return [ref(given)]  # type: ignore[arg-type]


class Undoing(abc.ABC):
    @abc.abstractmethod
    def _target(self) -> _native.Table | _native.TableSet: ...

    def restore(
        self,
        to: Ref,
        *,
        where: str | None = None,
        columns: Names | None = None,
        key: Key | None = None,
        dry_run: bool = False,
        message: str | None = None,
    ) -> Result:
        """Makes an earlier version the latest, in a new commit.

        With `where`, only the rows that matched then come back, in place of those that match now. With
        `columns` and a `key`, only those columns do, even if they were dropped.
        """
        options = {**_scope(key, where, columns), "dry_run": dry_run}
        return Result(self._target().restore(to=ref(to), options=options, message=message))

    def revert(
        self,
        version: Versions | None = None,
        key: Key | None = None,
        *,
        commits: str | None = None,
        where: str | None = None,
        columns: Names | None = None,
        dry_run: bool = False,
        on_conflict: Literal["fail", "skip", "force"] = "fail",
        message: str | None = None,
    ) -> Result:
        """Undoes some commits in one new commit, and keeps the others; with `key`, cell by cell.

        `version` is one commit, a range such as "12..15", or a list. Or else `commits` is a condition on the
        history. `where` takes only the changes whose row matches before or after, and `columns` only those
        cells of updated rows. What was changed again since raises `ConflictError`, unless `on_conflict` says
        otherwise.
        """
        options = revert_options(key, where, columns, dry_run, on_conflict)
        return Result(self._target().revert(version_list(version), commits or "", options, message=message))

    def conflicts(
        self,
        version: Versions | None = None,
        key: Key | None = None,
        *,
        commits: str | None = None,
        where: str | None = None,
        columns: Names | None = None,
    ) -> Result:
        """All that stands in the way of that `revert`: the key's columns, `_version` and `_conflict`."""
        return Result(
            self._target().conflicts(version_list(version), commits or "", _scope(key, where, columns))
        )
