"""Names and values as SQL, in DuckDB's dialect. All of dqgate's SQL is written in it."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

INTERNAL = "_dq_"  # the prefix of dqgate's own tables and columns
SUITE_MARK = f"{INTERNAL}suite"  # around a suite's own SQL, for an engine that translates
_DIGITS_IN_A_DOUBLE = 15


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return f"({value})" if value < 0 else str(value)
        case float():
            return f"CAST('{value!r}' AS DOUBLE)"
        case Decimal():
            return _decimal(value)
        case datetime():
            return f"CAST('{value}' AS TIMESTAMPTZ)"
        case date():
            return f"DATE '{value}'"
    text = "'" + str(value).replace("'", "''") + "'"
    return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else text


def _decimal(value: Decimal) -> str:
    if value == value.to_integral_value() and abs(value) < 2**63:
        return literal(int(value))
    # A short DECIMAL meets every column type exactly; a long one is rounded twice on its way
    # to a double, and could then differ from the same digits in the data.
    short = len(value.as_tuple().digits) <= _DIGITS_IN_A_DOUBLE and abs(value.adjusted()) < 8
    return f"({value:f})" if short else literal(float(value))


def literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(f"({part})" for part in conditions if part != "TRUE") or "TRUE"


def any_of(conditions: Iterable[str]) -> str:
    return " OR ".join(f"({part})" for part in conditions if part != "FALSE") or "FALSE"


def only_if(condition: str, expression: str) -> str:
    """The expression where the condition is true, and NULL elsewhere."""
    return expression if condition == "TRUE" else f"CASE WHEN {condition} THEN {expression} END"


def matches(text: str, regex: str) -> str:
    return f"regexp_full_match({text}, {literal(regex)})"


def same(left: str, right: str) -> str:
    """Equality in which two missing values are equal."""
    return f"{left} IS NOT DISTINCT FROM {right}"
