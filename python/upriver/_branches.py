"""Branches, which a table and a set of tables share."""

import abc
from typing import Literal

from . import _arguments, _native
from ._arguments import DEFAULT_REF, Names, Ref, given_ref, names
from ._result import Result
from ._undo import Key, key_options


class Branching(abc.ABC):
    @abc.abstractmethod
    def _target(self) -> _native.Table | _native.TableSet: ...

    def create_branch(
        self, name: str, at: Ref = DEFAULT_REF, *, copy: bool = False, message: str | None = None
    ) -> Result:
        """Makes an ordinary Delta table on which to try a change, and gives its `location`.

        It copies no data, unless `copy` says so.
        """
        return Result(self._target().create_branch(name, given_ref(at), copy=copy, message=message))

    def branches(self) -> Result:
        """The branches, and how many commits each is `ahead` and `behind`."""
        return Result(self._target().branches())

    def merge_branch(
        self,
        name: str,
        key: Key | None = None,
        *,
        check: Names | None = None,
        on_conflict: Literal["fail", "skip", "force"] = "fail",
        dry_run: bool = False,
        message: str | None = None,
    ) -> Result:
        """Brings what is new on the branch into the table, in one commit; with `key`, cell by cell.

        Each `check` is a query over the merged table `t`, which must not give false. What both sides changed
        raises `ConflictError`, unless `on_conflict` keeps the table's side ("skip") or the branch's
        ("force").
        """
        policy = _arguments.choice(_native.OnConflict, "on_conflict", on_conflict)
        options = {**key_options(key), "checks": names(check), "on_conflict": policy, "dry_run": dry_run}
        return Result(self._target().merge_branch(name, options, message=message))

    def merge_conflicts(self, name: str, key: Key | None = None) -> Result:
        """The rows that stand in the way of that merge: the key's columns, `_version` and `_conflict`."""
        return Result(self._target().merge_conflicts(name, key_options(key)))

    def drop_branch(self, name: str, *, force: bool = False) -> Result:
        """Deletes a branch. One with commits that are not merged needs `force`."""
        return Result(self._target().drop_branch(name, force=force))
