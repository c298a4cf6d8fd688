"""The engine for data that stays where it is. A `Database` is what differs between them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, timedelta
from decimal import Decimal
from functools import cache, partial
from itertools import chain
from typing import Any

from dqgate.columns import Column
from dqgate.engines.base import Buckets, Engine, QueryError, Table, dense_part
from dqgate.engines.database import SqlDatabase
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.portable.calls import Target
from dqgate.engines.portable.queries import Opener, Query, Setting
from dqgate.engines.portable.relations import DatabaseColumn, GivenRows, StoredTable
from dqgate.engines.portable.syntax import parse
from dqgate.engines.portable.values import EPOCH, Value
from dqgate.engines.type_mapping import DUCKDB_TYPE, SqlType, from_duckdb
from dqgate.sql import SUITE_MARK, quote


class RemoteEngine(Engine):
    """DuckDB first binds each query against empty tables, so that what it would refuse is refused
    on every engine, in the same words.
    """

    def __init__(self, database: SqlDatabase, local: DuckEngine) -> None:
        self.database, self.local = database, local
        self.capabilities = database.capabilities
        self._target = Target(database.dialect, cache(self._fold))
        self._tables: dict[str, Opener] = {}
        self._setting = Setting(self._target, self._tables)
        local.execute("CREATE OR REPLACE MACRO _dq_bucket(n) AS n")
        local.execute("CREATE OR REPLACE MACRO _dq_keys(n) AS count(n)")

    def _fold(self, sql: str) -> Any:
        return self.local.execute(f"SELECT {_unmarked(sql)}").rows[0][0]

    def attach(self, source: str, columns: Sequence[DatabaseColumn]) -> str:
        """A name for a table of the database, whose columns are c0, c1, and so on."""
        name, types = self.local.new_name(), DUCKDB_TYPE | {"dec": "DECIMAL(9, 2)"}
        listed = ", ".join(f"c{i} {types[column.type]}" for i, column in enumerate(columns))
        self.local.execute(f"CREATE TABLE {name} ({listed})")
        self._tables[name] = partial(StoredTable, source, columns)
        return name

    def borrow(self, name: str, owner: Engine) -> str:
        @cache
        def read(names: tuple[str, ...]) -> list[Any]:
            rows = owner.fetch(f"SELECT {', '.join(map(quote, names))} FROM {name}").rows
            if not all(map(self.database.dialect.holds, chain.from_iterable(rows))):
                cause = "a ref has a value with more digits than this database can compare"
                raise QueryError(cause, may_quote_data=False)
            return rows

        described = self.local.execute(f"DESCRIBE FROM {name}").rows
        columns = {column: from_duckdb(native) for column, native, *_ in described}
        self._tables[name] = partial(GivenRows, self.database.dialect, columns, read)
        return name

    def define(self, name: str, select: str) -> None:
        self.local.define(name, _unmarked(select))
        self._tables[name.strip('"').lower()] = lambda: self._setting.open(parse(select))

    def fetch(self, select: str) -> Table:
        names = [row[0] for row in self.local.execute(f"DESCRIBE {_unmarked(select)}").rows]
        sql, types = self._translated(select)
        if self.explain:
            self.explain(sql)
        readers = [self._reader(kind) for kind in types]
        rows = [
            tuple(v if v is None else read(v) for read, v in zip(readers, row, strict=True))
            for row in self.database.run(sql)
        ]
        return Table(names, rows)

    def _translated(self, select: str) -> tuple[str, list[SqlType]]:
        self._setting.restart()
        try:
            query = self._setting.open(parse(select))
            types = [query.take(index) for index in range(len(query.names))]
            body = query.sql(partial(_as_sent, query))
        except RecursionError:
            raise QueryError("the SQL is nested too deeply for this engine", False) from None
        steps = ",\n".join(self._setting.steps)
        return (f"WITH {steps}\n{body}" if steps else body), types

    def _reader(self, kind: SqlType) -> Callable[[Any], Any]:
        utc, zone = EPOCH.replace(tzinfo=UTC), self.database.zone
        readers: dict[SqlType, Callable[[Any], Any]] = {
            "bool": bool,
            "int": int,
            "dec": lambda number: Decimal(str(number)),
            "float": float,
            "date": lambda days: EPOCH.date() + timedelta(days),
            "ts": lambda micros: EPOCH + timedelta(microseconds=micros),
            "tstz": lambda micros: (utc + timedelta(microseconds=micros)).astimezone(zone),
            "span": lambda micros: timedelta(microseconds=micros),
        }

        def read(value: Any) -> Any:
            try:
                return readers.get(kind, str)(value)
            except OverflowError:  # outside Python's years, DuckDB gives text
                days = f"DATE '1970-01-01' + {int(value)}"
                return self._fold(days if kind == "date" else f"make_timestamp({int(value)})")

        return read

    def hashing(self) -> AbstractContextManager[None]:
        return self.database.hashing()

    def buckets(self, key: Sequence[Column]) -> Buckets:
        dense = dense_part(key) if "_dq_keys(int)" in self.database.dialect.templates else None
        if not dense or any(column.sql_type.startswith("DECIMAL") for column in key):
            return super().buckets(key)
        number, others = dense
        return Buckets([f"_dq_bucket({number})", *others], f"coalesce(_dq_keys({number}), 1)")


def _unmarked(sql: str) -> str:
    return sql.replace(f"{SUITE_MARK}(", "(")


def _as_sent(query: Query, value: Value) -> str:
    """Times travel as numbers, which no driver shifts to the host's zone."""
    counter = {"date": "_days", "ts": "_micros", "tstz": "_micros"}.get(value.type)
    return query.template("sent", "{0}", (query.call(counter, value) if counter else value).sql)
