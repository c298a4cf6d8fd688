"""Constants, conversions and calls: all that takes translated values, and no syntax."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.checks.moments import nanosecond_of
from dqgate.engines.portable.functions import AGGREGATES, FUNCTIONS, Signature
from dqgate.engines.portable.values import NULL, Dialect, Unportable, Value, type_of
from dqgate.engines.type_mapping import DUCKDB_TYPE, SqlType
from dqgate.sql import literal

_WIDENING: tuple[tuple[SqlType, ...], ...] = (("int", "dec", "float"), ("date", "ts", "tstz"))
_IN_WORDS = {
    "bool": "boolean",
    "int": "integer",
    "dec": "decimal",
    "float": "number",
    "ts": "timestamp",
    "tstz": "timestamp with a zone",
    "span": "interval",
}


@dataclass(frozen=True)
class Target:
    dialect: Dialect
    fold: Callable[[str], Any]  # the value of SQL that reads no data, as DuckDB has it


def _widens(narrow: SqlType, wide: SqlType) -> bool:
    return narrow in (wide, "null") or any(
        narrow in line and wide in line[line.index(narrow) :] for line in _WIDENING
    )


def _named(values: Sequence[Value]) -> str:
    return ", ".join(_IN_WORDS.get(value.type, value.type) for value in values)


class Calls(ABC):
    def __init__(self, target: Target) -> None:
        self.target, self.dialect = target, target.dialect

    @abstractmethod
    def value(self, node: Any) -> Value: ...

    @abstractmethod
    def expand(self, sql: str, *values: Value) -> Value:
        """Translates DuckDB's SQL in which `x`, `y` and `z` are these values."""

    def constant(self, value: Any) -> Value:
        if (kind := type_of(value)) == "other":
            raise Unportable(f"a constant of type {type(value).__name__}")
        if nanosecond_of(value):
            raise Unportable("a time with nanoseconds", "this engine keeps microseconds")
        return NULL if value is None else Value(self.dialect.literal(value, kind), kind, value)

    def template(self, key: str, otherwise: str, *sql: str) -> str:
        return self.dialect.templates.get(key, otherwise).format(*sql)

    def call(self, name: str, *values: Value) -> Value:
        return self._apply(FUNCTIONS, name, values)

    def aggregate(self, name: str, *values: Value) -> Value:
        return self._apply(AGGREGATES, name, values)

    def _apply(
        self, table: Mapping[str, list[Signature]], name: str, values: Sequence[Value]
    ) -> Value:
        for key, takes, gives, body in table.get(name, ()):
            given = [value.type for value in values]
            if len(takes) == len(given) and all(map(_widens, given, takes)):
                fitted = list(map(self.convert, values, takes))
                if body is None or key in self.dialect.templates or "{0}" in body:
                    body = self.dialect.templates[key] if body is None else body
                    return Value(self.template(key, body, *(v.sql for v in fitted)), gives)
                return Value(self.convert(self.expand(body, *fitted), gives).sql, gives)
        shown = f"a cast of {_named(values)}" if name[0] == "_" else f"{name}({_named(values)})"
        raise Unportable(shown)

    def convert(self, value: Value, to: SqlType) -> Value:
        if value.type == to:
            return value
        if value.type == "null":
            return Value(self.dialect.literal(None, to), to)
        if (value.type, to) == ("int", "float") and isinstance(value.constant, int):
            return self.constant(float(value.constant))  # a list may hold thousands
        if value.constant is not None and (value.type, to) != ("int", "dec") and to in DUCKDB_TYPE:
            written = literal(value.constant)
            return self.constant(self.target.fold(f"CAST({written} AS {DUCKDB_TYPE[to]})"))
        if value.type == "bool" and to in ("dec", "float"):
            value = self.convert(value, "int")
        return self.call(f"_to_{to}", value)

    def unified(self, *values: Value) -> list[Value]:
        """In one type. Quoted text takes that of the others, as in `day > '2026-02-12'`."""
        kinds = {v.type for v in values if not isinstance(v.constant, str)} - {"null"}
        kinds = kinds or {v.type for v in values} - {"null"} or {"null"}
        if len(kinds) > 1 and "bool" in kinds:
            kinds = kinds - {"bool"} | {"int"}
        for wide in kinds:
            if all(_widens(kind, wide) for kind in kinds):
                return [self.convert(value, wide) for value in values]
        raise Unportable(f"mixing {_named(values[:4])}", "declare the types under `columns`")

    def ordered(self, value: Value) -> str:
        """For comparing by size: text goes by its code points, whatever the database's locale."""
        if value.type == "other":
            raise Unportable("the order of values of this type")
        return self.template("ordered", "{0}", value.sql) if value.type == "text" else value.sql

    def condition(self, node: Any) -> str:
        return self.convert(self.value(node), "bool").sql

    def once(self, value: Value, use: Callable[[Value], Value]) -> Value:
        """Computes a value once, where `use` would repeat its SQL many times."""
        name = f"v{value.sql.count('(')}"  # unlike any name inside it
        used = use(Value(name, value.type))
        template = "(SELECT {2} FROM (SELECT {0} AS {1}" + self.dialect.fence + ") AS once)"
        return Value(self.template("once", template, value.sql, name, used.sql), used.type)
