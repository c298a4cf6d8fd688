"""How a file writes its values, and the SQL on text that all casts share."""

from dataclasses import dataclass

from dqgate.sources.inference.value_formats import BLANKS, PAD
from dqgate.sql import literal, matches


@dataclass(frozen=True)
class TextFormat:
    """How one file writes the numbers, dates and missing values of one column."""

    decimal: str = "."
    thousands: str = ""  # any one of these characters
    other_minus: bool = False  # whether a negative number may be (5) or 5-
    day_first: bool | None = None  # None: a date such as 01/02/2026 cannot be read
    nanoseconds: bool = False  # whether a time may be finer than a microsecond
    only_year_first: bool = False  # where the census found no other, the SQL can be short
    plain: frozenset[str] | None = None  # the kinds of value, where all are of `PLAIN_KINDS`
    date_format: str | None = None
    missing: tuple[str, ...] = ()


def padded(text: str, pattern: str) -> str:
    """SQL: whether the text is the pattern, with or without blanks around it."""
    return matches(text, f"{PAD}(?:{pattern}){PAD}")


def trimmed(text: str) -> str:
    return f"trim({text}, {literal(BLANKS)})"


def replaced(text: str, pattern: str, by: str = "") -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(by)}, 'g')"


def extracted(text: str, pattern: str, group: int = 1) -> str:
    return f"regexp_extract({text}, {literal(pattern)}, {group})"
