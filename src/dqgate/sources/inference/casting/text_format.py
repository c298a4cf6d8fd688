"""How a file writes the values of a column."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextFormat:
    """How one file writes the numbers, dates and missing values of one column."""

    decimal: str = "."
    thousands: str = ""  # any one of these characters
    other_minus: bool = False  # whether a negative number may be (5) or 5-
    day_first: bool | None = None  # With None, a date such as 01/02/2026 cannot be read.
    nanoseconds: bool = False  # whether a time may be finer than a microsecond
    date_format: str | None = None  # the suite's `read.date_format`
    missing: tuple[str, ...] = ()  # the suite's `read.missing`
    currency: tuple[str, ...] = ()  # the suite's `read.currency`
    trim: bool = False  # the suite's `read.trim`

    # These three only make the SQL shorter and faster. `value_formats` defines the kinds.
    # The kinds of value that a column of dates holds, or None where it may hold any.
    kinds: frozenset[str] | None = None
    # The kinds of value that the column holds, where each value fits `PLAIN_KINDS`.
    plain_kinds: frozenset[str] | None = None
    has_only_iso_times: bool = False

    def may_hold(self, *kinds: str) -> bool:
        """Returns whether some value may be of one of these kinds."""
        return self.kinds is None or not self.kinds.isdisjoint(kinds)
