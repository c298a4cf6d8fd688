"""A SQLite database, in which types belong to values and not to columns."""

import os
import signal
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, NamedTuple

from dqgate.capabilities import Capabilities
from dqgate.engines.base import QueryError
from dqgate.engines.database import ROWS_AT_ONCE, SqlDatabase
from dqgate.engines.portable.relations import DatabaseColumn
from dqgate.engines.sqlite.dialect import SqliteDialect
from dqgate.engines.sqlite.python_functions import register
from dqgate.engines.type_mapping import SqlType, StoredType
from dqgate.errors import NoSuchData, RunError, Unreadable
from dqgate.sql import literal, quote

_ABOUT_THE_QUERY = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LONGEST_WAIT = 30  # seconds, for a writer to finish
_LARGEST_EXACT_DOUBLE = 2**53
# These are Ctrl-C, and how an orchestrator stops a task or times it out.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGALRM")]
# A column without values takes its type from these words in its declared type.
_TYPE_BY_WORD: dict[str, SqlType] = {
    "INT": "int",
    **dict.fromkeys(["REAL", "FLOA", "DOUB", "NUM", "DEC"], "float"),
    "BOOL": "bool",
}
_WORDS_FOR_TEXT = ("CHAR", "CLOB", "TEXT")
_AS_TEXT = (
    "CASE typeof({0}) WHEN 'real' THEN _dq_digits({0}) WHEN 'blob' THEN _dq_decoded({0})"
    " ELSE CAST({0} AS TEXT) END"
)


class _Declaration(NamedTuple):
    """What CREATE TABLE says of a column. A query's columns have neither."""

    type: str = ""  # in upper case
    required: bool | None = None


