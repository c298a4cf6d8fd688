"""Starts an empty DuckDB database, at once or ahead of its use."""

import tempfile
import threading
from contextlib import suppress
from typing import NamedTuple

import duckdb

from dqgate.errors import RunError

_DISABLED_OPTIMIZERS = (
    # DuckDB would trust a file's statistics, which can be wrong, as a NaN maximum is.
    "statistics_propagation",
    # DuckDB would share one scan between two parts of a query, and lose the order of its rows.
    "common_subplan",
)


class Started(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    scratch: tempfile.TemporaryDirectory[str]  # where it spills
    default_limits: tuple[str, int]  # of memory and threads


class _Starter(threading.Thread):
    started: Started | None = None

    def run(self) -> None:
        with suppress(Exception):  # `start_database` tries again, and raises the error.
            self.started = _start()


_starters: list[_Starter] = []


def start_ahead() -> None:
    """Starts the next database in a thread, since DuckDB lets Python go on importing meanwhile.

    It is only for a process that will not fork.
    """
    starter = _Starter()
    starter.start()
    _starters.append(starter)


def start_database() -> Started:
    """Returns a database that nobody else has. The caller closes it, and removes its folder."""
    try:
        starter = _starters.pop()
    except IndexError:
        return _start()
    starter.join()
    return starter.started or _start()


def _start() -> Started:
    try:
        scratch = tempfile.TemporaryDirectory(prefix="dqgate-")
    except OSError as error:
        raise RunError(f"cannot make a temporary folder: {error.strerror}") from None
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "python_enable_replacements": False,
            "disabled_optimizers": ",".join(_DISABLED_OPTIMIZERS),
            "temp_directory": scratch.name,
        }
    )
    defaults = "SELECT current_setting('memory_limit'), current_setting('threads')"
    [(memory, threads)] = connection.execute(defaults).fetchall()
    return Started(connection, scratch, (memory, threads))
