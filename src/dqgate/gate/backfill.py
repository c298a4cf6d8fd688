"""The days of a backfill, each with its path and the clock at which it is judged."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time

from dqgate.calendars import Calendar
from dqgate.errors import NoSuchData, UsageError
from dqgate.gate.project import Dataset
from dqgate.gate.schedule import Schedule
from dqgate.sources.locate import locate
from dqgate.sources.table import as_table
from dqgate.suite.model import Suite

_PLACEHOLDER = re.compile(r"\{as_of(?::([^{}]+))?\}")


@dataclass(frozen=True)
class Day:
    as_of: date
    data: str | None  # its path, so that only one day at a time is downloaded
    now: datetime
    expected: bool


def days_between(
    pattern: str, first: date, last: date, suite: Suite, settings: Dataset, where: str | None
) -> Iterator[Day]:
    """Oldest first. A closed day is left out, unless it has a file."""
    is_table = bool(as_table(pattern))
    if is_table and not (_PLACEHOLDER.search(pattern) or "$as_of" in (where or "")):
        raise UsageError("say which rows are a day's, as in --where 'date = $as_of'")
    if not (is_table or _PLACEHOLDER.search(pattern)):
        raise UsageError("the path needs {as_of} or {as_of:%Y%m%d}, as in 'prices/{as_of}.csv'")
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}")
    schedule = settings.schedule or Schedule(suite.calendar, settings.due, suite.zone)
    for day in Calendar().open_days(first, last):
        path = _PLACEHOLDER.sub(lambda found: f"{day:{found[1] or '%Y-%m-%d'}}", pattern)  # noqa: B023
        now = min(datetime.combine(day, time(23, 59, 59), suite.zone), datetime.now(suite.zone))
        if is_table:
            if schedule.expects(day):
                yield Day(day, path, now, True)
            continue
        try:
            locate([path])
            yield Day(day, path, now, True)
        except NoSuchData:
            if schedule.expects(day):
                # Only a cadence promises data: a suite's `weekdays` knows no holidays.
                late = schedule.deadline(day) < datetime.now(suite.zone)
                yield Day(day, None, now, bool(settings.schedule) and late)
