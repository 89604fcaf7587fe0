"""One exception class for each kind of failure."""


class Error(Exception):
    """Any failure of upriver's. `message` names the cause, and `hint` the next step."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InvalidArgumentError(Error, ValueError):
    """A reference, option, schema or input file that makes no sense."""


class NotFoundError(Error):
    """No such table, database, tag or input file."""


class AlreadyExistsError(Error):
    """A table, database or tag of that name exists."""


class VersionUnavailableError(Error):
    """The version or time is out of range, or files that it needs are gone."""


class CorruptError(Error):
    """The table's own files are damaged."""


class UnsupportedError(Error):
    """A table feature or SQL construct that upriver lacks."""


class SqlError(Error):
    """A statement that does not parse, bind or run."""


class ConstraintError(Error):
    """The change breaks a rule of the table."""


class DeniedError(Error):
    """Refused by read-only mode, a safety check or a permission."""


class ConflictError(Error):
    """Another change got in the way. Nothing was committed."""


class CommitUnknownError(Error):
    """The commit may or may not have landed, or only some of a set's did. Look at the history."""


class StorageError(Error):
    """The disk or object store failed."""


class CancelledError(Error):
    """Ctrl-C stopped another call of the same session, and this one with it."""


class InternalError(Error):
    """A fault in upriver."""


class UpriverWarning(UserWarning):
    """Something to know about a call that went on, such as a damaged checkpoint that was passed over."""
