"""A time in `--as-of`. Partitions are whole days, so it is recorded and reported, not used."""

import logging
from contextlib import suppress
from datetime import date, datetime

KEY = "stated_time"  # in a run's inputs.json
NOT_USED = "is not used, since a partition is a whole day"

log = logging.getLogger("dqgate")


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


def notes(time: datetime | None) -> list[str]:
    """Returns the note for a report, if a time was stated."""
    if time is None:
        return []
    return [f"the time in {time.isoformat()} {NOT_USED}"]


def warn_if_given(as_of: date | str | None) -> None:
    """Logs the same note, for a command that makes no report."""
    for note in notes(time_in(as_of)):
        log.warning("%s. To divide a day, use --part", note)
