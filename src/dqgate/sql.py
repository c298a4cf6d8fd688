"""Names and values as SQL, in DuckDB's dialect. All of dqgate's SQL is written in it."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

INTERNAL = "_dq_"  # the prefix of dqgate's own tables and columns
SUITE_MARK = f"{INTERNAL}suite"  # It wraps a user's SQL, which must be portable.
ESTIMATE_COMMENT = "-- estimate: "  # It starts the line that `--explain` puts above a query.
ONE_PASS_COMMENT = "-- in one pass, without SQL"  # It is the line above what such a pass counts.
MOST_DIGITS = 38  # in a DECIMAL


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """Returns a Python value as a SQL constant. A value of any other type becomes text."""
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
            zone = "TZ" if value.tzinfo else ""
            unit = "_NS" if getattr(value, "nanosecond", 0) else ""
            return f"CAST('{value}' AS TIMESTAMP{zone}{unit})"
        case date():
            return f"DATE '{value}'"
    text = "'" + str(value).replace("'", "''") + "'"
    if "\0" in text:  # A NUL character would end the statement.
        return "(" + text.replace("\0", "' || chr(0) || '") + ")"
    return text


def _decimal(value: Decimal) -> str:
    """Returns an exact literal, or the nearest double if no DECIMAL has that many digits."""
    if not value.is_finite():
        return literal(float(value))
    whole, _, places = f"{value:f}".partition(".")
    places = places.rstrip("0")
    if len(whole.lstrip("-")) + len(places) > MOST_DIGITS:
        return literal(float(value))
    return f"({whole}.{places})" if places else literal(int(whole))


def literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(f"({part})" for part in conditions if part != "TRUE") or "TRUE"


def any_of(conditions: Iterable[str]) -> str:
    return " OR ".join(f"({part})" for part in conditions if part != "FALSE") or "FALSE"


def only_if(condition: str, expression: str) -> str:
    """Returns the expression where the condition is true, and NULL elsewhere."""
    return expression if condition == "TRUE" else f"CASE WHEN {condition} THEN {expression} END"


def matches(text: str, regex: str) -> str:
    return f"regexp_full_match({text}, {literal(regex)})"


def replaced(text: str, pattern: str, by: str = "") -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(by)}, 'g')"


def same(left: str, right: str) -> str:
    """Returns an equality in which two missing values are equal."""
    return f"{left} IS NOT DISTINCT FROM {right}"
