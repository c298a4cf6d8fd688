"""What can go wrong, and the exit code of each."""

from typing import Any, NamedTuple, TypeVar

_Error = TypeVar("_Error", bound="DqgateError")


class DqgateError(Exception):
    """The base of every error that dqgate raises on purpose."""

    exit_code = 3
    _quoted = ""


def quoting(error: _Error, text: str) -> _Error:
    """Notes that this part of the error's message comes from a database, and may hold its data."""
    error._quoted = text
    return error


def quoted_in(error: DqgateError) -> str:
    """Returns the part of the message that `quoting` has noted, which is empty if there is none."""
    return error._quoted


class Blocked(DqgateError):
    """The data may not flow. `report` is the verdict, where there is one."""

    exit_code = 1

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


class UsageError(DqgateError):
    """A wrong call or setting. Trying again will not help."""

    exit_code = 2


class Place(NamedTuple):
    """A position in a YAML file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class SuiteError(UsageError):
    """A suite that cannot be used. `file`, `line` and `column` locate its first fault."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.file = place.file if place else None
        self.line = place.line if place else None
        self.column = place.column if place else None


class RunError(DqgateError):
    """The run could not finish, so there is no verdict. Trying again may help."""


class Changed(RunError):
    """Data is not what it was when its hash was taken."""


class NoSuchData(RunError):
    """The path or glob of the call matches no file."""


def safe_message(error: Exception) -> str:
    """Returns what may be said of any error. That of a bug may hold data or a password."""
    if isinstance(error, DqgateError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'could not run'}: {error.strerror}"
    return (
        f"a bug in dqgate ({type(error).__name__}), so there is no verdict. "
        "Set DQGATE_DEBUG=1 for a traceback to report"
    )


class Unreadable(Exception):
    """The data does not parse or is ambiguous. It ends as a failed `readable` guard.

    `excerpt` quotes the data, and is left out where the suite has sensitive columns. `quoted`
    is a part of the message that comes from the data, such as keys of JSON, and is then masked.
    """

    def __init__(self, message: str, excerpt: str = "", quoted: str = "") -> None:
        super().__init__(message)
        self.excerpt = excerpt
        self.quoted = quoted
