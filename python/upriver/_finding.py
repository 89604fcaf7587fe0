"""`history` and `check`, which a table and a set of tables share."""

import abc
from collections.abc import Mapping

from . import _arguments, _native
from ._arguments import Ref, maybe_ref, names
from ._result import Result
from ._undo import Key


class Finding(abc.ABC):
    @abc.abstractmethod
    def _target(self) -> _native.Table | _native.TableSet: ...

    def history(
        self,
        limit: int | None = None,
        *,
        since: Ref | None = None,
        until: Ref | None = None,
        where: str | None = None,
        stats: bool = False,
    ) -> Result:
        """The commits, newest first, as in Spark's DESCRIBE HISTORY. `limit` is for each table.

        `stats` adds the counts of rows, the schema change and all of `commitInfo`, which `where` sees too.
        """
        return Result(
            self._target().history(
                _arguments.count("limit", limit),
                since=maybe_ref(since),
                until=maybe_ref(until),
                where=where or "",
                stats=stats,
            )
        )

    def check(self, since: Ref | None = None, *, deep: bool = False, key: Key | None = None) -> Result:
        """A row for each way in which a commit is unlike the earlier ones of its kind.

        It reads only the log, unless `deep`. The result is false if there is no finding.
        """
        keys = {table: names(own) for table, own in key.items()} if isinstance(key, Mapping) else {}
        shared = [] if isinstance(key, Mapping) else names(key)
        return Result(self._target().check(since=maybe_ref(since), deep=deep, key=shared, keys=keys))
