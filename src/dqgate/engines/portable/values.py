"""A translated expression, and what an engine must say about itself to get one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp

from dqgate.checks.moments import nanosecond_of
from dqgate.engines.base import QueryError
from dqgate.engines.type_mapping import SqlType
from dqgate.wording import clipped

EPOCH, MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class Value(NamedTuple):
    sql: str
    type: SqlType
    constant: Any = None  # its value, where that is known without the data


NULL = Value("NULL", "null")


class Unportable(QueryError):
    def __init__(self, what: Any, fix: str = "") -> None:
        shown = f"`{clipped(what.sql('duckdb'), 60)}`" if isinstance(what, exp.Expression) else what
        advice = fix or "docs/databases.md lists what is in it"
        super().__init__(f"{shown} is outside the portable SQL subset; {advice}", False)


def only(node: Any, *parts: str) -> None:
    """Refuses a clause that would otherwise be left out in silence."""
    for name, part in node.args.items():
        if part and name.rstrip("_") not in parts:
            raise Unportable(part if isinstance(part, exp.Expression) else node)


def part(node: Any, name: str) -> Any:
    """sqlglot has renamed `from` and `with` to `from_` and `with_`."""
    return node.args.get(name) or node.args.get(f"{name}_")


def type_of(value: object) -> SqlType:
    if isinstance(value, datetime):
        return "tstz" if value.tzinfo else "ts"
    kinds: dict[type, SqlType] = {
        type(None): "null",
        bool: "bool",
        int: "int",
        Decimal: "dec",
        float: "float",
        str: "text",
        date: "date",
    }
    return kinds.get(type(value), "other")


def as_count(moment: date) -> int:
    """A date in days, and a timestamp in microseconds, since 1970."""
    if not isinstance(moment, datetime):
        return (moment - EPOCH.date()).days
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)) // MICROSECOND


class Dialect(ABC):
    # SQL for the signatures of `functions.py` that have none there, or that differ here.
    templates: Mapping[str, str]
    # What keeps the engine from copying a costly expression to each place that reads it.
    fence: ClassVar[str] = ""

    @abstractmethod
    def literal(self, value: Any, kind: SqlType) -> str: ...

    @abstractmethod
    def pattern(self, regex: str) -> str:
        """RE2's pattern as the engine's own."""

    def holds(self, value: Any) -> bool:
        """Whether a literal can give the engine this value without rounding it."""
        return not nanosecond_of(value)

    def rows(self, rows: Sequence[str], names: Sequence[str]) -> str:
        """A SELECT of rows that are given as SQL."""
        return f"SELECT * FROM (VALUES {', '.join(rows)}) AS given({', '.join(names)})"
