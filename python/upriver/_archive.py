"""Archives, and what history costs, which a table and a set of tables share."""

import abc
import datetime
import os

from . import _native
from ._arguments import Location, Ref, duration, maybe_ref
from ._result import Result


class Archiving(abc.ABC):
    @abc.abstractmethod
    def _target(self) -> _native.Table | _native.TableSet: ...

    def archive(
        self,
        destination: Location,
        *,
        at: Ref | None = None,
        keep: datetime.timedelta | str | None = None,
        follow: bool = False,
    ) -> Result:
        """Copies what is new of the history to another place, and gives a digest to keep elsewhere.

        `at` takes just one version. `keep` lets untagged versions go once they are that old. With `follow`,
        the result's `batches()` keep up with new commits.
        """
        rows = self._target().archive(os.fspath(destination), maybe_ref(at), duration(keep), follow)
        return Result(rows, endless=follow)

    def retention_summary(self, retain: datetime.timedelta | str | None = None) -> Result:
        """What the history costs in bytes, and what a vacuum with `retain` would free and end."""
        return Result(self._target().retention_summary(duration(retain)))
