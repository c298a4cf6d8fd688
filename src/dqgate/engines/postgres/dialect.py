"""PostgreSQL's clauses, literals and patterns. Its functions are in `functions.py`."""

from collections.abc import Sequence
from typing import Any

from dqgate.engines.portable import patterns
from dqgate.engines.portable.dialect import DERIVED, STANDARD, Clause, Dialect, Spelling
from dqgate.engines.portable.values import Unportable
from dqgate.engines.postgres.functions import FUNCTIONS
from dqgate.engines.type_mapping import SqlType

CLAUSES: dict[Clause, Spelling] = {
    Clause.IS_TRUE: STANDARD,
    Clause.IS_FALSE: STANDARD,
    Clause.NULL_SAFE_EQUALS: STANDARD,
    # PostgreSQL cannot hash IS NOT DISTINCT FROM.
    Clause.NULL_SAFE_JOIN_KEY: DERIVED,
    Clause.IN_LIST: STANDARD,
    Clause.NULLS_FIRST: STANDARD,
    Clause.NULLS_LAST: STANDARD,
    Clause.TEXT_ORDER: '({0} COLLATE "C")',
    Clause.LIMIT: STANDARD,
    Clause.LIMIT_OFFSET: STANDARD,
    Clause.UNION: STANDARD,
    Clause.UNION_ALL: STANDARD,
    Clause.INTERSECT: STANDARD,
    Clause.EXCEPT: STANDARD,
    Clause.INNER_JOIN: STANDARD,
    Clause.LEFT_JOIN: STANDARD,
    Clause.RIGHT_JOIN: STANDARD,
    Clause.FULL_JOIN: STANDARD,
    Clause.LEFT_JOIN_MATCHED: STANDARD,
    Clause.WITH: STANDARD,
    Clause.GROUP_BY_POSITION: STANDARD,
    Clause.SELECT_WITHOUT_FROM: STANDARD,
    Clause.EXISTS: STANDARD,
    Clause.SCALAR_SUBQUERY: STANDARD,
    Clause.OUTER_COLUMN: STANDARD,
    Clause.WINDOW: STANDARD,
    Clause.ROWS_FRAME: STANDARD,
    Clause.RANGE_FRAME: STANDARD,
    Clause.NO_ORDER: STANDARD,
    Clause.OPTIMISER_FENCE: "{0} OFFSET 0",
    Clause.LET: "(SELECT {2} FROM (SELECT {0} AS {1} OFFSET 0) AS once)",
    Clause.RESULT_COLUMN: STANDARD,
    Clause.GROUP_REFERENCE: STANDARD,
}
_TYPE_NAMES: dict[SqlType, str] = {
    "bool": "boolean",
    "int": "bigint",
    "span": "bigint",
    "dec": "numeric",
    "float": "float8",
    "date": "date",
    "ts": "timestamp",
    "tstz": "timestamptz",
}


class PostgresDialect(Dialect):
    def __init__(self) -> None:
        super().__init__(FUNCTIONS, CLAUSES)

    def literal(self, value: Any, kind: SqlType) -> str:
        if value is not None and kind in ("bool", "int"):
            return f"({value})" if value < 0 else str(value).upper()
        written = "NULL" if value is None else text_literal(str(value))
        return f"{written}::{_TYPE_NAMES.get(kind, 'text')}"

    def pattern(self, regex: str) -> str:
        return patterns.rewritten(regex, _escape_code_point, end="$")

    def select_rows(self, rows: Sequence[str], names: Sequence[str]) -> str:
        return f"SELECT * FROM (VALUES {', '.join(rows)}) AS given({', '.join(names)})"


def text_literal(text: str) -> str:
    """Returns quoted text that means the same whatever `standard_conforming_strings` says."""
    if "\0" in text:
        raise Unportable("text with a NUL character", "PostgreSQL cannot hold one")
    escaped = text.replace("'", "''").replace("\\", "\\\\")
    return f"E'{escaped}'" if "\\" in text else f"'{escaped}'"


def _escape_code_point(point: int) -> str:
    return rf"\u{point:04x}" if point <= 0xFFFF else rf"\U{point:08x}"
