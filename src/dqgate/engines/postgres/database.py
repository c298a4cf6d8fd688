"""A PostgreSQL database, through psycopg or a caller's psycopg2."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from dqgate.capabilities import Capabilities, PerValue
from dqgate.engines.base import QueryError
from dqgate.engines.database import SqlDatabase
from dqgate.engines.portable.relations import DatabaseColumn
from dqgate.engines.postgres.dialect import PostgresDialect, text_literal
from dqgate.engines.type_mapping import SqlType, StoredType
from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sql import quote

_IDLE, _IN_TRANSACTION = 0, 2
_ABOUT_THE_QUERY = ("0A", "21", "22", "42", "54")  # classes of SQLSTATE
_NO_PRIVILEGE, _CANCELLED = "42501", "57014"
_SETTINGS = (
    "transaction_read_only = on",
    "DateStyle = ISO",
    "extra_float_digits = 1",  # the shortest digits that give the number back
    "standard_conforming_strings = on",
    "jit = off",  # compiling takes longer than a scan of millions of rows
)
_COLUMNS: dict[str, tuple[SqlType, str]] = {
    **dict.fromkeys(["int2", "int4", "int8"], ("int", "{}")),
    **dict.fromkeys(["text", "varchar"], ("text", "{}")),
    **dict.fromkeys(["bpchar", "citext", "name", "uuid", "json", "jsonb"], ("text", "{}::text")),
    "inet": ("text", "abbrev({})"),  # a cast would add /32
    "float8": ("float", "{}"),
    # A fraction goes by its shortest digits, so that 0.1 stays 0.1. A whole value stays exact.
    "float4": (
        "float",
        "CASE WHEN abs({0}) < 16777216 THEN {0}::text::float8 ELSE {0}::float8 END",
    ),
    "numeric": ("dec", "{}"),
    "money": ("dec", "{}::numeric"),
    "bool": ("bool", "{}"),
    "date": ("date", "{}"),
    "timestamp": ("ts", "{}"),
    "timestamptz": ("tstz", "{}"),
}
_DEFAULT_COLLATIONS = (0, 100)


class _Denied(RunError):
    """The role lacks a privilege."""


class Postgres(SqlDatabase):
    dialect = PostgresDialect()
    # One pattern costs as much as all other rules together, so it is judged once per value.
    capabilities = Capabilities(has_nan=True, per_value=PerValue.SHARED_SCAN)

    @contextmanager
    def hashing(self) -> Iterator[None]:
        """The planner has no statistics on an expression, and expects a group for each row."""
        self._execute("SET LOCAL enable_sort = off")
        try:
            yield
        finally:
            self._quietly(self._execute, "SET LOCAL enable_sort = on")

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            is_url = isinstance(self.source, str)
            self._connection = (
                stack.enter_context(closing(self._connect())) if is_url else self.source
            )
            self._begin(stack)
            for setting in (*_SETTINGS, f"TimeZone = {text_literal(self.zone.key)}"):
                self._execute(f"SET LOCAL {setting}")
            show = "SELECT current_setting('transaction_isolation'), getdatabaseencoding()"
            [(isolation, encoding)] = self.run(show)
            if encoding != "UTF8":
                raise UsageError(f"the database's encoding is {encoding}; dqgate needs UTF8")
            if isolation.startswith("read "):
                self.notes.append(
                    "checked inside the caller's READ COMMITTED transaction, so each query saw "
                    "what others had committed by then"
                )
            self._note_standby()
            yield

    def _note_standby(self) -> None:
        if not self.run("SELECT pg_is_in_recovery()")[0][0]:
            return
        note = "read from a standby, which may be behind its primary"
        with suppress(QueryError, _Denied):  # Some hosted servers withhold these functions.
            [(is_paused, replayed)] = self.run(
                "SELECT pg_is_wal_replay_paused(),"
                " to_char(pg_last_xact_replay_timestamp() AT TIME ZONE 'UTC',"
                " 'YYYY-MM-DD HH24:MI:SS')"
            )
            if is_paused:
                note += ", with replay paused"
            if replayed:
                note += f" (its last transaction is of {replayed} UTC)"
        self.notes.append(note)

    def _connect(self) -> Any:
        try:
            import psycopg
        except ImportError:
            raise UsageError("PostgreSQL needs an extra: pip install 'dqgate[postgres]'") from None
        url = re.sub(r"^[\w+]+", "postgresql", self.source)
        try:
            own: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
            if "@" in str(own.get("host")) or "@" in str(own.get("dbname")):
                raise ValueError
        except (psycopg.Error, ValueError):  # its message would quote the password
            raise UsageError(
                "the PostgreSQL URL does not parse; write @ : / % in a password as %40 %3A %2F %25"
            ) from None
        wait = max(2, int(min(self.deadline.left() or 10, 10)))
        options: dict[str, Any] = {"application_name": "dqgate", "connect_timeout": wait}
        options |= {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
        try:
            return psycopg.connect(**options | own, prepare_threshold=None)
        except psycopg.Error as error:
            raise RunError(f"cannot reach the database: {str(error).splitlines()[0]}") from None

    def _begin(self, stack: ExitStack) -> None:
        connection = self._connection
        if connection.closed or connection.info.transaction_status not in (_IDLE, _IN_TRANSACTION):
            raise RunError("the connection is closed, busy, or in a transaction that has failed")
        if connection.info.transaction_status == _IDLE:
            stack.callback(self._quietly, setattr, connection, "autocommit", connection.autocommit)
            connection.autocommit = True
            self._execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            stack.callback(self._quietly, self._execute, "ROLLBACK")
        else:  # so that the caller can check what it has yet to commit
            self._execute("SAVEPOINT dqgate")
            stack.callback(self._quietly, self._execute, "ROLLBACK TO dqgate; RELEASE dqgate")

    def _quietly(self, undo: Any, *arguments: Any) -> None:
        with suppress(RunError, self._connection.Error):  # a lost connection has nothing to undo
            undo(*arguments)

    def _execute(self, sql: str) -> tuple[Any, list[tuple[Any, ...]]]:
        connection = self._connection
        try:
            if hasattr(connection, "row_factory"):
                cursor = connection.cursor(row_factory=lambda cursor: tuple)
            else:
                from psycopg2.extensions import cursor as plain

                cursor = connection.cursor(cursor_factory=plain)
            with cursor:
                cursor.execute(sql)
                return cursor.description, cursor.fetchall() if cursor.description else []
        except connection.Error as error:
            state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
            message = str(error).strip().partition("\n")[0]
            if state == _CANCELLED and "timeout" in message:
                raise self.deadline.expired() from None
            if state == _NO_PRIVILEGE:
                raise _Denied(f"the database says: {message}") from None
            if state.startswith(_ABOUT_THE_QUERY):
                raise QueryError(message, state.startswith("22")) from None
            raise RunError(f"the database says: {message}") from None

    def _guarded(self, select: str) -> tuple[Any, list[tuple[Any, ...]]]:
        limit = min(int((self.deadline.left() or -0.001) * 1000) + 1, 2**31 - 1)  # 0 is none
        self._execute(f"SAVEPOINT dqgate_query; SET LOCAL statement_timeout = {limit}")
        try:
            found = self._execute(select)
        except (QueryError, _Denied):
            self._execute("ROLLBACK TO dqgate_query")
            raise
        self._execute("RELEASE dqgate_query")
        return found

    def run(self, select: str) -> list[tuple[Any, ...]]:
        return self._guarded(select)[1]

    def describe(self, name: str | None, query: Any) -> tuple[str, list[DatabaseColumn]]:
        source = self._table(name) if name else f"({query}\n)"
        own = self._attributes(source) if name else {}
        granted = [column for column, (*_, may_read) in own.items() if may_read]
        chosen = ", ".join(map(quote, granted)) or "*"
        described = self._guarded(f"SELECT {chosen} FROM {source} AS t LIMIT 0")[0] or ()
        self._note_row_security(f"SELECT {chosen} FROM {source} AS t")
        types = self.run(
            "SELECT oid::int8, CASE typtype WHEN 'e' THEN 'name' ELSE typname END::text,"
            " format_type(oid, NULL) FROM pg_catalog.pg_type WHERE oid IN"
            f" ({', '.join(['0', *(str(column.type_code) for column in described)])})"
        )
        columns, by_oid = [], {oid: names for oid, *names in types}
        for column in described:
            short, native = by_oid[column.type_code]
            native, required, collation, _ = own.get(column.name, (native, None, None, True))
            kind, reading = _COLUMNS.get(short, ("other", "{}::text"))
            sql = reading.format(f"t.{quote(column.name)}")
            if kind == "text" and collation not in _DEFAULT_COLLATIONS:  # it may ignore case
                sql += ' COLLATE "C"'
            taken: StoredType | None = "numeric" if short == "numeric" else None
            columns.append(DatabaseColumn(column.name, sql, kind, native, required, taken))
        denied = (column for column, (*_, may_read) in own.items() if not may_read)
        return source, columns + [
            DatabaseColumn(column, "", "other", denied=True) for column in denied
        ]

    def _note_row_security(self, select: str) -> None:
        """Notes a policy that filters the rows, through any depth of views.

        With `row_security` off, PostgreSQL refuses a query that a policy would apply to.
        """
        if not self.run("SELECT 1 FROM pg_catalog.pg_class WHERE relrowsecurity LIMIT 1"):
            return
        self._execute("SAVEPOINT dqgate_policies; SET LOCAL row_security = off")
        try:
            plan = self.run(f"EXPLAIN {select}")
            # A function's own queries are planned only when it runs.
            if any(step in line for (line,) in plan for step in ("Function Scan", "ProjectSet")):
                self.run(f"{select} LIMIT 1")
        except _Denied as refusal:
            table = re.search(r'"(.+)"', str(refusal))
            rows = f"the rows of {table[1]}" if table else "the rows"
            self.notes.append(f"only {rows} that row-level security shows this role")
        except QueryError:
            pass  # The checks will meet the same error, and report it.
        self._execute("ROLLBACK TO dqgate_policies; RELEASE dqgate_policies")

    def _attributes(self, table: str) -> dict[str, list[Any]]:
        """In order, each column's type, NOT NULL and collation, and whether it may be read."""
        relation = f"{text_literal(table)}::regclass"
        found = self.run(
            "SELECT attname::text, format_type(atttypid, atttypmod), attnotnull,"
            " attcollation::int8, has_column_privilege(attrelid, attnum, 'SELECT')"
            f" FROM pg_catalog.pg_attribute WHERE attrelid = {relation}"
            " AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )
        return {column: facts for column, *facts in found}

    def _table(self, name: str) -> str:
        """As it is written, or else as SQL would read it."""
        for spelling in (".".join(map(quote, name.split(".", 1))), name, quote(name)):
            with suppress(QueryError):
                if found := self.run(f"SELECT to_regclass({text_literal(spelling)})::text")[0][0]:
                    return str(found)
        raise NoSuchData(f"the database has no table {name}")
