"""A SQLite database, in which types belong to values and not to columns."""

import os
import re
import signal
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from dqgate.capabilities import Capabilities
from dqgate.engines.base import QueryError
from dqgate.engines.database import SqlDatabase
from dqgate.engines.portable.relations import DatabaseColumn
from dqgate.engines.sqlite.dialect import SqliteDialect
from dqgate.engines.sqlite.python_functions import register
from dqgate.engines.type_mapping import SqlType, StoredType
from dqgate.errors import NoSuchData, RunError, Unreadable
from dqgate.sql import literal, quote

_ABOUT_THE_QUERY = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LONGEST_WAIT = 30  # seconds, for a writer to finish
# Ctrl-C, and how an orchestrator stops a task or times it out.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGALRM")]
_NOTHING: dict[str, SqlType] = {"INT": "int", "REAL|FLOA|DOUB|NUM|DEC": "float", "BOOL": "bool"}
_AS_TEXT = (
    "CASE typeof({0}) WHEN 'real' THEN _dq_digits({0}) WHEN 'blob' THEN _dq_decoded({0})"
    " ELSE CAST({0} AS TEXT) END"
)


class Sqlite(SqlDatabase):
    capabilities = Capabilities()

    @contextmanager
    def opened(self) -> Iterator[None]:
        self.dialect = SqliteDialect(self.zone)
        with ExitStack() as stack:
            is_path = isinstance(self.source, str)
            connection = stack.enter_context(closing(self._connect())) if is_path else self.source
            self._connection = connection
            [(was_read_only,)] = self.run("PRAGMA query_only")
            register(connection)
            stack.callback(setattr, connection, "text_factory", connection.text_factory)
            connection.text_factory = str
            self.run("PRAGMA query_only = 1")
            stack.callback(connection.execute, f"PRAGMA query_only = {was_read_only}")
            self.run("SAVEPOINT dqgate")  # a transaction of its own, or a part of the caller's
            stack.callback(self._release)
            self.run("SELECT count(*) FROM sqlite_master")
            yield

    def _release(self) -> None:
        with suppress(sqlite3.Error):  # some errors end the transaction by themselves
            self._connection.execute("RELEASE dqgate")

    def _connect(self) -> sqlite3.Connection:
        if not os.path.isfile(self.source):
            raise NoSuchData(f"no such database: {self.source}")
        uri = f"{Path(self.source).absolute().as_uri()}?mode=ro"
        wait = min(self.deadline.left() or _LONGEST_WAIT, _LONGEST_WAIT)
        try:
            connection = sqlite3.connect(uri, uri=True, timeout=wait, isolation_level=None)
        except sqlite3.Error as error:
            raise RunError(f"cannot open {self.source}: {error}") from None
        connection.set_progress_handler(lambda: None, 100_000)  # Python's turn to see a signal
        return connection

    def _execute(self, sql: str) -> tuple[Any, list[tuple[Any, ...]]]:
        interrupt = self._connection.interrupt
        with self.deadline.limiting(interrupt), _keeping_signals(interrupt):
            try:
                with closing(self._connection.cursor(sqlite3.Cursor)) as cursor:
                    cursor.row_factory = None
                    return cursor.execute(sql).description, cursor.fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
                if code in _DAMAGED:
                    raise Unreadable(f"the SQLite file cannot be read: {error}") from None
                if code in _ABOUT_THE_QUERY and not isinstance(error, sqlite3.ProgrammingError):
                    cause = "a value is out of range" if "user-defined" in str(error) else error
                    raise QueryError(str(cause)) from None
                raise RunError(f"the database says: {error}") from None

    def run(self, select: str) -> list[tuple[Any, ...]]:
        return self._execute(select)[1]

    def describe(self, name: str | None, query: Any) -> tuple[str, list[DatabaseColumn]]:
        source, declared = self._table(name) if name else (f"({query}\n)", {})
        names = [one[0] for one in self._execute(f"SELECT * FROM {source} AS t LIMIT 0")[0]]
        cells = [f"t.{quote(name)}" for name in names]
        # One scan tells what each column really holds.
        probes = ", ".join(f"group_concat(DISTINCT typeof({cell}))" for cell in cells)
        [held] = self.run(f"SELECT {probes} FROM {source} AS t")
        columns = []
        for name, cell, kinds in zip(names, cells, held, strict=True):
            native, required = declared.get(name, ("", None))
            found = set((kinds or "").split(",")) - {"null", ""}
            if "BOOL" in native and found == {"integer"}:
                others = self.run(f"SELECT 1 FROM {source} AS t WHERE {cell} NOT IN (0, 1) LIMIT 1")
                found = found if others else set()
            if found == {"integer", "real"} and self._has_long_integers(source, cell):
                found.add("text")  # As doubles they would be rounded, so all is read as written.
            sql, kind, taken = _reading(cell, found, native)
            columns.append(DatabaseColumn(name, sql, kind, native.lower() or None, required, taken))
        return source, columns

    def _has_long_integers(self, source: str, cell: str) -> bool:
        is_long = f"typeof({cell}) = 'integer' AND {cell} NOT BETWEEN {-(2**53)} AND {2**53}"
        return bool(self.run(f"SELECT 1 FROM {source} AS t WHERE {is_long} LIMIT 1"))

    def _table(self, name: str) -> tuple[str, dict[str, tuple[str, bool]]]:
        schema, _, own = name.partition(".")
        for parts in ([name], [schema, own]):
            with suppress(QueryError):
                arguments = ", ".join(map(literal, reversed(parts)))
                info = f'SELECT name, type, "notnull" FROM pragma_table_xinfo({arguments})'
                if found := self.run(info):
                    facts = {name: (kind.upper(), bool(needed)) for name, kind, needed in found}
                    return ".".join(map(quote, parts)), facts
        raise NoSuchData(f"the database has no table {name}")


@contextmanager
def _keeping_signals(interrupt: Callable[[], object]) -> Iterator[None]:
    """sqlite3 takes whatever is raised in a callback for an error of the query, even Ctrl-C."""
    raised: list[BaseException] = []

    def relay(handler: Callable[..., object], *arguments: object) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            raised.append(error)
            interrupt()

    try:
        with ExitStack() as stack:
            for number in _SIGNALS if current_thread() is main_thread() else ():
                if callable(handler := signal.getsignal(number)):
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, partial(relay, handler))
            yield
    finally:
        if raised:
            raise raised[0] from None


def _reading(cell: str, held: set[str], declared: str) -> tuple[str, SqlType, StoredType | None]:
    is_text = bool(re.search("CHAR|CLOB|TEXT", declared))
    if held == {"integer"}:
        return cell, "int", None
    if held and held <= {"integer", "real"}:
        return cell if held == {"real"} else f"CAST({cell} AS REAL)", "float", None
    if not held and (
        kind := next((k for p, k in _NOTHING.items() if re.search(p, declared)), None)
    ):
        return cell, kind, None
    # The cast sheds the column's affinity, and COLLATE its NOCASE.
    sql = (
        (cell if is_text else f"CAST({cell} AS TEXT)")
        if held <= {"text"}
        else _AS_TEXT.format(cell)
    )
    return f"({sql} COLLATE BINARY)", "text", None if is_text else "untyped"
