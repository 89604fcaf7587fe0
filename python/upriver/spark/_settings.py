from collections.abc import Mapping
from dataclasses import dataclass

from .. import _arguments, _native
from ..errors import InvalidArgumentError
from ._executors import Executors

# Those of spark.sql.DataFrameReader and DataFrameWriter come in lower case.
_SESSION_OPTIONS = ("timezone", "clock", "warehouse", "catalog")


@dataclass(frozen=True)
class Settings:
    """What each of the driver's processes needs to open a session of its own."""

    options: Mapping[str, object]

    def open(self) -> _native.Session:
        return _arguments.open_session({"quiet": True, **self.options})

    def executors(self, table: str) -> Executors:
        return Executors.of(self.open(), self.options, table)


class SourceOptions:
    """The options of a read or a write. One that nothing asks for is refused, as it may be a misspelling."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._left = {key.lower(): value for key, value in options.items()}
        self.table = self.text("path") or ""
        if not self.table:
            raise InvalidArgumentError("no table was given", "pass its path, URI or name to load() or save()")
        session: dict[str, object] = {
            key: self._left.pop(key) for key in _SESSION_OPTIONS if key in self._left
        }
        self.settings = Settings(
            session | {"storage_options": self.family("storage."), "message": self.text("userMetadata")}
        )

    def text(self, *names: str) -> str | None:
        """The value of whichever one of these is given."""
        given = [name for name in names if name.lower() in self._left]
        if len(given) > 1:
            raise InvalidArgumentError(f"{given[0]} and {given[1]} exclude each other", "give one of them")
        value = self._left.pop(given[0].lower()) if given else None
        if given and not value:
            raise InvalidArgumentError(f"the option {given[0]} is empty", "give it a value, or leave it out")
        return value

    def flag(self, name: str) -> bool:
        value = (self.text(name) or "false").lower()
        if value not in ("true", "false"):
            raise InvalidArgumentError(f"the option {name} cannot be {value!r}", "give true or false")
        return value == "true"

    def number(self, name: str) -> int | None:
        value = self.text(name)
        if value is not None and not value.isdecimal():
            raise InvalidArgumentError(f"the option {name} cannot be {value!r}", "give a whole number")
        return None if value is None else int(value)

    def names(self, name: str) -> list[str]:
        value = self.text(name)
        return [part.strip() for part in value.split(",")] if value else []

    def ref(self, version: str, timestamp: str) -> str | None:
        """Spark reads a year alone as a time, where a reference would take it for a version."""
        is_time = timestamp.lower() in self._left
        value = self.text(version, timestamp)
        return f"{value}-01-01" if value and is_time and value.isdecimal() else value

    def family(self, prefix: str) -> dict[str, str]:
        keys = [key for key in self._left if key.startswith(prefix)]
        return {key.removeprefix(prefix): self._left.pop(key) for key in keys}

    def finish(self, use: str) -> None:
        if self._left:
            raise InvalidArgumentError(
                f"the option {min(self._left)} does not apply to {use}", "docs/spark.md lists the options"
            )
