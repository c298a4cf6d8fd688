"""Opens each database of a run once, and gives its tables as sources."""

import re
from contextlib import ExitStack
from typing import Any, cast
from zoneinfo import ZoneInfo

from sqlglot import TokenType, tokenize
from sqlglot.errors import SqlglotError

from dqgate.engines.base import Engine, QueryError
from dqgate.engines.duckdb.caller_table import DuckSource
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.remote import Database, RemoteEngine
from dqgate.errors import RunError, UsageError
from dqgate.sources.frames.saving import read_saved_frame
from dqgate.sources.model import Field, Part, RawTable, Reader, Stored
from dqgate.sources.table import Table, kind_of, path_in
from dqgate.sql import MOST_DIGITS
from dqgate.wording import some

_STORED = {
    "bool": "boolean",
    "int": "integer",
    "dec": "decimal",
    "ts": "timestamp",
    "tstz": "instant",
}


class Databases:
    def __init__(self, local: DuckEngine, zone: ZoneInfo, stack: ExitStack) -> None:
        self._local, self._zone, self._stack = local, zone, stack
        self._open: dict[object, tuple[str, RemoteEngine | DuckSource]] = {}

    def read(self, table: Table, reader: Reader) -> tuple[Engine, RawTable]:
        key = table.source if isinstance(table.source, str) else id(table.source)
        if key not in self._open:
            self._open[key] = self._connect(table.source)
        kind, engine = self._open[key]
        query = _one_query(table.query, kind) if isinstance(table.query, str) else table.query
        if isinstance(engine, DuckSource):
            engine.copy(table.name, query, file := self._local.new_file(".parquet"))
            return self._local, read_saved_frame(file, [], reader)
        try:
            source, columns = engine.database.describe(table.name, query)
        except QueryError as error:
            raise UsageError(f"cannot read {table}: {error}") from None
        if not columns:
            raise UsageError(f"{table} has no columns")
        denied = [column.name for column in columns if column.denied]
        # Taken for absent, a column would be skipped under `if_present`.
        if needed := [name for name in denied if reader.known([name])]:
            raise RunError(f"this role may not read {some(needed)} of {table}; grant it SELECT")
        columns = [column for column in columns if not column.denied]
        notes = [f"left out what this role may not read: {some(denied)}"] if denied else []
        fields = [
            Field(
                column.name or f"column{index}",
                f"c{index}",
                cast("Stored", column.kind or _STORED.get(column.type, column.type)),
                native=column.native,
                required=column.required,
                sql_type=_decimal_type(column.native) if column.type == "dec" else None,
            )
            for index, column in enumerate(columns)
        ]
        part = Part(engine.attach(source, columns), fields)
        return engine, RawTable([part], [*engine.database.notes, *notes])

    def _connect(self, source: Any) -> tuple[str, RemoteEngine | DuckSource]:
        if kind_of(source) == "sqlalchemy":
            source = self._driver_of(source)
        kind, watch = kind_of(source), self._local.watch
        if isinstance(source, str) and kind in ("sqlite", "duckdb"):
            source = path_in(source)
        if kind == "duckdb":
            self._stack.enter_context((duck := DuckSource(source, watch)).opened())
            return kind, duck
        database = _database_class(kind)(source, self._zone, watch)
        self._stack.enter_context(database.opened())
        return str(kind), RemoteEngine(database, self._local)

    def _driver_of(self, source: Any) -> Any:
        from sqlalchemy.engine import Connection
        from sqlalchemy.engine import Engine as Pooled

        try:
            if isinstance(source, Pooled):
                source = self._stack.enter_context(source.connect())
            source = source if isinstance(source, Connection) else source.connection()
            return source.connection.driver_connection
        except Exception as error:
            cause = str(getattr(error, "orig", type(error).__name__)).strip().splitlines()[0]
            raise RunError(f"cannot reach the database: {cause}") from None


def _decimal_type(native: str | None) -> str | None:
    """A database's decimal type as DuckDB names it, where DuckDB has the like."""
    found = re.fullmatch(r"\w+\((\d+),(\d+)\)", native or "")
    if found and int(found[2]) <= int(found[1]) <= MOST_DIGITS:
        return f"DECIMAL({found[1]},{found[2]})"
    return None


def _database_class(kind: str | None) -> type[Database]:
    if kind == "postgres":
        from dqgate.engines.postgres.database import Postgres

        return Postgres
    if kind == "sqlite":
        from dqgate.engines.sqlite.database import Sqlite

        return Sqlite
    if kind == "spark":
        from dqgate.engines.spark.database import Spark

        return Spark
    raise UsageError("dqgate checks tables in PostgreSQL, SQLite, DuckDB and Spark")


def _one_query(query: str, dialect: str) -> str:
    """A second statement could end the read-only transaction."""
    try:
        tokens = tokenize(query, dialect)
    except SqlglotError:
        raise UsageError("--query does not parse: check its quotes") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        query = query[: tokens.pop().start]
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise UsageError("--query must be one SELECT")
    if any(query.startswith("$as_of", token.start) for token in tokens):
        raise UsageError("--query goes to the database as it is; use $as_of in --where")
    return query
