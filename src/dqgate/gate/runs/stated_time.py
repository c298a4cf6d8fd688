"""A time in `--as-of` for a partition that is a whole day. It is recorded and reported."""

import logging
from datetime import date, datetime

from dqgate.evaluation.parsing import time_in

KEY = "stated_time"  # in a run's inputs.json
NOT_USED = "is not used, since a partition is a whole day"

log = logging.getLogger("dqgate")


def notes(time: datetime | None) -> list[str]:
    """Returns the note for a report, if a time was stated."""
    if time is None:
        return []
    return [f"the time in {time.isoformat()} {NOT_USED}"]


def warn_if_given(as_of: date | str | None) -> None:
    """Logs the same note, for a command that makes no report."""
    for note in notes(time_in(as_of)):
        log.warning("%s. To divide a day, set `cadence: hourly` or use --part", note)