class Sqlite(SqlDatabase):
    """A SQLite file, or a connection that the caller has open."""

    version_query = "SELECT sqlite_version()"
    capabilities = Capabilities(has_decimals=False, streams_rows=True)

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
            self.run("SAVEPOINT dqgate")  # This begins a transaction, or joins the caller's.
            stack.callback(self._release)
            self.run("SELECT count(*) FROM sqlite_master")  # The snapshot starts at a read.
            yield

    def _release(self) -> None:
        with suppress(sqlite3.Error):  # Some errors end the transaction by themselves.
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
        # Python sees a signal only while its own code runs, so it gets a turn now and then.
        connection.set_progress_handler(lambda: None, 100_000)
        return connection

    @contextmanager
    def _cursor(self) -> Iterator[sqlite3.Cursor]:
        """Yields a cursor that gives tuples, and is held to the time limit."""
        interrupt = self._connection.interrupt
        with self.deadline.limiting(interrupt), _keeping_signals(interrupt):
            try:
                with closing(self._connection.cursor(sqlite3.Cursor)) as cursor:
                    cursor.row_factory = None
                    yield cursor
            except sqlite3.Error as error:
                raise _mapped_error(error) from None

    def _execute(self, sql: str) -> tuple[Any, list[tuple[Any, ...]]]:
        """Returns the cursor's description of the columns, and the rows."""
        with self._cursor() as cursor:
            return cursor.execute(sql).description, cursor.fetchall()

    def stream(self, select: str) -> Iterator[list[tuple[Any, ...]]]:
        with self._cursor() as cursor:
            cursor.execute(select)
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                yield rows

    def run(self, select: str) -> list[tuple[Any, ...]]:
        _, rows = self._execute(select)
        return rows

    def describe(self, name: str | None, query: Any) -> tuple[str, list[DatabaseColumn]]:
        source, declarations = self._find_table(name) if name else (f"({query}\n)", {})
        description, _ = self._execute(f"SELECT * FROM {source} AS t LIMIT 0")
        names = [column_name for column_name, *_ in description]
        # One scan tells which storage classes each column really holds.
        probes = (f"group_concat(DISTINCT typeof(t.{quote(one)}))" for one in names)
        [listings] = self.run(f"SELECT {', '.join(probes)} FROM {source} AS t")
        columns = []
        for column_name, listing in zip(names, listings, strict=True):
            classes = set(listing.split(",")) - {"null"} if listing else set()
            declared = declarations.get(column_name, _Declaration())
            columns.append(self._column(source, column_name, declared, classes))
        return source, columns

    def _column(
        self, source: str, name: str, declared: _Declaration, classes: set[str]
    ) -> DatabaseColumn:
        """Returns how to read a column whose values have these storage classes."""
        cell = f"t.{quote(name)}"

        def has_row(condition: str) -> bool:
            return bool(self.run(f"SELECT 1 FROM {source} AS t WHERE {condition} LIMIT 1"))

        def read_as(sql: str, kind: SqlType, stored_as: StoredType | None = None) -> DatabaseColumn:
            native = declared.type.lower() or None
            return DatabaseColumn(name, sql, kind, native, declared.required, stored_as)

        is_flag = "BOOL" in declared.type and classes == {"integer"}
        if not classes or (is_flag and not has_row(f"{cell} NOT IN (0, 1)")):
            for word, kind in _TYPE_BY_WORD.items():
                if word in declared.type:
                    return read_as(cell, kind)
        if classes == {"integer"}:
            return read_as(cell, "int")
        if classes == {"real"}:
            return read_as(cell, "float")
        # As a double a long integer would be rounded, so a column with one is read as text.
        is_long = f"{cell} NOT BETWEEN {-_LARGEST_EXACT_DOUBLE} AND {_LARGEST_EXACT_DOUBLE}"
        if classes == {"integer", "real"} and not has_row(
            f"typeof({cell}) = 'integer' AND {is_long}"
        ):
            return read_as(f"CAST({cell} AS REAL)", "float")

        is_declared_text = any(word in declared.type for word in _WORDS_FOR_TEXT)
        if classes - {"text"}:
            text = _AS_TEXT.format(cell)
        elif is_declared_text:
            text = cell
        else:
            text = f"CAST({cell} AS TEXT)"  # The cast sheds the column's affinity.
        # The collation overrides a NOCASE of the column.
        found = read_as(f"({text} COLLATE BINARY)", "text", None if is_declared_text else "untyped")
        # Without a declared type, nothing turns the text of a number into a number again.
        is_mixed_freely = not declared.type and bool(classes - {"text"})
        return found._replace(is_lossy="blob" in classes or is_mixed_freely)

    def _find_table(self, name: str) -> tuple[str, dict[str, _Declaration]]:
        """Returns a table's quoted name and its columns. A dot may follow the name of a schema."""
        schema, _, table = name.partition(".")
        for parts in ([name], [schema, table]):
            arguments = ", ".join(map(literal, reversed(parts)))
            info = f'SELECT name, type, "notnull" FROM pragma_table_xinfo({arguments})'
            with suppress(QueryError):
                if rows := self.run(info):
                    columns = {
                        column: _Declaration(kind.upper(), bool(required))
                        for column, kind, required in rows
                    }
                    return ".".join(map(quote, parts)), columns
        raise NoSuchData(f"the database has no table {name}")


def _mapped_error(error: sqlite3.Error) -> Exception:
    """Returns dqgate's own error for one of sqlite3."""
    extended_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    code = extended_code & 0xFF
    if code in _DAMAGED:
        return Unreadable(f"the SQLite file cannot be read: {error}")
    if code in _ABOUT_THE_QUERY and not isinstance(error, sqlite3.ProgrammingError):
        is_from_python_function = "user-defined" in str(error)
        cause = "a value is out of range, or is JSON that cannot be read as DuckDB reads it"
        return QueryError(cause if is_from_python_function else str(error))
    return RunError(f"the database says: {error}")


@contextmanager
def _keeping_signals(interrupt: Callable[[], object]) -> Iterator[None]:
    """Raises after the block what a signal's handler raised within it.

    sqlite3 takes whatever is raised in a callback for an error of the query, even Ctrl-C.
    """
    raised: list[BaseException] = []

    def relay(handler: Callable[..., object], *arguments: object) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            raised.append(error)
            interrupt()

    try:
        with ExitStack() as stack:
            for number in _SIGNALS:
                handler = signal.getsignal(number)
                # Only the main thread may set a handler.
                if callable(handler) and current_thread() is main_thread():
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, partial(relay, handler))
            yield
    finally:
        if raised:
            raise raised[0] from None
