"""The days of a backfill, each with its path and the clock at which it is judged."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, zip_longest

from dqgate.calendars import Calendar
from dqgate.errors import NoSuchData, UsageError
from dqgate.gate.settings.project import Dataset
from dqgate.gate.settings.schedule import Schedule
from dqgate.sources.locating.batch import locate
from dqgate.sources.table import as_table
from dqgate.suite.model import Suite

_PLACEHOLDER = re.compile(r"\{as_of(?::([^{}]+))?\}")
_NO_PLACEHOLDER = "the path needs {as_of} or {as_of:%Y%m%d}, as in 'prices/{as_of}.csv'"


@dataclass(frozen=True)
class Day:
    as_of: date
    data: str | None  # its path, so that only one day at a time is downloaded
    now: datetime
    expected: bool


def dates_found(pattern: str) -> list[date]:
    """Oldest first, the dates for which the pattern names a local file or folder."""
    if "://" in pattern:
        raise UsageError("for a bucket or a database, give --from and --to")
    if not (first := _PLACEHOLDER.search(pattern)):
        raise UsageError(_NO_PLACEHOLDER)
    # Up to the end of the name that holds the first date.
    head = os.path.expanduser(pattern[: first.end()] + pattern[first.end() :].partition("/")[0])
    pieces = _PLACEHOLDER.split(head)
    texts, formats = pieces[::2], [spelling or "%Y-%m-%d" for spelling in pieces[1::2]]
    wild = [re.sub("%.", "*", spelling).replace("**", "*") for spelling in formats]
    paths = "".join(chain(*zip_longest(texts, wild, fillvalue="")))
    digits = re.sub("%.", r"\\w+?", re.escape(formats[0]))
    before, after = (re.escape(text).replace(r"\*", ".*?") for text in texts[:2])
    dated = re.compile(f"{before}({digits}){after}{'$' if len(formats) == 1 else ''}")
    found = set()
    for path in glob.glob(paths):  # noqa: PTH207
        with suppress(ValueError):
            if match := dated.match(path):
                found.add(datetime.strptime(match[1], formats[0]).date())
    if not found:
        raise NoSuchData(f"no file matches {pattern}; or give --from and --to")
    return sorted(found)


def days_between(
    pattern: str, first: date, last: date, suite: Suite, settings: Dataset, where: str | None
) -> Iterator[Day]:
    """Oldest first. A closed day is left out, unless it has a file."""
    is_table = bool(as_table(pattern))
    if is_table and not (_PLACEHOLDER.search(pattern) or "$as_of" in (where or "")):
        raise UsageError("say which rows are a day's, as in --where 'date = $as_of'")
    if not (is_table or _PLACEHOLDER.search(pattern)):
        raise UsageError(_NO_PLACEHOLDER)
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
                has_started = day >= (settings.starts or day)
                yield Day(day, None, now, bool(settings.schedule) and late and has_started)
