"""`Connector`: connects to the ledger's database, and begins transactions there.

There is no pool. No connection outlasts a call to the gate, so a `Gate` survives a fork and an
idle night, and holds none of a server's connections while it checks data.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from threading import get_ident
from typing import Any

from sqlalchemy import create_engine
from sqlalchemy.engine import URL, Connection, Engine
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import NullPool

from dqgate.errors import UsageError

_ENGINE_OPTIONS: dict[str, Any] = {"poolclass": NullPool, "future": True, "hide_parameters": True}
# A firewall may drop an idle connection in silence, and its next use would then hang.
_MOST_IDLE_SECONDS = 2
_SQLITE_ARGUMENTS: ContextVar[dict[str, Any]] = ContextVar("sqlite_arguments")


@dataclass
class _Kept:
    """The connection that waits for a thread's next transaction, if there is one."""

    connection: Connection | None = None
    since: float = 0.0

    def take(self) -> Connection | None:
        if time.monotonic() - self.since > _MOST_IDLE_SECONDS:
            self.close()
        connection, self.connection = self.connection, None
        return connection

    def put(self, connection: Connection) -> None:
        self.close()
        self.connection = connection
        self.since = time.monotonic()

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection:
            connection.close()


class Connector:
    def __init__(self, url: URL, wait_seconds: int) -> None:
        self._kept: dict[tuple[int, int], _Kept] = {}  # by process and thread
        self._sqlite_arguments: dict[str, Any] = {}
        if url.drivername == "sqlite":
            self._sqlite_arguments = {"database": url.database, "timeout": wait_seconds}
            self._engine = _sqlite_engine()
        else:
            self._engine = _postgres_engine(url)

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Keeps this thread's connection to a server open until the outermost block ends."""
        owner = _owner()
        # SQLite connects quickly, and only closing is sure to end its locks.
        if self._sqlite_arguments or owner in self._kept:
            yield
            return
        self._kept[owner] = _Kept()
        try:
            yield
        finally:
            self._kept.pop(owner).close()

    @contextmanager
    def transaction(self, opening: list[str]) -> Iterator[Connection]:
        """Yields a transaction that began with these statements. It commits unless it raises."""
        connection = self._begin(opening)
        try:
            yield connection
            connection.commit()
        except BaseException:
            connection.close()  # This rolls back.
            raise
        if kept := self._kept.get(_owner()):
            kept.put(connection)
        else:
            connection.close()

    def _begin(self, opening: list[str]) -> Connection:
        kept = self._kept.get(_owner())
        if kept and (connection := kept.take()):
            try:
                return _begun(connection, opening)
            except DBAPIError as error:
                if not error.connection_invalidated:  # Otherwise the server has closed it.
                    raise
        token = _SQLITE_ARGUMENTS.set(self._sqlite_arguments)
        try:
            connection = self._engine.connect()
        finally:
            _SQLITE_ARGUMENTS.reset(token)
        return _begun(connection, opening)


def _owner() -> tuple[int, int]:
    return os.getpid(), get_ident()


def _begun(connection: Connection, opening: list[str]) -> Connection:
    """Returns the connection within a new transaction, or closes it and raises."""
    try:
        connection.begin()
        for statement in opening:
            connection.exec_driver_sql(statement)
    except BaseException:
        connection.close()
        raise
    return connection


@cache
def _sqlite_engine() -> Engine:
    """Returns the engine of all SQLite ledgers. They share it for its compiled statements."""

    def connect() -> sqlite3.Connection:
        connection: sqlite3.Connection = sqlite3.connect(
            **_SQLITE_ARGUMENTS.get(), isolation_level=None, check_same_thread=False
        )
        return connection

    return create_engine("sqlite://", creator=connect, **_ENGINE_OPTIONS)


def _postgres_engine(url: URL) -> Engine:
    options: dict[str, Any] = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    if url.drivername.endswith("+psycopg"):
        # Behind a pooler, a prepared statement stays, and its name clashes with the next client's.
        options["prepare_threshold"] = None
    try:
        return create_engine(url, connect_args=options, **_ENGINE_OPTIONS)
    except (ImportError, ArgumentError):
        raise UsageError("a PostgreSQL ledger needs dqgate[postgres]") from None
