"""The sessions in which executors run their tasks."""

import contextlib
import functools
import os
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .. import _arguments, _native
from ..errors import InvalidArgumentError

_TOKEN = "UPRIVER_CATALOG_TOKEN"


@dataclass(frozen=True)
class Executors:
    """What the driver sends along with the tasks of one read or change. Its copies are equal."""

    options: Mapping[str, object] = field(compare=False, repr=False)
    # The parts of the table's name, if its catalog vends the credentials for it.
    vended_name: list[str] = field(compare=False)
    token: str | None = field(compare=False, repr=False)
    release: str = _native.version
    job: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, driver: _native.Session, options: Mapping[str, object], table: str) -> "Executors":
        """They take the time zone and the catalog that the driver found, whatever their own machines say."""
        name = _native.vended_name(driver, table)
        # A catalog that they have no use for might ask them for a login that they lack.
        catalog = (options.get("catalog") or os.environ.get("UPRIVER_CATALOG")) if name else None
        found = {"timezone": _native.zone_name(driver), "catalog": catalog}
        options = {**options, **found, "threads": options.get("threads") or 1, "quiet": True}
        return cls(options, name, os.environ.get(_TOKEN) if name else None)

    def session(self) -> _native.Session:
        """A process keeps it for its later tasks, so that it signs in once and not for each of them."""
        if self.release != _native.version:
            raise InvalidArgumentError(
                f"the driver has upriver {self.release}, and this executor {_native.version}",
                "install the same release on every machine",
            )
        return _open(self)


@functools.lru_cache(maxsize=4)
def _open(executors: Executors) -> _native.Session:
    with _catalog_token(executors.token):
        session = _arguments.open_session(executors.options)
        if executors.vended_name:
            _native.use_vended_store(session, executors.vended_name)
    return session


@contextlib.contextmanager
def _catalog_token(token: str | None) -> Iterator[None]:
    """Only while a session opens, since Spark runs other code in this process too."""
    own = os.environ.get(_TOKEN)
    if token is not None:
        os.environ[_TOKEN] = token
    try:
        yield
    finally:
        if own is None:
            os.environ.pop(_TOKEN, None)
        else:
            os.environ[_TOKEN] = own
