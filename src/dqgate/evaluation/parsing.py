"""Parses the dates, times and conditions of a call. Each function raises `UsageError`."""

from contextlib import suppress
from datetime import date, datetime, tzinfo

from dqgate.errors import UsageError
from dqgate.suite_sql import SuiteSql, parse


def parse_date(value: date | str, flag: str = "--as-of") -> date:
    """Returns the date of a date, a time or their ISO text. An error names `flag`."""
    try:
        moment = value if isinstance(value, date) else datetime.fromisoformat(str(value))
    except ValueError:
        raise UsageError(f"{flag} takes a date such as 2026-02-12, not {value!r}") from None
    return moment.date() if isinstance(moment, datetime) else moment


def time_in(as_of: date | str | None) -> datetime | None:
    """Returns the moment that an as-of value names, or None if it is only a date."""
    if as_of is None or (isinstance(as_of, date) and not isinstance(as_of, datetime)):
        return None
    text = as_of.isoformat() if isinstance(as_of, datetime) else str(as_of)
    with suppress(ValueError):
        date.fromisoformat(text)
        return None
    with suppress(ValueError):  # A value that is no date at all is refused elsewhere.
        return datetime.fromisoformat(text)
    return None


def parse_clock(now: datetime | str | None, zone: tzinfo) -> datetime:
    """Returns the time that `--now` gives, or else the present, in a time zone."""
    if now is None:
        return datetime.now(zone)
    try:
        moment = datetime.fromisoformat(str(now))
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        raise UsageError(f"--now takes a time such as 2026-02-12T21:00Z, not {now!r}") from None


def parse_row_filter(where: str) -> SuiteSql:
    """Returns the condition of `--where`, or of a table's own `where`."""
    try:
        parsed = parse(where, "condition")
    except ValueError as error:
        raise UsageError(f"--where: {error}") from None
    if parsed.windowed or parsed.has_subquery:
        raise UsageError("--where is a condition on one row, without a subquery or a window")
    return parsed
